"""A rule set on paper: its evidence, and each population with its VisPanel."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from marrowmap.app.figures import style
from marrowmap.app.figures.dot_plot import Cells
from marrowmap.app.figures.rules import class_colours, jitter
from marrowmap.app.pdf import pieces
from marrowmap.app.pdf.pieces import Piece
from marrowmap.core import wording
from marrowmap.core.alpods import summary
from marrowmap.core.alpods.conditions import select
from marrowmap.core.alpods.model import RuleSet
from marrowmap.core.alpods.vispanel import outline, vis_panel
from marrowmap.core.arrays import Events

_PAIRS = 3


def rules_pdf(rules: RuleSet, events: Events, *, standing: str) -> bytes:
    """``events`` are some of the learning samples'. ``standing`` says who, if any, approved."""
    scores = summary.scores_table(rules)
    confusion = summary.confusion_table(rules, rules.validation.score)
    places = range(len(rules.populations))
    return pieces.document(
        [
            pieces.title(f"Rules for {summary.rule_set_name(rules)}"),
            pieces.hint(standing),
            pieces.text(summary.headline(rules), size=10, bold=True),
            *map(pieces.text, rules.cautions),
            pieces.heading("Accuracy on held-out patients"),
            pieces.text(summary.method_text(rules)),
            pieces.table(scores[0], scores[1:], [2, 1, 1, 1]),
            pieces.table(confusion[0], confusion[1:]),
            *(piece for place in places for piece in _population(rules, place, events)),
        ],
        name="Population rules",
        top=f"Rules for {summary.rule_set_name(rules)}",
        warning="Simulated data" if rules.simulated else "",
    )


def _population(rules: RuleSet, place: int, events: Events) -> Iterator[Piece]:
    population = rules.populations[place]
    facts = [
        summary.rule_limits(rules, place) + (" (moved by hand)" if population.moved else ""),
        summary.frequencies_text(rules, place),
        f"Cohen's d {rules.effect(place):.1f}",
        f"Found again in {summary.recurrence_text(rules, place)} rounds",
        population.status.capitalize(),
    ]
    name = f"{population.name}: " if population.name else ""
    yield pieces.heading(f"{place + 1}. {name}{rules.text(place)}")
    yield pieces.text(". ".join(facts) + ".", keepWithNext=True)
    if population.comment:
        yield pieces.text(population.comment, colour=style.MUTED)

    inside = select(population.conditions, rules.markers, events)
    figure = pieces.new_figure(122)
    first, *plots = figure.subplots(1, 1 + _PAIRS)
    _frequencies(first, rules, place)
    pairs = vis_panel(events, inside, rules.markers)[:_PAIRS]
    for axes, pair in zip(plots, pairs, strict=False):
        x, y = (events[:, rules.markers.index(name)] for name in (pair.x, pair.y))
        pieces.dot_plot(
            axes,
            *(rules.axis(pair.x), rules.axis(pair.y), x[~inside], y[~inside]),
            cells=[Cells("Population", style.VERMILION, x[inside], y[inside])],
            gates=outline(rules, place, pair.x, pair.y),
        )
    for axes in plots[len(pairs) :]:
        axes.set_axis_off()
    yield pieces.picture(figure)


def _frequencies(axes: Axes, rules: RuleSet, place: int) -> None:
    labels = np.array(rules.labels)
    colours = np.array(class_colours(rules.classes))[labels]
    percent = 100 * rules.frequencies([place])[0]
    axes.scatter(labels + jitter(len(labels)), percent, 6, colours, linewidths=0)
    names = [wording.shorten(name, 24 // len(rules.classes) + 2) for name in rules.classes]
    axes.set_xticks(range(len(names)), names, parse_math=False)
    axes.set_xlim(-0.6, len(names) - 0.4)
    pieces.label(axes, y="% of each sample's cells")
