"""Whether a map predicts the lab's own MRD status (Gachon et al., Figure 8)."""

from dash import html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.methods_maps import compare_button
from marrowmap.app.components.methods_study import Finding, Study
from marrowmap.core.atlas.methods import prediction
from marrowmap.core.atlas.methods.prediction import Accuracy
from marrowmap.core.atlas.methods.recipes import METHODS, OWN, Method
from marrowmap.core.atlas.methods.wording import accuracy_text
from marrowmap.core.store.trials import current_outcomes, current_prediction


def _accuracies(study: Study) -> dict[Method, Accuracy]:
    db = study.visit.db
    outcomes = current_outcomes(db, study.infos)
    found = {method: current_prediction(db, t, outcomes) for method, t in study.main.items()}
    return {method: row.accuracy for method, row in found.items() if row}


def prediction_finding(study: Study) -> Finding | None:
    outcomes = current_outcomes(study.visit.db, study.infos)
    if not outcomes.enough:
        text = (
            f"Testing a prediction takes {prediction.FEWEST_PATIENTS} named patients with a "
            "positive follow-up and as many with a negative one, by the lab's MRD values. The "
            f"atlas has {outcomes.patients_with(1)} with a positive one, and "
            f"{outcomes.patients_with(0)} with a negative."
        )
        return Finding("info", "No MRD prediction", text)
    accuracy = _accuracies(study).get(OWN)
    if accuracy is None:
        return None
    if accuracy.beats_chance:
        text = f"The map predicts {accuracy.assay} MRD status better than chance."
        return Finding("good", "Predicts MRD", f"{text} {accuracy_text(accuracy)}")
    text = f"The map is not shown to predict {accuracy.assay} MRD status: this could be luck."
    return Finding("info", "No MRD prediction", f"{text} {accuracy_text(accuracy)}")


def prediction_section(study: Study) -> Component:
    finding, accuracies = prediction_finding(study), _accuracies(study)
    enough = current_outcomes(study.visit.db, study.infos).enough
    untested = "This has not been tested on the MRD values as they now stand."
    unfinished = enough and len(accuracies) < len(METHODS)
    return ui.card(
        "Can the map tell a positive follow-up from a negative one?",
        finding.notice() if finding else html.P(untested),
        compare_button(study, "Test the prediction") if unfinished else None,
        html.Div([_confusion(*pair) for pair in accuracies.items()], className="plots"),
        ui.hint(
            f"A follow-up's page shows the probability from {METHODS[OWN]}, and only while that "
            "beats chance. It is a second opinion: the map is too coarse to see low MRD."
        ),
        ui.fold(
            "The mathematics",
            html.P(
                "A logistic regression on three principal components, with the two classes "
                "weighted equally. Each patient is left out in turn, diagnosis and all, from both "
                f"the PCA and the regression; past {prediction.MOST_FOLDS} patients, several at a "
                "time. The nodes and the reference, which see no status, are fitted once on all "
                "samples. Balanced accuracy is the mean of sensitivity and specificity."
            ),
            html.P(
                f"The whole test is repeated {prediction.SHUFFLES} times with the statuses swapped "
                "between patients who have as many follow-ups. p is the share of those that did as "
                f"well, and beating chance takes p ≤ {prediction.LEVEL}."
            ),
        ),
    )


def _confusion(method: Method, accuracy: Accuracy) -> Component:
    (cleared, false_alarms), (missed, found) = accuracy.confusion
    rows = [["Positive", found, missed], ["Negative", false_alarms, cleared]]
    verdict = (
        ui.badge("Beats chance", "good") if accuracy.beats_chance else ui.badge("Could be luck")
    )
    return ui.card(
        METHODS[method],
        ui.table(["Lab's status", "Called +", "Called −"], rows),
        ui.facts(
            [("Balanced accuracy", f"{accuracy.balanced:.0%}"), ("p", f"{accuracy.p_value:.3f}")]
        ),
        ui.row(verdict),
    )
