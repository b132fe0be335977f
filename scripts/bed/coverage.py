# SPDX-License-Identifier: GPL-2.0
"""Runs KUnit and guest tests on the uml kernel, and shows which lines of the module they ran."""

import argparse
import json
from collections import defaultdict
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from . import build, guest, kernel, kunit, schedule, selftests
from .cache import CACHE, BedError, call, host_path, run_main
from .report import Report

GOAL = 90
BUILD = CACHE / "build/coverage"
DRIVER = BUILD / Path(build.MODULE).parent
MISSED = CACHE / "missed-lines"

# Whether each line has run, by file and line number.
Lines = dict[Path, dict[int, bool]]


def read_profiles() -> Lines:
    lines: Lines = defaultdict(lambda: defaultdict(bool))
    for profile in guest.PROFILES.iterdir():
        counts = list(profile.rglob("*.gcda"))
        for path in counts:
            notes = path.with_suffix(".gcno")
            notes.unlink(missing_ok=True)
            notes.symlink_to("/" / notes.relative_to(profile))
        texts = call("gcov", "--json-format", "--stdout", *counts) if counts else ""
        for text in texts.splitlines():
            for file in json.loads(text)["files"]:
                path = Path(file["file"]).resolve()
                for line in file["lines"] if path.is_relative_to(DRIVER) else []:
                    lines[path.relative_to(DRIVER)][line["line_number"]] |= line["count"] > 0
    return lines


def print_shares(lines: Lines) -> float:
    def show(name: str, paths: list[Path]) -> float:
        ran = [has_run for path in paths for has_run in lines[path].values()]
        print(f"{name:12} {sum(ran):5} of {len(ran):5}  {100 * sum(ran) / len(ran):5.1f}%")
        return 100 * sum(ran) / len(ran)

    print()
    for folder, paths in groupby(sorted(lines, key=lambda path: path.parent), lambda p: p.parent):
        show(f"{folder}/", list(paths))
    return show("all", list(lines))


def list_missed(lines: Lines) -> None:
    with MISSED.open("w") as listing:
        for path in sorted(lines):
            for number, text in enumerate((DRIVER / path).read_text().splitlines(), 1):
                if not lines[path].get(number, True):
                    print(f"{path}:{number}: {text.strip()}", file=listing)
    print(f"The lines that did not run are in {host_path(MISSED)}")


def main() -> int:
    argparse.ArgumentParser(prog="make coverage", description=__doc__).parse_args()
    profiled = replace(kernel.get("uml"), profiled=True)
    kernel.recreate(guest.PROFILES)

    report = Report()
    kunit.judge(report, "kunit", kunit.load(profiled, "*"))
    with build.payload(profiled) as payload:
        schedule.run(report, selftests.Pass(report, payload, "quick").jobs(
            [test for test in selftests.discover()
             if test.can_run_on("uml") and "long" not in test.flags]))
    failed = report.finish()

    lines = read_profiles()
    share = print_shares(lines)
    list_missed(lines)
    if share < GOAL:
        raise BedError(f"That is less than {GOAL}%")
    return failed


if __name__ == "__main__":
    run_main(main)
