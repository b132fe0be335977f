# SPDX-License-Identifier: GPL-2.0
"""Prints each result as it comes, and the totals."""

import re
import threading
import time
from collections import Counter

from .cache import CACHE, host_path

PASSED, FAILED, SKIPPED = "pass", "FAIL", "skip"
TAP_RESULT = re.compile(r"(not )?ok \d+ (?:- )?(.*?)( # SKIP.*)?")


def tap_results(lines: list[str], depth: int = 0) -> list[tuple[str, str]]:
    """The verdict and name of each TAP result at that depth of nesting."""
    margin = "    " * depth
    found = (TAP_RESULT.fullmatch(line.removeprefix(margin))
             for line in lines if line.startswith(margin))
    return [(FAILED if match[1] else SKIPPED if match[3] else PASSED, match[2] + (match[3] or ""))
            for match in found if match]


def abridge(name: str, details: str, head: int = 120, tail: int = 60) -> list[str]:
    lines = details.rstrip().splitlines()
    if len(lines) <= head + tail:
        return lines
    log = CACHE / "logs" / re.sub(r"[^\w.]+", "-", name).strip("-")
    log.parent.mkdir(exist_ok=True)
    log.write_text(details)
    return [*lines[:head], f"... all {len(lines)} lines are in {host_path(log)}", *lines[-tail:]]


class Report:
    def __init__(self) -> None:
        self.totals: Counter[str] = Counter()
        self.failures: list[str] = []
        self.second_tries: list[str] = []
        self.left_out: list[str] = []
        self.start = time.monotonic()
        self.clock = threading.local()  # when this thread began what it reports next
        self.printing = threading.Lock()
        self.start_clock()

    def start_clock(self) -> None:
        self.clock.start = time.monotonic()

    def add(self, verdict: str, name: str, remark: str = "", details: str = "",
            count: int = 1) -> None:
        seconds = time.monotonic() - self.clock.start
        with self.printing:
            for line in abridge(name, details):
                print(f"    | {line}")
            print(f"{verdict} {seconds:4.0f} s  {name}{f': {remark}' if remark else ''}")
            self.totals[verdict] += count
            if verdict == FAILED:
                self.failures.append(name)
        self.start_clock()

    def add_cases(self, name: str, cases: list[tuple[str, str]], failure: str,
                  details: str) -> None:
        """Count each case of a test. The test's own failure counts only if no case failed."""
        failed = [case for verdict, case in cases if verdict == FAILED]
        if failed:
            self.add(FAILED, name, "; ".join(filter(None, (", ".join(failed), failure))), details,
                     len(failed))
        elif failure:
            self.add(FAILED, name, failure, details)
        if passed := sum(verdict == PASSED for verdict, _ in cases):
            self.add(PASSED, name, f"{passed} cases", count=passed)
        for verdict, case in cases:
            if verdict == SKIPPED:
                self.add(SKIPPED, name, case)

    def finish(self) -> int:
        print(f"\nTook {time.monotonic() - self.start:.0f} s")
        passed_late = [name for name in self.second_tries if name not in self.failures]
        for title, names in ("Left out", self.left_out), ("Passed on a second try", passed_late):
            if names:
                print(f"{title}: {' '.join(names)}")
        for name in self.failures:
            print(f"Failed: {name}")
        print(f"{self.totals[PASSED]} passed, {self.totals[FAILED]} failed, "
              f"{self.totals[SKIPPED]} skipped, {len(self.left_out)} left out, "
              f"{len(passed_late)} on a second try")
        return 1 if self.failures else 0
