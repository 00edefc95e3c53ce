"""How well population rules diagnose: on jittered Iris, public cohorts and simulated ones."""

import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from sklearn.datasets import load_iris

from benchmarks.timing import verdict
from gating_peer import differences
from marrowmap.api.cohort import open_cohort
from marrowmap.core.alpods.cases import Cases
from marrowmap.core.alpods.conditions import count_frequencies, select
from marrowmap.core.alpods.diagnosis import diagnose
from marrowmap.core.alpods.experts import decide
from marrowmap.core.alpods.fitting import fit_rules
from marrowmap.core.alpods.learning import Example, learn_rule_set
from marrowmap.core.alpods.model import Rules, RuleSet, Validation
from marrowmap.core.alpods.validation import cart_diagnoses, validate
from marrowmap.core.arrays import Events, Integers
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.cytometry.proposal import propose_panel
from marrowmap.core.cytometry.sample import SampleInfo
from marrowmap.core.simulation import (
    BLOOD_POPULATIONS,
    LABELS,
    MARROW_POPULATIONS,
    SimulatedSample,
    simulate_donor,
    simulate_patient,
)
from support import ROOT

DATA = ROOT.parent / "shared" / "data"
WAYS = ("product", "minimum", "vote")
NEW = 100
"""Fresh people of each class, on whom a simulated rule set is tested."""


def accuracies(rules: Rules, samples: Iterable[Events], labels: Integers) -> list[float]:
    conditions = [population.conditions for population in rules.populations]
    frequencies = np.hstack([count_frequencies(conditions, rules.markers, [s]) for s in samples])
    degrees = rules.experts(rules.active).degrees(frequencies)
    return [float(np.mean(decide(degrees, how) == labels)) for how in WAYS]


def ways(values: Iterable[float]) -> str:
    return ", ".join(f"{n} {v:.1%}" for n, v in zip((*WAYS, "CART"), values, strict=False))


def held_out(validation: Validation) -> str:
    scores = validation.score, validation.minimum, validation.vote, validation.baseline
    own = validation.score
    return (
        f"{ways(score.balanced_accuracy for score in scores)}; {own.right} of {own.samples}, "
        f"{own.undecided} undecided, interval {own.interval[0]:.0%} to {own.interval[1]:.0%}"
    )


def iris(seed: int) -> None:
    """Section 3.1: ten jittered copies, halved at random. Each flower is a case of one event."""
    flowers, species = load_iris(return_X_y=True)
    labels, markers, rows = np.tile(species, 10), ["SL", "SW", "PL", "PW"], []
    for rng in map(np.random.default_rng, range(seed, seed + 50)):
        noise = rng.normal(0, flowers.std(axis=0) / 10, (len(labels), 4))
        events = (np.tile(flowers, (10, 1)) + noise).astype(np.float32)[:, None]
        train, test = np.split(rng.permutation(len(labels)), 2)
        cases = Cases.of(markers, events[train], labels[train].astype(str))
        rules = fit_rules(cases)
        cart = np.mean(cart_diagnoses(cases, tuple(events[test])) == labels[test])
        sizes = len(rules.populations), max(len(p.conditions) for p in rules.populations)
        rows.append([*accuracies(rules, events[test], labels[test]), cart, *sizes])
    means, (*_, populations, conditions) = np.mean(rows, axis=0), np.max(rows, axis=0)
    reached = means[0] >= 0.95 and populations <= 5 and conditions <= 4
    print(f"Iris, 50 rounds: {ways(means)}; at most {populations:.0f} populations", end=" ")
    print(f"of {conditions:.0f} conditions. {verdict(reached)} 96% within a point")


