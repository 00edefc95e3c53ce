"""What a result records about where it came from."""

import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

VERSION = version("marrowmap")
RESEARCH_USE = "For research use only. Not validated or certified for clinical decisions."


def file_sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def fingerprint(*parts: object) -> str:
    """A name for a result, from everything that determines it, this release included."""
    return hashlib.sha256("\0".join(map(str, (VERSION, *parts))).encode()).hexdigest()


def pick_by_content(hashes: Sequence[str], most: int = 24) -> list[int]:
    """The indices of a few files, which are the same files in whatever order they are listed."""
    return sorted(range(len(hashes)), key=hashes.__getitem__)[:most]
