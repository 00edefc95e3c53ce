"""A lab's own gates, from Gating-ML 2.0 or a FlowJo 10 workspace, evaluated by FlowKit."""

import copy
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import flowkit
import numpy as np
from lxml import etree

from marrowmap.core.arrays import Floats, Mask
from marrowmap.core.cytometry.fcs_export import write_fcs
from marrowmap.core.cytometry.gates import ImportedGate
from marrowmap.core.cytometry.markers import key
from marrowmap.core.cytometry.reading import naming, quoted
from marrowmap.core.cytometry.recording import Recording
from marrowmap.core.errors import InputError

MOST_BYTES = 50 * 2**20
_SAMPLE = "sample"
_EXPORT = "Export Gating-ML 2.0, or save a FlowJo 10 workspace."
_WORKSPACE_GATING = ("Transformations", "spilloverMatrix")
_NAMING_ATTRIBUTES = ("annotation", "owningGroup", "sampleName", "uri")


def list_gates(path: Path, *, name: str | None = None) -> dict[str, list[ImportedGate]]:
    """The gates to choose from, under the name of each sample of a workspace, or else under ``""``.

    The samples' names can identify patients: show them, but keep only the chosen gate.
    """
    with naming(name or path.name):
        root = _parse(path)
        form: Literal["gating-ml", "flowjo"]
        if "flowJoVersion" in root.attrib:
            form, documents = "flowjo", dict(_split_workspace(root))
        else:
            etree.strip_elements(root, "{*}custom_info", with_tail=False)
            form, documents = "gating-ml", {"": etree.tostring(root, encoding="unicode")}
        gates = {}
        for sample, xml in documents.items():
            with _explaining("its gates cannot be read", _EXPORT):
                paths = _populations(_strategy(form, xml))
            if paths:
                gates[sample] = [ImportedGate(format=form, xml=xml, path=path) for path in paths]
        if not gates:
            raise InputError("it holds no gates. Draw some, and export it again.")
        return gates


def select(gate: ImportedGate, recording: Recording, weights: Floats) -> Mask:
    """The events in the gate and all its ancestors.

    A gate that brings its own matrix uses it. One that asks for the file's gets the panel's
    compensation, ``recording.values @ weights``.
    """
    problem, remedy = "the imported gate does not fit it", "Import one drawn on this tube."
    with naming(recording.name), _explaining(problem, remedy):
        strategy = _strategy(gate.format, gate.xml)
        _prune(strategy, gate.path)
        if absent := _absent_channels(strategy, recording):
            raise LookupError(f"no channel {', '.join(absent)}")
        results = strategy.gate_sample(_as_sample(recording, weights))
        *ancestors, own = gate.path
        # A quadrant's result is filed under the path of the gate that divides the plot.
        if ancestors and _is_divider(strategy, tuple(ancestors)):
            ancestors.pop()
        return np.asarray(results.get_gate_membership(own, ("root", *ancestors)), dtype=np.bool_)


