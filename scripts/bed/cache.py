# SPDX-License-Identifier: GPL-2.0
"""The cache outside the checkout, which several checkouts may use at once."""

import fcntl
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

SOURCE = Path("/src")
CACHE = Path("/cache")
SHARE = CACHE / "share"  # guests can write here, under the same name
FOLDER = Path("/work")  # the user's, which guests can write to as well
JOBS = f"-j{len(os.sched_getaffinity(0))}"
# Threads take these locks first, so that only a wait for another run is reported.
THREAD_LOCKS: dict[str, threading.Lock] = {}


class BedError(Exception):
    """A failure that its message explains in full."""


def note(message: str) -> None:
    print(message, file=sys.stderr)


def host_path(path: Path) -> Path:
    """Return the path of a cache file as seen from outside the Debian root."""
    return os.environ["SHCA_CACHE"] / path.relative_to(CACHE)


def call(*command: str | Path, cwd: Path = SOURCE, stdin: str = "") -> str:
    """Run a command that must succeed, and return its output.

    It gives way to guests, whose tests have time limits.
    """
    done = subprocess.run(["nice", *command], cwd=cwd, input=stdin, text=True, errors="replace",
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        raise BedError(f"{done.stdout}{command[0]} failed with status {done.returncode}")
    return done.stdout


@contextmanager
def lock(name: str) -> Iterator[None]:
    with (THREAD_LOCKS.setdefault(name, threading.Lock()),
          open(CACHE / f"{name}.lock", "w") as file):
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            note(f"Waiting for another run to release the {name} lock")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def refresh(folder: Path, inputs: str, build: Callable[[], None]) -> None:
    """Call build unless it has already run to its end, in this folder, with these inputs."""
    stamp = folder / ".stamp"
    with lock(folder.name):
        if stamp.exists() and stamp.read_text() == inputs:
            return
        stamp.unlink(missing_ok=True)
        build()
        stamp.write_text(inputs)


def run_main(main: Callable[[], int], failure: int = 1) -> None:
    try:
        sys.exit(main())
    except BedError as error:
        note(f"{error}")
        sys.exit(failure)
    except KeyboardInterrupt:
        sys.exit(130)
