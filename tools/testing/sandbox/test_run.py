#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Tests of "shca run", as its users call it. Prints TAP.

It runs on the host, as a user with no privilege, in a folder that it may write to. shca, contained
and mpi_collectives are on the PATH. RUNS says how many sandboxes are started in a row.
"""

import faulthandler
import fcntl
import os
import pty
import re
import select
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

PATIENCE = 120
TROUBLE = 125
HERE = Path(__file__).parent
PING = ("rping -s -C 3 -V & until [[ $(rdma resource show cm_id) == *LISTEN* ]]; do sleep 0.05; "
        "done; rping -c -C 3 -Vv -a $B")


def run(*arguments, status=0, before=(), **options):
    options.setdefault("stdin", None if "input" in options else subprocess.DEVNULL)
    done = subprocess.run([*before, "shca", "run", *arguments], capture_output=True,
                          timeout=PATIENCE, **options)
    assert done.returncode == status, f"status {done.returncode}: {done.stdout + done.stderr}"
    return done


def sh(line, *options, **more):
    """Run a line of bash in a sandbox, and return its output."""
    return run(*options, "--", "bash", "-eo", "pipefail", "-c", line, **more).stdout.decode()


def on_host(line):
    return subprocess.run(["bash", "-o", "pipefail", "-c", line], capture_output=True, text=True,
                          timeout=PATIENCE)


def start(line, **options):
    """Start a line of bash in a sandbox, and return the process once it has printed a line."""
    process = subprocess.Popen(["shca", "run", "bash", "-c", line], stdin=subprocess.DEVNULL,
                               stdout=subprocess.PIPE, text=True, **options)
    assert process.stdout.readline()
    return process


def recipe(name):
    pages = "".join(path.read_text() for path in HERE.glob("Documentation/*.rst"))
    return re.sub(r"(?m)^   ", "", re.search(rf":name: {name}\n((?:\n|   .*\n)+)", pages)[1])


def descendants(pid):
    children = [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children")
                for child in path.read_text().split()]
    return children + [each for child in children for each in descendants(child)]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Terminal:
    def __init__(self, *command):
        self.pid, self.master = pty.fork()
        if not self.pid:
            os.execvpe(command[0], command, os.environ | {"SHELL": "/bin/bash", "TERM": "dumb"})

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, pattern):
        seen = ""
        while not re.search(pattern, seen):
            assert select.select([self.master], [], [], 20)[0], f"no {pattern} in {seen!r}"
            seen += os.read(self.master, 1).decode()

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def wait(self):
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


def test_has_two_devices():
    done = run("ibv_devices")
    assert re.findall(r"(?m)^ +(r\w)\s", done.stdout.decode()) == ["ra", "rb"]
    assert not done.stderr


def test_rping_crosses_the_veth():
    printed = sh(PING + "; cat /sys/class/net/vb/statistics/rx_packets; echo $A $B $A6 $B6")
    assert printed.count("ping data") == 3
    assert int(printed.splitlines()[-2]) > 12
    assert printed.endswith("192.0.2.1 192.0.2.2 2001:db8::1 2001:db8::2\n")
    assert sh(PING.replace("-s", "-s -a $B6", 1) + "6").count("ping data") == 3


def test_needs_no_program_of_the_host():
    assert b"rb" in run(shutil.which("ibv_devices"), executable=shutil.which("shca"),
                        env={"PATH": "/nonexistent"}).stdout


def test_is_the_caller():
    line = 'id; pwd; umask; hostname; ulimit -Sn; printf "%q\\n" "$ODD"'
    os.environ["ODD"] = os.fsdecode(b"two\nlines \xff \"'")
    os.umask(0o027)
    assert sh(line) == on_host(line).stdout
    assert sh("ulimit -l; grep CapEff /proc/self/status").split() == [
        "unlimited", "CapEff:", "0" * 16]
    assert sh("id -u; shca fault add ra drop 1%", "--root") == "0\n"


def test_arguments_arrive_whole():
    words = ["", "a b", "--root", '"', "x" * 100000, os.fsdecode(b"\xff")]
    assert run("printf", "%s\\0", *words).stdout == b"".join(
        os.fsencode(word) + b"\0" for word in words)


def test_writes_where_the_caller_can():
    sh("mkdir d; echo text >d/f; ln -s d/f l; umask 0; : >open")
    assert Path("l").read_text() == "text\n"
    assert (os.stat("open").st_uid, os.stat("open").st_mode & 0o777) == (os.getuid(), 0o666)
    for options in (), ("--root",):
        assert b"denied" in run(*options, "touch", "/etc/shca-test", status=1).stderr


def test_mapped_file_is_written_though_its_writer_is_killed():
    Path("mapped").write_bytes(bytes(8192))
    sh("""python3 -c 'import mmap, time
