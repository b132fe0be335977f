# SPDX-License-Identifier: GPL-2.0
"""Lint for the rules of layout and naming in Documentation/contributing.rst."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from .. import build
from ..cache import SOURCE, BedError

DRIVER = Path(build.MODULE).parent
# The layers, from the top down. Folders in one string are peers, and may not include each other.
LAYERS = ("netlink", "device", "verbs", "transport", "queue", "mem", "ib roce", "udp", "diag",
          "link", "wire", "base", "compat")
DEPTH = {folder: depth for depth, peers in enumerate(LAYERS) for folder in peers.split()}
MAX_FILES = 20
INCLUDE = re.compile(r'^#include "(\w+)/', re.MULTILINE)
FUNCTION = re.compile(r"^(?!#)(?=\w)[^;=(){}/]*?\b(\w+)\([^;{]*\)\n\{", re.MULTILINE)
# DEVICE_ATTR_RO() derives the name of a show function from that of its file.
GOOD_NAME = re.compile(r"(to_)?shca_\w+|\w+_show")


def report(findings: Iterable[str]) -> None:
    if text := "\n".join(findings):
        raise BedError(text)


def includes_point_down() -> None:
    def findings() -> Iterable[str]:
        for path in sorted((SOURCE / DRIVER).glob("*/**/*.[ch]")):
            name = path.relative_to(SOURCE / DRIVER)
            own = name.parts[0]
            for other in INCLUDE.findall(path.read_text()):
                if other != own and DEPTH[other] <= DEPTH[own]:
                    yield f"{name} includes {other}/, which is not below {own}/"

    report(findings())


def functions_have_a_prefix() -> None:
    report(f"{path.relative_to(SOURCE)}: {name}() lacks the prefix shca_"
           for path in sorted((SOURCE / DRIVER).glob("**/*.c"))
           for name in FUNCTION.findall(path.read_text()) if not GOOD_NAME.fullmatch(name))


def folders_are_small(kind: str, names: list[str]) -> None:
    report(f"{folder}/ has {count} {kind}, and the limit is {MAX_FILES}"
           for folder, count in Counter(Path(name).parent for name in names).items()
           if count > MAX_FILES)
