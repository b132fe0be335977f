# SPDX-License-Identifier: GPL-2.0
"""Guests under QEMU or User Mode Linux: boot one or a pair, run commands, watch their logs."""

import os
import re
import resource
import shutil
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import cable
from .build import Payload
from .cache import FOLDER, SHARE, BedError, note

BOOT_TIMEOUT = 180
MEMORY = "1G"
CMDLINE = ("loglevel=5 panic=-1 oops=panic printk.devkmsg=on sysrq_always_enabled "
           "cryptomgr.notests log_buf_len=1M kasan_multi_shot")
# "multiqueue" is a virtio NIC with a queue for each CPU.
NIC_DRIVERS = {"virtio": "virtio_net", "multiqueue": "virtio_net", "igb": "igb", "e1000e": "e1000e"}
PROFILES = SHARE / "profiles"
MARKER = "bed: exit status"  # see inside/agent
END_OF_OUTPUT = re.compile(rf"\0{MARKER} (\d\d\d)".encode())
KERNEL_WARNING = re.compile(
    r"WARNING:|\bBUG\b|UBSAN:|KASAN:|Oops|general protection fault|Kernel panic|Call Trace:"
    r"|INFO: (task .* blocked|trying to register|.*detected .*stall)|ODEBUG:"
    r"|unregister_netdevice: waiting|NOHZ tick-stop error")

# A CPU that goes offline stops serving softirqs before the network stack moves them.
HOTPLUG_NOISE = re.compile(r"(.*NOHZ tick-stop error.*\n)+(?=.*CPU \d+ is now offline)")

LOCK_CYCLE = re.compile(r"WARNING: possible circular locking dependency.*?</TASK>", re.DOTALL)
LOCK_IN_CYCLE = re.compile(r"-> #\d+ \((.*?)\)\{")

# nvmet takes these locks in one order to remove a port, and in the other if a Connect command
# overtakes the connection manager's RTU. That can happen with any adapter.
NVMET_CYCLE = {"nvmet_config_sem", "&id_priv->handler_mutex"}

LOST_TIMER = "Possible timer handling issue"


class LostTimer(BedError):
    """The guest lost a timer at boot: a rare fault of emulation, before the module is loaded."""


@dataclass
class Outcome:
    status: int | None  # None if the command never ended
    output: str
    kernel_log: str
    trouble: str  # what went wrong with the guest itself, if anything did

    @property
    def failure(self) -> str:
        return self.trouble or (f"exit status {self.status}" if self.status else "")

    @property
    def failed_by_nvmet_alone(self) -> bool:
        cycle = LOCK_CYCLE.search(self.kernel_log)
        return (cycle is not None and set(LOCK_IN_CYCLE.findall(cycle[0])) == NVMET_CYCLE
                and self.status == 0 and not find_warning(self.kernel_log.replace(cycle[0], "")))


def find_warning(log: str) -> str:
    lines = filter(KERNEL_WARNING.search, HOTPLUG_NOISE.sub("", log).splitlines())
    return next((f"kernel warning: {line}" for line in lines), "")


def accelerator(counting: bool = False) -> list[str]:
    """Return QEMU's CPU options. With counting, each instruction takes 1 ns of guest time."""
    # /dev/kvm can exist and still crash the guest, where the CPU has no virtualization.
    if not counting and os.access("/dev/kvm", os.W_OK) and re.search(
            r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text()):
        return ["-accel", "kvm", "-cpu", "host"]
    # Turn ERMS off, since it makes emulated copies go a byte at a time.
    return ["-accel", "tcg", "-cpu", "max,-erms,-fsrm,-la57",
            *(["-icount", "shift=0"] if counting else [])]


@dataclass(frozen=True)
class Machine:
    count: int = 1  # two are joined by a cable between their eth0, which carries single frames
    memory: str = MEMORY
    cmdline: str = ""
    cpus: int = 2
    terminal: bool = False
    counting: bool = False  # see accelerator()
    nic: str = "virtio"  # under QEMU