def public(seed: int, shuffles: int) -> None:
    for folder, label, least in (
        ("flowcap-aml-small", "condition", 0.95),
        ("b-all", "hospital", 0.8),
        ("b-all", "relapse", None),
    ):
        with open_cohort(Path(DATA, folder, "samples.csv")) as cohort:
            samples = sorted(cohort.samples, key=lambda sample: sample.sha256)
            examples = [
                Example(s.info.labels[label], s.events(), s.info, s.report) for s in samples
            ]
            rules = learn_rule_set(examples, cohort.panel, label=label, seed=seed)
            target = f" {verdict(rules.balanced_accuracy >= least)} {least:.0%}" if least else ""
            beats = "better than chance" if rules.better_than_chance else "not better than chance"
            print(f"{folder}, {label}: {held_out(rules.validation)}; {beats}.{target}", flush=True)
            if least and shuffles:
                names = [example.label for example in examples]
                cases = Cases.of(rules.markers, [e.events for e in examples], names)
                shuffled(cases, seed, shuffles * (10 if len(samples) <= 20 else 1))


def shuffled(cases: Cases, seed: int, shuffles: int) -> None:
    rng = np.random.default_rng(seed)
    scores = [
        validate(replace(cases, labels=rng.permutation(cases.labels)))[0].score
        for _ in range(shuffles)
    ]
    print(
        f"  shuffled {shuffles} times: {np.mean([s.balanced_accuracy for s in scores]):.0%}, with "
        f"{np.mean([s.undecided / s.samples for s in scores]):.0%} undecided; called better than "
        f"chance {sum(s.better_than_chance for s in scores)} times",
        flush=True,
    )


def learn(label: str, classes: dict[str, Iterable[SimulatedSample]], seed: int) -> RuleSet:
    panel, examples = None, []
    for name, samples in classes.items():
        for sample in samples:
            panel = panel or propose_panel([sample.recording])
            prepared = prepare(sample.recording, panel)
            examples.append(Example(name, prepared.events, SampleInfo(""), prepared.report))
    return learn_rule_set(examples, panel, label=label, seed=seed)


def cells(rules: RuleSet, sample: SimulatedSample) -> Events:
    return prepare(sample.recording, rules.panel).events


def on_new_people(rules: RuleSet, first: Iterable, second: Iterable) -> float:
    samples = (cells(rules, sample) for group in (first, second) for sample in group)
    found = accuracies(rules, samples, np.repeat([0, 1], NEW))
    print(f"  held out: {held_out(rules.validation)}\n  {2 * NEW} new people: {ways(found)}")
    return found[0]


def tissues(site: str, each: int, events: int, seed: int) -> None:
    print(f"Simulated marrow against blood, {site} size: 2 × {each} × {events:,} events")
    donors = [simulate_donor(seed + i) for i in range(2 * each + 2 * NEW)]
    classes = {
        "blood": (donor.blood(events) for donor in donors[:each]),
        "marrow": (donor.marrow(events) for donor in donors[each : 2 * each]),
    }
    rules, new = learn("tissue", classes, seed), donors[2 * each :]
    blood, marrow = (d.blood(30_000) for d in new[:NEW]), (d.marrow(30_000) for d in new[NEW:])
    accuracy = min(on_new_people(rules, blood, marrow), rules.balanced_accuracy)
    print(f"  {verdict(accuracy >= 0.97)} 97%")
    planted(rules, new[0].blood(200_000), new[0].marrow(200_000))
    dilutions(rules, new[:NEW], [*((p, False) for p in range(0, 81, 20)), (40, True)])


def after_treatment(seed: int) -> None:
    print("Haemodilution learnt from regenerating marrows: 2 × 22 × 50,000 simulated events")
    donors = [simulate_donor(seed + i) for i in range(44 + NEW)]
    classes = {
        "blood": (donor.blood(50_000) for donor in donors[:22]),
        "marrow": (donor.marrow(50_000, regenerating=True) for donor in donors[22:44]),
    }
    dilutions(learn("tissue", classes, seed), donors[44:], [(40, True), (40, False)])


