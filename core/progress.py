"""How long computations report their progress."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, float], None]
"""Called with a stage's name and the share of that stage done. It raises to cancel the work."""


def silent(stage: str, share: float) -> None:
    """Report to nobody."""