class Guest(ABC):
    def __init__(self, payload: Payload, machine: Machine, cable_end: list[int], mac: str) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=payload.folder))
        self.console = self.folder / "console"
        self.console.touch()
        self.console_seen = 0
        self.agent, agent = socket.socketpair()
        self.monitor, monitor = socket.socketpair()
        self.resources = ExitStack()
        with agent, monitor, open(self.folder / "output", "w") as log:
            command, fds = self.command(payload, machine, agent.fileno(), monitor.fileno())
            if cable_end:
                command += self.nic(machine.nic, cable_end, mac)
            self.process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *command],
                stdin=None if machine.terminal else subprocess.DEVNULL,
                stdout=None if machine.terminal else log, stderr=log,
                pass_fds=[*fds, *cable_end, agent.fileno(), monitor.fileno()])

    @abstractmethod
    def command(self, payload: Payload, machine: Machine, agent: int,
                monitor: int) -> tuple[list[str], list[int]]:
        """Return the command that starts the guest, and the extra descriptors that it needs."""

    @abstractmethod
    def nic(self, model: str, cable_end: list[int], mac: str) -> list[str]:
        """The arguments that add a NIC."""

    @abstractmethod
    def dump_stacks(self) -> None:
        """Have SysRq log what the tasks are doing."""

    def close(self) -> None:
        self.process.terminate()  # lets it restore the terminal
        try:
            self.process.wait(5)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.agent.close()
        self.monitor.close()
        self.resources.close()
        shutil.rmtree(self.folder)

    def wait_for_boot(self) -> None:
        boot = self.finish(BOOT_TIMEOUT)
        if boot.failure and LOST_TIMER in boot.kernel_log:
            raise LostTimer(f"{boot.kernel_log}A CPU of the guest lost its timer while it booted")
        if boot.failure:
            raise BedError(f"{(self.folder / 'output').read_text()}{boot.kernel_log}"
                           f"{boot.output}The guest did not boot: {boot.failure}")

    def run(self, command: str, timeout: float | None,
            echo: Callable[[bytes], object] | None = None) -> Outcome:
        """Run a bash command. If the outcome has trouble set, the guest cannot be used again."""
        self.agent.sendall(command.encode() + b"\0")
        return self.finish(timeout, echo)

    def finish(self, timeout: float | None,
               echo: Callable[[bytes], object] | None = None) -> Outcome:
        deadline = time.monotonic() + timeout if timeout else None
        output, status, trouble = bytearray(), None, ""
        while status is None and not trouble:
            self.agent.settimeout(deadline and max(deadline - time.monotonic(), 0.001))
            try:
                data = self.agent.recv(1 << 16)
            except TimeoutError:
                trouble = f"no end after {timeout:.0f} s"
                self.dump_stacks()
                break
            except ConnectionError:
                data = b""
            if not data:
                trouble = (f"the guest died with status {self.process.wait(30)}: "
                           + (self.folder / "output").read_text().rstrip().rpartition("\n")[2])
            shown = len(output)
            output += data
            if end := END_OF_OUTPUT.search(output, max(shown - 64, 0)):
                status = int(end[1])
                del output[end.start():]
            if echo:
                echo(bytes(output[shown:]))
        log = self.read_console(complete=status is not None)
        return Outcome(status, output.decode(errors="replace"), log, trouble or find_warning(log))

    def read_console(self, complete: bool) -> str:
        """The kernel log since the last call; if complete, up to the agent's marker at least."""
        deadline = time.monotonic() + 30
        while True:
            data = self.console.read_bytes()[self.console_seen:]
            if not complete or time.monotonic() > deadline or re.search(
                    rf"{MARKER} \d+\r?\n".encode(), data):
                break
            time.sleep(0.01)
        self.console_seen += len(data)
        return "".join(f"{line}\n" for line in data.decode(errors="replace").splitlines()
                       if MARKER not in line)

    def save_profile(self) -> None:
        """Save the gcov counts, which cover every load of the module in this guest."""
        folder = tempfile.mkdtemp(dir=PROFILES)
        self.run("cd /sys/kernel/debug/gcov && "
                 f"find . -name '*.gcda' | xargs cp --parents -t {folder}", BOOT_TIMEOUT)


