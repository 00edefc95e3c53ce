"""Rule sets, as they are saved: small JSON that holds no event and no name of a file or patient."""

from pathlib import Path
from typing import Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from marrowmap.core.alpods.conditions import Condition
from marrowmap.core.alpods.dilution import DilutionErrors, Gauges
from marrowmap.core.alpods.experts import Experts, cohens_d, logits
from marrowmap.core.alpods.scores import Score
from marrowmap.core.alpods.wording import Landmarks, describe
from marrowmap.core.arrays import Floats
from marrowmap.core.cytometry.density import marker_axis
from marrowmap.core.cytometry.frozen import Frozen
from marrowmap.core.cytometry.gates import Axis
from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.errors import InputError

FILE_NAME = "rules.json"
Status: TypeAlias = Literal["proposed", "accepted", "rejected"]


class Edge(Frozen):
    """One decision on a population's path through the DAG."""

    condition: Condition
    even_priors: bool
    """Whether its Bayes limit takes the classes as equally likely among the events it splits."""
    frequencies: tuple[float, ...]
    """The share of each class's events that is left after it."""
    simpson: float
    """The Simpson index of the classes among those events."""
    alternatives: tuple[str, ...]
    """The other markers that branch from the node that it leaves."""
    routes: int
    """How many edges end in the node that it reaches."""


class Population(Frozen):
    conditions: tuple[Condition, ...] = Field(min_length=1)
    learnt: tuple[Condition, ...]
    """The conditions before any limit was moved."""
    path: tuple[Edge, ...]
    label: int
    """The class that had many of these cells when it was learnt."""
    frequencies: tuple[float, ...]
    """The share of each learning sample's cells."""
    recurrence: float | None = None
    """The share of the folds that found much the same cells."""
    name: str = Field(default="", max_length=80)
    comment: str = Field(default="", max_length=2000)
    status: Status = "proposed"

    @property
    def moved(self) -> bool:
        return self.conditions != self.learnt


class Rules(Frozen):
    """What one fit finds."""

    markers: tuple[str, ...]
    classes: tuple[str, ...]
    labels: tuple[int, ...]
    """The class of each learning sample."""
    patients: tuple[int, ...]
    fewest_cells: int
    """In any learning sample."""
    floor: float
    landmarks: dict[str, Landmarks]
    nodes: int
    """In the DAG."""
    populations: tuple[Population, ...]
    gauges: Gauges | None = None
    """For marrow against blood."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for population in self.populations:
            if len(population.frequencies) != len(self.labels):
                raise ValueError("A population needs a frequency for each sample.")
            if any(condition.marker not in self.markers for condition in population.conditions):
                raise ValueError("A rule names a marker that the panel lacks.")
        return self

    @property
    def active(self) -> list[int]:
        """The places of the populations that have a say: all but the rejected."""
        return [i for i, p in enumerate(self.populations) if p.status != "rejected"]

    def frequencies(self, places: list[int]) -> Floats:
        """Shape (places, learning samples)."""
        rows = [self.populations[i].frequencies for i in places]
        return np.array(rows).reshape(len(places), len(self.labels))

    def experts(self, places: list[int]) -> Experts:
        labels = np.array(self.labels)
        return Experts.fit(self.frequencies(places), labels, len(self.classes), self.floor)

    def text(self, place: int) -> str:
        """The rule in words: ``SSC+, CD33+, CD13-``."""
        return describe(self.populations[place].conditions, self.landmarks)

    def title(self, place: int) -> str:
        """The population's name or, until it has one, its rule."""
        return self.populations[place].name or self.text(place)

    def class_means(self, place: int) -> list[float]:
        frequencies, labels = self.frequencies([place])[0], np.array(self.labels)
        return [float(frequencies[labels == c].mean()) for c in range(len(self.classes))]

    def effect(self, place: int) -> float:
        """Cohen's d of the logit frequency, for the population's class against the rest."""
        chosen = np.array(self.labels) == self.populations[place].label
        return float(cohens_d(logits(self.frequencies([place])[0], self.floor), chosen))


class Validation(Frozen):
    """Results on held-out patients, with every step of learning repeated without them."""

    rounds: int
    empty_rounds: int
    """Those that found no population, and so count as chance."""
    score: Score
    """Of the fuzzy conjunction by product, which is what diagnoses."""
    minimum: Score
    """Of the fuzzy conjunction by minimum."""
    vote: Score
    """Of the majority vote."""
    baseline: Score
    """Of CART."""
    dilution: DilutionErrors | None = None


class RuleSet(Rules):
    """Rules with their preparation and their evidence."""

    format: Literal[1] = 1
    label: str
    """What the classes are classes of: a column of the sample sheet."""
    panel: Panel
    validation: Validation
    cautions: tuple[str, ...] = ()
    """What else the label goes with, such as the instrument."""
    edited_score: Score | None = None
    """After limits were moved or populations rejected in sight of the labels: not held out."""
    simulated: bool
    seed: int
    software: str

    @property
    def better_than_chance(self) -> bool:
        scores = (self.validation.score, self.edited_score)
        return bool(self.active) and all(s.better_than_chance for s in scores if s is not None)

    @property
    def balanced_accuracy(self) -> float:
        """On held-out patients. With no population there is only chance."""
        score = self.validation.score
        return score.balanced_accuracy if self.populations else score.chance

    def axis(self, marker: str) -> Axis:
        return marker_axis(self.panel, marker)

    def to_json(self) -> bytes:
        return self.model_dump_json(indent=1).encode()

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / FILE_NAME).write_bytes(self.to_json())

    @classmethod
    def load(cls, path: Path) -> Self:
        """From a ``rules.json``, or the folder that holds one."""
        file = path / FILE_NAME if path.is_dir() else path
        try:
            return cls.model_validate_json(file.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            problem = "cannot be read" if isinstance(error, OSError) else "is not a rule set"
            raise InputError(
                f"{file} {problem}. Give the folder that “marrowmap rules learn” wrote."
            ) from error
