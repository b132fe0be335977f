# SPDX-License-Identifier: GPL-2.0
"""Measures shca, rdma_rxe and TCP between this host and another. Nothing here uses a guest."""

import argparse
import os
import subprocess
from collections import defaultdict
from ipaddress import IPv4Address

from bed.cache import BedError, note, run_main
from bed.guest import Outcome

from . import speed
from .figures import Samples, add_arguments, pick, run

SCRIPT = "hosts.sh"
HEADERS = 96  # the largest RoCE header overhead of a packet, in bytes


class Host:
    def __init__(self, here: IPv4Address, there: IPv4Address) -> None:
        self.environment = os.environ | {"HERE": f"{here}", "THERE": f"{there}"}

    def run(self, command: str, timeout: float) -> Outcome:
        done = subprocess.run(["timeout", f"{timeout}", "bash", "-c", command], text=True,
                              env=self.environment, stdin=subprocess.DEVNULL, capture_output=True)
        return Outcome(done.returncode, done.stdout, done.stderr, "")


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("--here", type=IPv4Address, required=True)
    parser.add_argument("--there", type=IPv4Address, required=True)
    add_arguments(parser)
    options = parser.parse_args()
    if os.geteuid():
        raise BedError("Making devices needs root")

    host = Host(options.here, options.there)
    room = int(run(host, SCRIPT, "check_hosts")) - HEADERS
    mtu = min(1 << room.bit_length() - 1, 4096)
    rows = {row.name: speed.without_siw(row) for row in speed.ROWS if row.between_hosts and
            (not row.name.startswith(speed.VERBS) or row.cable.mtu == mtu)}
    picked = [rows[name] for name in pick(parser, options.rows, list(rows))]

    samples: Samples = defaultdict(list)
    try:
        for index in range(options.rounds):
            note(f"Round {index + 1} of {options.rounds}")
            speed.measure(host, picked, index, samples, SCRIPT)
    finally:
        run(host, SCRIPT, "use tcp")
    print(f"\nFrom {options.here} to {options.there}, RDMA MTU {mtu}, {options.rounds} rounds")
    speed.print_table(picked, samples)
    return 0


if __name__ == "__main__":
    run_main(main)
