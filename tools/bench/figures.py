# SPDX-License-Identifier: GPL-2.0
"""Helpers shared by the benchmarks: options, running measurements, and formatting results."""

import argparse
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Protocol

from bed.cache import BedError, note
from bed.guest import Outcome

TIMEOUT = 400
DRIVERS = ("shca", "rxe")
# The guests. In the first two, User Mode Linux runs on the real CPU. But a system call is so slow
# there that latency and single small posts can only be compared in the third, under QEMU.
NATIVE, ONE_CPU, EMULATED = "native", "one CPU", "emulated"
FOLDER = Path(__file__).parent
LOAD = re.compile(r"(?m)^busy CPUs: (.*)")  # see watch_load in speed.sh
PRELUDE = "set -euo pipefail; shopt -s inherit_errexit"

# One value per round, keyed by (row name, driver).
Samples = dict[tuple[str, str], list[float]]


class Machine(Protocol):
    def run(self, command: str, timeout: float) -> Outcome: ...


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("there must be at least one round")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rounds", type=positive, default=5)
    parser.add_argument("rows", nargs="?", default="", help="a regular expression")


def pick(parser: argparse.ArgumentParser, pattern: str, names: list[str]) -> list[str]:
    try:
        picked = [name for name in names if re.search(pattern, name)]
    except re.error as error:
        parser.error(f"'{pattern}' is no regular expression: {error}")
    if not picked:
        parser.error(f"no row matches; there are {', '.join(names)}")
    return picked


def in_turns(drivers: Sequence[str], round_index: int) -> Sequence[str]:
    """Reverses the drivers in odd rounds, so that drift in the host's speed favours neither."""
    return drivers[::-1] if round_index % 2 else drivers


def run(machine: Machine, script: str, command: str) -> str:
    outcome = machine.run(f"{PRELUDE}; source {FOLDER / script}; {command}", TIMEOUT)
    if outcome.failure:
        raise BedError(f"{outcome.output}{outcome.kernel_log}{command}: {outcome.failure}")
    return outcome.output


def take_samples(machine: Machine, script: str, driver: str,
                 sources: Mapping[str, tuple[str, int]], samples: Samples) -> None:
    """Adds one sample per row to `samples`.

    `sources` maps a row's name to a command and to a column of the command's last output line.
    A command that several rows share runs only once. If it also reports how many CPUs were busy,
    that is a sample of "DRIVER load".
    """
    outputs = {command: run(machine, script, command)
               for command in dict.fromkeys(command for command, _ in sources.values())}
    for name, (command, column) in sources.items():
        samples[name, driver].append(float(outputs[command].splitlines()[-1].split()[column]))
        samples[name, f"{driver} load"] += map(float, LOAD.findall(outputs[command]))
    if sources:
        note(f"  {driver:5}" + "".join(f" {name} {number(samples[name, driver][-1])}"
                                       for name in sources))


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def spread(values: list[float]) -> str:
    if not values:
        return ""
    if len(values) == 1:
        return number(values[0])
    return f"{number(median(values))} ({number(min(values))} to {number(max(values))})"
