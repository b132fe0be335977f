# SPDX-License-Identifier: GPL-2.0
"""Counts CPU instructions per RDMA WRITE.

Emulation distorts times but not instruction counts. The counts do not vary, so one round is enough.
"""

from bed import build, guest

from . import speed
from .figures import DRIVERS, Samples, number, run, take_samples

LONG = 65536
# For each row: the RDMA MTU, the message size in bytes, and the divisor of the instruction count.
WORK = {
    "instructions-message": (4096, 64, 1),
    "instructions-byte-4096": (4096, LONG, LONG),
    "instructions-byte-1024": (1024, LONG, LONG),
}
ROWS = list(WORK)


def measure(payload: build.Payload, rows: list[str], samples: Samples) -> None:
    with guest.boot(payload, guest.Machine(cpus=1, counting=True)) as (machine,):
        for row in rows:
            mtu, size, _ = WORK[row]
            for driver in DRIVERS:
                run(machine, speed.SCRIPT, speed.Cable(mtu).command_for(driver))
                take_samples(machine, speed.SCRIPT, driver, {row: (f"instructions {size}", 0)},
                             samples)


def print_table(rows: list[str], samples: Samples) -> None:
    layout = "{:23} {:>8} {:>8} {:>6}"
    print()
    print(layout.format("both ends of a WRITE", "shca", "rdma_rxe", "ratio"))
    for row in rows:
        ours, theirs = (samples[row, driver][0] / WORK[row][2] for driver in DRIVERS)
        print(layout.format(row, number(ours), number(theirs), f"{ours / theirs:.2f}"))
