"""What the sections of the Methods tab share: an atlas, its trials, and the chosen label."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from dash import html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.figures import style
from marrowmap.app.site import Visit, refresh
from marrowmap.core.atlas.methods.recipes import Method, Recipe, each_method
from marrowmap.core.atlas.points import Point, attribute_titles, describe
from marrowmap.core.atlas.scores import Silhouettes, can_score, group_of, silhouettes
from marrowmap.core.cytometry.sample import SampleInfo
from marrowmap.core.store import jobs, trials
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.atlases import AtlasVersion, Place
from marrowmap.core.store.base import fetch
from marrowmap.core.store.files import Files
from marrowmap.core.store.jobs import Job
from marrowmap.core.store.settings import CUTOFFS
from marrowmap.core.store.trials import Trial
from marrowmap.workers.tasks import COMPARE

ATLAS_ID = "methods-atlas"
ALIKE = 0.05
"""Silhouettes that differ by less than this are called alike."""


class Finding(NamedTuple):
    """A section's answer."""

    tone: ui.Tone
    verdict: str
    text: str

    def notice(self) -> Component:
        return ui.notice(self.tone, html.Strong(f"{self.verdict}. "), self.text)


@dataclass(frozen=True)
class Study:
    visit: Visit
    version: AtlasVersion
    wanted_label: str | None = None

    @classmethod
    def open(cls, visit: Visit, atlas_id: int, label: str | None = None) -> "Study":
        return cls(visit, fetch(visit.db, AtlasVersion, atlas_id), label)

    @property
    def files(self) -> Files:
        return self.visit.store.files

    @property
    def caption(self) -> str:
        return style.caption(self.version.tube.cohort.simulated)

    @cached_property
    def members(self) -> Sequence[Place]:
        return trials.members(self.visit.db, self.version)

    @cached_property
    def infos(self) -> list[SampleInfo]:
        return trials.member_infos(self.visit.db, self.version)

    @cached_property
    def points(self) -> list[Point]:
        """One for each of the atlas's rows."""
        cutoffs = CUTOFFS.get(self.visit.db)
        return [
            describe(str(place.sample_id), place.sample.title, info, place.coordinates, cutoffs)
            for place, info in zip(self.members, self.infos, strict=True)
        ]

    @cached_property
    def labels(self) -> dict[str, str]:
        """The attributes that can be scored, with their titles."""
        return {
            name: title
            for name, title in attribute_titles(self.points).items()
            if can_score([group_of(point, name) for point in self.points])
        }

    @cached_property
    def label(self) -> str | None:
        known = self.wanted_label in self.labels
        return self.wanted_label if known else next(iter(self.labels), None)

    @cached_property
    def groups(self) -> list[str | None]:
        return [group_of(point, self.label or "") for point in self.points]

    @cached_property
    def tried(self) -> dict[Recipe, Trial]:
        normals = trials.normal_rows(self.infos)
        everything = trials.atlas_trials(self.visit.db, self.version)
        return {trial.recipe: trial for trial in everything if trial.normals in ([], normals)}

    @cached_property
    def main(self) -> dict[Method, Trial]:
        recipes = each_method(self.version.settings)
        return {recipe.method: self.tried[recipe] for recipe in recipes if recipe in self.tried}

    def score(self, trial: Trial) -> Silhouettes:
        """There has to be a label."""
        return silhouettes(trial.distances(self.files), trial.coordinates(self.files), self.groups)

    @cached_property
    def job(self) -> Job | None:
        return jobs.latest(self.visit.db, COMPARE.kind, self.version.tube.cohort_id)

    @property
    def busy(self) -> bool:
        return self.job is not None and self.job.state in jobs.ACTIVE

    def offer(self, *controls: Any) -> Component | None:
        """Controls that start work, for those who may, when none is under way."""
        return ui.stack(*controls) if self.visit.may(Role.ANALYST) and not self.busy else None

    def ask(self, recipes: Sequence[Recipe] = ()) -> None:
        """Start the job, which also finishes the comparison of the four methods."""
        visit = self.visit
        job = COMPARE.enqueue(
            visit.db,
            user=visit.user.name,
            cohort_id=self.version.tube.cohort_id,
            atlas_id=self.version.id,
            recipes=[recipe.model_dump() for recipe in recipes],
        )
        visit.record("changed", self.version, f"asked to compare methods, as job {job.id}")
        refresh()


NO_LABEL = Finding(
    "info",
    "Nothing to score",
    "Add a sample sheet with a kind, a patient or another label that puts samples into groups.",
)
