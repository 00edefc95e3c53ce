"""A tube's population rules: the answer, the populations, their review, and their use."""

from collections.abc import Sequence
from typing import Any

import flask
from dash import dcc, html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.cohort_frame import (
    choose_tube,
    cohort_address,
    cohort_page,
    no_samples,
)
from marrowmap.app.components.graph import graph
from marrowmap.app.components.job import job_status
from marrowmap.app.components.rules_apply import apply_card
from marrowmap.app.components.rules_approval import approval_card
from marrowmap.app.components.rules_learner import rules_learner
from marrowmap.app.components.rules_population import population_card, status_badge
from marrowmap.app.components.rules_shown import Shown
from marrowmap.app.figures.rules import frequency_strip
from marrowmap.app.site import MenuItem, Site, Visit
from marrowmap.core import wording
from marrowmap.core.alpods import summary
from marrowmap.core.alpods.cases import glimpse
from marrowmap.core.alpods.gatingml import gating_ml
from marrowmap.core.errors import InputError
from marrowmap.core.store import jobs
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.cohorts import Cohort, CohortTube
from marrowmap.core.store.rule_sets import Approval, Learning, approvals, staleness, tube_learnings
from marrowmap.core.store.samples import Sample
from marrowmap.workers.tasks import RULES

_FORMS = {"pdf": "PDF", "csv": "CSV", "xml": "Gating-ML", "json": "JSON"}


def layout(visit: Visit, cohort_id: int) -> Component:
    cohort = fetch(visit.db, Cohort, cohort_id)
    tube, tubes = choose_tube(visit, cohort, "rules")
    job = jobs.latest(visit.db, RULES.kind, cohort.id)
    learnings = tube_learnings(visit.db, tube.id) if tube else []
    chosen = next((own for own in learnings if str(own.id) == visit.query.get("set")), None)
    if tube is None:
        body = [no_samples(cohort)]
    elif job and job.state in jobs.ACTIVE and chosen is None:
        body = []
    elif not learnings:
        body = [_first_rules(visit, tube)]
    else:
        query = visit.query if chosen else {"set": learnings[0].id}
        body = _rule_set(Shown.open(visit, query), learnings)
    return cohort_page(visit, cohort, "rules", tubes, job_status(visit, job), *body)


def _first_rules(visit: Visit, tube: CohortTube) -> Component:
    text = (
        "Rules find the few populations of cells that tell classes apart, such as leukaemia from "
        "normal marrow, or marrow from blood. You review them, and they explain each diagnosis."
    )
    learner = rules_learner(visit, tube) if visit.may(Role.ANALYST) else None
    return ui.card("There are no rules yet", html.P(text), learner)


def _rule_set(shown: Shown, learnings: Sequence[Learning]) -> list[Component]:
    visit, rules = shown.visit, shown.rules
    versions = approvals(visit.db, shown.learning)
    visit.record("viewed", shown.approval or shown.learning)
    if not rules.populations:
        return [_answer(shown, versions), _all_sets(shown, learnings)]
    use = ui.stack(approval_card(shown, versions), apply_card(shown))
    return [
        _answer(shown, versions),
        population_card(shown),
        html.Div([_accuracy(shown), use], className="columns"),
        _all_sets(shown, learnings),
        shown.stores(),
    ]


def _answer(shown: Shown, versions: Sequence[Approval]) -> Component:
    rules = shown.rules
    notices = [ui.notice("caution", caution) for caution in rules.cautions]
    if reasons := staleness(shown.visit.db, shown.learning, shown.members):
        text = f"This rule set is out of date: {', and '.join(reasons)}. Learn it again below."
        notices.append(ui.notice("caution", text))
    if shown.approval:
        link = dcc.Link("Open the draft", shown.address(version=None))
        notices.append(ui.notice("info", f"{shown.approval.standing} ", link))
    tone: ui.Tone = "caution" if rules.edited_score or rules.cautions else "good"
    answer = html.Span(summary.headline(rules), className="rules-answer", id="rules-answer")
    downloads = [ui.download_button(name, shown.download(form)) for form, name in _FORMS.items()]
    return ui.card(
        [f"Rules for {summary.rule_set_name(rules)} ", _standing(shown, versions)],
        ui.notice(tone if rules.better_than_chance else "problem", answer),
        *notices,
        _populations(shown) if rules.populations else ui.hint(summary.method_text(rules)),
        actions=downloads if rules.populations else (),
    )


def _standing(shown: Shown, versions: Sequence[Approval]) -> Component:
    current = next((version for version in versions if not version.retired), None)
    if shown.approval and shown.approval.retired:
        return ui.badge(f"Version {shown.approval.number}, retired", "caution")
    if current and current.rules == shown.rules:
        return ui.badge(f"Version {current.number}, approved", "good")
    return ui.badge(f"Draft, changed since version {current.number}" if current else "Draft")


