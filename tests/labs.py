"""A store with one cohort, worked on as the pages do but with no server: jobs run when asked."""

from dataclasses import dataclass
from pathlib import Path

from marrowmap.core.store import jobs, uploads
from marrowmap.core.store.cohorts import Cohort, name_cohort
from marrowmap.core.store.home import Store
from marrowmap.core.store.jobs import Job, Lane
from marrowmap.core.store.uploads import Upload
from marrowmap.workers.runner import run_job
from marrowmap.workers.tasks import ATLAS, IMPORT


@dataclass
class Lab:
    store: Store
    cohort_id: int

    @classmethod
    def start(cls, home):
        store = Store(home)
        store.upgrade()
        with store.session() as db:
            return cls(store, name_cohort(db, Cohort(), "Cohort").id)

    def drop(self, *files):
        """Upload paths, or (name, bytes) pairs, and import them."""
        with self.store.session() as db:
            for file in files:
                name, content = (file.name, file.read_bytes()) if isinstance(file, Path) else file
                upload = Upload(
                    cohort_id=self.cohort_id, name=name, size=len(content), user="Tester"
                )
                uploads.append(self.store.files, uploads.begin(db, upload), 0, content)
        return self.do(IMPORT)

    def build(self, **settings):
        return self.do(ATLAS, tube_id=None, settings=settings)

    def ask(self, task, **arguments):
        with self.store.session() as db:
            return task.enqueue(db, user="Tester", cohort_id=self.cohort_id, **arguments).id

    def do(self, task, **arguments):
        """Ask for a job, run it and all that follows from it, and give it as it ended."""
        number = self.ask(task, **arguments)
        self.work()
        return self.job(number)

    def work(self):
        while True:
            with self.store.session() as db:
                waiting = [number for lane in Lane for number in jobs.runnable(db, lane)]
            if not waiting:
                return
            run_job(self.store, waiting[0])

    def job(self, number):
        with self.store.session() as db:
            return db.get(Job, number)
