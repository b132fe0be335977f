# SPDX-License-Identifier: GPL-2.0
"""The kernels that the module is built for, and the source tree behind our own."""

import lzma
import shutil
import subprocess
import time
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from .cache import CACHE, JOBS, SOURCE, BedError, call, host_path, note, refresh

DEBIAN = {"stock": "6.12.", "oldstable": "6.1.", "backports": "7."}
# The User Mode Linux kernels, with the config fragments that each adds to sandbox/config.
USER_MODE = {"uml": ("checkers", "uml"), "sandbox": ()}
# Other flavours of the stock kernel. They are not installed, or DKMS would build for them too.
FLAVOURS = ("rt", "cloud")
EMULATED = (*DEBIAN, "debug", "race", *FLAVOURS)
MINIMAL = "minimal"  # the uml kernel, with a module that has all options off
BOOTABLE = (*USER_MODE, *EMULATED, MINIMAL)
SANDBOX_CACHE = CACHE / "sandbox"  # ./enter tells sandbox/build the same
TARBALL = Path("/usr/src/linux-source-6.12.tar.xz")
CONFIGS = SOURCE / "scripts/bed/configs"

# The modules of a Debian kernel that guests get, with what those depend on.
GUEST_MODULES = (
    "arch/x86/crypto/", "crypto/", "lib/", "net/", "fs/9p/", "fs/overlayfs/", "fs/ext4/",
    "drivers/dax/", "drivers/nvdimm/nd_e820",
    "drivers/block/brd", "drivers/block/loop", "drivers/infiniband/core/",
    "drivers/infiniband/sw/rxe/", "drivers/infiniband/ulp/", "drivers/net/dummy",
    "drivers/net/tun", "drivers/net/veth", "drivers/net/virtio_net", "drivers/nvme/",
    "drivers/virtio/", "drivers/net/bonding/", "drivers/net/ipvlan/ipvlan", "drivers/net/macvlan",
    "drivers/net/vrf", "drivers/net/vxlan/", "drivers/char/virtio_console", "drivers/scsi/sd_mod",
    "drivers/target/", "fs/configfs/", "fs/nfs/", "fs/nfsd/", "drivers/net/wireguard/",
    "drivers/net/ethernet/intel/igb/", "drivers/net/ethernet/intel/e1000e/", "fs/netfs/",
)


@dataclass(frozen=True)
class Kernel:
    name: str
    release: str
    headers: Path
    files: Path  # image and lib/modules/
    profiled: bool = False  # the module counts the lines that it runs

    @property
    def user_mode(self) -> bool:
        return self.name in (*USER_MODE, MINIMAL)


@dataclass(frozen=True)
class Recipe:
    configs: tuple[str, ...]
    minutes: int  # on two cores
    image: str = "arch/x86/boot/bzImage"
    flags: tuple[str, ...] = ("ARCH=x86_64",)
    kernel_flags: tuple[str, ...] = ()  # not for the module


RECIPES = {
    "debug": Recipe(("guest", "checkers", "debug"), 18),
    # KCSAN instruments only the module, so the kernel's own races are not reported.
    "race": Recipe(("guest", "race"), 9, kernel_flags=("KCSAN_SANITIZE=n",)),
    "arm64": Recipe(("arm64",), 6, "arch/arm64/boot/Image", ("ARCH=arm64", "LLVM=1")),
}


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
    """Return the newest installed Debian kernel of that series, not yet unpacked."""
    found = "\n".join(path.parent.name
                      for path in Path("/lib/modules").glob(f"{DEBIAN[name]}*/build"))
    if not found:
        raise BedError(f"The root has no headers for the {name} kernel")
    release = call("sort", "--version-sort", stdin=found).split()[-1]
    return Kernel(name, release, Path("/lib/modules", release, "build"), CACHE / f"{name}-boot")


def unpack_debian_kernel(kernel: Kernel, root: Path = Path("/")) -> None:
    """Decompress the modules now: under emulation it would take seconds of every boot."""
    note(f"Unpacking kernel {kernel.release}")
    recreate(kernel.files)
    shutil.copy(root / f"boot/vmlinuz-{kernel.release}", kernel.files / "image")

    installed = root / "usr/lib/modules" / kernel.release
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


def add_9p(kernel: Kernel) -> None:
    """Build the file system that guests boot from, which the cloud flavour lacks."""
    folder = kernel.files / "9p"
    for part in "net", "fs":
        shutil.copytree(linux_source() / part / "9p", folder / part)
    (folder / "Kbuild").write_text("obj-m := net/ fs/\n")
    call("make", JOBS, "-C", kernel.headers, f"M={folder}", "CONFIG_DEBUG_INFO_BTF_MODULES=",
         *(f"CONFIG_{option}=m" for option in ("NET_9P", "NET_9P_VIRTIO", "9P_FS")), "modules")
    for module in folder.glob("*/*.ko"):
        shutil.copy(module, kernel.files / "lib/modules" / kernel.release)


