# SPDX-License-Identifier: GPL-2.0
"""Draws the bandwidth of WRITEs against their size."""

from statistics import median

from bed.cache import SHARE, call, host_path

from . import speed
from .figures import DRIVERS, Machine, Samples, in_turns, run, take_samples

ROWS = ["chart"]
SIZES = [64 << 2 * step for step in range(8)]
PICTURE = SHARE / "bandwidth.svg"
PLOT = """
set terminal svg size 720,400 font "sans,13" background "white"
set output "{picture}"
set title "ib_write_bw, one QP, MTU 4096: {machine}" noenhanced
set xlabel "Bytes in a message"
set ylabel "Gb/s"
set logscale x 2
set format x "%.0b%B"
set xtics 4
set yrange [0:*]
set key top left noenhanced
set grid
plot $rates using 1:2 with linespoints linewidth 2 pointtype 7 title "shca", \\
     $rates using 1:3 with linespoints linewidth 2 pointtype 5 title "rdma_rxe"
"""


def measure(machine: Machine, round_index: int, samples: Samples) -> None:
    for driver in in_turns(DRIVERS, round_index):
        run(machine, speed.SCRIPT, speed.Cable().command_for(driver))
        take_samples(machine, speed.SCRIPT, driver,
                     {f"{size}": (f"bandwidth write {size}", 0) for size in SIZES}, samples)


def draw(samples: Samples, machine: str) -> None:
    lines = ["$rates <<END"]
    for size in SIZES:
        ours, theirs = (median(samples[f"{size}", driver]) for driver in DRIVERS)
        lines.append(f"{size} {ours} {theirs}")
    call("gnuplot", stdin="\n".join([*lines, "END", PLOT.format(picture=PICTURE, machine=machine)]))
    print(f"\nBandwidth against message size is drawn in {host_path(PICTURE)}")
