"""Running the real server for a test, as a user starts it."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

PASSWORD = "correct horse battery"
COMMAND = Path(sys.executable).with_name("marrowmap")


@dataclass
class Server:
    process: subprocess.Popen
    home: Path
    address: str
    link: str | None
    """The one-time link that it printed, if any."""

    @property
    def port(self):
        return int(self.address.rpartition(":")[2])

    @property
    def log(self):
        return self.home.with_suffix(".log").read_text()

    def stop(self, *, crash=False):
        self.process.kill() if crash else self.process.terminate()
        self.process.wait(30)
        self.process.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


def start_server(home, *options, port=0, command=COMMAND, environment=None):
    arguments = [command, "serve", "--home", home, "--port", str(port), *options]
    return start(arguments, home, environment)


def start(arguments, home, environment=None):
    """Run a server or a worker until it says that it is ready. It logs beside `home`."""
    with home.with_suffix(".log").open("a") as log:
        process = subprocess.Popen(
            arguments,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            cwd=home.parent,
            env=os.environ | (environment or {}),
        )
    said = ""
    while "Ctrl+C" not in said:
        line = process.stdout.readline()
        assert line, f"It stopped:\n{home.with_suffix('.log').read_text()}"
        said += line
    address, link = re.search(r"http://[\d.:]+", said), re.search(r"\S+/welcome/\S+", said)
    return Server(process, home, address and address[0], link and link[0])
