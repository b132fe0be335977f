# SPDX-License-Identifier: GPL-2.0
"""Run one command in a Debian 13 guest that has two RDMA devices, and the current folder as /work.

The devices are ra, with the addresses $A and $A6, and rb, with $B and $B6. A veth pair joins them.
"""

import os
import subprocess
import time

from . import in_guest
from .cache import FOLDER, BedError, call, lock, run_main

SETUP = (f"{in_guest.LIBRARY}; export A B A6 B6; "
         f"(set -e; pair); (($? == 0)) || exit {in_guest.TROUBLE}; cd {FOLDER}")


def install(packages: list[str]) -> None:
    with lock("root"):
        call("apt-get", "update")
        call("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "--yes", "--no-remove",
             "--no-install-recommends", "--", *packages)


def hand_back(since: float) -> None:
    """Give the files that root has created in the folder to the folder's owner."""
    owner = os.stat(FOLDER)
    if owner.st_uid:
        call("find", FOLDER, "-xdev", "-user", "root", "-newerct", f"@{since}", "-exec",
             "chown", "--no-dereference", f"{owner.st_uid}:{owner.st_gid}", "{}", "+")


def main() -> int:
    parser = in_guest.make_parser("scripts/with-rdma", __doc__)
    parser.add_argument("-p", "--package", action="append", default=[],
                        help="install this Debian package first; it stays in the cache")
    parser.add_argument("-b", "--build", metavar="COMMAND",
                        help="run this first, with the guest's programs but at the host's speed")
    options = parser.parse_args()

    start = time.time() - 1
    try:
        if options.package:
            install(options.package)
        if options.build and subprocess.call(["bash", "-c", options.build], cwd=FOLDER):
            raise BedError(f"The build failed: {options.build}")
        return in_guest.run(options, SETUP)
    finally:
        hand_back(start)


if __name__ == "__main__":
    run_main(main, in_guest.TROUBLE)
