"""A lab's edits to a panel."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.cytometry.transforms import Transform
from marrowmap.core.errors import InputError

_PARAMETERS = {"top": "T", "width": "W", "decades": "M", "cofactor": "the cofactor"}


def parse_aliases(text: str) -> dict[str, str]:
    """Read lines of ``name in some files = marker``."""
    aliases: dict[str, str] = {}
    for line in filter(str.strip, text.splitlines()):
        sides = [side.strip() for side in line.split("=")]
        if len(sides) != 2 or not all(sides):
            raise InputError(f"Write the alias “{line.strip()}” in the form “c-kit = CD117”.")
        if aliases.setdefault(sides[0], sides[1]) != sides[1]:
            raise InputError(f"“{sides[0]}” is given two meanings. Delete one.")
    return aliases


def format_aliases(aliases: Mapping[str, str]) -> str:
    return "\n".join(f"{name} = {marker}" for name, marker in aliases.items())


def with_typed_transforms(panel: Panel, typed: Mapping[str, Mapping[str, Any]]) -> Panel:
    """``panel`` with each marker's kind of transform, and its parameters, as typed in a table."""
    for marker in panel.markers:
        given = typed[marker.name]
        fields = {name: given[name] for name in ("kind", *_PARAMETERS)}
        try:
            transform = Transform.model_validate(dict(marker.transform) | fields)
        except ValidationError as error:
            problem = error.errors()[0]
            where = "".join(f", {_PARAMETERS.get(str(name), name)}" for name in problem["loc"])
            reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
            raise InputError(f"{marker.name}{where}: {reason}.") from error
        panel = panel.with_transform(marker.name, transform)
    return panel


def with_markers_of(edited: Panel, proposed: Panel) -> Panel:
    """The lab's ``edited`` panel, on the markers that its aliases and ignored markers now give.

    A marker that stays keeps its transform, and a new one takes the ``proposed``.
    """
    kept = {marker.name: marker for marker in edited.markers}
    markers = [kept.get(marker.name, marker) for marker in proposed.markers]
    return edited.edited(markers=markers, unused=proposed.unused, by_detector=proposed.by_detector)
