# SPDX-License-Identifier: GPL-2.0
"""Speed on a clean path, against rdma_rxe's."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from bed import guest

from .figures import Samples, run, spread, take_samples

SCRIPT = "speed.sh"
DRIVERS = ("shca", "rxe")
NETDEV_MTU = {4096: 9000, 1024: 1500}


@dataclass(frozen=True)
class Row:
    name: str
    mtu: int
    command: str  # of the script; rows with the same command share a run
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


def measure_at_one_mtu(machine: guest.Guest, drivers: Iterable[str], rows: list[Row],
                       samples: Samples) -> None:
    for driver in drivers:
        run(machine, SCRIPT, f"use {driver} {NETDEV_MTU[rows[0].mtu]}")
        take_samples(machine, SCRIPT, driver,
                     {row.name: (row.command_for(driver), row.column) for row in rows}, samples)
    if over_tcp := {row.name: (row.over_tcp, row.column) for row in rows if row.over_tcp}:
        run(machine, SCRIPT, f"unpair; cable {NETDEV_MTU[rows[0].mtu]}")
        take_samples(machine, SCRIPT, "tcp", over_tcp, samples)


def measure(machine: guest.Guest, rows: list[Row], round_index: int, samples: Samples) -> None:
    for mtu in dict.fromkeys(row.mtu for row in rows):
        # Take turns to go first, so that a drift in the host's speed favours neither.
        measure_at_one_mtu(machine, reversed(DRIVERS) if round_index % 2 else DRIVERS,
                           [row for row in rows if row.mtu == mtu], samples)


def print_table(rows: list[Row], samples: Samples) -> None:
    layout = "{:15} {:5} {:24} {:24} {:>6}  {:13} {}"
    print()
    print(layout.format("", "", "shca: median (range)", "rdma_rxe: median (range)",
                        "ratio", "goal", "TCP"))
    for row in rows:
        ours, theirs = (samples[row.name, driver] for driver in DRIVERS)
        ratio = median(ours) / median(theirs)
        print(layout.format(
            row.name, row.unit, spread(ours), spread(theirs),
            f"{ratio:.2f}",
            f"{'<=' if row.unit == 'us' else '>='} {row.goal} "
            f"{'met' if row.meets_goal(ratio) else 'MISSED'}",
            spread(samples[row.name, "tcp"])).rstrip())
