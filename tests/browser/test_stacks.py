"""One path through the dashboard, on a laptop and on the server that docker-compose.yml describes.

There is no Docker engine here, so the file's commands and settings are run as plain processes.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest
import small_lab
from playwright.sync_api import expect
from services import Redis, free_port, running_postgres
from visitors import Visitor

import user
from servers import COMMAND, start, start_server
from support import ROOT, require

PASSWORDS = {"POSTGRES_PASSWORD": "one-password", "REDIS_PASSWORD": "another-password"}
DOCKERFILE = (ROOT / "Dockerfile").read_text()


@pytest.fixture(scope="module")
def compose():
    """Runs `docker compose config` with the given variables, and no .env file."""

    def works(command):
        asked = [*command, "config", "--help"]
        return (
            shutil.which(asked[0]) and b"json" in subprocess.run(asked, capture_output=True).stdout
        )

    command = next(filter(works, [["docker", "compose"], ["docker-compose"]]), None)
    require(command, "Docker Compose 2 or later")
    arguments = [*command, "--env-file", os.devnull, "config", "--format", "json"]
    basics = {name: os.environ.get(name, "") for name in ("PATH", "HOME")}
    return lambda variables: subprocess.run(
        arguments, cwd=ROOT, env=basics | variables, capture_output=True, text=True
    )


def test_compose_has_no_default_password_and_publishes_only_the_web_port(compose):
    for name in PASSWORDS:
        assert name in compose(PASSWORDS | {name: ""}).stderr
    services = json.loads(compose(PASSWORDS).stdout)["services"]
    published = [(name, p["host_ip"]) for name, s in services.items() for p in s.get("ports", [])]
    assert published == [("web", "127.0.0.1")]
    assert services["web"]["volumes"] == services["worker"]["volumes"]
    assert re.findall(r"^USER (\w+)", DOCKERFILE, re.MULTILINE) == ["marrowmap"]


@contextmanager
def composed(services, home):
    """Each service, with loopback ports in place of its network and `home` of its volume."""
    database, cache, port = services["postgres"], services["redis"], free_port()
    account = [database["environment"][f"POSTGRES_{name}"] for name in ("USER", "PASSWORD")]
    with ExitStack() as stack:
        postgres = stack.enter_context(running_postgres(database["command"][1:], *account))
        password = cache["environment"]["REDISCLI_AUTH"]
        redis = stack.enter_context(Redis(home.parent, cache["command"], password))

        def run(service):
            settings = {
                name: value.replace("postgres:5432", re.search(r"@([^/]+)", postgres.url)[1])
                .replace("redis:6379", f"127.0.0.1:{redis.port}")
                .replace(":8050", f":{port}")
                for name, value in service["environment"].items()
            }
            settings |= {"MARROWMAP_HOME": str(home), "MARROWMAP_PORT": str(port)}
            return stack.enter_context(start([COMMAND, *service["command"][1:]], home, settings))

        server = run(services["web"])
        _, *check = json.loads(re.search(r"HEALTHCHECK.*\n *CMD (.*)", DOCKERFILE)[1])
        subprocess.run([sys.executable, *check], env={"MARROWMAP_PORT": str(port)}, check=True)
        for _ in range(services["worker"]["deploy"]["replicas"]):
            run(services["worker"])
        yield server


def walk(page, server, files, follow_up):
    """From an empty store to a signed report. Gives the map's tables and the result."""
    user.create_first_account(page, server.link)
    cohort = user.create_cohort(page, server.address, "Simulated study")
    user.upload(page, files)
    user.wait_for_import(page, len(files) - 1)
    page.goto(f"{cohort}/map")
    page.get_by_role("button", name=re.compile("^Build")).click()
    user.wait_for_map(page)
    tables = [
        user.download(page, page.get_by_role("link", name=name, exact=True))
        for name in ("Coordinates", "Node weights", "Nodes")
    ]
    page.goto(server.address)
    user.drop_follow_up(page, small_lab.PATIENTS[0], follow_up)
    page.get_by_role("button", name="Sign the report").click(timeout=user.JOB_TIMEOUT)
    report = user.download(page, page.get_by_role("link", name="Report 1"))

    page.goto(f"{server.address}/admin/tokens")
    page.get_by_label("Name", exact=True).fill("LIS")
    page.get_by_role("button", name="Add the token").click()
    api = Visitor(server.address, token=page.locator("#account-secret code").inner_text())
    address = f"/api/v1/follow-ups/{len(files)}"
    assert api.get(f"{address}/report").content == report
    found = api.get(address).json()
    page.get_by_role("link", name="System").click()
    expect(page.get_by_role("cell", name="Building the atlas")).to_be_visible()
    expect(page.get_by_role("cell", name="Failed")).to_have_count(0)
    return tables, found["result"], found["clusters"], found["agreement"]


def test_both_stacks_give_equal_results(compose, open_page, tmp_path):
    files = small_lab.write_files(tmp_path / "files")
    follow_up = small_lab.write_follow_up(tmp_path / "later.fcs")
    with start_server(tmp_path / "laptop") as laptop, open_page() as page:
        expected = walk(page, laptop, files, follow_up)
    services = json.loads(compose(PASSWORDS).stdout)["services"]
    with composed(services, tmp_path / "server") as server, open_page() as page:
        assert walk(page, server, files, follow_up) == expected
        expect(page.get_by_role("cell", name="Cohorts (long)")).to_have_count(2)
        expect(page.get_by_text("PostgreSQL")).to_be_visible()
    assert expected[1]["status"] == "positive"
    assert laptop.log == server.log == ""
