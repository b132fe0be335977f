# SPDX-License-Identifier: GPL-2.0
"""Takes figures in the guest, and prints them."""

from collections.abc import Mapping
from pathlib import Path
from statistics import median

from bed import guest
from bed.cache import BedError, note

TIMEOUT = 400
FOLDER = Path(__file__).parent
PRELUDE = "set -euo pipefail; shopt -s inherit_errexit"

# By the name of the row, and the driver.
Samples = dict[tuple[str, str], list[float]]


def run(machine: guest.Guest, script: str, command: str) -> str:
    outcome = machine.run(f"{PRELUDE}; source {FOLDER / script}; {command}", TIMEOUT)
    if outcome.failure:
        raise BedError(f"{outcome.output}{outcome.kernel_log}{command}: {outcome.failure}")
    return outcome.output


def take_samples(machine: guest.Guest, script: str, driver: str,
                 sources: Mapping[str, tuple[str, int]], samples: Samples) -> None:
    """Each row's source is a command, and a column of its last line. Each command runs once."""
    figures = {command: run(machine, script, command).splitlines()[-1].split()
               for command in dict.fromkeys(command for command, _ in sources.values())}
    for name, (command, column) in sources.items():
        samples[name, driver].append(float(figures[command][column]))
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
