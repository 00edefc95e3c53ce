"""A rule set in sentences and tables, the same on the page, in exports and on the command line."""

from typing import Any

from marrowmap.core import wording
from marrowmap.core.alpods.conditions import Condition
from marrowmap.core.alpods.diagnosis import Diagnosis
from marrowmap.core.alpods.dilution import Haemodilution
from marrowmap.core.alpods.model import RuleSet
from marrowmap.core.alpods.scores import Score
from marrowmap.core.alpods.wording import join_words, word
from marrowmap.core.export import csv_bytes
from marrowmap.core.provenance import RESEARCH_USE


def rule_set_name(rules: RuleSet) -> str:
    return f"{rules.label}: {' or '.join(rules.classes)}"


def headline(rules: RuleSet) -> str:
    """The answer, of which the worst news comes first."""
    classes = join_words(rules.classes)
    if not rules.populations:
        return f"No population was found that tells {classes} apart."
    held_out = f"{accuracy_text(rules.validation.score)} on held-out patients"
    if not rules.validation.score.better_than_chance:
        chance = f"{rules.validation.score.chance:.0%}"
        return f"These rules are not shown to beat chance ({chance}): {held_out}."
    if not rules.active:
        return "Every population has been rejected, so these rules give no diagnosis."
    if rules.edited_score is not None:
        edited = f"{accuracy_text(rules.edited_score)}, no longer held out"
        if not rules.better_than_chance:
            return f"As edited, these rules are not shown to beat chance: {edited}."
        return f"As edited: {edited}. As learnt: {held_out}."
    verb = "tells" if len(rules.active) == 1 else "tell"
    return f"{wording.count(len(rules.active), 'population')} {verb} {classes} apart: {held_out}."


def accuracy_text(score: Score) -> str:
    return f"balanced accuracy {score.balanced_accuracy:.0%} (95% interval {interval_text(score)})"


def interval_text(score: Score) -> str:
    return f"{100 * score.interval[0]:.0f} to {score.interval[1]:.0%}"


def scores_table(rules: RuleSet) -> list[list[str]]:
    """Its first row is the header."""
    held_out = rules.validation
    scores = {
        "As edited (not held out)": rules.edited_score,
        "Rules, fuzzy conjunction (used)": held_out.score,
        "Rules, conjunction by minimum": held_out.minimum,
        "Rules, majority vote": held_out.vote,
        "CART baseline": held_out.baseline,
    }
    return [
        ["Method", "Balanced accuracy", "95% interval", "Right"],
        *(
            [name, f"{s.balanced_accuracy:.0%}", interval_text(s), f"{s.right} of {s.samples}"]
            for name, s in scores.items()
            if s is not None
        ),
    ]


def confusion_table(rules: RuleSet, score: Score) -> list[list[str]]:
    rows = zip(rules.classes, score.confusion, strict=True)
    header = ["True class", *(f"Called {name}" for name in rules.classes), "Undecided"]
    return [header, *([name, *map(str, row)] for name, row in rows)]


def method_text(rules: RuleSet) -> str:
    patients, rounds = len(set(rules.patients)), rules.validation.rounds
    how = "one at a time" if rounds == patients else f"in {rounds} rounds"
    empty = rules.validation.empty_rounds
    nothing = f" No population was found in {empty} of {rounds} rounds, which count as chance."
    return (
        f"{wording.count(len(rules.labels), 'sample')} of {wording.count(patients, 'patient')}. "
        f"Patients were held out {how}, and every step of learning was repeated without them. "
        f"Undecided counts as wrong.{nothing if empty else ''}"
    )


def dilution_text(estimate: Haemodilution) -> str:
    text = (
        f"About {estimate.percent:.0f}% of the cells come from blood "
        f"(95% interval {estimate.low:.0f} to {estimate.high:.0f}%)."
    )
    if estimate.fits:
        # The estimate rests on marrow's own cells, so twice as many of them need half the marrow.
        return (
            f"{text} That holds for marrow like those learnt from. If it is regenerating, with "
            f"twice their precursors, the share is about {50 + estimate.percent / 2:.0f}%."
        )
    return (
        f"{text} The sample is unlike any mixture of the marrow and blood that were learnt from, "
        "so the share may lie outside that interval."
    )


def axis_limits(rules: RuleSet, condition: Condition) -> tuple[float | None, float | None]:
    """The limits in the units that a plot's axis is labelled in: compensated instrument units."""
    invert = rules.axis(condition.marker).transform.invert
    low, high = (None if x is None else float(invert(x)) for x in (condition.low, condition.high))
    return low, high


