"""Sorting a cohort's samples into tubes, and proposing a panel for each."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, select

from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.cytometry.proposal import propose_panel
from marrowmap.core.cytometry.tubes import Tube, group_tubes, match_panel
from marrowmap.core.errors import InputError
from marrowmap.core.parallel import map_threads
from marrowmap.core.provenance import pick_by_content
from marrowmap.core.store.cohorts import Cohort, CohortTube, PanelVersion
from marrowmap.core.store.samples import Sample, cohort_samples, tubes_in_use
from marrowmap.core.store.settings import ALIASES
from marrowmap.workers.work import Work


def fitting_tube(channels: Tube, tubes: Sequence[CohortTube]) -> CohortTube | None:
    """The first tube that a file fits. One that names no markers must fit one tube only."""
    matches = {tube: match_panel(channels, tube.current.panel) for tube in tubes}
    fitting = [tube for tube, match in matches.items() if match.fits]
    for tube in fitting:
        if all(difference.kind != "detectors" for difference in matches[tube].differences):
            return tube
    return fitting[0] if len(fitting) == 1 and not fitting[0].current.panel.by_detector else None


def sort_into_tubes(work: Work, cohort: Cohort) -> None:
    work.progress("Matching the markers", 0)
    db, aliases = work.db, ALIASES.get(work.db)
    tubes = list(tubes_in_use(db, cohort.id))
    groups: dict[CohortTube | None, list[Sample]] = {None: []}
    for sample in cohort_samples(db, cohort.id):
        # A file matched by detector keeps its tube, even once a second tube would fit it too.
        own = fitting_tube(sample.channels, [sample.tube] if sample.tube else [])
        groups.setdefault(fitting_tube(sample.channels, tubes) or own, []).append(sample)
    strays = groups.pop(None)
    new_groups = group_tubes([sample.channels for sample in strays], aliases=aliases)
    for tube, samples in [*groups.items(), *((None, [strays[i] for i in g]) for g in new_groups)]:
        if tube is None or any(sample.tube_id != tube.id for sample in samples):
            _join(work, cohort, tube, samples)
            work.commit()


def propose(work: Work, samples: Sequence[Sample], **choices: Any) -> Panel:
    """Propose a panel from a few of ``samples``; ``choices`` are ``propose_panel``'s options."""
    chosen = [samples[i] for i in pick_by_content([sample.sha256 for sample in samples])]
    recordings = map_threads(lambda sample: sample.recording(work.store.files), chosen)
    return propose_panel(recordings, **choices)


def _join(work: Work, cohort: Cohort, tube: CohortTube | None, samples: list[Sample]) -> None:
    if tube is None or not tube.current.frozen:
        try:
            panel = propose(work, samples, aliases=ALIASES.get(work.db))
        except InputError as error:
            for sample in samples:
                sample.problem = "" if sample.tube_id else str(error)
            return
        if tube is None:
            count = work.db.scalar(select(func.count()).where(CohortTube.cohort_id == cohort.id))
            tube = CohortTube(cohort=cohort, name=f"Tube {(count or 0) + 1}")
            tube.versions.append(PanelVersion(panel=panel))
            work.db.add(tube)
        else:  # A result may have come to rest on the panel while the files were being read.
            work.db.refresh(tube.current, with_for_update=True)
            if not tube.current.frozen:
                tube.current.panel = panel
    for sample in samples:
        sample.tube = tube
