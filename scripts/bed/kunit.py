# SPDX-License-Identifier: GPL-2.0
"""Runs the KUnit suites, which a build of their own links into the module."""

import re
import shlex
from collections.abc import Callable
from pathlib import Path

from . import build, guest
from .kernel import Kernel
from .report import FAILED, Report, tap_results

TIMEOUT = 600


def load(on: Kernel, suites: str, edit: Callable[[Path], None] | None = None) -> guest.Outcome:
    with (build.payload(on, kunit=True, edit=edit) as payload,
          guest.boot(payload) as (machine,)):
        return machine.run(
            f"printf %s {shlex.quote(suites)} >/sys/module/kunit/parameters/filter_glob && "
            "modprobe shca && rmmod shca", TIMEOUT)


def judge(report: Report, name: str, outcome: guest.Outcome) -> None:
    log = [re.sub(r"^\[[ \d.]+\] ", "", line) for line in outcome.kernel_log.splitlines()]

    ended, lines = 0, []
    for line in log:
        lines.append(line)
        for verdict, suite in tap_results([line]):
            report.add_cases(f"{name}.{suite}", tap_results(lines, depth=1) or [(verdict, suite)],
                             "the suite failed" if verdict == FAILED else "",
                             "\n".join(line for line in lines if not re.match(r" +ok \d", line)))
            ended, lines = ended + 1, []

    planned = sum(int(line[3:]) for line in log if re.fullmatch(r"1\.\.\d+", line))
    if outcome.failure:
        report.add(FAILED, name, outcome.failure, outcome.output + outcome.kernel_log)
    elif not ended or ended != planned:
        report.add(FAILED, name, f"{ended} suites ran, of {planned} that match", outcome.kernel_log)
