from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from marrowmap.app.pages import methods
from marrowmap.app.site import Visit
from marrowmap.core.atlas.methods.embedding import Embedder
from marrowmap.core.atlas.methods.recipes import METHODS, k_sweep, other_seeds
from marrowmap.core.atlas.settings import AtlasSettings
from marrowmap.core.cytometry.sample import LabValue
from marrowmap.core.store import erasure, jobs, map_opinion, trials
from marrowmap.core.store.accounts import Role, User
from marrowmap.core.store.atlases import newest_atlas
from marrowmap.core.store.charts import open_chart
from marrowmap.core.store.jobs import State
from marrowmap.core.store.samples import cohort_samples
from marrowmap.workers.tasks import COMPARE

SWEEP = [r.model_dump() for r in k_sweep(AtlasSettings(k=6), [4], ["uniform"], samples=16)]


def table(name, blasts):
    rng = np.random.default_rng(list(name.encode()))
    cells = rng.normal(0.3, 0.03, (400, 3))
    cells[: int(400 * blasts), 0] += 0.4
    return name, "\n".join(["CD34,CD117,CD13", *(",".join(map(str, c)) for c in cells)]).encode()


def sheet(*rows):
    return "sheet.csv", "\n".join(["file,patient,kind,mrd_molecular", *rows]).encode()


@pytest.fixture
def lab(offline_lab):
    """Eight patients, each with a positive follow-up that is full of blasts and a negative one."""
    files, rows = [], []
    for patient in range(8):
        for blasts, value in (0.3, "5%"), (0, "negative"):
            files.append(table(f"{patient}-{blasts}.csv", blasts))
            rows.append(f"{files[-1][0]},P{patient},follow-up,{value}")
    offline_lab.drop(*files, sheet(*rows))
    offline_lab.build(k=6)
    return offline_lab


@pytest.fixture
def fits(monkeypatch):
    """The recipes that have been fitted. Set `fits.after` to act after each."""

    class Fits(list):
        after = staticmethod(lambda: None)

    seen, fit = Fits(), Embedder.fit

    def watched(self, recipe, **options):
        made = fit(self, recipe, **options)
        seen.append(recipe)
        seen.after()
        return made

    monkeypatch.setattr(Embedder, "fit", watched)
    return seen


def tried(lab):
    with lab.store.session() as db:
        return [trial.recipe for trial in trials.atlas_trials(db, newest_atlas(db, 1))]


def test_a_sweep_saves_as_it_goes_can_be_cancelled_and_repeats_nothing(lab, fits):
    number = lab.ask(COMPARE, atlas_id=1, recipes=SWEEP)

    def cancel_the_sixth():
        assert tried(lab) == fits[:-1]
        if len(fits) == 6:
            with lab.store.session() as db:
                jobs.cancel(db, number)

    fits.after = cancel_the_sixth
    lab.work()
    assert (lab.job(number).state, len(tried(lab))) == (State.CANCELLED, 5)

    fits.clear()
    fits.after = lambda: None
    assert lab.do(COMPARE, atlas_id=1, recipes=SWEEP).state is State.DONE
    assert (len(fits), len(tried(lab))) == (5, 10)

    fits.clear()
    lab.build(k=4)  # Its own four are fitted again, since a sweep keeps only their results.
    lab.do(COMPARE, atlas_id=2, recipes=SWEEP)
    assert ([recipe.k for recipe in fits], len(tried(lab))) == ([4] * 4, 10)


def test_later_samples_are_placed_under_each_method(lab):
    lab.drop(table("before.csv", 0.3))
    lab.do(COMPARE, atlas_id=1)
    lab.drop(table("after.csv", 0))
    with lab.store.session() as db:
        version = newest_atlas(db, 1)
        for method in METHODS:
            chart = open_chart(db, lab.store.files, version, method)
            along = {place.sample.info.file: at[0] for place, at in chart.coordinates.items()}
            gap = abs(along["0-0.3.csv"] - along["0-0.csv"])
            assert along["before.csv"] == pytest.approx(along["0-0.3.csv"], abs=gap / 5)
            assert along["after.csv"] == pytest.approx(along["0-0.csv"], abs=gap / 5)
            assert (chart.tree is version.load(lab.store.files).tree) == (method != "flowsom-lot")
            for place in chart.coordinates:
                counts, _ = chart.quantization.quantizer.count(
                    place.preparation.events(lab.store.files)
                )
                assert np.array_equal(chart.counts(place), counts)


def test_the_probability_shows_only_while_it_beats_chance(lab):
    def opinions():
        with lab.store.session() as db:
            samples = cohort_samples(db, lab.cohort_id)
            return {s.info.file: map_opinion.sections(db, lab.store.files, s) for s in samples}

    assert not any(opinions().values())
    lab.do(COMPARE, atlas_id=1)
    lab.drop(table("new.csv", 0.3), sheet("new.csv,P9,follow-up,"))
    shown = opinions()
    for file, positive in ("new.csv", True), ("3-0.3.csv", True), ("3-0.csv", False):
        chance, accuracy, _ = shown[file][0].lines
        assert (int(chance.partition(" at ")[2].partition("%")[0]) > 50) == positive
        assert "8 of 8 positive and 8 of 8 negative" in accuracy

    with lab.store.session() as db:  # Half of the patients' values turn out to be swapped.
        for sample in cohort_samples(db, lab.cohort_id):
            if sample.info.patient < "P4":
                state = "negative" if "0.3" in sample.info.file else "positive"
                sample.info = replace(sample.info, mrd_molecular=LabValue(state))
    assert not any(opinions().values())
    assert lab.do(COMPARE, atlas_id=1).state is State.DONE
    assert not any(opinions().values())


def draw_every_section(lab):
    with lab.store.session() as db:
        site = SimpleNamespace(store=lab.store, cohort_tabs=[])
        user = User(name="Tester", role=Role.ANALYST)
        return "".join(
            str(methods.layout(Visit(site, db, user, {"section": section}), lab.cohort_id))
            for section in ("summary", "explain", "prediction", "k", "batches")
        )


def test_a_deleted_patient_leaves_the_scores_and_stops_new_trials(lab):
    lab.do(COMPARE, atlas_id=1, recipes=SWEEP)
    assert "The groups of 16 samples" in draw_every_section(lab)
    with lab.store.session() as db:
        erasure.erase(db, lab.store.files, "P3", erasure.holdings(db, lab.store.files, "P3"))
    page = draw_every_section(lab)
    assert "The groups of 14 samples" in page
    assert "P3" not in page
    assert "Build the atlas again" in lab.do(COMPARE, atlas_id=1).message


def test_the_smallest_atlas_with_no_labels(offline_lab):
    offline_lab.drop(table("a.csv", 0), table("b.csv", 0.5))
    offline_lab.build(k=2)
    settings = AtlasSettings(k=2)
    recipes = [*k_sweep(settings, [3], ["two-samples"], samples=2), *other_seeds(settings)]
    job = offline_lab.do(COMPARE, atlas_id=1, recipes=[r.model_dump() for r in recipes])
    assert job.state is State.DONE
    assert "Nothing to score" in draw_every_section(offline_lab)
