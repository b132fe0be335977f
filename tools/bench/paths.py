# SPDX-License-Identifier: GPL-2.0
"""Compares shca, rdma_rxe and TCP on paths with packet loss, reordering, delay and congestion."""

from dataclasses import dataclass
from math import inf
from statistics import median

from bed import guest

from .figures import EMULATED, NATIVE, Samples, spread, take_samples

SCRIPT = "paths.sh"
DRIVERS = ("shca", "rxe", "tcp")
OURS = ("shca",)


@dataclass(frozen=True)
class Row:
    name: str
    command: str  # in paths.sh, with {} for the driver; rows with equal commands share a run
    unit: str
    column: int = 0
    low: float = -inf
    high: float = inf
    times_tcp: bool = False  # low and high bound the ratio of shca's result to TCP's
    drivers: tuple[str, ...] = DRIVERS
    once: bool = False  # the row is slow, so it runs only in the first round
    guest: str = EMULATED

    def verdict(self, samples: Samples) -> str:
        figure = median(samples[self.name, "shca"])
        goal = (f"<= {self.high}" if self.low == -inf else f">= {self.low}" if self.high == inf else
                f"{self.low} to {self.high}")
        if self.times_tcp:
            theirs = median(samples[self.name, "tcp"])
            figure = figure / theirs if theirs else inf
            goal += f" times TCP ({figure:.2f})"
        return f"{goal} {'met' if self.low <= figure <= self.high else 'MISSED'}"


ROWS = [
    *(row for verb in ("write", "read") for row in (
        Row(f"loss-{verb}", f"light_loss {{}} {verb}", "Mb/s", low=1, times_tcp=True,
            guest=NATIVE),
        Row(f"loss-{verb}-kept", f"light_loss {{}} {verb}", "%", 1, low=70, guest=NATIVE))),
    # heavy_loss prints 0 after a QP error, so the goal is only that both QPs survive.
    Row("heavy-loss", "heavy_loss {}", "Mb/s", low=0.001, once=True),
    Row("reorder-kept", "reordering {}", "%", 1, low=80),
    *(Row(f"long-{verb}", f"long_path {{}} {verb}", "%", low=80) for verb in ("write", "read")),
    *(row for verb, drivers in (("write", DRIVERS), ("read", OURS)) for row in (
        Row(f"ecn-{verb}-used", f"incast {{}} {verb}", "%", low=85, drivers=drivers),
        Row(f"ecn-{verb}-dropped", f"incast {{}} {verb}", "%", 1, high=0.1, drivers=drivers),
        Row(f"ecn-{verb}-jain", f"incast {{}} {verb}", "", 2, low=0.9, drivers=drivers))),
    Row("taildrop-own", "against_tcp {}", "%", low=25),
    Row("taildrop-rival", "against_tcp {}", "%", 1, low=25),
    Row("limit-10", "limited {}", "Mb/s", low=9.5, high=10.5, drivers=OURS),
    Row("limit-100", "limited {}", "Mb/s", 1, low=95, high=105, drivers=OURS),
    *(row for place in ("limit", "queue") for row in (
        Row(f"min-{place}", f"guaranteed {{}} {place}", "%", low=55, high=65, drivers=OURS),
        Row(f"min-{place}-idle", f"guaranteed {{}} {place}", "%", 1, low=95, drivers=OURS))),
]


def measure(machine: guest.Guest, rows: list[Row], round_index: int, samples: Samples) -> None:
    due = [row for row in rows if not (row.once and round_index)]

    # Run each command on all drivers back to back, so that drift in the host's speed favours none.
    for command in dict.fromkeys(row.command for row in due):
        for driver in reversed(DRIVERS) if round_index % 2 else DRIVERS:
            take_samples(machine, SCRIPT, driver,
                         {row.name: (command.format(driver), row.column) for row in due
                          if row.command == command and driver in row.drivers}, samples)


def print_table(rows: list[Row], samples: Samples) -> None:
    layout = "{:18} {:5} {:24} {:24} {:24} {}"
    print()
    print(layout.format("", "", "shca: median (range)", "rdma_rxe", "TCP", "goal"))
    for row in rows:
        print(layout.format(row.name, row.unit,
                            *(spread(samples[row.name, driver]) for driver in DRIVERS),
                            row.verdict(samples)))
