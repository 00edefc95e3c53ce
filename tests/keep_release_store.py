"""Keep a small store made by this release, which every later release must open.

Run ``python tests/keep_release_store.py`` once for each release, and commit what it writes.
"""

import json
import tarfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import small_lab
from visitors import add_user

from marrowmap.core.provenance import VERSION
from marrowmap.core.store.accounts import Role

TARGET = Path(__file__).parent / "server" / "releases" / f"{VERSION}.tar.xz"


def main():
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        files = small_lab.write_files(folder / "files", patients=["SIMULATED1"], events=800)
        with closing(small_lab.fill(folder / "home", files).store) as store:
            add_user(store, "Signer", Role.SIGNER)
            [(result, [report])] = small_lab.results(store).values()
        (folder / "expected.json").write_text(json.dumps(result, indent=1))
        (folder / "report.pdf").write_bytes(report)
        TARGET.parent.mkdir(exist_ok=True)
        with tarfile.open(TARGET, "w:xz") as archive:
            for name in "home", "expected.json", "report.pdf":
                archive.add(folder / name, name)
    print(f"{TARGET}: {TARGET.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
