# SPDX-License-Identifier: GPL-2.0
"""Runs KUnit and then RDMA programs on arm64 with 64 KiB pages, in a root that is an initramfs."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from .. import build, guest, kernel, kunit
from ..cache import CACHE, JOBS, SOURCE, call, note, refresh

DONE = "bed: all went well"  # see inside/arm64-init
PACKAGES = ("bash,busybox-static,gawk,grep,iproute2,procps,ibverbs-providers,rdmacm-utils,"
            "libc6-dev,libgcc-14-dev,libibverbs-dev")


def debian_root() -> Path:
    root = CACHE / "arm64-root"

    def extract() -> None:
        note("Downloading Debian's programs for arm64")
        kernel.recreate(root)
        _, mirror, suite, *_ = Path("/etc/apt/sources.list").read_text().split()
        call("mmdebstrap", "--variant=extract", "--architectures=arm64", f"--include={PACKAGES}",
             suite, root, mirror)
        (root / "usr/bin/awk").symlink_to("gawk")

    refresh(root, PACKAGES, extract)
    return root


def make_initramfs(arm64: kernel.Kernel, folder: Path) -> None:
    root, tree = debian_root(), folder / "tree"
    call("rsync", "--archive", "--exclude=/usr/share", "--exclude=/usr/include", "--exclude=*.a",
         f"{root}/", tree)
    for name in "applets", "dev", "proc", "run", "sys", "tmp", "usr/local/bin":
        (tree / name).mkdir(parents=True, exist_ok=True)
    shutil.copy(SOURCE / "scripts/bed/inside/arm64-init", tree / "init")
    shutil.copytree(build.SELFTESTS, tree / build.SELFTESTS.relative_to("/"))
    (tree / "src/Documentation").mkdir()

    build.module(arm64, "CONFIG_SHCA_KUNIT_TEST=y", copy_to=tree / "shca.ko")
    with build.mirror("arm64-selftests", build.SELFTESTS, "*/", "*.[ch]", "Makefile") as programs:
        call("make", "--silent", JOBS, "verbs_test", "flows",
             f"CC=clang --target=aarch64-linux-gnu --sysroot={root} -fuse-ld=lld -w", cwd=programs)
        call("cp", "verbs_test", "flows", tree / "usr/local/bin", cwd=programs)
    call("cpio", "--create", "--format=newc", "-O", folder / "initramfs.cpio", cwd=tree,
         stdin=call("find", cwd=tree))


def load(suites: str) -> guest.Outcome:
    arm64 = kernel.get("arm64")
    with tempfile.TemporaryDirectory() as name:
        make_initramfs(arm64, Path(name))
        log = subprocess.run([
            "timeout", str(2 * kunit.TIMEOUT), "qemu-system-aarch64", "-machine", "virt",
            "-cpu", "cortex-a57", "-smp", "2", "-m", "2G", "-nodefaults", "-display", "none",
            "-nic", "none", "-no-reboot", "-serial", "stdio", "-kernel", arm64.files / "image",
            "-initrd", f"{name}/initramfs.cpio",
            "-append", f"console=ttyAMA0 panic=-1 oops=panic kunit.filter_glob={suites}"],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            text=True, errors="replace").stdout
    return guest.Outcome(0, "", log, guest.find_warning(log) or (
        "" if DONE in log else "the guest did not get to its end"))
