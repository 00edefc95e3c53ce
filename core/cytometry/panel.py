"""The recipe by which every file of one tube is prepared."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from marrowmap.core.cytometry.compensation import Matrix
from marrowmap.core.cytometry.frozen import Frozen
from marrowmap.core.cytometry.gates import Gate, ImportedGate, Step
from marrowmap.core.cytometry.markers import key
from marrowmap.core.cytometry.scales import Scale
from marrowmap.core.cytometry.transforms import Transform

AUTOMATIC_STEPS = (Step.SATURATION, Step.FLOW, Step.DEBRIS, Step.DOUBLETS, Step.CD45)
DRAWN_STEPS = (Step.FLOW, Step.DEBRIS, Step.DOUBLETS, Step.CD45)
"""The steps whose gate can be redrawn."""


class Marker(Frozen):
    """One column of prepared events."""

    name: str
    """``CD45``, ``HLA-DR``, ``FSC``; the detector, where the files name no markers."""
    spelling: str
    """As the files have it."""
    transform: Transform
    fluorochrome: str = ""
    detector: str = ""
    """Empty where the files disagree."""


class Panel(Frozen):
    """Everything needed to prepare a file again, identically."""

    markers: tuple[Marker, ...] = Field(min_length=1)
    scale: Scale
    """The units of the files that it is for."""
    by_detector: bool = False
    """Whether those files name no markers."""
    unused: tuple[str, ...] = ()
    """Their detectors that carry no marker, or an ignored one."""
    aliases: dict[str, str] = Field(default_factory=dict)
    """From a name in some files to the marker that it means."""
    ignored: tuple[str, ...] = ()
    """Markers that a file may have or lack, and that stay out of the analysis."""
    compensation: Literal["file", "none"] | Matrix = "file"
    steps: tuple[Step, ...] = AUTOMATIC_STEPS
    """The steps of clean-up that are on."""
    gates: dict[Step, Gate] = Field(default_factory=dict)
    """Gates for every file, in place of those proposed for each."""
    imported: ImportedGate | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(map(key, self.names))) < len(self.markers):
            raise ValueError("Two markers have the same name.")
        if not set(self.gates) <= {Step.DEBRIS, Step.DOUBLETS, Step.CD45}:
            raise ValueError("Only the debris, doublet and CD45 gates can be fixed for a panel.")
        if Step.IMPORTED in self.steps and self.imported is None:
            raise ValueError("No gate has been imported.")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(marker.name for marker in self.markers)

    def edited(self, **changes: Any) -> "Panel":
        """A copy with some fields changed, checked like a new panel."""
        return Panel(**{**dict(self), **changes})

    def with_transform(self, name: str, transform: Transform) -> "Panel":
        markers = list(self.markers)
        index = self.names.index(name)
        markers[index] = markers[index].model_copy(update={"transform": transform})
        return self.edited(markers=markers)

    def with_imported(self, gate: ImportedGate) -> "Panel":
        """A copy in which the lab's own gate stands in for the debris, doublet and CD45 gates."""
        steps = [step for step in self.steps if step in (Step.SATURATION, Step.FLOW)]
        return self.edited(imported=gate, steps=(*steps, Step.IMPORTED))
