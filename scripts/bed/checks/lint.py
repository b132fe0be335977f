# SPDX-License-Identifier: GPL-2.0
"""The linters and type checkers. Each raises BedError with what it found."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .. import build, kernel
from ..cache import CACHE, SOURCE, BedError, call, lock
from . import mutation, netlink, race, structure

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


def is_excused(finding: str) -> bool:
    """Excuse for_each macros that reuse their cursor, and the provider's positive errnos."""
    if place := re.match(r"(.*?):(\d+): CHECK:MACRO_ARG_REUSE", finding):
        return "for_each_" in (SOURCE / place[1]).read_text().splitlines()[int(place[2]) - 1]
    return finding.startswith("tools/provider/") and "USE_NEGATIVE_ERRNO" in finding


def checkpatch() -> None:
    tree = kernel.linux_source()

    # checkpatch takes minutes over all files, so each version of a file is checked only once.
    passed = CACHE / "checkpatch"
    passed.mkdir(exist_ok=True)
    rules = b"".join(path.read_bytes() for path in (tree / "scripts/checkpatch.pl", Path(__file__)))

    def findings(name: str) -> str:
        digest = hashlib.sha256(rules + name.encode() + (SOURCE / name).read_bytes()).hexdigest()
        if (passed / digest).exists():
            return ""
        try:
            # If checkpatch saw our git repository, it would expect the kernel tree to be one too.
            call("env", "GIT_DIR=/nonexistent", tree / "scripts/checkpatch.pl", f"--root={tree}",
                 "--strict", "--terse", "--show-types", "--no-summary", "--file", name)
        except BedError as error:
            lines = str(error).splitlines()[:-1] or [f"{name}: {error}"]
            if lines := [line for line in lines if not is_excused(line)]:
                return "\n".join(lines)
        (passed / digest).touch()
        return ""

    written = [name for name in files(".c", ".h") if Path(name) not in netlink.OUTPUTS]
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        if found := "\n".join(filter(None, pool.map(findings, written))):
            raise BedError(found)


def sparse() -> None:
    """Run sparse, which is part of each module build for the stock kernel."""
    stock = kernel.debian_kernel("stock")
    # Plant a fault first: a sparse that cannot parse the headers, or that kbuild skips, would find
    # nothing.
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


def manual() -> None:
    """Each call of the provider's header has a page."""
    provider = SOURCE / "tools/provider"
    calls = set(re.findall(r"\b(shcadv_\w+)\(", (provider / "shcadv.h").read_text()))
    if odd := calls ^ {page.stem for page in provider.glob("man/*.3")}:
        raise BedError(f"These have a call or a manual page, but not both: {', '.join(odd)}")


def sphinx() -> None:
    with tempfile.TemporaryDirectory() as output:
        call("python3", "-B", "-m", "sphinx", "--quiet", "--fail-on-warning", "--nitpicky",
             "Documentation", output)


def kernel_doc() -> None:
    """W=1 checks only the C files, and the structs are described in headers."""
    call(kernel.linux_source() / "scripts/kernel-doc", "-none", "-Werror",
         *(name for name in files(".h") if name.startswith("drivers/")))


def folders() -> None:
    structure.folders_are_small("C files", files(".c"))
    structure.folders_are_small("scripts", files(".sh", ".py", shebang="."))


def mutations() -> None:
    """Only make test-full runs the mutations, but any change to the driver can outdate one."""
    for planted in *mutation.MUTATIONS, race.PLANTED:
        planted.mutated(SOURCE)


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
    "lint.kernel_doc": kernel_doc,
    "lint.includes": structure.includes_point_down,
    "lint.prefixes": structure.functions_have_a_prefix,
    "lint.folders": folders,
    "lint.mutations": mutations,
    "lint.netlink": netlink.check,
    "lint.sphinx": sphinx,
    "lint.manual": manual,
    "lint.shellcheck": shellcheck,
    "lint.flake8": flake8,
    "lint.mypy": mypy,
}
