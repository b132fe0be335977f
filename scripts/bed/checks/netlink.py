# SPDX-License-Identifier: GPL-2.0
"""Generates the netlink family's header, policies and permissions with the kernel's YNL tools."""

import shutil
import tempfile
from pathlib import Path

from .. import build, kernel
from ..cache import FOLDER, SOURCE, BedError, call, run_main

SPEC = Path("Documentation/netlink/specs/shca.yaml")
NETLINK = Path(build.MODULE).parent / "netlink"
OUTPUTS = {
    Path("include/uapi/rdma/shca_netlink.h"): ("--mode=uapi", "--header"),
    NETLINK / "generated.h": ("--mode=kernel", "--header"),
    NETLINK / "generated.c": ("--mode=kernel", "--source"),
}


def generate() -> dict[Path, str]:
    """Generate the files in a stand-in kernel tree, since the generator expects one."""
    linux = kernel.sandbox_source()
    with tempfile.TemporaryDirectory() as name:
        tree = Path(name)
        (tree / "MAINTAINERS").touch()
        shutil.copytree(linux / "Documentation/netlink", tree / "Documentation/netlink")
        shutil.copy(SOURCE / SPEC, tree / SPEC)
        for path, options in OUTPUTS.items():
            call("python3", "-B", linux / "tools/net/ynl/pyynl/ynl_gen_c.py", "--spec", tree / SPEC,
                 *options, "-o", tree / path.name)
        return {path: (tree / path.name).read_text() for path in OUTPUTS}


def check() -> None:
    if stale := [str(path) for path, text in generate().items()
                 if (SOURCE / path).read_text() != text]:
        raise BedError(f"These differ from {SPEC}, so run 'make netlink': {' '.join(stale)}")


def main() -> int:
    for path, text in generate().items():
        (FOLDER / path).write_text(text)
    return 0


if __name__ == "__main__":
    run_main(main)
