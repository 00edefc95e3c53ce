"""Timing, and the lines that the benchmarks print."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass

import click

from servers import COMMAND

seed_option = click.option(
    "--seed",
    type=int,
    default=lambda: int(time.time()) % 10**6,
    help="By default a new one each run, so that nothing can be tuned to it.",
)


def seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def medians(*runs: Callable[[], object], rounds: int = 5) -> list[float]:
    """The median seconds of each, run in turns so that a busy spell falls on all alike."""
    times = [[seconds(run) for run in runs] for _ in range(rounds)]
    return [statistics.median(own) for own in zip(*times, strict=True)]


@dataclass(frozen=True)
class Process:
    seconds: float
    gigabytes: float
    """Its peak resident memory."""


def command(*arguments: object) -> Process:
    """Run ``marrowmap`` as a process of its own."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([COMMAND, *map(str, arguments)], **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        raise SystemExit(f"marrowmap {' '.join(map(str, arguments))} failed.")
    return Process(time.perf_counter() - start, usage.ru_maxrss / 2**20)


def show(work: str, ours: float, peer: float | None = None, *, least: float | None = None) -> None:
    """One line: our time, the peer's, and whether their ratio reaches ``least``."""
    line = f"{work:62} {ours:8.3f} s"
    if peer is not None:
        line += f"  beside {peer:8.3f} s  {peer / ours:6.1f}×"
        if least is not None:
            line += f"  {verdict(peer / ours >= least)} {least:g}×"
    print(line, flush=True)


def verdict(reached: bool) -> str:
    return "reaches" if reached else "MISSES"
