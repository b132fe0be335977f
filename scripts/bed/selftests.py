# SPDX-License-Identifier: GPL-2.0
"""Finds the guest tests, and runs as many of them in one boot as can share it."""

import re
from dataclasses import dataclass
from itertools import groupby
from multiprocessing.pool import ThreadPool
from pathlib import Path

from . import build, guest, kernel
from .cache import SHARE, BedError, call, note
from .guest import Guest, Outcome
from .report import FAILED, PASSED, SKIPPED, Report, tap_results

DEFINITION = re.compile(r"^(?:#@ (.*)\n)?test_(\w+)\(\)", re.MULTILINE)
DEFAULTS = {"kernel": "any", "guests": "1", "memory": guest.MEMORY, "timeout": "120",
            "full": "none", "cmdline": "", "boot": "shared"}
KERNELS = {"any": kernel.BOOTABLE, "debian": tuple(kernel.DEBIAN), "none": (),
           **{name: (name,) for name in kernel.BOOTABLE}}
RUN_TEST = build.SELFTESTS / "run-test"
SCRATCH = SHARE / "test"
KSFT_SKIP = 4


@dataclass(frozen=True)
class Test:
    file: Path
    case: str
    settings: dict[str, str]

    @property
    def name(self) -> str:
        return f"{self.file.stem}.{self.case}"

    @property
    def machine(self) -> tuple[int, str, str]:
        return int(self.settings["guests"]), self.settings["memory"], self.settings["cmdline"]

    @property
    def alone(self) -> bool:
        return self.settings["boot"] == "own"

    def runs_on(self, kernel_name: str, full: bool) -> bool:
        return kernel_name in self.kernels("kernel") and (
            full or kernel_name not in self.kernels("full"))

    def kernels(self, setting: str) -> list[str]:
        return [name for word in self.settings[setting].split(",") for name in KERNELS[word]]

    def outside(self, hook: str) -> None:
        """Run the test's before_ or after_ function, if it has one, outside the guest."""
        if f"\n{hook}_{self.case}()" in self.file.read_text():
            call("env", f"SCRATCH={SCRATCH}", RUN_TEST, self.file, f"{hook}_{self.case}")


def discover() -> list[Test]:
    tests = []
    for file in sorted(build.SELFTESTS.glob("*.sh")):
        for words, case in DEFINITION.findall(file.read_text()):
            settings = DEFAULTS | dict(word.partition("=")[::2] for word in words.split())
            if (settings.keys() != DEFAULTS.keys() or settings["boot"] not in ("shared", "own")
                    or set(f"{settings['kernel']},{settings['full']}".split(",")) - KERNELS.keys()):
                raise BedError(f"{file.name}: test_{case} has an unknown setting in '{words}'")
            tests.append(Test(file, case, settings))
    return tests


@dataclass(frozen=True)
class Setting:
    kernel_name: str
    form: str
    provider: str = ""

    @property
    def variables(self) -> str:
        return (f"KERNEL={self.kernel_name} FORM={self.form} SCRATCH={SCRATCH}"
                + (f" RDMAV_DRIVERS={self.provider}" if self.provider else ""))


def run_in_guests(test: Test, guests: list[Guest], setting: Setting) -> list[Outcome]:
    timeout = int(test.settings["timeout"]) * (5 if setting.form == "full" else 1)

    def run_side(side: int) -> Outcome:
        return guests[side].run(f"{setting.variables} SIDE={side} "
                                f"exec {RUN_TEST} {test.file} test_{test.case}", timeout)

    with ThreadPool(len(guests)) as pool:
        return pool.map(run_side, range(len(guests)))


class Inconclusive(Exception):
    """Lockdep stops at its first report, so it has not watched all of the test."""


def run_one(report: Report, test: Test, guests: list[Guest], setting: Setting,
            last_try: bool) -> bool:
    """Returns whether the guests are fit for another test."""
    label = f"{test.name} [{setting.kernel_name}]"
    kernel.recreate(SCRATCH)
    try:
        test.outside("before")
        outcomes = run_in_guests(test, guests, setting)
        failed = [outcome for outcome in outcomes if outcome.failure]
        if not failed:
            test.outside("after")
        elif not last_try and all(outcome.failed_by_nvmet_alone for outcome in failed):
            raise Inconclusive(f"Lockdep reported nvmet's own lock order during {label}.")
    except BedError as error:
        report.add(FAILED, label, "outside the guest", str(error))
        return True

    output = "".join(outcome.output for outcome in outcomes)
    if all(outcome.status == KSFT_SKIP and not outcome.trouble for outcome in outcomes):
        report.add(SKIPPED, label, re.findall(r"SKIP: (.*)|$", output)[0])
        return True

    failure = "; ".join(outcome.failure for outcome in failed)
    details = "".join(f"{outcome.output}--- kernel log ---\n{outcome.kernel_log}"
                      for outcome in outcomes)
    if cases := tap_results(output.splitlines()):
        report.add_cases(label, cases, failure, re.sub(r"(?m)^ok \d.*\n", "", details))
    elif failure:
        report.add(FAILED, label, failure, details)
    else:
        report.add(PASSED, label)
    return not failure


def run_in_one_boot(report: Report, waiting: list[Test], guests: list[Guest], setting: Setting,
                    repeated: list[Test]) -> None:
    """Takes tests from waiting for as long as the guests are fit for them."""
    while waiting:
        test = waiting[0]
        try:
            fit = run_one(report, test, guests, setting, test in repeated)
        except Inconclusive as reason:
            note(f"{reason} Running it again in a fresh guest.")
            repeated.append(test)
            return
        waiting.pop(0)
        if not fit or any(each.alone for each in (test, *waiting[:1])):
            return


def run(report: Report, tests: list[Test], on: kernel.Kernel, full: bool,
        provider: str = "") -> None:
    form = {"debug": "quick", "race": "quick",
            "stock": "full" if full else "normal"}.get(on.name, "normal")
    tests = sorted(tests, key=lambda test: (test.machine, test.alone))
    repeated: list[Test] = []
    with build.payload(on) as payload:
        for machine, group in groupby(tests, lambda test: test.machine):
            waiting = list(group)
            while waiting:
                with guest.boot(payload, *machine) as guests:
                    run_in_one_boot(report, waiting, guests, Setting(on.name, form, provider),
                                    repeated)