file = open("mapped", "r+b"); mmap.mmap(file.fileno(), 0)[5000:5004] = b"kept"
memory = mmap.mmap(file.fileno(), 0); memory[10:14] = b"also"; print(flush=True); time.sleep(99)
' >ready & until [ -s ready ]; do sleep 0.05; done""")
    assert Path("mapped").read_bytes().replace(b"\0", b"") == b"alsokept"


def test_folder_in_dev_shm():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        assert sh("pwd; echo here >f", cwd=folder) == f"{folder}\n"
        assert Path(folder, "f").read_text() == "here\n"


def test_streams_are_separate_and_binary():
    data = os.urandom(5 << 20)
    done = run("tee", "/dev/stderr", input=data)
    assert done.stdout == data and done.stderr == data


def test_streams_keep_their_order():
    line = "for i in $(seq 200); do echo $i; echo e$i >&2; done"
    assert on_host(f"shca run bash -c '{line}' 2>&1").stdout == on_host(f"({line}) 2>&1").stdout


def test_unread_input_is_left():
    assert on_host("seq 3 | { shca run true; shca run sh -c 'read x'; cat; }").stdout == "2\n3\n"


def test_closed_pipe_and_closed_streams():
    assert on_host("shca run yes | head -1").returncode == 128 + signal.SIGPIPE
    assert on_host("shca run sh -c 'echo a >f; test ! -e /dev/fd/1' <&- >&- 2>&-").returncode == 0
    assert Path("f").read_text() == "a\n"


def test_other_descriptors_are_passed():
    assert on_host("shca run cat <(echo one) /dev/fd/7 7<<<two").stdout == "one\ntwo\n"


def test_exit_status():
    run("sh", "-c", "exit 42", status=42)
    run("sh", "-c", "kill -SEGV $$", status=-signal.SIGSEGV)
    assert b"cannot run no-such" in run("no-such", status=127).stderr
    run("/etc/passwd", status=126)


def test_signals_are_passed_on():
    for name in "HUP", "INT", "TERM", "USR1":
        process = start(f"trap 'exit 7' {name}; echo; sleep 99 & wait")
        process.send_signal(signal.Signals[f"SIG{name}"])
        assert process.wait(10) == 7
    process = start("echo; exec sleep 99")
    process.terminate()
    assert process.wait(10) == -signal.SIGTERM
    assert sh("kill -HUP $$; echo lives", before=["nohup"]) == "lives\n"


def test_stops_and_continues():
    process = start("echo; while :; do echo >>ticks; sleep 0.01; done")
    process.send_signal(signal.SIGTSTP)
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
    time.sleep(0.5)
    Path("ticks").write_text("")
    time.sleep(0.3)
    assert not Path("ticks").read_text()
    process.send_signal(signal.SIGCONT)
    eventually(Path("ticks").read_text)
    process.kill()


def test_shell_has_job_control():
    terminal = Terminal("shca", "run")
    before = termios.tcgetattr(terminal.master)
    terminal.expect(r"\$ ")
    terminal.resize(31, 97)
    terminal.type("until [ \"$(stty size)\" = '31 97' ]; do sleep 0.1; done; tty\n")
    terminal.expect(r"/dev/pts/0")
    terminal.type("sh -c 'echo $((6 * 7)); exec sleep 99'\n")
    terminal.expect("42")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    # Bash's wait passes over a stopped job, and bash does not exit while it has one.
    terminal.type("kill -9 %1; while [[ $(jobs -s) ]]; do sleep 0.05; done; "
                  "echo $((6 * 8)); exit 5\n")
    terminal.expect("48")
    assert terminal.wait() == 5
    assert termios.tcgetattr(terminal.master) == before


def test_script_keeps_its_terminal():
    terminal = Terminal("bash", "-c", "shca run sh -c 'test -t 0 -a -t 1 && read x && echo got $x"
                        " && exec sleep 99'; echo not reached")
    terminal.type("word\n")
    terminal.expect("got word")
    terminal.type("\x03")
    assert terminal.wait() == -signal.SIGINT


def test_background_job_leaves_the_input_alone():
    terminal = Terminal("bash", "-mc", "shca run cat & wait; read x; echo shell got $x")
    terminal.type("word\n")
    terminal.expect("shell got word")


def test_timeout_gives_the_log():
    done = run("--root", "--timeout", "3", "sh", "-c", "echo a clue >/dev/kmsg; sleep 99",
               status=TROUBLE)
    assert b"a clue" in done.stderr and b"not ended after 3 s" in done.stderr


