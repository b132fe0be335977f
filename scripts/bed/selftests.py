# SPDX-License-Identifier: GPL-2.0
"""Finds the guest tests, and runs as many of them in one boot as can share it."""

import re
from dataclasses import astuple, dataclass
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path

from . import build, guest, kernel
from .cache import BedError, call, note
from .guest import Guest, Outcome
from .report import FAILED, PASSED, SKIPPED, Report, tap_results
from .schedule import Job, Worker

DEFINITION = re.compile(r"^(?:#@ (.*)\n)?test_(\w+)\(\)", re.MULTILINE)
DEFAULTS = {"kernel": "any", "guests": "1", "memory": guest.MEMORY, "cpus": "2", "timeout": "120",
            "cmdline": "", "boot": "shared", "nic": "virtio"}
FLAGS = {"main", "long", "quiet", "threads", "waits"}
KERNELS = {"any": (*kernel.USER_MODE, *kernel.EMULATED), "qemu": kernel.EMULATED,
           "debian": (*kernel.DEBIAN, *kernel.FLAVOURS),
           "checked": ("uml", "debug"), "unchecked": ("sandbox", *kernel.DEBIAN, *kernel.FLAVOURS),
           **{name: (name,) for name in kernel.BOOTABLE}}
RUN_TEST = build.SELFTESTS / "run-test"
KSFT_SKIP = 4


@dataclass(frozen=True)
class Test:
    file: Path
    case: str
    settings: dict[str, str]
    flags: set[str]

    @property
    def name(self) -> str:
        return f"{self.file.stem}.{self.case}"

    @property
    def machine(self) -> guest.Machine:
        return guest.Machine(int(self.settings["guests"]), self.settings["memory"],
                             self.settings["cmdline"], int(self.settings["cpus"]),
                             nic=self.settings["nic"])

    @property
    def alone(self) -> bool:
        return self.settings["boot"] == "own"

    def can_run_on(self, kernel_name: str) -> bool:
        """The test's kernel= setting lists kernels to run on, and with a minus those to skip."""
        words = self.settings["kernel"].split(",")
        named = [word for word in words if word in KERNELS] or ["any"]
        return (f"-{kernel_name}" not in words
                and any(kernel_name in KERNELS[word] for word in named)
                # The sandbox kernel has no NIC.
                and not (kernel_name == "sandbox" and self.machine.count == 2))

    def outside(self, hook: str, scratch: Path) -> None:
        """Run the test's before_ or after_ function, if it has one, outside the guest."""
        if f"\n{hook}_{self.case}()" in self.file.read_text():
            call("env", f"SCRATCH={scratch}", RUN_TEST, self.file, f"{hook}_{self.case}")


def discover() -> list[Test]:
    tests = []
    for file in sorted(build.SELFTESTS.glob("*/*.sh")):
        for words, case in DEFINITION.findall(file.read_text()):
            flags = set(words.split()) & FLAGS
            settings = DEFAULTS | dict(word.partition("=")[::2] for word in words.split()
                                       if word not in flags)
            if (settings.keys() != DEFAULTS.keys() or settings["boot"] not in ("shared", "own")
                    or settings["nic"] not in guest.NIC_DRIVERS
                    or set(settings["kernel"].replace("-", "").split(",")) - KERNELS.keys()):
                raise BedError(f"{file.name}: test_{case} has an unknown setting in '{words}'")
            tests.append(Test(file, case, settings, flags))
    return tests


class Inconclusive(Exception):
    """Lockdep turned itself off at its first report, so it did not watch the whole test."""


@dataclass(frozen=True)
class Pass:
    """Guest tests on one kernel, in one form."""
    report: Report
    payload: build.Payload
    form: str
    provider: str = ""

    def label(self, test: Test) -> str:
        return f"{test.name} [{self.payload.kernel.name}]"

    def run_in_guests(self, test: Test, guests: list[Guest], scratch: Path) -> list[Outcome]:
        timeout = int(test.settings["timeout"]) * (5 if self.form == "full" else 1)
        variables = f"KERNEL={self.payload.kernel.name} FORM={self.form} SCRATCH={scratch}"
        variables += f" NIC_DRIVER={guest.NIC_DRIVERS[test.machine.nic]}"
        if self.provider:
            variables += f" RDMAV_DRIVERS={self.provider}"

        def run_side(side: int) -> Outcome:
            return guests[side].run(
                f"{variables} SIDE={side} exec {RUN_TEST} {test.file} test_{test.case}", timeout)

        with ThreadPool(len(guests)) as pool:
            return pool.map(run_side, range(len(guests)))

    def judge(self, test: Test, outcomes: list[Outcome]) -> None:
        label, output = self.label(test), "".join(outcome.output for outcome in outcomes)
        if all(outcome.status == KSFT_SKIP and not outcome.trouble for outcome in outcomes):
            self.report.add(SKIPPED, label, re.findall(r"SKIP: (.*)|$", output)[0])
            return

        failure = "; ".join(outcome.failure for outcome in outcomes if outcome.failure)
        details = "".join(f"{outcome.output}--- kernel log ---\n{outcome.kernel_log}"
                          for outcome in outcomes)
        if cases := tap_results(output.splitlines()):
            self.report.add_cases(label, cases, failure, re.sub(r"(?m)^ok \d.*\n", "", details))
        elif failure:
            self.report.add(FAILED, label, failure, details)
        else:
            self.report.add(PASSED, label)

    def run_once(self, test: Test, worker: Worker, last_try: bool) -> None:
        kernel.recreate(worker.scratch)
        test.outside("before", worker.scratch)
        guests = worker.take_guests(self.payload, test.machine, fresh=test.alone)

        outcomes = self.run_in_guests(test, guests, worker.scratch)
        failed = [outcome for outcome in outcomes if outcome.failure]
        if not failed:
            worker.reusable_for = None if test.alone else (self.payload, test.machine)
            test.outside("after", worker.scratch)
        elif not last_try and all(outcome.failed_by_nvmet_alone for outcome in failed):
            raise Inconclusive
        self.judge(test, outcomes)

    def run(self, test: Test, worker: Worker) -> None:
        try:
            self.run_once(test, worker, last_try=False)
        except Inconclusive:
            note(f"Lockdep reported nvmet's own lock order during {self.label(test)}. "
                 "Running it again in a fresh guest.")
            self.report.second_tries.append(self.label(test))
            self.run_once(test, worker, last_try=True)

    def jobs(self, tests: list[Test]) -> list[Job]:
        """Tests that can share a boot are neighbours."""
        return [Job(self.label(test), partial(self.run, test),
                    emulated=not self.payload.kernel.user_mode, quiet="quiet" in test.flags,
                    waits="waits" in test.flags, long="long" in test.flags)
                for test in sorted(tests, key=lambda test: (astuple(test.machine), test.alone))]
