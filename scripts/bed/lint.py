# SPDX-License-Identifier: GPL-2.0
"""The checks that need no guest. Each raises BedError with what it found."""

import os
import re
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import build, kernel
from .cache import CACHE, JOBS, SOURCE, BedError, call, lock

SPARSE = ("C=1", "CF=-Wsparse-error")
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
    """Also the W=1 build for the stock kernel."""
    stock = kernel.get("stock")
    # A sparse that cannot parse the headers, or that kbuild passes over, would find nothing.
    with tempfile.TemporaryDirectory() as name:
        Path(name, "Kbuild").write_text("obj-m := canary.o\n")
        Path(name, "canary.c").write_text(SPARSE_CANARY)
        try:
            verdict = build.kbuild(stock, Path(name), *SPARSE, "canary.o")
        except BedError as error:
            verdict = str(error)
    if "error: restricted __be32 degrades" not in verdict:
        raise BedError(f"{verdict}\nsparse missed a fault that was planted for it")
    build.module(stock, "lint", *build.WARNINGS_ARE_ERRORS, *SPARSE)


def shellcheck() -> None:
    call("shellcheck", *files(".sh", shebang=r"sh\b"))


def flake8() -> None:
    call("flake8", *files(".py", shebang="python"))


def mypy() -> None:
    with lock("mypy"):
        call("env", "MYPYPATH=scripts:tools", "mypy", "--strict", f"--cache-dir={CACHE}/mypy",
             *(name for name in files(".py") if not name.startswith("tools/testing/")))


def compile_for_backports() -> None:
    build.module(kernel.get("backports"), "", *build.WARNINGS_ARE_ERRORS)


def install() -> None:
    """What a user types: make install and make uninstall, in a copy of the checkout."""
    release = kernel.get("stock").release
    with (build.mirror("install", SOURCE, "/Makefile", *build.MODULE_SOURCES) as folder,
          tempfile.TemporaryDirectory() as destination):
        settings = f"KVER={release}", f"DESTDIR={destination}"
        call("make", JOBS, "install", *settings, cwd=folder)
        magic = call("modinfo", "--field=vermagic",
                     f"{destination}/lib/modules/{release}/updates/shca.ko")
        if magic.split()[0] != release:
            raise BedError(f"The installed module is for {magic}")
        call("make", "uninstall", *settings, cwd=folder)
        if left := call("find", destination, "-type", "f"):
            raise BedError(f"make uninstall left {left}")


CHECKS: dict[str, Callable[[], None]] = {
    "lint.checkpatch": checkpatch,
    "lint.sparse": sparse,
    "lint.shellcheck": shellcheck,
    "lint.flake8": flake8,
    "lint.mypy": mypy,
    "build.backports": compile_for_backports,
    "build.install": install,
}
