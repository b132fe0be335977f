# SPDX-License-Identifier: GPL-2.0
"""Profiles the rows that miss their goals in a User Mode Linux guest, with the host's perf."""

import re
import time
from bisect import bisect
from collections import Counter
from multiprocessing.pool import ThreadPool

from bed.cache import SHARE, call, host_path
from bed.guest import Guest

from . import speed
from .figures import run

FOLDER = SHARE / "bench-profiles"
STEADY = SHARE / "bench-is-steady"  # see watch_load in speed.sh
# The host's code lies above these addresses.
HOST_VDSO = 1 << 40
HOST_KERNEL = 1 << 63

# These patterns match a sample's "owner symbol" string. The first match gives its category.
KINDS = {
    "copying": r"kernel \w*(memcpy|memmove)",
    "checksums": r"kernel \w*(crc32|csum_partial)",
    "programs": r"programs",
    "kernel": r"kernel ",
    "shca": r"shca ",
    "UML": r"host",
}
Profiles = dict[str, Counter[str]]


def kind_of(place: str) -> str:
    return next(kind for kind, pattern in KINDS.items() if re.match(pattern, place))


def perf(*arguments: str) -> str:
    """perf finds the CPUs in sysfs, which the test bed's root does not have."""
    return call("unshare", "--mount", "--propagation=unchanged", "sh", "-c",
                'mount -t sysfs -o ro sysfs /sys && exec perf "$@"', "-", *arguments)


def functions(guest: Guest) -> list[tuple[int, str]]:
    """Returns the start address and the "owner symbol" of each function, by address."""
    listing = run(guest, speed.SCRIPT, "grep -i ' t ' /proc/kallsyms")
    return sorted((int(words[0], 16), f"{'shca' if '[shca]' in words else 'kernel'} {words[2]}")
                  for words in map(str.split, listing.splitlines())) + [(HOST_VDSO, "host")]


def record(guest: Guest, row: speed.Row) -> list[tuple[int, int]]:
    """Returns the process and the address of each sample, in one steady second of the row."""
    data = FOLDER / "perf.data"
    STEADY.touch()
    before = STEADY.read_text()
    with ThreadPool(1) as pool:
        work = pool.apply_async(run, (guest, speed.SCRIPT, row.command))
        while STEADY.read_text() in (before, "") and not work.ready():
            time.sleep(0.01)
        if work.ready():
            work.get()
            return []
        # The guest's programs run in children of its kernel's process.
        ours = [f"{guest.process.pid}", *call("pgrep", "--parent", f"{guest.process.pid}").split()]
        perf("record", "--all-cpus", "--event=cpu-clock", "--freq=2999", "--no-buildid",
             "--no-bpf-event", "--synth=no", f"--output={data}", "sleep", "1")
        work.get()
    listing = perf("script", "--fields=pid,ip", f"--input={data}")
    return [(int(pid), int(address, 16))
            for pid, address in re.findall(r"(?m)^ *(\d+) +([0-9a-f]+) *$", listing) if pid in ours]


def measure(guest: Guest, rows: list[speed.Row]) -> Profiles:
    profiles: Profiles = {}
    FOLDER.mkdir(exist_ok=True)
    for row in rows:
        run(guest, speed.SCRIPT, row.cable.command_for("shca"))
        samples = record(guest, row)
        known = functions(guest)
        profiles[row.name] = Counter(
            "host" if address >= HOST_KERNEL else "programs" if pid != guest.process.pid else
            known[bisect(known, (address, "~")) - 1][1] for pid, address in samples)
        (FOLDER / row.name).write_text("".join(
            f"{100 * count / len(samples):5.1f} {place}\n"
            for place, count in profiles[row.name].most_common()))
    return profiles


def print_table(profiles: Profiles) -> None:
    layout = "{:18}" + " {:>9}" * len(KINDS)
    print()
    print(layout.format("% of busy time", *KINDS))
    for name, places in profiles.items():
        kinds = Counter(map(kind_of, places.elements()))
        if total := kinds.total():
            print(layout.format(name, *(f"{100 * kinds[kind] / total:.1f}" for kind in KINDS)))
        else:
            print(f"{name:18} ended before the profile began")
    print(f"The shares of single functions are in {host_path(FOLDER)}")