def test_kernel_failure_gives_the_log():
    done = run("--root", "sh", "-c", "cat /proc/sys/kernel/panic_on_warn; "
               "echo c >/proc/sysrq-trigger", status=TROUBLE)
    assert done.stdout == b"1\n" and b"sysrq triggered crash" in done.stderr
    assert not os.listdir()


def test_lack_of_memory_is_named():
    done = run("--memory", "128M", "python3", "-c", "[b'x' * (n + 99999) for n in range(5000)]",
               status=-signal.SIGKILL)
    assert b"raise --memory" in done.stderr


def test_memory_in_many_pieces():
    assert run("python3", "-c", """if True:
        import mmap
        pages, memory = range(0, 150000 << 13, 1 << 13), mmap.mmap(-1, 150000 << 13)
        for at in pages:
            memory[at] = at % 251
        print(all(memory[at] == at % 251 for at in pages))""").stdout == b"True\n"


def test_nothing_is_left():
    for number in signal.SIGTERM, signal.SIGKILL:
        process = start("sleep 99 & setsid sleep 99 & echo; wait",
                        env=os.environ | {"HOME": os.getcwd(), "TMPDIR": os.getcwd()})
        processes = descendants(process.pid)
        assert len(processes) >= 4
        process.send_signal(number)
        process.wait(10)
        eventually(lambda: not any(map(is_running, processes)))
        assert not os.listdir()


def test_bad_input_is_named_and_runs_nothing():
    Path("bad").write_text("fault add ra drop 1%\nfault add rz drop\n")
    for status, text, *options in (
            (2, '"--hots"', "--hots", "2"), (2, "1 to 250", "--hosts", "0"),
            (2, "128M to 256G", "--memory", "5"), (2, "--topology with it", "--devices", "a"),
            (TROUBLE, "bad:2:", "--batch", "bad"), (TROUBLE, "cannot read no", "--batch", "no"),
            (TROUBLE, "bad:1:", "--topology", "bad"), (TROUBLE, "/no/f", "--capture", "/no/f"),
            (TROUBLE, "cannot read no", "--infiniband", "--opensm-config", "no")):
        errors = run(*options, "touch", "ran", status=status).stderr.decode()
        assert text in errors and errors.count("\n") == 1, errors
    assert b"a value for --cpus" in run("--cpus", status=2).stderr
    assert b"make sandbox" in run("true", status=TROUBLE,
                                  env=os.environ | {"SHCA_SANDBOX": "/no"}).stderr
    assert os.listdir() == ["bad"]


def test_missing_programs_are_named():
    """Only root can hide the programs, so the test bed made these runs and saved their output."""
    assert re.fullmatch(r"shca: .*ibverbs-providers.*\n0\n", (HERE / "no-provider").read_text())
    assert re.fullmatch(r"shca: cannot run opensm.*\n125\n", (HERE / "no-opensm").read_text())


def test_cpus_and_memory():
    cpus, kib = sh("nproc; awk '/MemTotal/ { print $2 }' /proc/meminfo", "--cpus", "3",
                   "--memory", "0.5G").split()
    assert cpus == "3" and 400 << 10 < int(kib) < 1600 << 10


def test_no_network_beyond_its_own():
    assert sh("ip -br link | cut -c -2; ip route show default").split() == ["lo", "vb", "va"]


def test_batch_and_capture():
    Path("faults").write_text("fault add ra drop every 3 dir tx qp 1 count 1\n"
                              "link set rb ecn off\nfault show\n")
    printed = sh(PING + "; shca link show rb", "--batch", "faults", "--capture", "wire.pcap")
    assert printed.startswith("ping data") and "ecn off" in printed
    assert int(on_host("tcpdump --count -r wire.pcap udp port 4791").stdout.split()[0]) > 12


def test_hosts_are_apart():
    Path("faults").write_text("link set r2 ecn off\nlink set r3 answer off\n")
    printed = sh("""
        for host in ${HOSTS//,/ }; do
            ssh -x $host 'echo $(hostname) $(ls /sys/class/infiniband) $(id -u) $PWD'
            ssh $host cat /proc/sys/kernel/random/boot_id >>ids
        done
        ssh me@$B shca link | grep -c 'ecn off'
        ssh h3 rping -s -C 3 &
        until ssh h3 rdma resource show cm_id | grep LISTEN >/dev/null; do sleep 0.05; done
        rping -c -C 3 -v -a h3 | grep -c 'ping data'
        ssh h9 true 2>/dev/null || echo $?""", "--hosts", "3", "--batch", "faults")
    assert printed.splitlines() == [
        *(f"h{n} r{n} {os.getuid()} {os.getcwd()}" for n in (1, 2, 3)), "1", "3", "255"]
    assert len(set(Path("ids").read_text().split())) == 3


