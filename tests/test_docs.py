"""The manual's links lead somewhere, and the reference's examples run."""

import os
import re
import subprocess
import sys

import pytest

import marrowmap
from marrowmap.cli import main
from servers import COMMAND
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
REFERENCE = (ROOT / "docs" / "reference.md").read_text("utf-8")


def anchors(page):
    titles = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_reference_names_every_command_and_function():
    assert [name for name in main.commands if f"`{name}" not in REFERENCE] == []
    assert [name for name in marrowmap.__all__ if f"marrowmap.{name}" not in REFERENCE] == []


def test_the_examples_of_the_reference_run(tmp_path):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", REFERENCE, re.DOTALL))
    environment = os.environ | {"PATH": f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"}
    for command in ["sh", "-ec", blocks["sh"]], [sys.executable, "-c", blocks["python"]]:
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
    assert (tmp_path / "gates.xml").stat().st_size
