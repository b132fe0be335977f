# SPDX-License-Identifier: GPL-2.0
"""Builds the module and the test programs in the cache, so that the checkout stays clean."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .cache import CACHE, JOBS, SOURCE, BedError, call, lock
from .kernel import MINIMAL, RECIPES, Kernel

MODULE = "drivers/infiniband/sw/shca/shca.ko"
MODULE_SOURCES = ("/Makefile", "/Kbuild", "/drivers/***", "/include/***", "/kunit/***",
                  "/tools", "/tools/shca/***", "/tools/provider/***")
PROVIDER_SOURCES = ("/include/***", "/tools", "/tools/provider/***")
SELFTESTS = SOURCE / "tools/testing/selftests"
WARNINGS_ARE_ERRORS = ("W=1", "KCFLAGS=-Werror", "KDOC_WERROR=1")
STRICT = "-O2 -g -Werror"
# Only the sanitizers that are cheap and need no library in the guest.
SANITIZERS = "-D_FORTIFY_SOURCE=3 -fsanitize=undefined -fsanitize-trap=all"
RDMA_CORE_HEADERS = CACHE / "rdma-core"
OPTIONS = ("IB", "EXTENSIONS", "DIAG")
SPARSE = ("C=1", "CF=-Wsparse-error")


@contextmanager
def mirror(name: str, source: Path, *patterns: str) -> Iterator[Path]:
    """A locked build folder that holds a copy of the sources.

    Files are compared by content and dated now, so make is right whichever checkout came last.
    """
    folder = CACHE / "build" / name
    folder.mkdir(parents=True, exist_ok=True)
    with lock(f"build-{name}"):
        call("rsync", "--recursive", "--links", "--perms", "--checksum", "--delete",
             f"--exclude-from={SOURCE}/.gitignore",
             *(f"--include={pattern}" for pattern in patterns), "--exclude=*",
             f"{source}/", folder)
        yield folder


def kbuild(kernel: Kernel, folder: Path, *arguments: str) -> str:
    output = call("make", "--silent", "--keep-going", JOBS, "-C", kernel.headers, f"M={folder}",
                  *arguments)
    return output.replace(f"{folder}/", "")


def module_flags(kernel: Kernel) -> list[str]:
    """Return the kernel's make flags. They are fixed per build folder, to avoid rebuilds."""
    if kernel.user_mode:
        return ["ARCH=um", *(["GCOV_PROFILE=y"] if kernel.profiled else []),
                *(f"CONFIG_SHCA_{option}=n" for option in OPTIONS if kernel.name == MINIMAL)]
    if kernel.name in RECIPES:
        return list(RECIPES[kernel.name].flags)
    # Debian ships no vmlinux to derive BTF from, and says so on each build.
    return ["CONFIG_DEBUG_INFO_BTF_MODULES=", *WARNINGS_ARE_ERRORS,
            *(SPARSE if kernel.name == "stock" else ())]


def module_folder(kernel: Kernel) -> AbstractContextManager[Path]:
    return mirror("coverage" if kernel.profiled else kernel.name, SOURCE, *MODULE_SOURCES)


def module(kernel: Kernel, *flags: str, copy_to: Path | None = None,
           edit: Callable[[Path], None] | None = None) -> None:
    """Build the module. edit changes the copied sources, and the next build reverts it."""
    with module_folder(kernel) as folder:
        if edit:
            edit(folder)
        if output := kbuild(kernel, folder, *module_flags(kernel), *flags, "modules"):
            raise BedError(f"{output}The build for {kernel.release} was not silent")
        if copy_to:
            call("llvm-strip", "--strip-debug", "-o", copy_to, folder / MODULE)


def tool(copy_to: Path) -> None:
    with mirror("tool", SOURCE, "/include/***", "/tools", "/tools/shca/***") as folder:
        call("make", "--silent", JOBS, "-C", folder / "tools/shca", f"CFLAGS={STRICT} {SANITIZERS}")
        shutil.copy(folder / "tools/shca/shca", copy_to)


def provider(root: Path) -> None:
    """Build the provider and install it under root, as its package would."""
    with mirror("provider", SOURCE, *PROVIDER_SOURCES) as folder:
        for target in "libshca.so.1", "install":
            call("make", "--silent", JOBS, "-C", folder / "tools/provider", target,
                 f"CFLAGS={STRICT}", f"HEADERS={RDMA_CORE_HEADERS}", f"DESTDIR={root}",
                 "PREFIX=/usr")


def programs(copy_to: Path, provider_root: Path) -> None:
    with mirror("selftests", SELFTESTS, "*/", "*.[ch]", "Makefile") as folder:
        call("make", "--silent", JOBS, "install", f"BINDIR={copy_to}",
             f"PROVIDER={provider_root}/usr", cwd=folder)


@dataclass(frozen=True)
class Payload:
    """A kernel, and a folder with lib/modules/, bin/ and provider/ for its guests."""
    kernel: Kernel
    folder: Path


@contextmanager
def payload(kernel: Kernel, with_module: bool = True, kunit: bool = False,
            edit: Callable[[Path], None] | None = None) -> Iterator[Payload]:
    """Build what a guest runs. It is a private copy, which a later build does not disturb."""
    (CACHE / "run").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE / "run") as name:
        folder = Path(name)
        call("cp", "--archive", "--link", kernel.files / "lib", folder)
        if with_module:
            updates = folder / "lib/modules" / kernel.release / "updates"
            updates.mkdir()
            module(kernel, f"CONFIG_SHCA_KUNIT_TEST={'y' if kunit else ''}",
                   copy_to=updates / "shca.ko", edit=edit)
        call("depmod", "--basedir", folder, kernel.release)
        provider(folder / "provider")
        programs(folder / "bin", folder / "provider")
        tool(folder / "bin")
        initramfs(kernel, folder)
        yield Payload(kernel, folder)


def initramfs(kernel: Kernel, folder: Path) -> None:
    tree = folder / "initramfs"
    for name in "bin", "modules":
        (tree / name).mkdir(parents=True)
    shutil.copy("/usr/bin/busybox", tree / "bin")
    shutil.copy(SOURCE / "scripts/bed/inside/init", tree)
    drivers = () if kernel.user_mode else ("virtio_pci", "virtio_console", "9pnet_virtio", "9p")
    plan = call("modprobe", "--dirname", folder, "--set-version", kernel.release,
                "--show-depends", "--all", *drivers, "overlay")
    modules = [line.split()[1] for line in plan.splitlines() if line.startswith("insmod")]
    for order, path in enumerate(dict.fromkeys(modules)):
        shutil.copy(path, tree / f"modules/{order:02}.ko")
    call("cpio", "--create", "--format=newc", "-O", folder / "initramfs.cpio", cwd=tree,
         stdin=call("find", cwd=tree))
