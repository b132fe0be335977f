# SPDX-License-Identifier: GPL-2.0
"""Runs KUnit on arm64 with 64 KiB pages, in a guest whose only program loads the module."""

import subprocess
import tempfile
from pathlib import Path

from .. import build, guest, kernel, kunit
from ..cache import SOURCE, call

DONE = "bed: loaded and unloaded"  # see inside/insmod.c


def make_initramfs(arm64: kernel.Kernel, folder: Path) -> None:
    build.module(arm64, "CONFIG_SHCA_KUNIT_TEST=y", copy_to=folder / "shca.ko")
    call("clang", "--target=aarch64-linux-gnu", "-fuse-ld=lld", "-static", "-nostdlib", "-Wall",
         "-Werror", "-o", folder / "init", SOURCE / "scripts/bed/inside/insmod.c")
    call("cpio", "--create", "--format=newc", "-O", "initramfs.cpio", cwd=folder,
         stdin="init\nshca.ko\n")


def load(suites: str) -> guest.Outcome:
    arm64 = kernel.get("arm64")
    with tempfile.TemporaryDirectory() as name:
        make_initramfs(arm64, Path(name))
        log = subprocess.run([
            "timeout", str(kunit.TIMEOUT), "qemu-system-aarch64", "-machine", "virt",
            "-cpu", "cortex-a57", "-smp", "2", "-m", "2G", "-nodefaults", "-display", "none",
            "-nic", "none", "-no-reboot", "-serial", "stdio", "-kernel", arm64.files / "image",
            "-initrd", f"{name}/initramfs.cpio",
            "-append", f"console=ttyAMA0 panic=-1 oops=panic kunit.filter_glob={suites}"],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            text=True, errors="replace").stdout
    return guest.Outcome(0, "", log, guest.find_warning(log) or (
        "" if DONE in log else "the module did not load and unload"))