class QemuGuest(Guest):
    def command(self, payload: Payload, machine: Machine, agent: int,
                monitor: int) -> tuple[list[str], list[int]]:
        os.mkfifo(self.folder / "keys")
        self.keys = os.open(self.folder / "keys", os.O_RDWR)
        self.resources.callback(os.close, self.keys)
        export = "local,security_model=none,multidevs=remap"
        return [
            "qemu-system-x86_64", "-nodefaults", "-display", "none", "-nic", "none", "-no-reboot",
            *accelerator(machine.counting), "-smp", str(machine.cpus), "-m", machine.memory,
            "-kernel", f"{payload.kernel.files}/image",
            "-initrd", f"{payload.folder}/initramfs.cpio",
            "-append", f"console=ttyS0 {CMDLINE} no_timer_check tsc=reliable pci=noacpi "
            f"payload={payload.folder} {machine.cmdline}",
            "-virtfs", f"{export},mount_tag=root,path=/,readonly=on",
            "-virtfs", f"{export},mount_tag=share,path={SHARE}",
            "-virtfs", f"{export},mount_tag=work,path={FOLDER}",
            "-chardev", f"file,id=console,path={self.console},input-path={self.folder}/keys",
            "-serial", "chardev:console",
            "-chardev", f"socket,id=monitor,fd={monitor}", "-mon", "monitor",
            "-chardev", f"socket,id=agent,fd={agent}",
            "-device", "virtio-serial", "-device", "virtserialport,chardev=agent,nr=1",
            *(["-chardev", "stdio,id=tty,signal=off", "-device", "virtconsole,chardev=tty"]
              if machine.terminal else [])], []

    def nic(self, model: str, cable_end: list[int], mac: str) -> list[str]:
        backend = f"socket,fd={cable_end[0]}"
        device = "virtio-net" if model == "virtio" else model
        if model == "multiqueue":
            backend = f"tap,fds={':'.join(map(str, cable_end))}"
            device = f"virtio-net,mq=on,vectors={2 * len(cable_end) + 2}"
        return ["-netdev", f"{backend},id=cable",
                "-device", f"{device},netdev=cable,romfile=,mac={mac}"]

    def dump_stacks(self) -> None:
        for key in b"l", b"w":
            self.monitor.sendall(b"chardev-send-break console\n")
            time.sleep(0.5)
            os.write(self.keys, key)
            time.sleep(1.5)


class UserModeGuest(Guest):
    def command(self, payload: Payload, machine: Machine, agent: int,
                monitor: int) -> tuple[list[str], list[int]]:
        console = self.resources.enter_context(open(self.console, "ab")).fileno()
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]  # one for each file in its cache
        return [
            "prlimit", "--core=0", f"--nofile={files}", f"{payload.kernel.headers}/vmlinux",
            "seccomp=on", f"ncpus={machine.cpus}", f"mem={machine.memory}", "lpj=2500000",
            f"initrd={payload.folder}/initramfs.cpio", "con=null", f"con0=null,fd:{console}",
            *(["con1=fd:0,fd:1"] if machine.terminal else []), *CMDLINE.split(),
            "dummy.numdummies=0", "bonding.max_bonds=0", f"payload={payload.folder}",
            f"agent={agent}", f"keys={monitor}", *machine.cmdline.split()], [console]

    def nic(self, model: str, cable_end: list[int], mac: str) -> list[str]:
        return [f"vec0:transport=fd,fd={cable_end[0]},mac={mac},mtu=9000,depth=64"]

    def dump_stacks(self) -> None:
        self.monitor.sendall(b"w")
        time.sleep(1)


@contextmanager
def boot(payload: Payload, machine: Machine = Machine()) -> Iterator[list[Guest]]:
    SHARE.mkdir(exist_ok=True)
    user_mode = payload.kernel.user_mode
    with ExitStack() as stack:
        ends = stack.enter_context(
            cable.lay(user_mode, machine.cpus if machine.nic == "multiqueue" else 1))

        def launch(index: int) -> Guest:
            guest = (UserModeGuest if user_mode else QemuGuest)(
                payload, machine, ends[index] if machine.count == 2 else [],
                f"02:00:00:00:01:0{index + 1}")
            stack.callback(guest.close)
            return guest

        guests = [launch(index) for index in range(machine.count)]
        for index in range(machine.count):
            try:
                guests[index].wait_for_boot()
            except LostTimer:
                note("A CPU of the guest lost its timer while it booted. Starting it again.")
                guests[index].process.kill()
                guests[index] = launch(index)
                guests[index].wait_for_boot()
        yield guests
        for guest in guests:
            if payload.kernel.profiled and guest.process.poll() is None:
                guest.save_profile()
