# SPDX-License-Identifier: GPL-2.0
"""Runs lint, the build checks, the fuzzers, KUnit and the guest tests, or those named."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch

from . import arm64, fuzz, kernel, kunit, lint, mutation, race, selftests, ways_to_build
from .cache import BedError, run_main
from .report import FAILED, PASSED, Report

LONG_CHECKS = ways_to_build.LONG_CHECKS | mutation.CHECKS
CHECKS = lint.CHECKS | ways_to_build.CHECKS | fuzz.CHECKS | LONG_CHECKS


def matches(name: str, pattern: str) -> bool:
    return fnmatch(name, pattern) or fnmatch(name, f"{pattern}.*")


@contextmanager
def failing_as(report: Report, name: str) -> Iterator[None]:
    try:
        yield
    except BedError as error:
        report.add(FAILED, name, details=str(error))


def run_checks(report: Report, chosen: set[str]) -> None:
    for name, check in CHECKS.items():
        if name in chosen:
            with failing_as(report, name):
                check()
                report.add(PASSED, name)


def main() -> int:
    parser = argparse.ArgumentParser(prog="make test", description=__doc__)
    parser.add_argument("--full", action="store_true", help="long forms, and the long tests")
    parser.add_argument("--kernel", choices=kernel.BOOTABLE, help="for the guest tests")
    parser.add_argument("--provider", choices=["shca"], help="for the guest tests")
    parser.add_argument("--suites", default="*", help="a glob over the KUnit suites")
    parser.add_argument("names", nargs="?", default="*", help="topics, tests or globs")
    options = parser.parse_args()

    patterns = options.names.replace(",", " ").split()
    tests = selftests.discover()
    names = [*CHECKS, "kunit", "arm64", "race", *(test.name for test in tests)]
    for pattern in patterns:
        if not any(matches(name, pattern) for name in names):
            raise BedError("\n  ".join([f"No test is named '{pattern}'. There are:", *names]))
    chosen = {name for name in names if any(matches(name, pattern) for pattern in patterns)}
    if not options.full:
        chosen -= {*LONG_CHECKS, "arm64", "race"} - set(patterns)

    report = Report()
    run_checks(report, chosen)
    if "kunit" in chosen:
        with failing_as(report, "kunit"):
            kunit.judge(report, "kunit", kunit.load(kernel.get("debug"), options.suites))
    if "arm64" in chosen:
        with failing_as(report, "arm64"):
            kunit.judge(report, "arm64", arm64.load(options.suites))
    if "race" in chosen:
        with failing_as(report, "race"):
            race.run(report, options.full)
    kernels = kernel.COMPLETE if options.full else kernel.EVERYDAY
    for name in [options.kernel] if options.kernel else kernels:
        due = [test for test in tests
               if test.name in chosen and test.runs_on(name, options.full or test.name in patterns)]
        if due:
            with failing_as(report, f"guest tests [{name}]"):
                selftests.run(report, due, kernel.get(name), options.full, options.provider or "")
    if not report.totals:
        raise BedError(f"None of '{options.names}' runs with these options")
    return report.finish()


if __name__ == "__main__":
    run_main(main)
