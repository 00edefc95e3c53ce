"""The package as it is installed away from a checkout: from a wheel, and from a git address."""

import json
import shutil
import site
import subprocess
import sys
import time
import venv
import zipfile
from pathlib import Path

import pytest
import requests

from servers import start_server
from support import ROOT, require

FOLDERS = ["marrowmap", "app", "assets", "core", "workers"]
PIP = ["-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the files as they are now, committed or not."""
    require(shutil.which("git"), "git")
    folder = tmp_path_factory.mktemp("source")
    for name in FOLDERS:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, folder)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for step in ["init"], ["add", "."], [*identity, "commit", "-m", "All"]:
        run("git", *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, *PIP, "wheel", *OFFLINE, "--wheel-dir", folder, source)
    return next(folder.glob("*.whl"))


def install(folder, what):
    """A new environment that borrows this one's libraries, but not its link to the checkout."""
    venv.create(folder)
    packages = next(folder.glob("lib/*/site-packages"))
    (packages / "libraries.pth").write_text("\n".join(site.getsitepackages()))
    run(folder / "bin" / "python", *PIP, "install", *OFFLINE, "--ignore-installed", what)
    return packages


def files_under(folder):
    found = (
        path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts
    )
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def test_the_wheel_holds_every_file_under_one_name(source, wheel):
    wanted = {
        Path("marrowmap", "" if name == "marrowmap" else name, file).as_posix()
        for name in FOLDERS
        for file in files_under(ROOT / name)
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == wanted


def test_a_git_address_installs_the_same_files_as_the_wheel(source, wheel, tmp_path):
    from_git = install(tmp_path / "git", f"git+{source.as_uri()}")
    from_wheel = install(tmp_path / "wheel", wheel)
    assert files_under(from_git / "marrowmap") == files_under(from_wheel / "marrowmap")
    assert "marrowmap" in run(tmp_path / "git" / "bin" / "marrowmap", "--version", cwd=tmp_path)


def test_the_installed_commands_work(wheel, small_cohort, tmp_path):
    packages, programs = install(tmp_path / "env", wheel), tmp_path / "env" / "bin"
    where = "import marrowmap.core; print(marrowmap.core.__file__)"
    assert run(programs / "python", "-c", where, cwd=tmp_path).startswith(str(packages))
    command = [programs / "marrowmap", "map", small_cohort.sheet, "--out", "out", "--json"]
    assert json.loads(run(*command, cwd=tmp_path))["samples"] == len(small_cohort.samples)

    server = start_server(tmp_path / "home", "--demo", command=programs / "marrowmap")
    try:
        with requests.Session() as browser:
            assert "uploads.js" in browser.get(server.link).text
            deadline = time.monotonic() + 180
            while not (answer := browser.get(f"{server.address}/atlases/1/coordinates.csv")).ok:
                assert time.monotonic() < deadline, server.log
                time.sleep(0.5)
        assert "SIM-001" in answer.text
    finally:
        server.stop()
