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
from marrowmap.workers.sharing import share_out
from marrowmap.workers.tasks import PREPARE_PART
from marrowmap.workers.work import Work

_STAGE = "Compensating, transforming and cleaning"
_PART = 4
"""How many samples another worker takes at a time."""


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
    numbers = [sample.id for sample, row in _stored(work, samples, version).items() if not row]
    parts = [
        {"panel_id": version.id, "sample_ids": numbers[start : start + _PART]}
        for start in range(0, len(numbers), _PART)
    ]
    share_out(work, PREPARE_PART, parts, stage=_STAGE)
    found = _stored(work, samples, version)
    yield from ((sample, row) for sample, row in found.items() if row)

    def make(sample: Sample) -> Preparation | InputError:
        """Runs on a thread, so it makes no use of the session."""
        try:
            prepared = prepare(sample.recording(files), version.panel, gates=sample.gates)
        except InputError as error:
            return error
        return save_prepared(files, sample, version, prepared)

    missing = [sample for sample, row in found.items() if row is None]
    work.commit()
    for done, (sample, made) in enumerate(zip(missing, map_threads(make, missing), strict=True)):
        yield sample, _add_once(work, made) if isinstance(made, Preparation) else made
        work.commit(stage=_STAGE, share=(done + 1) / len(missing))


def _stored(
    work: Work, samples: Sequence[Sample], version: PanelVersion
) -> dict[Sample, Preparation | None]:
    stored = work.db.scalars(select(Preparation).filter_by(panel_id=version.id))
    known = {(row.sample_id, row.recipe): row for row in stored}
    return {sample: known.get((sample.id, sample.recipe(version))) for sample in samples}


def _add_once(work: Work, made: Preparation) -> Preparation:
    """The other lane may be making the same one. Writing to the sample's row makes it wait."""
    work.db.execute(update(Sample).filter_by(id=made.sample_id).values(sha256=Sample.sha256))
    twin = work.db.scalar(select(Preparation).filter_by(key=made.key))
    work.db.add(twin or made)
    work.commit()
    return twin or made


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
