# SPDX-License-Identifier: GPL-2.0
"""Measures shca, rdma_rxe, siw and TCP alternately, on the real CPU and in an emulator."""

import argparse
import shutil
from collections import defaultdict
from pathlib import Path

from bed import build, guest, kernel
from bed.cache import lock, note, run_main

from . import chart, instructions, paths, profile, scale, speed
from .figures import EMULATED, FOLDER, NATIVE, ONE_CPU, Samples, add_arguments, pick

# The guest in which each row runs.
GUESTS = {
    **{row.name: row.guest for row in speed.ROWS},
    **{row.name: row.guest for row in paths.ROWS},
    **dict.fromkeys([*chart.ROWS, *scale.ROWS, *instructions.ROWS], EMULATED),
}


def add_limit_module(payload: build.Payload) -> None:
    flags = [flag for flag in build.module_flags(payload.kernel) if flag not in build.SPARSE]
    with build.module_folder(payload.kernel) as driver, \
            build.mirror(f"limit-{payload.kernel.name}", FOLDER / "limit", "*") as folder:
        build.kbuild(payload.kernel, folder, f"DRIVER={driver / Path(build.MODULE).parent}",
                     *flags, "modules")
        shutil.copy(folder / "shca_limit.ko", payload.folder / "bin")


def measure(payload: build.Payload, cpus: int, names: list[str], rounds: int) -> None:
    """Runs the rows of these names in one guest, and prints their tables."""
    speed_rows = [row if payload.kernel.user_mode else speed.without_siw(row)
                  for row in speed.ROWS if row.name in names]
    path_rows = [row for row in paths.ROWS if row.name in names]
    scale_rows, chart_rows, counted_rows = ([row for row in table if row in names]
                                            for table in (scale.ROWS, chart.ROWS,
                                                          instructions.ROWS))
    samples: Samples = defaultdict(list)
    profiles: profile.Profiles = {}

    if counted_rows != names:
        machine = guest.Machine(memory=scale.MEMORY if scale_rows else speed.MEMORY, cpus=cpus)
        with guest.boot(payload, machine) as (booted,):
            for index in range(rounds):
                note(f"Round {index + 1} of {rounds}")
                speed.measure(booted, speed_rows, index, samples)
                if chart_rows:
                    chart.measure(booted, index, samples)
                paths.measure(booted, path_rows, index, samples)
                scale.measure(booted, scale_rows, samples)
            if payload.kernel.user_mode:
                profiles = profile.measure(booted, [row for row in speed_rows
                                                    if not speed.is_met(row, samples)])
    if counted_rows:
        instructions.measure(payload, counted_rows, samples)

    where = ("User Mode Linux" if payload.kernel.user_mode else
             f"QEMU {' '.join(guest.accelerator())}")
    print(f"\nLinux {payload.kernel.release}, {cpus} CPU{'s' * (cpus > 1)}, {where}, "
          f"{rounds} rounds")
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


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("--kernel", choices=kernel.DEBIAN,
                        help="run all rows on this kernel, in QEMU")
    add_arguments(parser)
    options = parser.parse_args()
    picked = pick(parser, options.rows, list(GUESTS))

    for where in NATIVE, ONE_CPU, EMULATED:
        if names := [name for name in picked if GUESTS[name] == where]:
            chosen = kernel.get(options.kernel or ("stock" if where == EMULATED else "sandbox"))
            with build.payload(chosen) as payload, lock("tests"):
                add_limit_module(payload)
                measure(payload, 1 if where == ONE_CPU else 2, names, options.rounds)
    return 0


if __name__ == "__main__":
    run_main(main)
