# SPDX-License-Identifier: GPL-2.0
"""Runs checks and guest tests side by side, since a guest waits about half of the time."""

import os
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from pathlib import Path

from . import guest
from .build import Payload
from .cache import SHARE, BedError, lock
from .guest import Guest, Machine
from .report import FAILED, Report

MOST_WORKERS = 6
WORKERS_FOR_QEMU = 2  # an emulated guest keeps as many host CPUs busy as these would


@dataclass
class Worker:
    """Runs one job at a time. It keeps the guests of the last test, in case the next can share."""
    scratch: Path
    running: ExitStack = field(default_factory=ExitStack)
    guests: list[Guest] = field(default_factory=list)
    reusable_for: tuple[Payload, Machine] | None = None

    def take_guests(self, payload: Payload, machine: Machine, fresh: bool) -> list[Guest]:
        if fresh or self.reusable_for != (payload, machine):
            self.running.close()
            self.guests = self.running.enter_context(guest.boot(payload, machine))
        self.reusable_for = None
        return self.guests


@dataclass(frozen=True)
class Job:
    name: str
    run: Callable[[Worker], None]  # it reports its results, or raises BedError
    emulated: bool = False
    quiet: bool = False  # nothing runs beside it
    waits: bool = False  # it needs little CPU time, so it runs on a worker of its own
    long: bool = False  # it starts early, so that the run does not end with it alone


def run(report: Report, jobs: list[Job]) -> None:
    """Start jobs in order. Only one QEMU job runs at a time, and the quiet jobs run last."""
    jobs = sorted(jobs, key=lambda job: not job.long)
    native = deque(job for job in jobs if not (job.emulated or job.quiet or job.waits))
    waiting = deque(job for job in jobs if job.waits and not (job.emulated or job.quiet))
    emulated = deque(job for job in jobs if job.emulated and not job.quiet)
    workers = min((os.process_cpu_count() or 1) * 3 // 2, MOST_WORKERS)

    def drain(queue: deque[Job], index: int) -> None:
        worker = Worker(SHARE / f"test{index}")
        with worker.running:
            while True:
                try:
                    job = queue.popleft()
                except IndexError:
                    return
                report.start_clock()
                try:
                    job.run(worker)
                except BedError as error:
                    report.add(FAILED, job.name, details=str(error))

    with lock("tests"), ThreadPool(workers + 1) as pool:
        beside = [pool.apply_async(drain, (native, index))
                  for index in range(WORKERS_FOR_QEMU, workers)]
        beside.append(pool.apply_async(drain, (waiting, workers)))
        drain(emulated, 0)
        after = [pool.apply_async(drain, (native, index))
                 for index in range(min(WORKERS_FOR_QEMU, workers))]
        for result in beside + after:
            result.get()
        drain(deque(job for job in jobs if job.quiet), 0)