def _populations(shown: Shown) -> Component:
    rules = shown.rules
    names = {member.row: member.sample.title for member in shown.members}
    titles = [names.get(row, "Deleted") for row in range(len(rules.labels))]

    def row(place: int) -> list[Any]:
        population = rules.populations[place]
        means = zip(rules.class_means(place), rules.classes, strict=True)
        strip = graph(
            frequency_strip(rules, place, titles),
            label=f"The frequency of population {place + 1} in each sample",
            height=17 * len(rules.classes) + 18,
            config={"displayModeBar": False},
        )
        return [
            place + 1,
            [
                shown.link(rules.title(place), current=place == shown.place, population=place + 1),
                f" {rules.text(place)}" if population.name else None,
                ui.hint(summary.rule_limits(rules, place), " (moved)" * population.moved),
            ],
            shown.class_lines(
                [f"{wording.percent(100 * m)} in {wording.shorten(c, 24)}" for m, c in means]
            ),
            strip,
            f"{rules.effect(place):.1f}",
            summary.recurrence_text(rules, place),
            status_badge(population.status),
        ]

    header = [
        "",
        "Population",
        "Mean frequency",
        "Each sample",
        "Cohen's d (of logits)",
        "Found again",
        "Review",
    ]
    return html.Div(ui.table(header, map(row, range(len(rules.populations)))), id="rules-table")


def _accuracy(shown: Shown) -> Component:
    rules = shown.rules
    scores = summary.scores_table(rules)
    confusion = summary.confusion_table(rules, rules.validation.score)
    return ui.card(
        "Accuracy on held-out patients",
        ui.hint(summary.method_text(rules)),
        ui.table(scores[0], scores[1:]),
        ui.table(confusion[0], confusion[1:]),
    )


def _all_sets(shown: Shown, learnings: Sequence[Learning]) -> Component:
    visit, tube = shown.visit, shown.learning.tube

    def row(learning: Learning) -> list[Any]:
        name = f"{learning.number}. {summary.rule_set_name(learning.draft)}"
        address = cohort_address(tube.cohort_id, "rules", tube=tube.id, set=learning.id)
        current = [version for version in approvals(visit.db, learning) if not version.retired]
        return [
            f"{name} (shown)" if learning is shown.learning else dcc.Link(name, address),
            wording.moment(learning.created),
            learning.user,
            f"Version {learning.version.number}",
            f"Version {current[0].number}" if current else "No",
        ]

    return ui.card(
        "This tube's rule sets",
        ui.table(["Rule set", "Learnt", "By", "Panel", "In force"], map(row, learnings)),
        rules_learner(visit, tube) if visit.may(Role.ANALYST) else None,
    )


def _export(shown: Shown, form: str) -> bytes:
    visit, rules = shown.visit, shown.rules
    if form == "json":
        return rules.to_json()
    if form == "csv":
        return summary.rules_csv(rules)
    if not shown.members:
        raise InputError("Every sample that these rules were learnt from has been deleted.")
    if form == "xml":
        own = visit.query.get("sample")
        sample = fetch(visit.db, Sample, own) if own else shown.members[0].sample
        recording = sample.recording(visit.store.files)
        return gating_ml(rules, recording, gates=sample.gates, template=not own).xml
    from marrowmap.app.pdf.rules import rules_pdf  # matplotlib is slow to load.

    same = (v for v in approvals(visit.db, shown.learning) if v.rules == rules)
    version = shown.approval or next(same, None)
    standing = version.standing if version else "A draft, not approved."
    return rules_pdf(rules, glimpse(shown.cases.events), standing=standing)


def register(site: Site) -> None:
    site.cohort_tabs.append(MenuItem(60, "Rules", "rules", Role.VIEWER))
    site.page("/cohorts/<int:cohort_id>/rules")(layout)

    @site.route(f"/rules/rules.<any({', '.join(_FORMS)}):form>", Role.VIEWER)
    def download(visit: Visit, form: str) -> flask.Response:
        shown = Shown.open(visit, visit.query)
        content = _export(shown, form)
        name = f"rules-{shown.learning.number}"
        name += f"-version-{shown.approval.number}" if shown.approval else ""
        name += (
            f"-sample-{int(visit.query['sample'])}"
            if form == "xml" and visit.query.get("sample")
            else ""
        )
        file_name = shown.learning.tube.cohort.file_name(f"{name}.{form}")
        return visit.download(shown.approval or shown.learning, file_name, content)