def mpi(*options):
    os.environ["PROGRAM"] = shutil.which("mpi_collectives")
    printed = sh(recipe("mpi") + "for host in ${HOSTS//,/ }; do ssh $host cat "
                 "'/sys/class/infiniband/*/ports/1/hw_counters/rx_bytes'; done",
                 "--hosts", "4", *options)
    assert printed.count("of 4 has the right data") == 4
    assert all(int(count) >= 9 * 4 << 16 for count in printed.split()[-4:]), printed


def test_mpi_on_roce():
    mpi()


def test_mpi_on_infiniband():
    mpi("--infiniband")


def test_infiniband_pair():
    assert "1000 iters" in sh(
        "ibv_rc_pingpong -d ib >/dev/null & until ss -Hltn | grep -q 18515; do sleep 0.05; done; "
        "ibv_rc_pingpong -d ia -c 127.0.0.1; wait $!", "--infiniband")


def test_fat_tree():
    Path("ftree.conf").write_text("routing_engine ftree\n")
    tree = on_host("shca fabric generate fat-tree 128").stdout.encode()
    printed = sh("ibnetdiscover | grep -c ^Ca; grep -c 'ftree tables configured' "
                 "/run/shca/opensm/opensm.log; ibv_rc_pingpong -d h128 >/dev/null & "
                 "until ss -Hltn | grep -q 18515; do sleep 0.05; done; "
                 "ibv_rc_pingpong -d h1 -c 127.0.0.1; wait $!", "--topology", "-", "--devices",
                 "h1,h128", "--opensm-config", "ftree.conf", input=tree)
    assert printed.split()[:2] == ["128", "1"] and "1000 iters" in printed


def test_nvme():
    printed = sh("modprobe brd rd_nr=1 rd_size=65536; EXPORT=/dev/ram0 SERVER=$B; (" +
                 recipe("nvme-server") + ");" + recipe("nvme-client") + """
        until [ -b /dev/nvme0n1 ]; do sleep 0.05; done
        fio --name=verify --filename=/dev/nvme0n1 --size=32M --direct=1 --ioengine=libaio \\
            --iodepth=16 --rw=randwrite --bssplit=4k/50:64k/40:1m/10 --verify=crc32c
        cat /sys/class/infiniband/r[ab]/ports/1/hw_counters/rx_bytes""", "--root")
    assert "err= 0" in printed and all(int(count) >= 32 << 20 for count in printed.split()[-2:])


def test_rdma_core_suite():
    """Each test gets a process of its own, since pyverbs' destructors can crash."""
    printed = run("python3", "-c", """if True:
        import run_pyverbs
        for name, test in run_pyverbs.load("ra", "1").items():
            print(name, *run_pyverbs.run(test), flush=True)""", cwd=HERE).stdout.decode()
    outcomes = re.findall(r"(?m)^\S+ (passed|skipped|failed|timed out)", printed)
    print(f"# {outcomes.count('passed')} of {len(outcomes)} tests of rdma-core passed", flush=True)
    assert set(outcomes) == {"passed", "skipped"} and outcomes.count("passed") >= 80, printed


def test_in_a_container():
    assert on_host("contained setarch -R true").returncode
    assert sh(PING, before=["contained"]).count("ping data") == 3
    assert sh("ssh h2 ibstat -p | wc -l", "--hosts", "2", "--infiniband",
              before=["contained"]) == "1\n"


def test_many_runs():
    def ping(index):
        assert sh(PING, before=["contained"] * (index % 2)).count("ping data") == 3

    runs = int(os.environ.get("RUNS", 8))
    for workers in 1, 4:
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(ping, range(runs)))


def run_in_child(test, folder):
    """Return whether the test passed. A test that hangs fails with a traceback."""
    if not (pid := os.fork()):
        try:
            os.setpgid(0, 0)
            os.chdir(folder)
            faulthandler.dump_traceback_later(5 * PATIENCE, exit=True)
            test()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    status = os.waitpid(pid, 0)[1]
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
    return not status


def main():
    # "shca run" inherits ignored signals, and a CI job may start with any signal ignored.
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in signal.valid_signals() - {signal.SIGPIPE}:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    tests = {name[5:]: test for name, test in globals().items() if name.startswith("test_")
             and any(fnmatch(name[5:], pattern) for pattern in sys.argv[1:] or ["*"])}
    print(f"1..{len(tests)}", flush=True)
    failures = 0
    for number, (name, test) in enumerate(tests.items(), 1):
        with tempfile.TemporaryDirectory(dir=".") as folder:
            failed = not run_in_child(test, folder)
        print(f"{'not ' * failed}ok {number} {name}", flush=True)
        failures += failed
    return bool(failures or not tests)


if __name__ == "__main__":
    sys.exit(main())
