# SPDX-License-Identifier: GPL-2.0
"""Run one command in a fresh guest, where `modprobe shca` loads this checkout's module.

The command starts in the checkout, with the functions of tools/testing/selftests/lib.sh. A single
argument is read as a line of bash. With no command, open a shell with two devices, ra and rb.
The exit status is the command's, or 125 after a kernel warning, a crash or a timeout.
"""

import argparse
import os
import shlex
import sys

from . import build, guest, kernel
from .cache import BedError, note, run_main

LIBRARY = f"source {build.SELFTESTS}/lib.sh"
TROUBLE = 125


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/in-guest", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-k", "--kernel", choices=kernel.BOOTABLE, default="stock")
    parser.add_argument("-t", "--timeout", type=float, default=300, metavar="SECONDS",
                        help="0 for none (default: %(default)s)")
    parser.add_argument("-m", "--memory", default=guest.MEMORY, help="(default: %(default)s)")
    parser.add_argument("-l", "--log", action="store_true", help="always print the kernel log")
    parser.add_argument("--no-module", action="store_true", help="do not build or install shca")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    return parser.parse_args()


def shell_command() -> str:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise BedError("A shell needs a terminal; name a command to run without one")
    columns, rows = os.get_terminal_size()
    startup = f"{LIBRARY}; stty cols {columns} rows {rows}; pair shca; rdma link; PS1='guest:\\w# '"
    return (f"echo {shlex.quote(startup)} >/run/bashrc; TERM={shlex.quote(os.environ['TERM'])} "
            "setsid --ctty --wait bash --rcfile /run/bashrc <>/dev/hvc0 >&0 2>&0")


def main() -> int:
    options = parse_arguments()
    words = options.command[1:] if options.command[:1] == ["--"] else options.command
    if words:
        command = f"{LIBRARY}\n{words[0] if len(words) == 1 else shlex.join(words)}"
    else:
        command = shell_command()

    with (build.payload(kernel.get(options.kernel), not options.no_module) as payload,
          guest.boot(payload, memory=options.memory, terminal=not words) as (machine,)):
        outcome = machine.run(command, options.timeout if words else None, sys.stdout.buffer.write)
    if outcome.trouble or options.log:
        note(f"--- kernel log ---\n{outcome.kernel_log}{outcome.trouble}")
    return TROUBLE if outcome.trouble or outcome.status is None else outcome.status


if __name__ == "__main__":
    run_main(main)
