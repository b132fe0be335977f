# SPDX-License-Identifier: GPL-2.0
"""Measures shca and rdma_rxe alternately, in one guest with two CPUs, over a veth pair."""

import argparse
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bed import build, guest, kernel
from bed.cache import BedError, note, run_main

DRIVERS = ("shca", "rxe")
TIMEOUT = 90
PRELUDE = f"set -euo pipefail; source {Path(__file__).parent}/measure.sh"
NETDEV_MTU = {4096: 9000, 1024: 1500}


@dataclass(frozen=True)
class Row:
    name: str
    mtu: int
    command: str  # of measure.sh; rows with the same command share a run
    goal: float  # for shca's figure over rdma_rxe's
    unit: str = "Gb/s"
    column: int = 0

    def meets_goal(self, ratio: float) -> bool:
        return ratio <= self.goal if self.unit == "us" else ratio >= self.goal


ROWS = [
    *(Row(f"{verb}-{mtu}", mtu, f"bandwidth {verb}", goal)
      for mtu, goal in ((4096, 2), (1024, 4)) for verb in ("write", "read", "send")),
    Row("latency-median", 4096, "latency", 1, "us"),
    Row("latency-99", 4096, "latency", 1, "us", column=1),
    Row("nvme-read", 4096, "nvme_read", 1.5),
]

Samples = dict[tuple[Row, str], list[float]]


def run(machine: guest.Guest, command: str) -> str:
    outcome = machine.run(f"{PRELUDE}; {command}", TIMEOUT)
    if outcome.failure:
        raise BedError(f"{outcome.output}{outcome.kernel_log}{command}: {outcome.failure}")
    return outcome.output


def measure(machine: guest.Guest, driver: str, rows: list[Row], samples: Samples) -> None:
    """One sample of each row. They all have the same MTU."""
    run(machine, f"use {driver} {NETDEV_MTU[rows[0].mtu]}")
    figures = {command: run(machine, command).splitlines()[-1].split()
               for command in dict.fromkeys(row.command for row in rows)}
    for row in rows:
        samples[row, driver].append(float(figures[row.command][row.column]))
    note(f"  {driver:5}" + "".join(f" {row.name} {number(samples[row, driver][-1])}"
                                   for row in rows))


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def print_table(rows: list[Row], samples: Samples) -> None:
    layout = "{:15} {:5} {:24} {:24} {:>6}  {}"
    print(layout.format("", "", "shca: median (range)", "rdma_rxe: median (range)",
                        "ratio", "goal"))
    for row in rows:
        ours, theirs = (samples[row, driver] for driver in DRIVERS)
        ratio = median(ours) / median(theirs)
        print(layout.format(
            row.name, row.unit,
            *(f"{number(median(values))} ({number(min(values))} to {number(max(values))})"
              for values in (ours, theirs)),
            f"{ratio:.2f}",
            f"{'<=' if row.unit == 'us' else '>='} {row.goal} "
            f"{'met' if row.meets_goal(ratio) else 'MISSED'}"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("rows", nargs="?", default="", help="a regular expression")
    options = parser.parse_args()
    try:
        rows = [row for row in ROWS if re.search(options.rows, row.name)]
    except re.error as error:
        parser.error(f"'{options.rows}' is no regular expression: {error}")
    if not rows:
        parser.error(f"no row matches; there are {', '.join(row.name for row in ROWS)}")
    if options.rounds < 1:
        parser.error("there must be at least one round")

    samples: Samples = defaultdict(list)
    stock = kernel.get("stock")
    with build.payload(stock) as payload, guest.boot(payload) as (machine,):
        for index in range(options.rounds):
            note(f"Round {index + 1} of {options.rounds}")
            for mtu in dict.fromkeys(row.mtu for row in rows):
                # Take turns to go first, so that a drift in the host's speed favours neither.
                for driver in reversed(DRIVERS) if index % 2 else DRIVERS:
                    measure(machine, driver, [row for row in rows if row.mtu == mtu], samples)
    print(f"\nLinux {stock.release}, 2 CPUs, QEMU {' '.join(guest.accelerator())}, "
          f"{options.rounds} rounds")
    print_table(rows, samples)
    return 0


if __name__ == "__main__":
    run_main(main)
