# SPDX-License-Identifier: GPL-2.0
"""Each way in which users build the module. Each check raises BedError with what it found."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .. import build, kernel
from ..cache import CACHE, FOLDER, JOBS, SOURCE, BedError, call, lock, note, refresh

DRIVER = "drivers/infiniband/sw/shca"
NOBODY = 65534
PROJECT_MAKEFILE = """\
LDLIBS = -libverbs
devices:
check: devices
\tib_write_bw -d rb -R -F -n 10 & \\
\tuntil rdma resource show cm_id | grep LISTEN; do sleep 0.1; done; \\
\tib_write_bw -d ra -R -F -n 10 $(B)
\t./devices >result
"""
PROJECT_PROGRAM = """\
#include <infiniband/verbs.h>
#include <stdio.h>
int main(void) { int n; ibv_get_device_list(&n); printf("%d devices\\n", n); }
"""


def for_kernel(name: str) -> None:
    build.module(kernel.debian_kernel(name))


def each_option() -> None:
    """With any one option off, the module still builds in silence and links."""
    minimal = kernel.get(kernel.MINIMAL)
    for off in build.OPTIONS:
        build.module(minimal, *(f"CONFIG_SHCA_{on}=y" for on in build.OPTIONS if on != off))


def install() -> None:
    """What a user types: make install and make uninstall, in a copy of the checkout."""
    stock = kernel.debian_kernel("stock")
    with build.module_folder(stock) as folder, tempfile.TemporaryDirectory() as destination:
        settings = f"KVER={stock.release}", f"DESTDIR={destination}", *build.module_flags(stock)
        call("make", JOBS, "install", *settings, cwd=folder)
        magic = call("modinfo", "--field=vermagic",
                     f"{destination}/lib/modules/{stock.release}/updates/shca.ko")
        if magic.split()[0] != stock.release:
            raise BedError(f"The installed module is for {magic}")
        call(f"{destination}/usr/local/bin/shca", "help")
        call("make", "uninstall", *settings, cwd=folder)
        if left := call("find", destination, "-type", "f"):
            raise BedError(f"make uninstall left {left}")

        call("make", "install", "PKG_CONFIG=false", *settings, cwd=folder)
        if len(call("find", destination, "-type", "f").split()) != 1:
            raise BedError("Without the tool's libraries, not just the module is installed")


def deb() -> None:
    with tempfile.TemporaryDirectory() as folder:
        kernel.get("sandbox")
        call("env", f"HEADERS={build.RDMA_CORE_HEADERS}", "make", "deb", f"DEBDIR={folder}")
        if len(list(Path(folder).glob("shca-*_*.deb"))) < 4:
            raise BedError(f"A package is missing from {os.listdir(folder)}")
        call("lintian", "--allow-root", "--fail-on=error,warning", *Path(folder).glob("*.deb"))


def in_tree() -> None:
    """Build the driver into a kernel, run kunit.py on it in QEMU, then build it as a module."""
    source = kernel.linux_source()
    tree, output = CACHE / "in-tree", CACHE / "in-tree-build"

    def copy_source() -> None:
        shutil.rmtree(tree, ignore_errors=True)
        # With the source's stamp, a copy that was interrupted would look complete.
        call("rsync", "--archive", f"--link-dest={source}", "--exclude=/.stamp", f"{source}/", tree)

    refresh(tree, kernel.source_version(), copy_source)
    with lock(output.name):
        call(SOURCE / "scripts/add-to-kernel", tree)
        kunit = ("tools/testing/kunit/kunit.py", "--arch=x86_64", f"--kunitconfig={DRIVER}",
                 "--kconfig_add=CONFIG_MODULES=y", f"--build_dir={output}")
        note("Building a kernel with the driver in it (about 10 minutes, the first time)")
        call(kunit[0], "build", *kunit[1:], cwd=tree)
        results = call(kunit[0], "run", *kunit[1:], "--timeout=900", cwd=tree)
        if "[PASSED] shca_rc_transfer" not in results:
            raise BedError(f"{results}kunit.py did not find the suites")

        call(tree / "scripts/config", "--module", "RDMA_SHCA", cwd=output)
        call("make", JOBS, "ARCH=x86_64", "olddefconfig", "all", cwd=output)
        call("modinfo", output / build.MODULE)
        (output / ".config").unlink()


def with_rdma() -> None:
    """Build and test another project with with-rdma, starting inside the Debian root."""
    with tempfile.TemporaryDirectory(dir=CACHE) as name:
        project = Path(name)
        (project / "Makefile").write_text(PROJECT_MAKEFILE)
        (project / "devices.c").write_text(PROJECT_PROGRAM)
        os.chown(project, NOBODY, NOBODY)
        done = subprocess.run(
            ["unshare", "--mount", "--propagation=unchanged", "sh", "-c",
             f'mount --bind "$0" {FOLDER} && exec "$@"', project,
             "python3", "-m", "bed.with_rdma", "--package=libibverbs-dev", "--build=make",
             "make check; exit 42"], text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        result = project / "result"
        if done.returncode != 42 or not result.exists() or result.read_text() != "2 devices\n":
            raise BedError(f"{done.stdout}The status is {done.returncode}, or the result is wrong")
        if result.stat().st_uid != NOBODY:
            raise BedError("The result does not belong to the folder's owner")


CHECKS: dict[str, Callable[[], None]] = {
    "build.oldstable": partial(for_kernel, "oldstable"),
    "build.backports": partial(for_kernel, "backports"),
    "build.install": install,
    "build.deb": deb,
}
LONG_CHECKS: dict[str, Callable[[], None]] = {
    "build.each_option": each_option,
    "build.in_tree": in_tree,
    "build.with_rdma": with_rdma,
}
