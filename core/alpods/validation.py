"""Accuracy on held-out patients, with every step of learning inside the fold."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from marrowmap.core.alpods.cases import Cases
from marrowmap.core.alpods.conditions import count_frequencies, select
from marrowmap.core.alpods.dag import SMALLEST_NODE
from marrowmap.core.alpods.dilution import (
    FEWEST_DONORS,
    DilutionErrors,
    held_out_error,
    tissue_classes,
)
from marrowmap.core.alpods.experts import Combination, decide
from marrowmap.core.alpods.fitting import fit_rules
from marrowmap.core.alpods.grid import Bits, pack
from marrowmap.core.alpods.model import Rules, Validation
from marrowmap.core.alpods.scores import score
from marrowmap.core.alpods.selection import SAME_EVENTS, overlap
from marrowmap.core.arrays import Events, Floats, Integers
from marrowmap.core.parallel import map_threads
from marrowmap.core.progress import Progress, silent

ROUNDS = 20
STAGE = "Validating on held-out patients"
_BASELINE_EVENTS = 20_000


@dataclass(frozen=True)
class _Round:
    rules: Rules
    diagnoses: Integers
    """Shape (ways to combine and then CART, held-out samples)."""
    dilution: list[tuple[int, float, float]]
    """The class, error and misfit of each held-out sample."""


def deal_folds(cases: Cases, rounds: int, seed: int) -> list[Integers]:
    """The samples held out in each round: whole patients, with each class spread evenly.

    With no more patients than rounds, that is one patient at a time.
    """
    rng = np.random.default_rng(seed)
    classes = {p: sorted(set(cases.labels[cases.patients == p])) for p in np.unique(cases.patients)}
    order = np.array(sorted(rng.permutation(list(classes)), key=classes.__getitem__))
    folds = min(rounds, len(order))
    return [np.flatnonzero(np.isin(cases.patients, order[k::folds])) for k in range(folds)]


def validate(
    cases: Cases, *, rounds: int = ROUNDS, seed: int = 0, progress: Progress = silent
) -> tuple[Validation, list[Rules]]:
    """The scores, and the rules that each round learnt."""
    drawn = cases.draw(seed=seed)
    few = drawn.draw(_BASELINE_EVENTS, seed=seed, fewest=100)
    folds = _leaving_two_of_each(cases, deal_folds(cases, rounds, seed))

    def run(held_out: Integers) -> _Round:
        rest = np.setdiff1d(np.arange(len(cases.labels)), held_out)
        rules, test = fit_rules(drawn.subset(rest), seed=seed), cases.subset(held_out)
        conditions = [population.conditions for population in rules.populations]
        frequencies = count_frequencies(conditions, cases.markers, test.events)
        degrees = rules.experts(rules.active).degrees(frequencies)
        diagnoses = [decide(degrees, how) for how in get_args(Combination)]
        baseline = cart_diagnoses(few.subset(rest), drawn.subset(held_out).events, seed=seed)
        return _Round(rules, np.array([*diagnoses, baseline]), _dilution(rules, test))

    results: list[_Round] = []
    progress(STAGE, 0)
    for result in map_threads(run, folds):
        results.append(result)
        progress(STAGE, len(results) / len(folds))
    rows = np.concatenate(folds)
    empty = [not result.rules.populations for result in results]
    no_rules = np.repeat(empty, [len(fold) for fold in folds])
    product, minimum, vote, baseline = (
        score(cases.labels[rows], diagnoses, cases.patients[rows], no_rules=guessed)
        for diagnoses, guessed in zip(
            np.hstack([result.diagnoses for result in results]),
            [*[no_rules] * 3, None],
            strict=True,
        )
    )
    validation = Validation(
        rounds=len(folds),
        empty_rounds=sum(empty),
        score=product,
        minimum=minimum,
        vote=vote,
        baseline=baseline,
        dilution=_dilution_errors(cases, [row for result in results for row in result.dilution]),
    )
    return validation, [result.rules for result in results]


def cart_diagnoses(cases: Cases, samples: tuple[Events, ...], *, seed: int = 0) -> Integers:
    """The baseline: a tree with 1% leaves classifies events, and their mean probability decides."""
    events, labels, weights = cases.pooled()
    tree = DecisionTreeClassifier(min_weight_fraction_leaf=SMALLEST_NODE, random_state=seed)
    tree.fit(events, labels, sample_weight=weights)
    return np.array([tree.predict_proba(sample).mean(axis=0).argmax() for sample in samples])


def recurrences(rules: Rules, rounds: list[Rules], events: Events) -> Floats:
    """For each population, the share of rounds that found much the same cells for its class."""

    def members(found: Rules) -> list[Bits]:
        return [pack(select(p.conditions, found.markers, events)) for p in found.populations]

    own, counts = members(rules), np.zeros(len(rules.populations))
    for found in (found for found in rounds if found.populations):
        theirs, labels = np.array(members(found)), np.array([p.label for p in found.populations])
        for i, population in enumerate(rules.populations):
            likeness, _ = overlap(own[i], theirs, len(events))
            alike = likeness >= SAME_EVENTS
            counts[i] += (alike & (labels == population.label)).any()
    return counts / len(rounds)


def _leaving_two_of_each(cases: Cases, folds: list[Integers]) -> list[Integers]:
    """Split by patient any fold that would leave a class with too few patients to learn from."""
    kept = []
    for fold in folds:
        rest = cases.subset(np.setdiff1d(np.arange(len(cases.labels)), fold))
        if all(len(set(rest.patients[rest.labels == c])) >= 2 for c in range(len(cases.classes))):
            kept.append(fold)
        else:
            kept += [fold[cases.patients[fold] == p] for p in np.unique(cases.patients[fold])]
    return kept


def _dilution(rules: Rules, test: Cases) -> list[tuple[int, float, float]]:
    tissues = tissue_classes(rules.classes)
    if rules.gauges is None or tissues is None:
        return []
    frequencies = count_frequencies(rules.gauges.rules, test.markers, test.events)
    return [
        (label, *held_out_error(rules.gauges, column, is_marrow=label == tissues[0]))
        for label, column in zip(test.labels, frequencies.T, strict=True)
    ]


def _dilution_errors(cases: Cases, rows: list[tuple[int, float, float]]) -> DilutionErrors | None:
    tissues = tissue_classes(cases.classes)
    if tissues is None or len(rows) < len(cases.labels):
        return None
    labels, errors, misfits = np.array(rows).T
    marrow, blood = (np.sqrt(np.mean(errors[labels == tissue] ** 2)) for tissue in tissues)
    patients = min(len(set(cases.patients[cases.labels == tissue])) for tissue in tissues)
    if patients < FEWEST_DONORS:
        return None
    return DilutionErrors(marrow=marrow, blood=blood, patients=patients, misfit=misfits.max())
