# SPDX-License-Identifier: GPL-2.0
"""Run one command in a fresh guest, where `modprobe shca` loads this checkout's module.

The command starts in the checkout, with the functions of tools/testing/selftests/lib.sh.
"""

import argparse
import os
import shlex
import sys

from . import build, guest, kernel
from .cache import BedError, note, run_main

LIBRARY = f"source {build.SELFTESTS}/lib.sh"
TROUBLE = 125
EPILOG = f"""\
A single argument is read as a line of bash. With no command, open a shell with two devices,
ra and rb. The exit status is the command's, or {TROUBLE} after a kernel warning, a crash, a timeout
or a failure to start the guest."""


def make_parser(program: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=program, description=description, epilog=EPILOG,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-k", "--kernel", choices=kernel.BOOTABLE, default="stock")
    parser.add_argument("-t", "--timeout", type=float, default=300, metavar="SECONDS",
                        help="0 for none (default: %(default)s)")
    parser.add_argument("-m", "--memory", default=guest.MEMORY, help="(default: %(default)s)")
    parser.add_argument("-l", "--log", action="store_true", help="always print the kernel log")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    return parser


def shell_command(setup: str, terminal: str) -> str:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise BedError("A shell needs a terminal; name a command to run without one")
    columns, rows = os.get_terminal_size()
    startup = f"{setup}; stty cols {columns} rows {rows}; rdma link; PS1='guest:\\w# '"
    return (f"echo {shlex.quote(startup)} >/run/bashrc; TERM={shlex.quote(os.environ['TERM'])} "
            f"setsid --ctty --wait bash --rcfile /run/bashrc <>{terminal} >&0 2>&0")


def run(options: argparse.Namespace, setup: str, with_module: bool = True) -> int:
    """Run the command or the shell that the options name, after a line of bash."""
    words = options.command[1:] if options.command[:1] == ["--"] else options.command
    if words:
        command = f"{setup}\n{words[0] if len(words) == 1 else shlex.join(words)}"
    else:
        command = shell_command(
            setup, "/dev/tty1" if options.kernel in kernel.USER_MODE else "/dev/hvc0")

    with (build.payload(kernel.get(options.kernel), with_module) as payload,
          guest.boot(payload, guest.Machine(memory=options.memory, terminal=not words))
          as (machine,)):
        outcome = machine.run(command, options.timeout if words else None, sys.stdout.buffer.write)
    if outcome.trouble or options.log:
        note(f"--- kernel log ---\n{outcome.kernel_log}{outcome.trouble}")
    return TROUBLE if outcome.trouble or outcome.status is None else outcome.status


def main() -> int:
    parser = make_parser("scripts/in-guest", __doc__)
    parser.add_argument("--no-module", action="store_true", help="do not build or install shca")
    options = parser.parse_args()
    return run(options, LIBRARY if options.command else f"{LIBRARY}; pair", not options.no_module)


if __name__ == "__main__":
    run_main(main, TROUBLE)
