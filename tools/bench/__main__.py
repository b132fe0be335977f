# SPDX-License-Identifier: GPL-2.0
"""Measures shca, rdma_rxe and TCP alternately, in one guest with two CPUs."""

import argparse
import shutil
from collections import defaultdict
from pathlib import Path

from bed import build, guest, kernel
from bed.cache import lock, note, run_main

from . import chart, instructions, paths, profile, scale, speed
from .figures import FOLDER, Samples, add_arguments, pick


def add_limit_module(payload: build.Payload) -> None:
    with build.module_folder(payload.kernel) as driver, \
            build.mirror("limit", FOLDER / "limit", "*") as folder:
        build.kbuild(payload.kernel, folder, f"DRIVER={driver / Path(build.MODULE).parent}",
                     "CONFIG_DEBUG_INFO_BTF_MODULES=", *build.WARNINGS_ARE_ERRORS, "modules")
        shutil.copy(folder / "shca_limit.ko", payload.folder / "bin")


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    add_arguments(parser)
    options = parser.parse_args()
    names = pick(parser, options.rows, [
        *(row.name for row in speed.ROWS), *(row.name for row in paths.ROWS), *scale.ROWS,
        *chart.ROWS, *instructions.ROWS])
    speed_rows = [row for row in speed.ROWS if row.name in names]
    path_rows = [row for row in paths.ROWS if row.name in names]
    scale_rows, chart_rows, counted_rows = ([row for row in table if row in names]
                                            for table in (scale.ROWS, chart.ROWS,
                                                          instructions.ROWS))

    samples: Samples = defaultdict(list)
    profiles: profile.Profiles = {}
    stock = kernel.get("stock")
    with build.payload(stock) as payload, lock("tests"):
        add_limit_module(payload)
        if counted_rows != names:
            memory = scale.MEMORY if scale_rows else speed.MEMORY
            with guest.boot(payload, guest.Machine(memory=memory)) as guests:
                for index in range(options.rounds):
                    note(f"Round {index + 1} of {options.rounds}")
                    speed.measure(guests[0], speed_rows, index, samples)
                    if chart_rows:
                        chart.measure(guests[0], index, samples)
                    paths.measure(guests[0], path_rows, index, samples)
                    scale.measure(guests[0], scale_rows, samples)
                profiles = profile.measure(guests[0], [row for row in speed_rows
                                                       if not speed.is_met(row, samples)])
        if counted_rows:
            instructions.measure(payload, counted_rows, samples)

    print(f"\nLinux {stock.release}, 2 CPUs, QEMU {' '.join(guest.accelerator())}, "
          f"{options.rounds} rounds")
    if speed_rows:
        speed.print_table(speed_rows, samples)
    if profiles:
        profile.print_table(profiles)
    if counted_rows:
        instructions.print_table(counted_rows, samples)
    if path_rows:
        paths.print_table(path_rows, samples)
    if scale_rows:
        scale.print_table(scale_rows, samples)
    if chart_rows:
        chart.draw(samples, "emulated guest" if "tcg" in guest.accelerator() else "KVM guest")
    return 0


if __name__ == "__main__":
    run_main(main)
