# SPDX-License-Identifier: GPL-2.0
"""Builds the programs of tools/fuzz/, and runs the fuzzers from seeds that it generates."""

import argparse
import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from .. import build, kernel
from ..cache import CACHE, JOBS, SOURCE, BedError, call, host_path, note, refresh, run_main

FUZZERS = ("roce", "fabric", "requests", "batch", "topology")
CORPORA = CACHE / "corpus"
UM_CONFIG = SOURCE / "tools/fuzz/um.config"
SANITIZERS = ("env", "ASAN_OPTIONS=handle_abort=1:handle_sigill=1")
MODEL_SEEDS = 3000
QUICK_RUNS = 3000

# These fuzzers print a message for each rejected input, so close their output.
OPTIONS = {"batch": ["-close_fd_mask=3"], "topology": ["-close_fd_mask=3"]}


def user_mode_headers() -> Path:
    output = CACHE / "um"

    def prepare() -> None:
        note("Preparing the headers of User Mode Linux")
        kernel.configure(output, UM_CONFIG.read_text(), "ARCH=um")
        call("make", JOBS, "ARCH=um", "prepare", cwd=output)

    refresh(output, kernel.source_version() + UM_CONFIG.read_text(), prepare)
    return output


@contextmanager
def programs() -> Iterator[Path]:
    headers = user_mode_headers()
    with build.mirror("fuzz", SOURCE, *build.MODULE_SOURCES, "/tools/fuzz/***") as folder:
        call("make", "--silent", JOBS, f"LINUX={kernel.linux_source()}", f"UM={headers}", "all",
             cwd=folder / "tools/fuzz")
        yield folder / "tools/fuzz/bin"


def batch_seeds() -> Iterator[str]:
    """Yield a batch file of each manual page's commands, and one of each single command."""
    for page in sorted(SOURCE.glob("Documentation/*.rst")):
        lines = re.findall(r"^ +(?:shca )?((?:link|fault|switch|cable|rate|probe|doctor|capture"
                           r"|qp|stat|top|fabric|router|vport) .*\n)", page.read_text(),
                           re.MULTILINE)
        yield from (line.replace("$DEV", "r0") for line in ["".join(lines), *lines])


def topology_seeds() -> Iterator[str]:
    """Yield the topology files that the guest tests use."""
    tests = (build.SELFTESTS / "ib/fabric.sh").read_text()
    yield from re.findall(r"^[A-Z]+='([^']*)'", tests, re.MULTILINE)
    for text in re.findall(r"^\t\t(.+)\|\d+: ", tests, re.MULTILINE):
        yield text.replace("\\n", "\n")


def write_seeds(program: Path, folder: Path) -> None:
    kernel.recreate(folder)
    texts = {"batch": batch_seeds, "topology": topology_seeds}.get(program.name)
    if not texts:
        call(*SANITIZERS, f"SEEDS={folder}", program)
        return
    for index, text in enumerate(texts()):
        (folder / str(index)).write_text(text)


def fuzz(program: Path, corpus: Path, *options: str) -> str:
    """Returns libFuzzer's last line of figures. An input that fails is kept."""
    seeds, findings = CORPORA / f"{program.name}-seeds", CORPORA / "findings"
    write_seeds(program, seeds)
    for folder in corpus, findings:
        folder.mkdir(exist_ok=True)
    try:
        output = call(*SANITIZERS, program, "-timeout=20", "-max_len=8192",
                      f"-artifact_prefix={findings}/{program.name}-",
                      *OPTIONS.get(program.name, []), *options, corpus, seeds)
    except BedError as error:
        report = re.sub(r"(?m)^#\d+\t.*\n", "", str(error))
        raise BedError(f"{report}\nThe input is in {host_path(findings)}") from None
    return " ".join(re.findall(r"(?m)^#\d+\tDONE.*", output)[0].split())


def check_fuzzer(name: str) -> None:
    """Run a fuzzer on fixed inputs: its seeds, and a few thousand mutations of them."""
    with programs() as folder:
        corpus = CORPORA / f"{name}-quick"
        kernel.recreate(corpus)
        fuzz(folder / name, corpus, "-seed=1", f"-runs={QUICK_RUNS}")


def check_model() -> None:
    workers = os.process_cpu_count() or 1
    share = -(-MODEL_SEEDS // workers)
    with programs() as folder, ThreadPoolExecutor(workers) as pool:
        list(pool.map(lambda first: call(*SANITIZERS, folder / "model", str(first), str(share)),
                      range(0, MODEL_SEEDS, share)))


CHECKS: dict[str, Callable[[], None]] = {
    "model": check_model,
    **{f"fuzz.{name}": partial(check_fuzzer, name) for name in FUZZERS},
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="make fuzz", description=__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="for each fuzzer")
    parser.add_argument("names", nargs="?", default=",".join(FUZZERS), help="with commas")
    options = parser.parse_args()
    names = options.names.split(",")
    if set(names) - set(FUZZERS):
        parser.error(f"there are the fuzzers {', '.join(FUZZERS)}")
    if options.seconds < 1:
        parser.error("each must run for at least a second")

    def run(name: str) -> None:
        figures = fuzz(folder / name, CORPORA / name, f"-max_total_time={options.seconds}")
        print(f"{name}: no finding; {figures}")

    with programs() as folder, ThreadPoolExecutor(os.process_cpu_count()) as pool:
        list(pool.map(run, names))
    return 0


if __name__ == "__main__":
    run_main(main)
