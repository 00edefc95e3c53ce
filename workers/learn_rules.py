"""The job that learns a rule set from a tube's labelled samples."""

from sqlalchemy import func, select

from marrowmap.core.alpods.labelling import classes_of
from marrowmap.core.alpods.learning import Example, learn_rule_set
from marrowmap.core.store.base import fetch
from marrowmap.core.store.cohorts import CohortTube
from marrowmap.core.store.rule_sets import Learning, Member
from marrowmap.core.store.samples import tube_samples
from marrowmap.core.store.settings import CUTOFFS
from marrowmap.workers.import_files import settle
from marrowmap.workers.work import Work


def run(work: Work, *, tube_id: int, label: str, classes: list[str]) -> None:
    db, files = work.db, work.store.files
    tube = fetch(db, CohortTube, tube_id)
    settle(work, tube.cohort)
    panel = tube.current
    # By content, as on the command line, so that both learn the same rules from the same files.
    samples = sorted(tube_samples(db, tube), key=lambda sample: sample.sha256)
    names = classes_of([sample.info for sample in samples], label, CUTOFFS.get(db), only=classes)
    chosen = [
        (n, s.preparation) for n, s in zip(names, samples, strict=True) if n and s.preparation
    ]
    rules = learn_rule_set(
        [Example(name, row.events(files), row.sample.info, row.report) for name, row in chosen],
        panel.panel,
        label=label,
        simulated=tube.cohort.simulated,
        progress=work.progress,
    )

    last = db.scalar(select(func.max(Learning.number)).filter_by(tube_id=tube.id)) or 0
    learning = Learning(tube=tube, number=last + 1, version=panel, draft=rules, user=work.job.user)
    panel.frozen = True
    db.add(learning)
    db.flush()
    db.add_all(
        Member(learning_id=learning.id, row=row, sample_id=own.sample_id, preparation=own)
        for row, (_, own) in enumerate(chosen)
    )