def dilutions(rules: RuleSet, donors: list, mixtures: list[tuple[int, bool]]) -> None:
    for percent, regenerating in mixtures:
        samples = (
            d.marrow(30_000, blood_percent=percent, regenerating=regenerating) for d in donors
        )
        estimates = [diagnose(rules, cells(rules, sample)).haemodilution for sample in samples]
        errors = np.array([estimate.percent - percent for estimate in estimates])
        mean = np.abs(errors).mean()
        print(
            f"  {percent:2}% blood{', regenerating' * regenerating}: "
            f"mean error {mean:.1f} points ({verdict(mean <= 10)} 10), "
            f"bias {errors.mean():+.1f}, {np.mean(np.abs(errors) <= 10):.0%} within 10; "
            f"interval {np.mean([e.high - e.low for e in estimates]):.0f} wide, covers "
            f"{np.mean([e.low <= percent <= e.high for e in estimates]):.0%}; "
            f"{np.mean([not e.fits for e in estimates]):.0%} flagged",
            flush=True,
        )


def planted(rules: RuleSet, *samples: SimulatedSample) -> None:
    """What each population really is, in a new sample of its class."""
    prepared = [prepare(sample.recording, rules.panel) for sample in samples]
    for place, population in enumerate(rules.populations):
        own, truth = prepared[population.label], samples[population.label].truth
        inside = select(population.conditions, rules.markers, own.events)
        kinds = Counter(LABELS[kind] for kind in truth.labels[own.kept][inside])
        wanted = (BLOOD_POPULATIONS, MARROW_POPULATIONS)[population.label]
        share = sum(kinds[name] for name in wanted) / kinds.total()
        top = ", ".join(f"{name} {n / kinds.total():.0%}" for name, n in kinds.most_common(2))
        print(
            f"  {rules.classes[population.label]}: {rules.text(place)}: {share:.0%} planted ({top})"
        )


def leukaemia(seed: int) -> None:
    print("Simulated AML against normal marrow: 2 × 25 × 406,000 events")
    seeds, new = range(seed, seed + 25), range(seed + 25, seed + 25 + NEW)
    classes = {
        "leukaemia": (simulate_patient(i).diagnosis(406_000) for i in seeds),
        "normal": (simulate_donor(i).marrow(406_000) for i in seeds),
    }
    rules = learn("kind", classes, seed)
    patients = (simulate_patient(i).diagnosis(30_000) for i in new)
    accuracy = on_new_people(rules, patients, (simulate_donor(i).marrow(30_000) for i in new))
    print(f"  {verdict(min(accuracy, rules.balanced_accuracy) >= 0.98)} 98%")


def gates(seed: int) -> None:
    donors = [simulate_donor(seed + i) for i in range(7)]
    classes = {name: [getattr(d, name)(20_000) for d in donors] for name in ("blood", "marrow")}
    rules, sample = (
        learn("tissue", classes, seed),
        simulate_donor(seed + 7).marrow(500_000, clog=True),
    )
    with tempfile.TemporaryDirectory() as folder:
        shares = differences(rules, sample.write(Path(folder, "raw.fcs")))
    counts = [round(500_000 * share) for share in shares]
    print(f"Events of 500,000 on which FlowKit, given the Gating-ML, differs: {counts}")


@click.command(help=__doc__)
@click.argument(
    "parts", nargs=-1, type=click.Choice(["iris", "public", "tissues", "leukaemia", "gates"])
)
@click.option("--seed", default=0, show_default=True, help="Development used 1000 to 2999.")
@click.option("--shuffles", default=5, show_default=True)
def main(parts: tuple[str, ...], seed: int, shuffles: int) -> None:
    def wanted(part: str) -> bool:
        return part in parts or not parts

    if wanted("iris"):
        iris(seed)
    if wanted("public") and DATA.is_dir():
        public(seed, shuffles)
    if wanted("tissues"):
        tissues("Marburg", 7, 330_000, seed)
        tissues("Dresden", 22, 579_000, seed + 300)
        after_treatment(seed + 600)
    if wanted("leukaemia"):
        leukaemia(seed)
    if wanted("gates"):
        gates(seed)


if __name__ == "__main__":
    main()
