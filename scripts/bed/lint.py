# SPDX-License-Identifier: GPL-2.0
"""The linters and type checkers. Each raises BedError with what it found."""

import os
import re
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import build, kernel
from .cache import CACHE, SOURCE, BedError, call, lock

SPARSE_CANARY = """
#include <net/udp.h>
#include <rdma/ib_verbs.h>
u32 canary(__be32 value);
u32 canary(__be32 value) { return value + 1; }
"""


def files(*suffixes: str, shebang: str = "") -> list[str]:
    """The project's files of one language, committed or not."""
    def wanted(name: str) -> bool:
        if name.endswith(suffixes):
            return True
        with open(SOURCE / name, "rb") as file:
            return bool(shebang and re.match(f"#!.*{shebang}".encode(), file.readline()))

    listing = call("rsync", "--recursive", "--dry-run", "--out-format=%n", "--exclude=.git",
                   "--exclude-from=.gitignore", "./", "/nonexistent/")
    names = [name for name in listing.splitlines() if (SOURCE / name).is_file() and wanted(name)]
    if not names:
        raise BedError(f"There is no {suffixes[0]} file to check")
    return names


def checkpatch() -> None:
    tree = kernel.linux_source()

    def findings(name: str) -> str:
        try:
            # Seeing our repository, it would expect the kernel's tree to be one too.
            call("env", "GIT_DIR=/nonexistent", tree / "scripts/checkpatch.pl", f"--root={tree}",
                 "--strict", "--terse", "--show-types", "--no-summary", "--file", name)
        except BedError as error:
            return str(error).rpartition("\n")[0] or f"{name}: {error}"
        return ""

    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        if found := "\n".join(filter(None, pool.map(findings, files(".c", ".h")))):
            raise BedError(found)


def sparse() -> None:
    """It is a part of each build for the stock kernel."""
    stock = kernel.debian_kernel("stock")
    # A sparse that cannot parse the headers, or that kbuild passes over, would find nothing.
    with tempfile.TemporaryDirectory() as name:
        Path(name, "Kbuild").write_text("obj-m := canary.o\n")
        Path(name, "canary.c").write_text(SPARSE_CANARY)
        try:
            verdict = build.kbuild(stock, Path(name), *build.SPARSE, "canary.o")
        except BedError as error:
            verdict = str(error)
    if "error: restricted __be32 degrades" not in verdict:
        raise BedError(f"{verdict}\nsparse missed a fault that was planted for it")
    build.module(stock)


def shellcheck() -> None:
    call("shellcheck", *files(".sh", shebang=r"sh\b"))


def flake8() -> None:
    call("flake8", *files(".py", shebang="python"))


def mypy() -> None:
    with lock("mypy"):
        call("env", "MYPYPATH=scripts:tools", "mypy", "--strict", f"--cache-dir={CACHE}/mypy",
             *(name for name in files(".py") if not name.startswith("tools/testing/")))


CHECKS: dict[str, Callable[[], None]] = {
    "lint.checkpatch": checkpatch,
    "lint.sparse": sparse,
    "lint.shellcheck": shellcheck,
    "lint.flake8": flake8,
    "lint.mypy": mypy,
}
