"""What the controls on a population's card do to the draft."""

from typing import Any

from dash import ALL, MATCH, ClientsideFunction, Input, Output, State, ctx
from dash.exceptions import PreventUpdate

from marrowmap.app.components.rules_shown import SHOWN, Shown
from marrowmap.app.site import Site, Visit, tell
from marrowmap.core.alpods import review, summary
from marrowmap.core.alpods.conditions import Condition
from marrowmap.core.alpods.model import RuleSet
from marrowmap.core.errors import InputError
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.rule_sets import save_draft

ENDS = ("low", "high")


def _dragged(condition: Condition, layout: dict[str, Any] | None) -> list[float | None]:
    """The figure has one shape for each limit that the condition has."""
    ends = [condition.low, condition.high]
    for shape, end in enumerate(i for i, value in enumerate(ends) if value is not None):
        if places := [v for k, v in (layout or {}).items() if k.startswith(f"shapes[{shape}].x")]:
            ends[end] = sum(places) / len(places)
    return ends


def _typed(rules: RuleSet, condition: Condition, texts: list[str | None]) -> list[float | None]:
    """A limit that still reads as it was shown keeps all of its digits."""
    ends: list[float | None] = []
    shown = summary.axis_limits(rules, condition)
    for text, old, exact in zip(texts, shown, (condition.low, condition.high), strict=True):
        value = _number(text or "", condition.marker)
        if value is not None and old is not None and value == summary.rounded(old):
            ends.append(exact)
        else:
            transform = rules.axis(condition.marker).transform
            ends.append(None if value is None else float(transform.apply(value)))
    return ends


def _number(text: str, marker: str) -> float | None:
    try:
        value = float(text.replace("−", "-")) if text.strip() else None
    except ValueError:
        value = float("nan")
    if value is not None and not abs(value) < 1e12:
        raise InputError(f"Write the limit of {marker} as a plain number, such as 1250 or 0.45.")
    return value


def _with_limits(shown: Shown, draft: RuleSet, dragged: int | None) -> RuleSet:
    """The limits as they are typed on the card, but for the marker whose line was ``dragged``."""
    typed = {(s["id"]["rules-limit"], s["id"]["end"]): s.get("value") for s in ctx.states_list[0]}
    for condition in draft.populations[shown.place].conditions if typed else ():
        number = draft.markers.index(condition.marker)
        if number == dragged:
            ends = _dragged(condition, ctx.triggered[0]["value"])
        else:
            ends = _typed(draft, condition, [typed[number, end] for end in ENDS])
        if ends != [condition.low, condition.high]:
            draft = review.move_limits(draft, shown.place, shown.cases, condition.marker, *ends)
    return draft


def register(site: Site) -> None:
    site.dash.clientside_callback(
        ClientsideFunction("rules", "dragged"),
        Output({"rules-plot": MATCH, "part": "drag"}, "data"),
        Input({"rules-plot": MATCH, "part": "editable"}, "relayoutData"),
        prevent_initial_call=True,
    )

    @site.action(
        Role.ANALYST,
        Input({"rules-do": ALL}, "n_clicks"),
        Input({"rules-limit": ALL, "end": ALL}, "n_submit"),
        Input("rules-name", "n_submit"),
        Input("rules-comment", "n_submit"),
        Input({"rules-plot": ALL, "part": "drag"}, "data"),
        State({"rules-limit": ALL, "end": ALL}, "value"),
        State("rules-name", "value"),
        State("rules-comment", "value"),
        SHOWN,
    )
    def edit(visit: Visit, *values: Any) -> None:
        """Any action keeps all that has been typed on the card."""
        *_, name, comment, state = values
        shown = Shown.open(visit, state)
        # Dash also calls back when a card is drawn, with nothing pressed or dragged.
        if shown.approval or not any(change["value"] for change in ctx.triggered):
            raise PreventUpdate
        trigger = ctx.triggered_id if isinstance(ctx.triggered_id, dict) else {}
        action, dragged, place = trigger.get("rules-do"), trigger.get("rules-plot"), shown.place
        draft = review.annotate(shown.rules, place, name=name or "", comment=comment or "")
        if action == "restore":
            draft = review.restore_limits(draft, place, shown.cases)
        else:
            try:
                draft = _with_limits(shown, draft, dragged)
            except InputError as error:
                if dragged is None:
                    raise
                tell(str(error), problem=True)  # And draw again, to put the line back.
        detail = f"edited population {place + 1}"
        if action in ("accepted", "rejected"):
            draft, detail = review.judge(draft, place, action), f"{action} population {place + 1}"
            waiting = [i for i, p in enumerate(draft.populations) if p.status == "proposed"]
            place = next((i for i in waiting if i > place), next(iter(waiting), place))
        if draft != shown.rules:
            save_draft(visit.db, shown.learning, state["edits"], draft)
            visit.record("changed", shown.learning, detail)
        shown.redraw(population=place + 1)
