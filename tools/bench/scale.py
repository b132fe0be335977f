# SPDX-License-Identifier: GPL-2.0
"""Compares the cost of each operation with many QPs, MRs and devices, and with a tenth as many."""

from statistics import median

from bed import guest

from .figures import Samples, spread, take_samples

SCRIPT = "scale.sh"
MEMORY = "6G"
LOADS = {"few": "among 1638 10000 6", "many": "among 16384 100000 64"}
ROWS = ["scale-connect", "scale-destroy", "scale-write", "scale-register", "scale-deregister",
        "scale-list", "scale-device"]


def measure(machine: guest.Guest, rows: list[str], samples: Samples) -> None:
    for load, command in LOADS.items():
        take_samples(machine, SCRIPT, load, {row: (command, ROWS.index(row)) for row in rows},
                     samples)


def print_table(rows: list[str], samples: Samples) -> None:
    layout = "{:17} {:30} {:30} {:>6}"
    print()
    print(layout.format("us", "a tenth: median (range)", "all: median (range)", "ratio"))
    for row in rows:
        few, many = (samples[row, load] for load in LOADS)
        print(layout.format(row, spread(few), spread(many), f"{median(many) / median(few):.2f}"))
