"""Rule sets as Gating-ML 2.0, with the compensation, transforms and clean-up that precede them.

Matrices and automatic gates belong to a file, so an export is always made from one. It is either
exact for that file, or a template for its tube.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from lxml import etree

from marrowmap.core.alpods.model import RuleSet
from marrowmap.core.cytometry.acquisition import Acquisition, acquire
from marrowmap.core.cytometry.cleanup import clean_up
from marrowmap.core.cytometry.gates import Axis, Gate, Polygon, Step
from marrowmap.core.cytometry.recording import Recording
from marrowmap.core.cytometry.transforms import Transform
from marrowmap.core.provenance import RESEARCH_USE, VERSION

_SPACES = {
    prefix: f"http://www.isac-net.org/std/Gating-ML/v2.0/{name}"
    for prefix, name in (
        ("gating", "gating"),
        ("transforms", "transformations"),
        ("data-type", "datatypes"),
    )
}
_FAR = 1000.0
"""In lengths of an axis: beyond every event."""
_OF_ONE_FILE = (Step.SATURATION, Step.FLOW)
Element: TypeAlias = Any


@dataclass(frozen=True)
class GatingML:
    xml: bytes
    notes: tuple[str, ...]
    """What it leaves to the user. They are in the file too."""


def gating_ml(
    rules: RuleSet,
    recording: Recording,
    *,
    gates: Mapping[Step, Gate] | None = None,
    template: bool = False,
) -> GatingML:
    """Gates ``Population_1``… under the file's clean-up. ``gates`` are those redrawn for it.

    A ``template`` takes each file's own matrix, and omits the gates on time and saturation.
    """
    acquisition = acquire(recording, rules.panel)
    writer = _Writer(acquisition, own_matrices=template)
    notes = []
    if template:
        notes.append(
            "A template: its clean-up gates fit one learning sample, so check them on each file. "
            "The export for a sample selects exactly the cells that MarrowMap counts in it."
        )
    parent = None
    for step in clean_up(acquisition, gates or {}).steps:
        if step.step is Step.IMPORTED:
            notes.append("The lab's imported gate is not included: put the populations under it.")
        elif template and step.step in _OF_ONE_FILE:
            continue
        elif step.step is Step.SATURATION:
            parent = writer.unsaturated() or parent
        elif step.gate is not None:
            parent = writer.gate(f"Clean_{step.step}", step.gate, parent)
    for place in rules.active:
        ranges = [
            (rules.axis(c.marker), c.low, c.high) for c in rules.populations[place].conditions
        ]
        writer.rectangle(f"Population_{place + 1}", ranges, parent, about=rules.title(place))
    source = f"MarrowMap {VERSION}.{' Learnt from simulated data.' * rules.simulated}"
    return GatingML(writer.finish(" ".join([source, RESEARCH_USE, *notes])), tuple(notes))


def unclip(polygon: Polygon, x: Transform, y: Transform) -> list[tuple[float, float]]:
    """The polygon that holds what this one does when off-scale events lie on the axes' ends.

    MarrowMap gates events where plots pile them, and Gating-ML where they are. So whatever part
    of a polygon passes the end of an axis is drawn out from there, beyond every event.
    """
    corners = [np.array(corner) for corner in polygon]
    for axis, (low, high) in enumerate((x.limits, y.limits)):
        for end, far in ((low, low - _FAR * (high - low)), (high, high + _FAR * (high - low))):
            beyond = [(c[axis] > end) == (end == high) for c in corners]
            drawn = []
            for i, corner in enumerate(corners):
                if beyond[i] != beyond[i - 1]:
                    step = corner - corners[i - 1]
                    crossing = corner - step * (corner[axis] - end) / step[axis]
                    pair = [crossing, _moved(crossing, axis, far)]
                    drawn += pair if beyond[i] else pair[::-1]
                drawn.append(_moved(corner, axis, far) if beyond[i] else corner)
            corners = drawn
    return [(float(a), float(b)) for a, b in corners]


def _moved(point: Any, axis: int, value: float) -> Any:
    return np.where(np.arange(2) == axis, value, point)


class _Writer:
    """Gating-ML's values have gains divided out and time in seconds, which ours do not."""

    def __init__(self, acquisition: Acquisition, *, own_matrices: bool) -> None:
        self._acquisition, recording = acquisition, acquisition.recording
        self._root = etree.Element(_name("gating:Gating-ML"), nsmap=_SPACES)
        self._about = _add(self._root, "data-type:custom_info")
        self._transforms: dict[tuple[Transform, float], str] = {}
        self._names = [channel.name for channel in recording.channels]
        self._units = np.array(
            [
                (recording.time_step or 1) if c.name.lower() == "time" else 1 / (c.gain or 1)
                for c in recording.channels
            ]
        )
        mixed = acquisition.weights != np.eye(len(self._names))
        self._compensated = np.flatnonzero(mixed.any(axis=0) | mixed.any(axis=1)).tolist()
        matrix = acquisition.compensation.matrix
        standard = matrix is not None and "SPILL" in matrix.source
        self._own = own_matrices and standard and acquisition.panel.compensation == "file"
        if self._compensated and not self._own:
            self._matrix()

    def finish(self, about: str) -> bytes:
        self._about.text = about
        return etree.tostring(self._root, xml_declaration=True, encoding="UTF-8", pretty_print=True)

    def rectangle(
        self,
        name: str,
        ranges: Sequence[tuple[Axis, float | None, float | None]],
        parent: str | None,
        *,
        about: str = "",
    ) -> str:
        gate = self._gate("RectangleGate", name, parent)
        if about:
            _add(gate, "data-type:custom_info").text = "".join(filter(str.isprintable, about))
        for axis, *ends in ranges:
            low, high = (None if end is None else self._place(axis, end) for end in ends)
            self._dimension(gate, axis, {"gating:min": low, "gating:max": high})
        return name

    def gate(self, name: str, gate: Gate, parent: str | None) -> str:
        """Its polygons and rescues, joined by "or" if there are several."""
        alone = len(gate.polygons) + len(gate.rescues) == 1
        parts = [name if alone else f"{name}_{i + 1}" for i in range(len(gate.polygons))]
        for part, polygon in zip(parts, gate.polygons, strict=True):
            element = self._gate("PolygonGate", part, parent)
            for axis in (gate.x, gate.y):
                self._dimension(element, axis, {})
            for corner in unclip(polygon, gate.x.transform, gate.y.transform):
                vertex = _add(element, "gating:vertex")
                for axis, value in zip((gate.x, gate.y), corner, strict=True):
                    _add(vertex, "gating:coordinate", {"data-type:value": self._place(axis, value)})
        for i, rescue in enumerate(gate.rescues, 1):
            ranges = [(rescue.axis, rescue.level, None)]
            parts.append(self.rectangle(f"{name}_rescue_{i}", ranges, parent))
        return name if alone else self._boolean(name, "or", parts, parent)

    def unsaturated(self) -> str | None:
        """Off scale in no two fluorescence detectors. None if that is true of every event."""
        acquisition, off_scale = self._acquisition, {}
        for column, rows in acquisition.saturated.items():
            if len(rows) and acquisition.tube.signals[column].role == "fluorescence":
                off_scale[column] = rows
        pairs = [
            (a, b)
            for a in off_scale
            for b in off_scale
            if a < b and np.intersect1d(off_scale[a], off_scale[b]).size
        ]
        parts = []
        for pair in pairs:
            parts.append("Saturated_{}_{}".format(*(column + 1 for column in pair)))
            gate = self._gate("RectangleGate", parts[-1], None)
            for column in pair:
                values = acquisition.recording.values[:, column].astype(float)
                least = values[off_scale[column]].min()
                level = (least + values[values < least].max(initial=0)) / 2 * self._units[column]
                limits = {"gating:compensation-ref": "uncompensated", "gating:min": level}
                _channel(_add(gate, "gating:dimension", limits), self._names[column])
        if len(parts) > 1:
            parts = [self._boolean("Saturated", "or", parts, None)]
        return self._boolean("Clean_saturation", "not", parts, None) if parts else None

    def _gate(self, kind: str, name: str, parent: str | None) -> Element:
        return _add(self._root, f"gating:{kind}", {"gating:id": name, "gating:parent_id": parent})

    def _boolean(self, name: str, operation: str, parts: list[str], parent: str | None) -> str:
        element = _add(self._gate("BooleanGate", name, parent), f"gating:{operation}")
        for part in parts:
            _add(element, "gating:gateReference", {"gating:ref": part})
        return name

    def _column(self, axis: Axis) -> int:
        return self._acquisition.signals[axis.name].column

    def _place(self, axis: Axis, value: float) -> float:
        """Straight axes are written in the file's own units, and curved ones in plot units."""
        if axis.transform.kind in ("logicle", "arcsinh"):
            return value
        return float(axis.transform.invert(value) * self._units[self._column(axis)])

    def _dimension(self, gate: Element, axis: Axis, limits: dict[str, float | None]) -> None:
        column = self._column(axis)
        name, compensation = self._names[column], "uncompensated"
        if column in self._compensated:
            name, compensation = (name, "FCS") if self._own else (f"Comp-{name}", "Spillover")
        references = {
            "gating:compensation-ref": compensation,
            "gating:transformation-ref": self._transform(axis.transform, self._units[column]),
        }
        _channel(_add(gate, "gating:dimension", {**references, **limits}), name)

    def _transform(self, transform: Transform, unit: float) -> str | None:
        if transform.kind == "logicle":
            kind, shape = "logicle", {"W": transform.width, "M": transform.decades}
        elif transform.kind == "arcsinh":
            kind = "fasinh"
            shape = {"M": math.asinh(transform.top / transform.cofactor) / math.log(10)}
        else:
            return None
        if (transform, unit) not in self._transforms:
            name = self._transforms[transform, unit] = f"Scale_{len(self._transforms) + 1}"
            element = _add(self._root, "transforms:transformation", {"transforms:id": name})
            values = {"T": transform.top * unit, **shape, "A": 0}
            _add(element, f"transforms:{kind}", {f"transforms:{k}": v for k, v in values.items()})
        return self._transforms[transform, unit]

    def _matrix(self) -> None:
        columns, units = self._compensated, self._units[self._compensated]
        spillover = np.linalg.inv(self._acquisition.weights[np.ix_(columns, columns)])
        element = _add(self._root, "transforms:spectrumMatrix", {"transforms:id": "Spillover"})
        for tag, prefix in (("fluorochromes", "Comp-"), ("detectors", "")):
            names = _add(element, f"transforms:{tag}")
            for column in columns:
                _channel(names, prefix + self._names[column])
        for row in spillover * units / units[:, None]:
            spectrum = _add(element, "transforms:spectrum")
            for value in row:
                _add(spectrum, "transforms:coefficient", {"transforms:value": round(value, 12)})


def _name(prefixed: str) -> str:
    prefix, name = prefixed.split(":")
    return f"{{{_SPACES[prefix]}}}{name}"


def _add(parent: Element, tag: str, attributes: Mapping[str, object] | None = None) -> Element:
    given = {_name(k): str(v) for k, v in (attributes or {}).items() if v is not None}
    return etree.SubElement(parent, _name(tag), given)


def _channel(parent: Element, name: str) -> None:
    _add(parent, "data-type:fcs-dimension", {"data-type:name": name})
