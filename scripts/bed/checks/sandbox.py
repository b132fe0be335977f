# SPDX-License-Identifier: GPL-2.0
"""Tests "shca run" as it is shipped: from the tarball and the packages, on Debian 12 and 13."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .. import build, kernel
from ..cache import CACHE, SOURCE, BedError, call, note, refresh
from ..report import Report, tap_results

TESTS = SOURCE / "tools/testing/sandbox"
OLD_ROOT = CACHE / "old-root"
OLD_SUITE = "bookworm"
OLD_PACKAGES = """
    build-essential debhelper dh-dkms pkgconf libmnl-dev libjson-c-dev libibverbs-dev bc bison flex
    rsync kmod debian-archive-keyring iproute2 tcpdump python3-pyverbs rdma-core ibverbs-providers
    ibverbs-utils rdmacm-utils opensm infiniband-diags nvme-cli fio openmpi-bin libopenmpi-dev"""

# The user sees the root through an overlay, and has a /dev/shm like a strict container's.
ENTER = """
    root=$1 work=$2 install=$3
    shift 3
    mount -t tmpfs tmpfs "$work/layers"
    mkdir "$work"/layers/{upper,work,root}
    mount -t overlay overlay "$work/layers/root" \\
        -o "lowerdir=$root,upperdir=$work/layers/upper,workdir=$work/layers/work"
    cd "$work/layers/root"
    mount -t proc proc proc
    mount --rbind /dev dev
    mount -t tmpfs -o noexec,size=1m tmpfs dev/shm
    mkdir -p "opt/any folder"
    cp --recursive "$work/files/." "opt/any folder"
    chroot . env -C "/opt/any folder" bash -ec "$install" >&2
    exec chroot . setpriv --reuid 65534 --regid 65534 --clear-groups --no-new-privs \\
        --inh-caps -all --bounding-set -all env -i -C /tmp HOME=/nonexistent \\
        PATH="/opt/any folder/bin:/usr/sbin:/usr/bin" "$@"
"""
PREPARE = """
    without() {
        mv "$1" /hidden
        PATH=$PWD/bin:$PATH shca run "${@:2}" true 2>&1 && echo 0 || echo $?
        mv /hidden "$1"
    }
    without /etc/libibverbs.d/rxe.driver >no-provider
    without /usr/sbin/opensm --infiniband >no-opensm

    mkdir -p bin
    gcc -Wall -Wextra -Werror -o bin/contained contained.c
    mpicc -o bin/mpi_collectives collectives.c
"""
FROM_TARBALL = "tar --extract --strip-components=1 -f shca-*.tar.gz"
FROM_PACKAGES = """
    mv source /srv
    env -C /srv/source DEB_BUILD_PROFILES=pkg.shca.noprovider \\
        dpkg-buildpackage --build=any --no-sign --no-check-builddeps
    rm -r /srv/source
    dpkg --install /srv/shca-{tools,sandbox}_*.deb
"""


def old_root() -> Path:
    def create() -> None:
        note("Creating a Debian 12 root")
        shutil.rmtree(OLD_ROOT, ignore_errors=True)
        mirror = call("apt-get", "indextargets", "--format", "$(REPO_URI)").split()[0]
        call("mmdebstrap", "--variant=apt", f"--include={','.join(OLD_PACKAGES.split())}",
             OLD_SUITE, OLD_ROOT, mirror)
        call("sh", "-c", f"gunzip {OLD_ROOT}/usr/share/doc/rdma-core/tests/*.gz")

    refresh(OLD_ROOT, OLD_PACKAGES, create)
    return OLD_ROOT


def add_tarball(folder: Path) -> str:
    call("make", "dist", f"DEBDIR={folder}")
    return FROM_TARBALL


def add_package_source(folder: Path) -> str:
    """Add the source and the sandbox image: each root builds its own tool, but not a kernel."""
    call("rsync", "--archive", "--exclude=.git", "--exclude-from=.gitignore", "./",
         folder / "source")
    call("sandbox/build", folder / "source/sandbox/image")
    return FROM_PACKAGES


def check(root: Callable[[], Path], add: Callable[[Path], str], report: Report, name: str,
          runs: int) -> None:
    kernel.get("sandbox")
    with tempfile.TemporaryDirectory(dir=CACHE) as temporary:
        work = Path(temporary)
        (work / "layers").mkdir()
        files = shutil.copytree(TESTS, work / "files")
        shutil.copytree(SOURCE / "Documentation", files / "Documentation")
        for helper in "progs/mpi/collectives.c", "run_pyverbs.py":
            shutil.copy(build.SELFTESTS / helper, files)
        install = add(files) + PREPARE
        done = subprocess.run(
            ["unshare", "--mount", "--propagation=unchanged", "bash", "-ec", ENTER, "-",
             root(), work, install, f"RUNS={runs}", "/opt/any folder/test_run.py"],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            text=True, errors="replace")
    cases = tap_results(done.stdout.splitlines())
    if not cases:
        raise BedError(done.stdout)
    report.add_cases(name, cases, f"exit status {done.returncode}" if done.returncode else "",
                     done.stdout)


Check = Callable[[Report, str, int], None]
CHECKS: dict[str, Check] = {"run.tarball": partial(check, Path("/").resolve, add_tarball)}
LONG_CHECKS: dict[str, Check] = {
    "run.packages": partial(check, Path("/").resolve, add_package_source),
    "run.tarball_on_debian_12": partial(check, old_root, add_tarball),
    "run.packages_on_debian_12": partial(check, old_root, add_package_source),
}
