"""Unpacking zip archives without trusting them."""

import io
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

from marrowmap.core.cytometry import limits
from marrowmap.core.cytometry.reading import naming, quoted
from marrowmap.core.errors import InputError

_CLUTTER = re.compile(
    r"(^|/)(__MACOSX/|\.[^./][^/]*(/|$)|~\$[^/]*$|thumbs\.db$|desktop\.ini$)", re.IGNORECASE
)
_ESCAPING = re.compile(r"^/|^[A-Za-z]:|(^|/)\.\.(/|$)")
_ENCRYPTED, _UTF8 = 0x1, 0x800
_TOO_MANY = f"it holds over {limits.ARCHIVE_MEMBERS:,} files. Split it into smaller archives."


def unpack(path: Path, folder: Path, *, name: str | None = None) -> list[tuple[str, Path]]:
    """Unpack all of an archive's files or none, into a new subfolder of ``folder``.

    Returns each file's name in the archive, with forward slashes, and the generated path that it
    was written to. What an operating system adds to an archive is skipped. An archive inside the
    archive is returned like any other file, and must not be unpacked in its turn.
    """
    with naming(name or path.name), open_zip(path) as archive:
        members = _members(archive)
        size = check_expansion(archive, path, most=limits.ARCHIVE_BYTES)
        folder.mkdir(parents=True, exist_ok=True)
        if size > shutil.disk_usage(folder).free:
            raise InputError(f"it unpacks to {size >> 20:,} MB, more than the disk has free.")
        target = Path(tempfile.mkdtemp(prefix="unpacked-", dir=folder))
        try:
            for number, (_, member) in enumerate(members):
                # zipfile stops at the size that a member declares, and then checks its CRC.
                with archive.open(member) as source, (target / str(number)).open("wb") as copy:
                    shutil.copyfileobj(source, copy, 2**20)
        except BaseException:
            shutil.rmtree(target)
            raise
        return [(inner, target / str(number)) for number, (inner, _) in enumerate(members)]


def is_clutter(name: str) -> bool:
    """Whether a path, with forward slashes, is a hidden or system file."""
    return _CLUTTER.search(name) is not None


class _SmallReads(io.BufferedReader):
    """zipfile loads the whole directory in one read, before its length can be checked."""

    capped = True

    def read(self, size: int | None = -1, /) -> bytes:
        if self.capped and size and size > limits.ARCHIVE_MEMBERS * 1024:
            raise InputError(_TOO_MANY)
        return super().read(size)


@contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with _SmallReads(io.FileIO(path)) as file, zipfile.ZipFile(file) as archive:
            if len(archive.infolist()) > limits.ARCHIVE_MEMBERS:
                raise InputError(_TOO_MANY)
            file.capped = False
            yield archive
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise InputError("the archive is truncated or damaged. Copy or zip it again.") from error


def check_expansion(archive: zipfile.ZipFile, path: Path, *, most: int) -> int:
    """The bytes that an archive unpacks to, provided that it is safe to unpack."""
    members = archive.infolist()
    if any(member.flag_bits & _ENCRYPTED for member in members):
        raise InputError("it is protected by a password. Unpack it yourself and add the files.")
    # zipfile cannot bound the memory that the other methods take.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise InputError("its compression is not Deflate. Unpack it yourself and add the files.")
    size = sum(member.file_size for member in members)
    allowed = min(most, max(limits.ARCHIVE_ALLOWANCE, limits.ARCHIVE_RATIO * path.stat().st_size))
    if size > allowed:
        raise InputError(
            f"it would unpack to {size >> 20:,} MB, past the limit of {allowed >> 20:,} MB for a "
            "file of its size. If it is genuine, add its contents as plain files."
        )
    return size


def _members(archive: zipfile.ZipFile) -> list[tuple[str, zipfile.ZipInfo]]:
    members = []
    for member in archive.infolist():
        name = _name(member)
        if _ESCAPING.search(name) or stat.S_ISLNK(member.external_attr >> 16):
            raise InputError(
                f"{quoted(name)} is a link or points outside the archive. Zip the files themselves."
            )
        if not name.endswith("/") and not is_clutter(name):
            members.append((name, member))
    if not members:
        raise InputError("the archive holds no files. Zip them again.")
    return members


def _name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _UTF8 and not name.isascii():  # macOS omits the flag.
        raw = name.encode("cp437", errors="replace")
        name = str(charset_normalizer.from_bytes(raw, cp_isolation=["utf_8"]).best() or name)
    return name.replace("\\", "/")