def flavour_kernel(name: str) -> Kernel:
    release = debian_kernel("stock").release.replace("-amd64", f"-{name}-amd64")
    root = CACHE / f"{name}-packages"
    kernel = Kernel(name, release, root / f"usr/src/linux-headers-{release}",
                    CACHE / f"{name}-boot")

    def fetch() -> None:
        note(f"Downloading kernel {release}")
        recreate(root)
        needs = call("apt-cache", "depends", f"linux-headers-{release}").split()
        call("apt-get", "download", f"linux-image-{release}", f"linux-headers-{release}",
             *(word for word in needs if "-common" in word or "-kbuild-" in word), cwd=root)
        for package in root.glob("*.deb"):
            call("dpkg-deb", "--extract", package, root)
            package.unlink()
        call("sed", "-i", f"s|/usr/src/|{root}&|", kernel.headers / "Makefile")
        call("depmod", "--basedir", root / "usr", release)
        unpack_debian_kernel(kernel, root)
        if name == "cloud":
            add_9p(kernel)

    refresh(kernel.files, f"{release} {GUEST_MODULES}", fetch)
    return kernel


def configure(output: Path, options: str, *flags: str) -> None:
    """Configure a kernel from tinyconfig plus these options."""
    source, fragment = linux_source(), output / "fragment"
    call("make", *flags, f"O={output}", "tinyconfig", cwd=source)
    fragment.write_text(options)
    call("env", *flags, "scripts/kconfig/merge_config.sh", "-O", output, output / ".config",
         fragment, cwd=source)
    taken = (output / ".config").read_text().splitlines()
    lost = [line for line in options.splitlines()
            if line.startswith("CONFIG_") and line not in taken]
    if lost:
        raise BedError(f"These options for {output.name} lack a dependency: {' '.join(lost)}")


def compile_kernel(output: Path, recipe: Recipe) -> None:
    log = output.with_suffix(".log")
    with log.open("w") as file, subprocess.Popen(
            ["make", JOBS, *recipe.flags, *recipe.kernel_flags, Path(recipe.image).name, "modules"],
            cwd=output, stdin=subprocess.DEVNULL, stdout=file, stderr=file) as make:
        start = time.monotonic()
        while make.returncode is None:
            try:
                make.wait(30)
            except subprocess.TimeoutExpired:
                compiled = log.read_text().count("  CC ")
                note(f"  {compiled} files compiled after {time.monotonic() - start:.0f} s")
    if make.returncode:
        raise BedError(f"The {output.name} kernel did not build; see {host_path(log)}")


def own_kernel(name: str) -> Kernel:
    recipe, output, files = RECIPES[name], CACHE / name, CACHE / f"{name}-boot"
    options = "".join((CONFIGS / f"{part}.config").read_text() for part in recipe.configs)

    def build() -> None:
        note(f"Building the {name} kernel (about {recipe.minutes} minutes on two cores, "
             "the first time)")
        configure(output, options, *recipe.flags)
        compile_kernel(output, recipe)
        recreate(files)
        call("make", *recipe.flags, "modules_install", f"INSTALL_MOD_PATH={files}", cwd=output)
        shutil.copy(output / recipe.image, files / "image")

    refresh(files, source_version() + options, build)
    return Kernel(name, (output / "include/config/kernel.release").read_text().strip(), output,
                  files)


def user_mode_kernel(name: str) -> Kernel:
    """Build a User Mode Linux kernel as for "shca run". The build prints its own progress."""
    output = SANDBOX_CACHE / name
    if subprocess.call([SOURCE / "sandbox/build-kernel", SANDBOX_CACHE, name,
                        *(CONFIGS / f"{part}.config" for part in USER_MODE[name])]):
        raise BedError(f"The {name} kernel did not build")
    return Kernel(name, (output / "include/config/kernel.release").read_text().strip(), output,
                  output / "installed")


def sandbox_source() -> Path:
    """The newest kernel's source, which the first build of a User Mode Linux kernel unpacks."""
    get("sandbox")
    return SANDBOX_CACHE / "linux"


@cache
def get(name: str) -> Kernel:
    """The kernel of that name, built or unpacked if need be."""
    if name == MINIMAL:
        return replace(get("uml"), name=name)
    if name in USER_MODE:
        return user_mode_kernel(name)
    if name in RECIPES:
        return own_kernel(name)
    if name in FLAVOURS:
        return flavour_kernel(name)
    kernel = debian_kernel(name)
    refresh(kernel.files, f"{kernel.release} {GUEST_MODULES}", lambda: unpack_debian_kernel(kernel))
    return kernel
