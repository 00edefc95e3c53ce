"""Which files belong together, and how one that does not differs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from marrowmap.core.cytometry.frozen import Frozen
from marrowmap.core.cytometry.markers import Signal, key, marker_key, measured, read_signals
from marrowmap.core.cytometry.panel import Marker, Panel
from marrowmap.core.cytometry.recording import Recording
from marrowmap.core.cytometry.scales import Scale, measure_scale, scale_conflict
from marrowmap.core.cytometry.transforms import Transform
from marrowmap.core.errors import InputError


class Tube(Frozen):
    """Enough about a file to match it with others, without its events."""

    channels: tuple[tuple[str, str], ...]
    """Each channel's name and label."""
    scale: Scale

    @property
    def signals(self) -> list[Signal]:
        return read_signals(self.channels)


class Difference(Frozen):
    """One way in which a file departs from a panel."""

    kind: Literal["missing", "extra", "scale", "fluorochrome", "detectors"]
    marker: str = ""
    text: str

    @property
    def blocking(self) -> bool:
        """Whether it makes the file one of another tube. If not, it is worth a warning."""
        return self.kind in ("missing", "extra", "scale")


@dataclass(frozen=True)
class Match:
    """A file set against a panel."""

    signals: dict[str, Signal]
    """By the name of the panel's marker."""
    differences: tuple[Difference, ...]

    @property
    def fits(self) -> bool:
        return not any(difference.blocking for difference in self.differences)

    def require(self, name: str) -> None:
        """Refuse the file ``name`` unless it fits."""
        blocking = [difference for difference in self.differences if difference.blocking]
        markers = "; ".join(d.text for d in blocking if d.kind != "scale")
        if markers:
            raise InputError(
                f"{name} is of another tube than the panel: {markers}. Analyse each tube on its "
                "own, or give the marker an alias, or ignore it."
            )
        if blocking:
            raise InputError(
                f"{name} is on another scale than the panel: {blocking[0].text}. Export all the "
                "files in the same way, or analyse each scale on its own."
            )


def describe_tube(recording: Recording) -> Tube:
    channels = tuple((channel.name, channel.label) for channel in recording.channels)
    signals = measured(read_signals(channels), {})
    if not signals or not len(recording.values):
        lacking = "events" if signals else "scatter or fluorescence channel"
        raise InputError(f"{recording.name}: it holds no {lacking}. Check the export.")
    return Tube(channels=channels, scale=measure_scale(recording, signals))


def outline_panel(tube: Tube, aliases: Mapping[str, str], ignored: Collection[str]) -> Panel:
    """The panel of this file's markers, with no transforms yet."""
    signals = measured(tube.signals, aliases)
    used = _in_use(signals, ignored)
    if not used:
        raise InputError("Every marker is ignored. Keep at least one.")
    markers = [
        Marker(
            name=signal.marker or signal.detector,
            spelling=signal.spelling,
            transform=Transform(kind="none"),
            fluorochrome=signal.fluorochrome,
            detector=signal.detector,
        )
        for signal in used
    ]
    return Panel(
        markers=tuple(markers),
        scale=tube.scale,
        by_detector=not _names_markers(signals),
        unused=tuple(signal.detector for signal in signals if signal not in used),
        aliases=dict(aliases),
        ignored=tuple(ignored),
    )


def match_panel(tube: Tube, panel: Panel) -> Match:
    """Find the panel's markers in a file: by name, or by detector if either side names none."""
    signals = measured(tube.signals, panel.aliases)
    named = _names_markers(signals)
    used = _in_use(signals, panel.ignored)
    differences = []
    if named and not panel.by_detector:
        present = {key(signal.marker): signal for signal in used}
        wanted = {marker.name: key(marker.name) for marker in panel.markers}
    else:
        wanted = {marker.name: key(marker.detector) for marker in panel.markers}
        unused = set(map(key, panel.unused)) - set(wanted.values())
        present = {key(s.detector): s for s in used if s.marker or key(s.detector) not in unused}
        if named or not panel.by_detector:
            side = "The panel" if named else "The file"
            text = f"{side} names no markers, so channels were matched by detector"
            differences.append(Difference(kind="detectors", text=text))

    found = {name: present.pop(own) for name, own in wanted.items() if own in present}
    for marker in panel.markers:
        if (signal := found.get(marker.name)) is None:
            text = f"{marker.name} is missing"
            differences.append(Difference(kind="missing", marker=marker.name, text=text))
        elif len({key(signal.fluorochrome), key(marker.fluorochrome)} - {""}) > 1:
            text = f"{marker.name} is on {signal.fluorochrome}, not {marker.fluorochrome}"
            differences.append(Difference(kind="fluorochrome", marker=marker.name, text=text))
    for name in (signal.marker or signal.detector for signal in present.values()):
        differences.append(Difference(kind="extra", marker=name, text=f"{name} is extra"))
    if conflict := scale_conflict(tube.scale, panel.scale):
        differences.append(Difference(kind="scale", text=conflict))
    return Match(found, tuple(differences))


def group_tubes(
    tubes: Sequence[Tube],
    *,
    aliases: Mapping[str, str] | None = None,
    ignored: Collection[str] = (),
) -> list[list[int]]:
    """The indices of the files that can share a panel, the largest group first.

    A file that names no markers joins files that do only if just one group has its detectors.
    """
    outlines = [outline_panel(tube, aliases or {}, ignored) for tube in tubes]
    groups: list[list[int]] = []
    for index in sorted(range(len(tubes)), key=lambda index: outlines[index].by_detector):
        tube, by_detector = tubes[index], outlines[index].by_detector
        fitting = [group for group in groups if match_panel(tube, outlines[group[0]]).fits]
        alike = [group for group in fitting if outlines[group[0]].by_detector == by_detector]
        if alike:
            alike[0].append(index)
        elif len(fitting) == 1 and _share_detectors([outlines[other] for other in fitting[0]]):
            fitting[0].append(index)
        else:
            groups.append([index])
    return sorted(map(sorted, groups), key=lambda group: (-len(group), group[0]))


def _share_detectors(outlines: Sequence[Panel]) -> bool:
    layouts = {
        frozenset((key(marker.name), key(marker.detector)) for marker in outline.markers)
        for outline in outlines
        if not outline.by_detector
    }
    return len(layouts) == 1


def _names_markers(signals: Sequence[Signal]) -> bool:
    stains = [signal for signal in signals if signal.role == "fluorescence"]
    most = 2 * sum(bool(signal.marker) for signal in stains) > len(stains)
    return most or any(signal.labelled for signal in stains)


def _in_use(signals: Sequence[Signal], ignored: Collection[str]) -> list[Signal]:
    """Where a file names its markers, a detector without one was left empty."""
    named, left_out = _names_markers(signals), {*map(marker_key, ignored), *map(key, ignored)}
    return [
        signal
        for signal in signals
        if (signal.marker or not named) and key(signal.marker or signal.detector) not in left_out
    ]
