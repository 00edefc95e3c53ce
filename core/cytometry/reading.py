"""What the readers of every format share."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from marrowmap.core.cytometry import limits
from marrowmap.core.errors import InputError


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the file's name before the message of any error met while reading it."""
    try:
        yield
    except InputError as error:
        error.args = (f"{name}: {error}",)
        raise
    except MemoryError:
        raise InputError(f"{name}: there is not enough memory to read it. Export less.") from None
    except OSError as error:
        cause = (error.strerror or "damaged data").lower()
        raise InputError(f"{name}: cannot be read ({cause}). Check the file.") from error


def check_size(events: int, channels: int) -> None:
    if events > limits.EVENTS or channels > limits.CHANNELS or events * channels > limits.VALUES:
        raise InputError(
            f"{events:,} events of {channels:,} channels is past the limit of {limits.EVENTS:,} "
            f"events, {limits.CHANNELS:,} channels or {limits.VALUES:,} values. If the file is "
            "not damaged, export part of it."
        )


def distinct(names: Iterable[str]) -> list[str]:
    """Number the repeats of a name: ``FL1``, ``FL1 (2)``."""
    names = list(names)
    taken, seen, result = set(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name} ({seen[name]})" in taken:
            seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return result


def quoted(text: str) -> str:
    """A file's own text as a message shows it: short, on one line, in quotes."""
    text = "".join(character if character.isprintable() else " " for character in text[:61])
    return f"“{text[:60]}…”" if len(text) > 60 else f"“{text}”"
