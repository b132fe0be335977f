# SPDX-License-Identifier: GPL-2.0
"""Profiles the CPU time of the benchmark rows that miss their goals."""

import re
from collections import Counter

from . import speed
from .figures import Machine, run

# These patterns match a sample's "owner symbol" string. The first match gives its category.
IDLE = r"kernel (\w*safe_halt|default_idle|poll_idle|intel_idle\w*)$"
KINDS = {
    "copying": r"kernel (__)?(memcpy|memmove|rep_movs|copy_page)",
    "checksums": r"kernel \w*(crc32|csum_partial|kernel_fpu_)",
    "programs": r"programs ",
    "kernel": r"kernel ",
    "shca": r"shca ",
}
Profiles = dict[str, Counter[str]]


def kind_of(place: str) -> str:
    return next(kind for kind, pattern in KINDS.items() if re.match(pattern, place))


def measure(machine: Machine, rows: list[speed.Row]) -> Profiles:
    profiles: Profiles = {}
    for row in rows:
        run(machine, speed.SCRIPT, row.cable.command_for("shca"))
        profiles[row.name] = Counter()
        output = run(machine, speed.SCRIPT, f"profile {row.column} {row.command}")
        for count, place in re.findall(r"(?m)^(\d+) ((?:programs|kernel|shca) .*)", output):
            if not re.match(IDLE, place):
                profiles[row.name][kind_of(place)] += int(count)
    return profiles


def print_table(profiles: Profiles) -> None:
    layout = "{:17}" + " {:>9}" * len(KINDS)
    print()
    print(layout.format("% of busy time", *KINDS))
    for name, counts in profiles.items():
        if total := counts.total():
            print(layout.format(name, *(f"{100 * counts[kind] / total:.1f}" for kind in KINDS)))
        else:
            print(f"{name:17} ended before the profile began")
