#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Runs the tests of rdma-core's Python suite that are not for one vendor, and prints TAP.

Each must pass, except those in pyverbs.skips, each of which must skip itself.
"""

import argparse
import importlib
import os
import signal
import sys
import tempfile
import traceback
import types
import unittest
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NoReturn

SUITE = Path("/usr/share/doc/rdma-core/tests")
VENDORS = ("test_mlx5", "test_efa", "test_cuda")
SKIPS = Path(__file__).with_name("pyverbs.skips")
TIMEOUT = 90
# The outcome for each exit status of a test's process.
OUTCOMES = {0: "passed", 1: "failed", 4: "skipped", -signal.SIGALRM: "timed out"}


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for item in suite:
        yield from flatten(item) if isinstance(item, unittest.TestSuite) else [item]


def load(device: str, gid: str) -> dict[str, unittest.TestCase]:
    """The tests, by names such as odp.OdpTestCase.odp_rc_traffic."""
    sys.path.insert(0, str(SUITE))
    sys.argv[1:] = ["--dev", device, "--gid", gid]
    importlib.import_module("args_parser").parser.parse_args()

    # The package's own __init__.py imports the vendors' tests too, which is slow.
    sys.modules["tests"] = types.ModuleType("tests")
    sys.modules["tests"].__path__ = [str(SUITE)]
    modules = [importlib.import_module(f"tests.{path.stem}")
               for path in sorted(SUITE.glob("test_*.py")) if not path.name.startswith(VENDORS)]
    return {test.id().replace(".test_", ".").removeprefix("tests."): test for module in modules
            for test in flatten(unittest.defaultTestLoader.loadTestsFromModule(module))}


def matching(names: list[str], pattern: str) -> list[str]:
    found = [name for name in names if fnmatchcase(name, pattern)]
    if not found:
        sys.exit(f"no test matches {pattern}")
    return found


def read_skips(names: list[str]) -> dict[str, str]:
    """Map each test that must skip itself to the missing feature and the reason."""
    skips, feature = {}, ""
    for line in SKIPS.read_text().splitlines():
        if line == "[stock]":
            if os.environ.get("RDMAV_DRIVERS") == "shca":
                break
        elif line.startswith("\t"):
            for pattern in line.split():
                skips |= dict.fromkeys(matching(names, pattern), feature)
        elif line and not line.startswith("#"):
            feature = line
    if "NO_FLUSH" in os.environ:
        skips |= dict.fromkeys(matching(names, "qpex.*flush*"), "FLUSH: this kernel has none")
    if os.environ.get("KERNEL") in ("uml", "sandbox"):
        skips |= dict.fromkeys(matching(names, "odp.*huge*"), "Huge pages: this kernel has none")
    return skips


def run_and_exit(test: unittest.TestCase) -> NoReturn:
    """Exits without pyverbs' destructors, which can crash once a context is closed."""
    status = 1
    try:
        result = unittest.TestResult()
        unittest.TestSuite([test]).run(result)
        for _, text in result.errors + result.failures + result.skipped:
            print(text)
        if result.wasSuccessful():
            status = 4 if result.skipped else 0
    except BaseException:
        traceback.print_exc()
    sys.stdout.flush()
    os._exit(status)


def run(test: unittest.TestCase) -> tuple[str, str]:
    """Run a test in a process of its own, and return its outcome and output."""
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        sys.stdout.flush()
        pid = os.fork()
        if not pid:
            os.setpgid(0, 0)
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
            signal.alarm(TIMEOUT)
            run_and_exit(test)

        # Kill the process group before reaping the child, while its PID cannot be reused.
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        os.killpg(pid, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        output.seek(0)
        return OUTCOMES.get(status, f"ended with status {status}"), output.read()


def judge(tests: dict[str, unittest.TestCase], skips: dict[str, str]) -> bool:
    """Prints a result for each test, but only one for all that a missing feature skips."""
    skipped: Counter[str] = Counter()
    number, good = 0, True
    for name, test in tests.items():
        outcome, output = run(test)
        expected = "skipped" if name in skips else "passed"
        if outcome == expected == "skipped":
            skipped[skips[name]] += 1
            continue

        number += 1
        if outcome != expected:
            good = False
            for line in (f"{name} {outcome}, and should have {expected}", *output.splitlines()):
                print(f"# {line}")
        print(f"{'ok' if outcome == expected else 'not ok'} {number} {name}")

    for number, (line, count) in enumerate(skipped.items(), number + 1):
        feature, reason = line.split(": ", 1)
        print(f"ok {number} {feature} ({count}) # SKIP {reason}")
    print(f"1..{number}")
    return good


def passes_none(tests: dict[str, unittest.TestCase]) -> bool:
    outcomes = {name: run(test)[0] for name, test in tests.items()}
    for name, outcome in outcomes.items():
        print(f"{name} {outcome}")
    return "passed" not in outcomes.values()


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rival", action="store_true",
                        help="check instead that the device passes none of pyverbs.skips")
    parser.add_argument("--infiniband", action="store_true", help="the port is not RoCE")
    parser.add_argument("device")
    parser.add_argument("gid", help="the index of a GID")
    parser.add_argument("patterns", nargs="*", default=["*"], help="globs of test names")
    args = parser.parse_args()

    tests = load(args.device, args.gid)
    skips = read_skips(list(tests))
    if args.infiniband:
        for pattern in "addr.*_roce", "device.*.query_gid_ex_bad_flow":
            skips |= dict.fromkeys(matching(list(tests), pattern),
                                   "RoCE, and empty GID entries: InfiniBand has neither")
    chosen = {name: tests[name] for pattern in args.patterns
              for name in matching(list(tests), pattern)}
    if args.rival:
        return passes_none({name: test for name, test in chosen.items() if name in skips})
    return judge(chosen, skips)


if __name__ == "__main__":
    sys.exit(not main())
