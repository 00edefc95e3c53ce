"""SQLite has one writer at a time, so nothing slow may run while a write is pending."""

import sys
from contextlib import closing

from sqlalchemy import event

from labs import Lab
from marrowmap.core import parallel

SLOW = {
    "read_events",
    "propose_panel",
    "prepare",
    "assign",
    "barycenter",
    "place",
    "fit_pool",
    "fit_patient",
    "examine",
}


def test_a_cohorts_jobs_do_their_slow_work_with_no_write_pending(tmp_path, lab_files, monkeypatch):
    writing, met = set(), {}

    def note(frame, what, _argument):
        code = frame.f_code
        if what == "call" and code.co_name in SLOW and "workers" not in code.co_filename:
            met[code.co_name] = met.get(code.co_name, False) or bool(writing)

    monkeypatch.setattr(parallel, "CORES", 1)  # So that all of it is on this thread.
    with closing((lab := Lab.start(tmp_path)).store):
        engine = lab.store.engine

        @event.listens_for(engine, "after_cursor_execute")
        def wrote(connection, *_):
            if connection.connection.driver_connection.in_transaction:
                writing.add(connection)

        for end in "commit", "rollback":
            event.listen(engine, end, writing.discard)
        sys.setprofile(note)
        try:
            lab.drop(*lab_files[:-3], lab_files[-1])
            lab.build(k=8)
            lab.drop(*lab_files[-3:-1])
        finally:
            sys.setprofile(None)
    assert met == dict.fromkeys(SLOW, False)
