"""The job that makes a lab's edits the next version of a tube's panel, and applies it."""

from typing import Any

from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.cytometry.revision import with_markers_of
from marrowmap.core.errors import InputError
from marrowmap.core.store.base import fetch
from marrowmap.core.store.cohorts import PanelVersion
from marrowmap.core.store.samples import cohort_samples
from marrowmap.core.store.settings import ALIASES
from marrowmap.workers.sorting import propose
from marrowmap.workers.tasks import IMPORT
from marrowmap.workers.work import Work


def run(work: Work, *, based_on: int, panel: dict[str, Any], reason: str) -> None:
    db, edited = work.db, Panel.model_validate(panel)
    earlier = fetch(db, PanelVersion, based_on)
    tube = earlier.tube
    if tube.current is not earlier:
        raise InputError(f"{tube.current.user} saved another version first. Make your edits again.")
    samples = [s for s in cohort_samples(db, tube.cohort_id) if s.tube_id == tube.id]
    if not samples:
        raise InputError("The tube no longer has any samples.")
    work.progress("Trying it on the files", 0)
    if (edited.aliases, edited.ignored) != (earlier.panel.aliases, earlier.panel.ignored):
        choices = {name: getattr(edited, name) for name in ("aliases", "ignored", "compensation")}
        edited = with_markers_of(edited, propose(work, samples, **choices))
    # A matrix or a gate that fits none of the files is refused here, before it is a version.
    trial = next((sample for sample in samples if sample.preparation), samples[0])
    prepare(trial.recording(work.store.files), edited, gates=trial.gates)

    if edited.aliases != earlier.panel.aliases:
        others = ALIASES.get(db).items() - earlier.panel.aliases.items()
        ALIASES.set(db, dict(sorted(others)) | edited.aliases)
    tube.add_version(edited, user=work.job.user, reason=reason)
    IMPORT.enqueue(db, user=work.job.user, cohort_id=tube.cohort_id)