@contextmanager
def _explaining(problem: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # FlowKit lets every kind of error through.
        raise InputError(f"{problem}: {quoted(str(error))}. {remedy}") from error


def _parse(path: Path) -> Any:
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"it is over {MOST_BYTES >> 20} MB. Save a workspace of fewer samples.")
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(path.read_bytes(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"it is not XML, or is damaged at line {error.lineno}. {_EXPORT}"
        ) from None
    if root.getroottree().docinfo.doctype:
        raise InputError(f"it declares a document type, which no file of gates needs. {_EXPORT}")
    return root


def _split_workspace(root: Any) -> Iterator[tuple[str, str]]:
    """For each sample, a workspace of nothing but its gates, transforms and matrix."""
    for number, original in enumerate(root.iterfind("SampleList/Sample"), start=1):
        if (node := original.find("SampleNode")) is None:
            continue
        bare = etree.Element(root.tag, flowJoVersion=root.get("flowJoVersion"), nsmap=root.nsmap)
        etree.SubElement(bare, "Groups")
        sample = etree.SubElement(etree.SubElement(bare, "SampleList"), "Sample")
        sample.extend([etree.Element("DataSet"), etree.Element("Keywords")])
        for part in _WORKSPACE_GATING:
            sample.extend(map(copy.deepcopy, original.iterfind(f"{{*}}{part}")))
        gates = etree.SubElement(sample, "SampleNode", name=_SAMPLE, sampleID="1")
        gates.extend(map(copy.deepcopy, node.iterfind("Subpopulations")))
        etree.strip_elements(bare, "Graph", "Statistic", "{*}custom_info", with_tail=False)
        for element in bare.iter():
            element.attrib.update({own: "" for own in _NAMING_ATTRIBUTES if own in element.attrib})
        for matrix in bare.iter("{*}spilloverMatrix"):
            matrix.set("name", "matrix")
        yield f"{number}. {node.get('name')}", etree.tostring(bare, encoding="unicode")


def _strategy(form: str, xml: str) -> Any:
    if form == "flowjo":
        return flowkit.parse_wsp(io.BytesIO(xml.encode()))["samples"][_SAMPLE]["gating_strategy"]
    return flowkit.parse_gating_xml(io.BytesIO(xml.encode()))


def _paths(strategy: Any) -> list[tuple[str, ...]]:
    return [(*ancestors[1:], name) for name, ancestors in strategy.get_gate_ids()]


def _populations(strategy: Any) -> list[tuple[str, ...]]:
    return [path for path in _paths(strategy) if not _is_divider(strategy, path)]


def _gate(strategy: Any, path: tuple[str, ...]) -> Any:
    """None for a quadrant, which is no gate of its own."""
    try:
        return strategy.get_gate(path[-1], ("root", *path[:-1]))
    except flowkit.exceptions.QuadrantReferenceError:
        return None


def _is_divider(strategy: Any, path: tuple[str, ...]) -> bool:
    return isinstance(_gate(strategy, path), flowkit.gates.QuadrantGate)


def _prune(strategy: Any, path: tuple[str, ...]) -> None:
    """Drop the gates that this one does not need: FlowKit would evaluate them all."""
    gates = {own: _gate(strategy, own) for own in _paths(strategy)}
    needed, waiting = set(), [path]
    while waiting:
        if (own := waiting.pop()) and own not in needed:
            needed.add(own)
            references = getattr(gates[own], "gate_refs", [])
            waiting += [own[:-1], *((*ref["path"][1:], ref["ref"]) for ref in references)]
    # Boolean gates go first, since a gate that one refers to cannot be removed.
    spare = [own for own, gate in gates.items() if gate is not None and own not in needed]
    for own in sorted(spare, key=lambda own: not hasattr(gates[own], "gate_refs")):
        if own in _paths(strategy):
            with suppress(flowkit.exceptions.GateTreeError):
                strategy.remove_gate(own[-1], ("root", *own[:-1]))


def _absent_channels(strategy: Any, recording: Recording) -> list[str]:
    """FlowKit's own message for a missing channel does not always name it."""
    known = [name for channel in recording.channels for name in (channel.name, channel.label)]
    for matrix in strategy.comp_matrices.values():
        known += getattr(matrix, "fluorochromes", [])
    gates = [_gate(strategy, path) for path in _paths(strategy)]
    wanted = {
        dimension.id
        for gate in gates
        for dimension in getattr(gate, "dimensions", None) or []
        if isinstance(dimension, flowkit.Dimension)
    }
    return sorted(name for name in wanted if key(name) not in map(key, known))


def _as_sample(recording: Recording, weights: Floats) -> Any:
    """The recording as FlowKit would have read it: time in seconds, and gains divided out."""
    gains = np.array([channel.gain for channel in recording.channels], dtype=np.float32)
    gains[[channel.name.lower() == "time" for channel in recording.channels]] = 1
    keywords = {"$TIMESTEP": str(recording.time_step or 1)}
    file = io.BytesIO()
    scaled = replace(recording, values=recording.values / gains, spillover=None, keywords=keywords)
    write_fcs(scaled, file)
    sample = flowkit.Sample(file, sample_id=_SAMPLE, subsample=0)
    stains = np.ix_(sample.fluoro_indices, sample.fluoro_indices)
    sample.metadata["spillover"] = np.linalg.inv(weights[stains])
    return sample
