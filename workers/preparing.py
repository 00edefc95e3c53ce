"""Keeping each sample's prepared events in step with its panel and gates."""

from collections.abc import Iterator, Sequence

from sqlalchemy import select, update

from marrowmap.core.cytometry.preparation import Prepared, prepare
from marrowmap.core.errors import InputError
from marrowmap.core.parallel import map_threads
from marrowmap.core.provenance import VERSION, fingerprint
from marrowmap.core.store.cohorts import Cohort, PanelVersion
from marrowmap.core.store.files import Files
from marrowmap.core.store.samples import Preparation, Sample, cohort_samples, tubes_in_use
from marrowmap.workers.work import Work

_STAGE = "Compensating, transforming and cleaning"


def save_prepared(
    files: Files, sample: Sample, version: PanelVersion, prepared: Prepared
) -> Preparation:
    """Write the arrays, and give their row for the caller to add."""
    own_recipe = sample.recipe(version)
    key = fingerprint(sample.sha256, own_recipe)
    files.save_array(key, "events", prepared.events)
    files.save_array(key, "kept", prepared.kept.astype("uint32"))
    return Preparation(
        sample_id=sample.id,
        panel_id=version.id,
        recipe=own_recipe,
        key=key,
        software=VERSION,
        cells=len(prepared.events),
        warnings=tuple(flag.text for flag in prepared.report.warnings),
        report=prepared.report,
    )


def prepare_samples(
    work: Work, samples: Sequence[Sample], version: PanelVersion
) -> Iterator[tuple[Sample, Preparation | InputError]]:
    """Each sample's preparation under ``version``, made now if it is not in the store."""
    files = work.store.files
    stored = work.db.scalars(select(Preparation).filter_by(panel_id=version.id))
    known = {(row.sample_id, row.recipe): row for row in stored}
    found = {sample: known.get((sample.id, sample.recipe(version))) for sample in samples}
    yield from ((sample, row) for sample, row in found.items() if row)

    def make(
        sample: Sample,
    ) -> Preparation | InputError:  # On a thread, so with no use of the session.
        try:
            prepared = prepare(sample.recording(files), version.panel, gates=sample.gates)
        except InputError as error:
            return error
        return save_prepared(files, sample, version, prepared)

    missing = [sample for sample, row in found.items() if row is None]
    work.commit()
    for done, (sample, made) in enumerate(zip(missing, map_threads(make, missing), strict=True)):
        if isinstance(made, Preparation):
            work.db.add(made)
        yield sample, made
        work.commit(stage=_STAGE, share=(done + 1) / len(missing))


def make_current(work: Work, sample: Sample, made: Preparation | InputError) -> None:
    if made is sample.preparation:
        return
    work.db.flush()
    number = made.id if isinstance(made, Preparation) else 0
    own = update(Preparation).filter_by(sample_id=sample.id)
    work.db.execute(own.values(current=Preparation.id == number))
    work.db.expire(sample, ["preparation"])
    sample.problem = str(made) if isinstance(made, InputError) else ""


def prepare_cohort(work: Work, cohort: Cohort) -> None:
    everyone = cohort_samples(work.db, cohort.id)
    for tube in tubes_in_use(work.db, cohort.id):
        samples = [sample for sample in everyone if sample.tube_id == tube.id]
        for sample, made in prepare_samples(work, samples, tube.current):
            make_current(work, sample, made)
        if not tube.current.frozen:
            _drop_drafts(work, tube.current)


def _drop_drafts(work: Work, version: PanelVersion) -> None:
    """Free the events of earlier proposals, on which no result can rest."""
    drafts = work.db.scalars(
        select(Preparation).filter_by(panel_id=version.id, current=False)
    ).all()
    for draft in drafts:
        work.db.delete(draft)
    work.commit()
    for draft in drafts:
        work.store.files.delete_arrays(draft.key)
