"""Finding the file that a row of a sample sheet means."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from marrowmap.core.cytometry.reading import quoted
from marrowmap.core.errors import InputError


@dataclass(frozen=True)
class Matches:
    """Rows and files by their places in the two lists. Each row is in one of the first three."""

    files: Mapping[int, int]
    """The file of each row that has exactly one."""
    conflicts: Mapping[int, str]
    """The message for each row that fits several files, or shares its file with another row."""
    unmatched_rows: tuple[int, ...]
    unmatched_files: tuple[int, ...]


def match_files(listed: Sequence[str], uploaded: Sequence[str], *, sheet: str = "") -> Matches:
    """Match the names in a sheet's file column to the names, with any folders, of uploaded files.

    Case, the direction of slashes, a missing extension and leading folders on either side do not
    matter. Folders that differ do: ``P1/tube.fcs`` is never ``P2/tube.fcs``. ``sheet`` is the
    sheet's own uploaded name, which lets a path relative to it win over a namesake elsewhere.
    """
    paths = [_parts(name) for name in uploaded]
    by_name = defaultdict(list)
    for file, path in enumerate(paths):
        for key in {path[-1].casefold(), PurePosixPath(path[-1]).stem.casefold()}:
            by_name[key].append(file)

    conflicts, unmatched = {}, []
    claims: dict[int, list[tuple[bool, int]]] = defaultdict(list)
    for row, name in enumerate(listed):
        wanted = _parts(name)
        whole = (wanted, (*_parts(sheet)[:-1], *wanted))
        fits = [
            file for file in by_name[wanted[-1].casefold()] if _same_folder(wanted, paths[file])
        ]
        exact = [file for file in fits if paths[file] in whole]
        match exact or fits:
            case []:
                unmatched.append(row)
            case [file]:
                claims[file].append((bool(exact), row))
            case [one, other, *_]:
                conflicts[row] = (
                    f"{quoted(name)} fits both {quoted(uploaded[one])} and "
                    f"{quoted(uploaded[other])}. Give its folder and extension."
                )

    files = {}
    for file, rows in claims.items():
        best = [row for exact, row in rows if exact] or [row for _, row in rows]
        unmatched += [row for _, row in rows if row not in best]
        if len(best) == 1:
            files[best[0]] = file
        else:
            both = " and ".join(quoted(listed[row]) for row in best[:2])
            message = f"{both} both fit {quoted(uploaded[file])}. Add the files in their folders."
            conflicts |= dict.fromkeys(best, message)
    spare = set(range(len(uploaded))) - set(files.values())
    return Matches(dict(sorted(files.items())), conflicts, (*sorted(unmatched),), (*sorted(spare),))


def locate(listed: str, folder: Path) -> Path:
    """The file on disk that ``listed`` means, spelt as loosely as ``match_files`` allows."""
    if (folder / listed).is_file():
        return folder / listed
    wanted = folder / listed.replace("\\", "/")
    path = Path(wanted.anchor)
    parts = wanted.relative_to(path).parts
    for depth, part in enumerate(parts, 1):
        is_right_kind = Path.is_file if depth == len(parts) else Path.is_dir
        if not is_right_kind(path / part):
            names = sorted(entry.name for entry in path.iterdir() if is_right_kind(entry))
            matches = match_files([part], names)
            if matches.conflicts:
                raise InputError(matches.conflicts[0])
            if not matches.files:
                raise InputError(
                    f"there is no file {wanted}. Give its path in full or relative to the sheet."
                )
            part = names[matches.files[0]]
        path /= part
    return path


def _parts(name: str) -> tuple[str, ...]:
    parts = unicodedata.normalize("NFC", name).replace("\\", "/").split("/")
    return tuple(part.strip() for part in parts if part.strip() not in ("", ".", "..")) or ("",)


def _same_folder(one: Sequence[str], other: Sequence[str]) -> bool:
    pairs = zip(reversed(one[:-1]), reversed(other[:-1]), strict=False)
    return all(a.casefold() == b.casefold() for a, b in pairs)
