"""ALPODS against scikit-learn's CART with 1% leaves, on 700,000 simulated events of 10 markers."""

import click
from sklearn.tree import DecisionTreeClassifier

from benchmarks.timing import medians, seconds, seed_option, show
from marrowmap.core.alpods.cases import Cases
from marrowmap.core.alpods.fitting import fit_rules
from marrowmap.core.alpods.validation import validate
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.cytometry.proposal import propose_panel
from marrowmap.core.simulation import simulate_donor

SAMPLES, EVENTS = 50, 14_000


@click.command(help=__doc__)
@seed_option
def main(seed: int) -> None:
    labels = ["marrow", "blood"] * (SAMPLES // 2)
    recordings = [
        getattr(simulate_donor(seed + i), tissue)(2 * EVENTS).recording
        for i, tissue in enumerate(labels)
    ]
    panel = propose_panel(recordings[:10], ignored=["CD56"])
    samples = [prepare(recording, panel).events[:EVENTS] for recording in recordings]
    cases = Cases.of(panel.names, samples, labels)
    events, classes, _ = cases.pooled()
    fit_rules(cases)  # Loads the compiled kernels.

    cart = DecisionTreeClassifier(min_samples_leaf=0.01)
    ours, peer = medians(lambda: fit_rules(cases), lambda: cart.fit(events, classes), rounds=3)
    show("One fit on {:,} × {} events, beside CART".format(*events.shape), ours, peer, least=5)
    rounds = seconds(lambda: validate(cases, rounds=50))
    show("50 rounds of validation, beside 10 CART fits", rounds, 10 * peer, least=1)


if __name__ == "__main__":
    main()
