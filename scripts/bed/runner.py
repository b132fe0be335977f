# SPDX-License-Identifier: GPL-2.0
"""Runs lint, the build checks, the fuzzers, KUnit and the guest tests, or those named."""

import argparse
from collections.abc import Callable
from contextlib import ExitStack
from fnmatch import fnmatch
from functools import partial

from . import build, kernel, kunit, schedule, selftests
from .cache import BedError, run_main
from .checks import arm64, fuzz, lint, mutation, race, sandbox, ways_to_build
from .report import FAILED, PASSED, Report
from .schedule import Job

LONG_CHECKS = ways_to_build.LONG_CHECKS | mutation.CHECKS
CHECKS = lint.CHECKS | ways_to_build.CHECKS | fuzz.CHECKS | LONG_CHECKS
RUN_CHECKS = sandbox.CHECKS | sandbox.LONG_CHECKS


def matches(name: str, pattern: str) -> bool:
    return fnmatch(name, pattern) or fnmatch(name, f"{pattern}.*")


def check_jobs(report: Report, options: argparse.Namespace) -> list[Job]:
    """Return the jobs for everything except the guest tests."""
    def job(name: str, run: Callable[[], None], emulated: bool = False) -> Job:
        return Job(name, lambda worker: run(), emulated)

    def passes(name: str, check: Callable[[], None]) -> None:
        check()
        report.add(PASSED, name)

    def run_kunit() -> None:
        kunit.judge(report, "kunit", kunit.load(kernel.get("uml"), options.suites))

    def run_on_arm64() -> None:
        kunit.judge(report, "arm64", arm64.load(options.suites))

    return [
        *(job(name, partial(passes, name, check)) for name, check in CHECKS.items()),
        job("kunit", run_kunit),
        job("arm64", run_on_arm64, emulated=True),
        job("race", partial(passes, "race.planted", race.find_planted_race), emulated=True),
        *(job(name, partial(check, report, name,
                            200 if options.full and name in sandbox.CHECKS else 8))
          for name, check in RUN_CHECKS.items())]


def is_due(test: selftests.Test, kernel_name: str, full: bool) -> bool:
    """Whether a test that can run on that kernel does so when no kernel is named."""
    first = next(filter(test.can_run_on, kernel.BOOTABLE))
    if kernel_name == first or (kernel_name == "stock" and "main" in test.flags):
        return True
    if not full or "long" in test.flags:
        return False
    if kernel_name == "debug":
        # The uml kernel has the same checkers, but does not run a program's threads in parallel.
        return "threads" in test.flags or not test.can_run_on("uml")
    return kernel_name == "sandbox" or (kernel_name in kernel.DEBIAN and "main" in test.flags)


def form_on(kernel_name: str, full: bool) -> str:
    """Return the FORM that selects test sizes: see size in the selftests' lib/check.sh."""
    if kernel_name in (*kernel.DEBIAN, *kernel.FLAVOURS):
        return "normal"
    return "full" if full and kernel_name == "sandbox" else "quick"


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
    report = Report()
    jobs = check_jobs(report, options)
    names = [*(job.name for job in jobs), *(test.name for test in tests)]
    for pattern in patterns:
        if not any(matches(name, pattern) for name in names):
            raise BedError("\n  ".join([f"No test is named '{pattern}'. There are:", *names]))
    chosen = {name for name in names if any(matches(name, pattern) for pattern in patterns)}
    if not options.full:
        long = {*LONG_CHECKS, *sandbox.LONG_CHECKS, "arm64", "race",
                *(test.name for test in tests if "long" in test.flags)} - set(patterns)
        report.left_out = [name for name in names if name in chosen & long]
        chosen -= long

    jobs = [job for job in jobs if job.name in chosen]
    with ExitStack() as payloads:
        # The quickest kernels come last, since their short tests keep all workers busy to the end.
        for name in reversed(kernel.BOOTABLE):
            due = [test for test in tests if test.name in chosen and test.can_run_on(name)
                   and (name == options.kernel if options.kernel else
                        is_due(test, name, options.full))]
            if name == "race" and "race" in chosen and options.kernel != name:
                due = list(filter(race.is_about_races, tests))
            if not due:
                continue
            try:
                payload = payloads.enter_context(build.payload(kernel.get(name)))
            except BedError as error:
                report.add(FAILED, f"guest tests [{name}]", details=str(error))
                continue
            jobs += selftests.Pass(report, payload, form_on(name, options.full),
                                   options.provider or "").jobs(due)
        schedule.run(report, jobs)
    if options.kernel:
        report.left_out += [test.name for test in tests
                            if test.name in chosen and not test.can_run_on(options.kernel)]
    if not report.totals:
        raise BedError(f"None of '{options.names}' runs with these options")
    return report.finish()


if __name__ == "__main__":
    run_main(main)
