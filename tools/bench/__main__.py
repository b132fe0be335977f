# SPDX-License-Identifier: GPL-2.0
"""Measures shca and rdma_rxe alternately, in one guest with two CPUs, over a veth pair."""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bed import build, guest, kernel
from bed.cache import BedError, note, run_main

DRIVERS = ("shca", "rxe")
TIMEOUT = 120
PRELUDE = f"set -euo pipefail; shopt -s inherit_errexit; source {Path(__file__).parent}/measure.sh"
NETDEV_MTU = {4096: 9000, 1024: 1500}


@dataclass(frozen=True)
class Row:
    name: str
    mtu: int
    command: str  # of measure.sh; rows with the same command share a run
    goal: float  # for shca's figure over rdma_rxe's
    unit: str = "Gb/s"
    column: int = 0
    over_tcp: str = ""  # the command that does the same without RDMA
    on_rxe: str = ""  # the command for rdma_rxe, if it cannot run the same

    def command_for(self, driver: str) -> str:
        return self.on_rxe if driver == "rxe" and self.on_rxe else self.command

    def meets_goal(self, ratio: float) -> bool:
        return ratio <= self.goal if self.unit == "us" else ratio >= self.goal


ROWS = [
    *(Row(f"{verb}-{mtu}", mtu, f"bandwidth {verb}", goal)
      for mtu, goal in ((4096, 2), (1024, 4)) for verb in ("write", "read", "send")),
    Row("latency-median", 4096, "latency", 1, "us"),
    Row("latency-99", 4096, "latency", 1, "us", column=1),
    Row("nvme-read", 4096, "nvme_reads", 1.5, over_tcp="nvme_tcp_reads"),
    Row("nvme-random", 4096, "nvme_reads", 1, "kIOPS", column=1, over_tcp="nvme_tcp_reads"),
    Row("iser-read", 4096, "iser_reads", 1),
    Row("iser-random", 4096, "iser_reads", 1, "kIOPS", column=1),
    Row("ucx-bandwidth", 4096, "ucx", 1),
    Row("ucx-latency", 4096, "ucx", 1, "us", column=1),
    # These take the pair away, so they come last.
    Row("ib-switch", 4096, "subnet_writes one_switch", 1.5, on_rxe="bandwidth write"),
    Row("ib-cable", 4096, "subnet_writes remote_pair", 1.5, on_rxe="bandwidth write"),
]

Samples = dict[tuple[Row, str], list[float]]


def run(machine: guest.Guest, command: str) -> str:
    outcome = machine.run(f"{PRELUDE}; {command}", TIMEOUT)
    if outcome.failure:
        raise BedError(f"{outcome.output}{outcome.kernel_log}{command}: {outcome.failure}")
    return outcome.output


def take_samples(machine: guest.Guest, name: str, commands: dict[Row, str],
                 samples: Samples) -> None:
    figures = {command: run(machine, command).splitlines()[-1].split()
               for command in dict.fromkeys(commands.values())}
    for row, command in commands.items():
        samples[row, name].append(float(figures[command][row.column]))
    note(f"  {name:5}" + "".join(f" {row.name} {number(samples[row, name][-1])}"
                                 for row in commands))


def measure(machine: guest.Guest, drivers: Iterable[str], rows: list[Row],
            samples: Samples) -> None:
    """One sample of each row, for each driver and for TCP. The rows all have the same MTU."""
    for driver in drivers:
        run(machine, f"use {driver} {NETDEV_MTU[rows[0].mtu]}")
        take_samples(machine, driver, {row: row.command_for(driver) for row in rows}, samples)
    if over_tcp := {row: row.over_tcp for row in rows if row.over_tcp}:
        run(machine, f"unpair; cable {NETDEV_MTU[rows[0].mtu]}")
        take_samples(machine, "tcp", over_tcp, samples)


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def spread(values: list[float]) -> str:
    if not values:
        return ""
    return f"{number(median(values))} ({number(min(values))} to {number(max(values))})"


def print_table(rows: list[Row], samples: Samples) -> None:
    layout = "{:15} {:5} {:24} {:24} {:>6}  {:13} {}"
    print(layout.format("", "", "shca: median (range)", "rdma_rxe: median (range)",
                        "ratio", "goal", "TCP"))
    for row in rows:
        ours, theirs = (samples[row, driver] for driver in DRIVERS)
        ratio = median(ours) / median(theirs)
        print(layout.format(
            row.name, row.unit, spread(ours), spread(theirs),
            f"{ratio:.2f}",
            f"{'<=' if row.unit == 'us' else '>='} {row.goal} "
            f"{'met' if row.meets_goal(ratio) else 'MISSED'}",
            spread(samples[row, "tcp"])).rstrip())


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
                measure(machine, reversed(DRIVERS) if index % 2 else DRIVERS,
                        [row for row in rows if row.mtu == mtu], samples)
    print(f"\nLinux {stock.release}, 2 CPUs, QEMU {' '.join(guest.accelerator())}, "
          f"{options.rounds} rounds")
    print_table(rows, samples)
    return 0


if __name__ == "__main__":
    run_main(main)