def rounded(value: float) -> float:
    """Four significant figures, or whole numbers from 1,000: finer than any plot shows."""
    return round(value) if abs(value) >= 1000 else float(f"{value:.4g}")


def limits_text(rules: RuleSet, condition: Condition) -> str:
    """``CD45 ≥ 1,250``, ``CD45 < 4,100`` or ``1,250 ≤ CD45 < 4,100``."""
    low, high = (
        None if x is None else f"{rounded(x):,}".replace("-", "−")
        for x in axis_limits(rules, condition)
    )
    if high is None:
        return f"{condition.marker} ≥ {low}"
    return f"{f'{low} ≤ ' if low else ''}{condition.marker} < {high}"


def rule_limits(rules: RuleSet, place: int) -> str:
    return "; ".join(limits_text(rules, c) for c in rules.populations[place].conditions)


def frequencies_text(rules: RuleSet, place: int) -> str:
    means = zip(rules.classes, rules.class_means(place), strict=True)
    return ", ".join(f"{wording.percent(100 * mean)} in {name}" for name, mean in means)


def recurrence_text(rules: RuleSet, place: int) -> str:
    rounds = rules.validation.rounds
    return f"{round((rules.populations[place].recurrence or 0) * rounds)} of {rounds}"


def opinions_table(diagnosis: Diagnosis) -> list[list[str]]:
    """Its first row is the header."""
    stances = {"pro": "for", "con": "against", "neutral": "neither"}
    header = ["Population", "Share of cells", "Reads as", f"On {diagnosis.leading}", "Degree"]
    return [
        header,
        *(
            [
                f"{o.population}. {o.name or o.rule}",
                wording.percent(o.percent, 3),
                o.amount,
                stances[o.stance],
                f"{o.degrees[diagnosis.leading]:.2f}",
            ]
            for o in diagnosis.opinions
        ),
    ]


def diagnosis_lines(diagnosis: Diagnosis) -> list[str]:
    """Any haemodilution comes first, since a mixture is neither marrow nor blood."""
    answer = f"Reads as {diagnosis.diagnosis}. " if diagnosis.diagnosis else ""
    dilution = [dilution_text(diagnosis.haemodilution)] if diagnosis.haemodilution else []
    return [*dilution, answer + diagnosis.explanation, *diagnosis.cautions]


def summarise(rules: RuleSet) -> dict[str, Any]:
    """For JSON."""
    scores = rules.validation.model_dump(mode="json", exclude={"dilution"})
    return {
        "summary": headline(rules),
        "label": rules.label,
        "classes": list(rules.classes),
        "populations": [_population(rules, place) for place in range(len(rules.populations))],
        "balanced_accuracy": rules.balanced_accuracy,
        "better_than_chance": rules.better_than_chance,
        "chance": rules.validation.score.chance,
        "validation": scores,
        "cautions": list(rules.cautions),
        "simulated": rules.simulated,
        "notice": RESEARCH_USE,
    }


def rules_csv(rules: RuleSet) -> bytes:
    """A row for each condition of each population."""
    header = [
        *("population", "name", "status", "rule", "many_in", "cohens_d", "recurrence"),
        *(f"percent in {name}" for name in rules.classes),
        *("marker", "word", "low", "high", "low_transformed", "high_transformed", "transform"),
        *("moved", "comment"),
    ]
    rows = [
        [
            *(place + 1, p.name, p.status, rules.text(place), rules.classes[p.label]),
            *(round(rules.effect(place), 3), p.recurrence),
            *(round(100 * mean, 4) for mean in rules.class_means(place)),
            *(c.marker, word(c, rules.landmarks[c.marker]), *axis_limits(rules, c)),
            *(c.low, c.high, rules.axis(c.marker).transform, c not in p.learnt, p.comment),
        ]
        for place, p in enumerate(rules.populations)
        for c in p.conditions
    ]
    return csv_bytes(header, rows)


def _population(rules: RuleSet, place: int) -> dict[str, Any]:
    population = rules.populations[place]
    means = zip(rules.classes, rules.class_means(place), strict=True)
    return {
        "number": place + 1,
        "name": population.name,
        "rule": rules.text(place),
        "conditions": [
            dict(zip(("marker", "low", "high"), (c.marker, *axis_limits(rules, c)), strict=True))
            for c in population.conditions
        ],
        "many_in": rules.classes[population.label],
        "percent": {name: 100 * mean for name, mean in means},
        "cohens_d": rules.effect(place),
        "recurrence": population.recurrence,
    }
