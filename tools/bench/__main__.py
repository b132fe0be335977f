# SPDX-License-Identifier: GPL-2.0
"""Measures shca, rdma_rxe and TCP alternately, in one guest with two CPUs."""

import argparse
import re
from collections import defaultdict

from bed import build, guest, kernel
from bed.cache import note, run_main

from . import paths, scale, speed
from .figures import Samples


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("rows", nargs="?", default="", help="a regular expression")
    options = parser.parse_args()
    try:
        speed_rows = [row for row in speed.ROWS if re.search(options.rows, row.name)]
        path_rows = [row for row in paths.ROWS if re.search(options.rows, row.name)]
        scale_rows = [row for row in scale.ROWS if re.search(options.rows, row)]
    except re.error as error:
        parser.error(f"'{options.rows}' is no regular expression: {error}")
    if not (speed_rows or path_rows or scale_rows):
        names = [row.name for row in speed.ROWS] + [row.name for row in paths.ROWS] + scale.ROWS
        parser.error(f"no row matches; there are {', '.join(names)}")
    if options.rounds < 1:
        parser.error("there must be at least one round")

    samples: Samples = defaultdict(list)
    stock = kernel.get("stock")
    memory = scale.MEMORY if scale_rows else guest.MEMORY
    with build.payload(stock) as payload, guest.boot(payload, memory=memory) as (machine,):
        for index in range(options.rounds):
            note(f"Round {index + 1} of {options.rounds}")
            speed.measure(machine, speed_rows, index, samples)
            paths.measure(machine, path_rows, index, samples)
            scale.measure(machine, scale_rows, samples)
    print(f"\nLinux {stock.release}, 2 CPUs, QEMU {' '.join(guest.accelerator())}, "
          f"{options.rounds} rounds")
    if speed_rows:
        speed.print_table(speed_rows, samples)
    if path_rows:
        paths.print_table(path_rows, samples)
    if scale_rows:
        scale.print_table(scale_rows, samples)
    return 0


if __name__ == "__main__":
    run_main(main)
