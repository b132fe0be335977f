# SPDX-License-Identifier: GPL-2.0
"""The kernels that the module is built for, and the source tree behind the debug kernel."""

import lzma
import shutil
import subprocess
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .cache import CACHE, JOBS, SOURCE, BedError, call, host_path, note, refresh

DEBIAN = {"stock": "6.12.", "oldstable": "6.1.", "backports": "7."}
EVERYDAY = ("stock", "debug")
BOOTABLE = tuple(dict.fromkeys((*EVERYDAY, *DEBIAN)))
TARBALL = Path("/usr/src/linux-source-6.12.tar.xz")
DEBUG_CONFIG = SOURCE / "scripts/bed/debug.config"

# The modules of a Debian kernel that guests get, with what those depend on.
GUEST_MODULES = (
    "arch/x86/crypto/", "crypto/", "lib/", "net/", "fs/9p/", "fs/overlayfs/", "fs/ext4/",
    "drivers/dax/", "drivers/nvdimm/nd_e820",
    "drivers/block/brd", "drivers/block/loop", "drivers/infiniband/core/",
    "drivers/infiniband/sw/rxe/", "drivers/infiniband/ulp/", "drivers/net/dummy",
    "drivers/net/tun", "drivers/net/veth", "drivers/net/virtio_net", "drivers/nvme/",
    "drivers/virtio/", "drivers/net/bonding/", "drivers/net/ipvlan/ipvlan", "drivers/net/macvlan",
    "drivers/net/vrf", "drivers/net/vxlan/", "drivers/char/virtio_console", "drivers/scsi/sd_mod",
    "drivers/target/", "fs/configfs/", "fs/nfs/", "fs/nfsd/",
)


@dataclass(frozen=True)
class Kernel:
    name: str
    release: str
    headers: Path
    files: Path  # image and lib/modules/


def linux_source() -> Path:
    tree = CACHE / "linux"

    def unpack() -> None:
        note("Unpacking the kernel source")
        recreate(tree)
        call("tar", "-C", tree, "--strip-components=1", "--touch", "-xf", TARBALL)

    refresh(tree, source_version(), unpack)
    return tree


def source_version() -> str:
    return call("dpkg-query", "--show", "linux-source-6.12")


def recreate(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)


def debian_kernel(name: str) -> Kernel:
    """The newest installed kernel of its series. It is not yet unpacked."""
    found = "\n".join(path.parent.name
                      for path in Path("/lib/modules").glob(f"{DEBIAN[name]}*/build"))
    if not found:
        raise BedError(f"The root has no headers for the {name} kernel")
    release = call("sort", "--version-sort", stdin=found).split()[-1]
    return Kernel(name, release, Path("/lib/modules", release, "build"), CACHE / f"{name}-boot")


def unpack_debian_kernel(kernel: Kernel) -> None:
    """Decompress the modules now: under emulation it would take seconds of every boot."""
    note(f"Unpacking kernel {kernel.release}")
    recreate(kernel.files)
    shutil.copy(f"/boot/vmlinuz-{kernel.release}", kernel.files / "image")

    installed = Path("/lib/modules", kernel.release)
    unpacked = kernel.files / "lib/modules" / kernel.release
    wanted = set()
    for line in (installed / "modules.dep").read_text().splitlines():
        if line.removeprefix("kernel/").startswith(GUEST_MODULES):
            wanted.update(line.replace(":", "").split())
    for module in wanted:
        target = unpacked / module.removesuffix(".xz")
        target.parent.mkdir(parents=True, exist_ok=True)
        data = (installed / module).read_bytes()
        target.write_bytes(lzma.decompress(data) if module.endswith(".xz") else data)
    for index in "modules.order", "modules.builtin", "modules.builtin.modinfo":
        shutil.copy(installed / index, unpacked)


def configure_debug_kernel(source: Path, output: Path) -> None:
    call("make", f"O={output}", "tinyconfig", cwd=source)
    call("scripts/kconfig/merge_config.sh", "-O", output, output / ".config", DEBUG_CONFIG,
         cwd=source)
    taken = (output / ".config").read_text().splitlines()
    lost = [line for line in DEBUG_CONFIG.read_text().splitlines()
            if line.startswith("CONFIG_") and line not in taken]
    if lost:
        raise BedError(f"These options of {DEBUG_CONFIG.name} lack a dependency: {' '.join(lost)}")


def build_debug_kernel(output: Path, files: Path) -> None:
    source = linux_source()
    note("Building the debug kernel (about 18 minutes on two cores, the first time)")
    configure_debug_kernel(source, output)
    log = CACHE / "debug.log"
    with log.open("w") as file, subprocess.Popen(
            ["make", JOBS, "bzImage", "modules"], cwd=output, stdin=subprocess.DEVNULL,
            stdout=file, stderr=file) as make:
        start = time.monotonic()
        while make.returncode is None:
            try:
                make.wait(30)
            except subprocess.TimeoutExpired:
                compiled = log.read_text().count("  CC ")
                note(f"  {compiled} files compiled after {time.monotonic() - start:.0f} s")
    if make.returncode:
        raise BedError(f"The debug kernel did not build; see {host_path(log)}")
    recreate(files)
    call("make", "modules_install", f"INSTALL_MOD_PATH={files}", cwd=output)
    shutil.copy(output / "arch/x86/boot/bzImage", files / "image")


@cache
def get(name: str) -> Kernel:
    """The kernel of that name, built or unpacked if need be."""
    if name == "debug":
        output, files = CACHE / "debug", CACHE / "debug-boot"
        refresh(files, source_version() + DEBUG_CONFIG.read_text(),
                lambda: build_debug_kernel(output, files))
        release = (output / "include/config/kernel.release").read_text().strip()
        return Kernel(name, release, output, files)
    kernel = debian_kernel(name)
    refresh(kernel.files, f"{kernel.release} {GUEST_MODULES}", lambda: unpack_debian_kernel(kernel))
    return kernel
