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
DKMS_PASSED_OVER = 77
VENDOR_HEADER = """\
#define ib_register_device vendor_register_device
#include_next <rdma/ib_verbs.h>
"""
VENDOR_SYMBOLS = """\
0x12345678\tvendor_register_device\tvendor/ib_core\tEXPORT_SYMBOL\t
0x87654321\tib_dispatch_event\tvendor/ib_core\tEXPORT_SYMBOL\t
"""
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


def old_provider() -> None:
    """Build the provider for Debian 12's rdma-core, and link it with that."""
    root = Path("/opt/old-rdma-core")
    with build.mirror("old-provider", SOURCE, *build.PROVIDER_SOURCES) as folder:
        call("make", "--silent", JOBS, "-C", folder / "tools/provider", f"CFLAGS={build.STRICT}",
             f"RDMA_CORE={root}/source", f"LDFLAGS=-L{root}/usr/lib/x86_64-linux-gnu")


def kernel_without(scratch: Path, name: str) -> Path:
    """Return the headers of the oldest kernel, as they would be if that name did not exist."""
    real = kernel.debian_kernel("oldstable").headers
    headers = scratch / name
    headers.mkdir()
    flags = f"-ftrack-macro-expansion=0 -include {headers}/hide.h"
    (headers / "Makefile").write_text(f"%.o:\n\t$(MAKE) -C {real} KCPPFLAGS='{flags}' $@\n")
    (headers / "hide.h").write_text(f"#include <rdma/ib_verbs.h>\n#undef {name}\n"
                                    f"#define {name} hidden\n")
    return headers


def unfit_kernels() -> None:
    """make and DKMS name the cause in one line, and DKMS passes over the kernel."""
    causes = {"kernel_cap_flags": "its RDMA core is older", "class_mutex_t": "<linux/cleanup.h>",
              "CONFIG_INFINIBAND_MODULE": "it has no RDMA core"}
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "dkms").mkdir()
        (scratch / "shca-0.1").symlink_to(SOURCE)
        dkms = ["dkms", "build", "shca/0.1", f"--dkmstree={scratch}/dkms",
                f"--sourcetree={scratch}", "-k", kernel.debian_kernel("oldstable").release]
        for hidden, cause in causes.items():
            headers = kernel_without(scratch, hidden)
            for command, status in ((["make", "--silent", "module", f"KDIR={headers}"], 2),
                                    ([*dkms, f"--kernelsourcedir={headers}"], DKMS_PASSED_OVER)):
                done = subprocess.run(command, cwd=SOURCE, text=True, stdout=subprocess.PIPE,
                                      stderr=subprocess.STDOUT)
                if done.returncode != status or cause not in done.stdout or "error:" in done.stdout:
                    raise BedError(f"{done.stdout}{command[0]} gave {done.returncode} "
                                   f"for a kernel without {hidden}")


def vendor_stack() -> None:
    """With RDMA_STACK, the module takes that folder's headers and symbol versions."""
    stock = kernel.debian_kernel("oldstable")
    with tempfile.TemporaryDirectory() as name, \
            build.mirror("vendor-stack", SOURCE, *build.MODULE_SOURCES) as folder:
        stack = Path(name)
        (stack / "include/rdma").mkdir(parents=True)
        (stack / "include/rdma/ib_verbs.h").write_text(VENDOR_HEADER)
        (stack / "Module.symvers").write_text(VENDOR_SYMBOLS)
        build.kbuild(stock, folder, f"RDMA_STACK={stack}", "CONFIG_DEBUG_INFO_BTF_MODULES=",
                     *(f"CONFIG_SHCA_{option}=n" for option in build.OPTIONS), "modules")
        versions = call("modprobe", "--dump-modversions", folder / build.MODULE)
        if "0x12345678\tvendor_register_device" not in versions:
            raise BedError("The module does not use the stack's header")
        if "0x87654321\tib_dispatch_event" not in versions:
            raise BedError("The module does not have the stack's symbol versions")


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
    "build.unfit_kernels": unfit_kernels,
}
LONG_CHECKS: dict[str, Callable[[], None]] = {
    "build.each_option": each_option,
    "build.in_tree": in_tree,
    "build.old_provider": old_provider,
    "build.vendor_stack": vendor_stack,
    "build.with_rdma": with_rdma,
}
