# SPDX-License-Identifier: GPL-2.0
"""Compares shca's speed on a lossless path with rdma_rxe, siw, TCP and the copy-and-CRC limit."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from statistics import median

from .figures import (EMULATED, NATIVE, ONE_CPU, Machine, Samples, in_turns, number, run, spread,
                      take_samples)

SCRIPT = "speed.sh"
MEMORY = "2G"
VERBS = ("write", "read", "send")
MIB = 1 << 20
# What shca is compared with. "own" is shca itself, running another command.
NAMES = {"rxe": "rdma_rxe", "own": "shca", "siw": "siw", "tcp": "TCP", "ibsim": "ibsim"}
# On the real CPU, each single round must reach this share of a goal.
WORST_ROUND = 0.7


@dataclass(frozen=True)
class Cable:
    mtu: int = 4096  # the RDMA MTU, not the interface's
    kind: str = ""  # "plain" has no UDP segmentation offload, and "gro" is plain with GRO

    def command_for(self, driver: str) -> str:
        adjust = {"": "", "plain": "single_frames", "gro": "merged_frames"}[self.kind]
        return f"use {driver} {9000 if self.mtu == 4096 else 1500} {adjust}"


@dataclass(frozen=True)
class Row:
    name: str
    command: str  # a function of speed.sh; rows with the same command share a run
    goals: Mapping[str, float]  # ratios of shca's result to those of NAMES; maximums for times
    unit: str = "Gb/s"
    column: int = 0
    cable: Cable = Cable()
    guest: str = NATIVE
    # The commands for NAMES. rdma_rxe runs the same as shca, unless it, "own" or ibsim is named.
    others: Mapping[str, str] = field(default_factory=dict)
    between_hosts: bool = False

    def command_for(self, kind: str) -> str:
        return {
            "shca": self.command,
            "rxe": "" if self.others.keys() & {"own", "ibsim"} else self.command,
            "limit": f"copy_limit {self.cable.mtu}" if self.unit == "Gb/s" else "",
            **self.others,
        }.get(kind, "")

    @property
    def is_time(self) -> bool:
        return self.unit in ("us", "ms")


def stream_rows(name: str, goals: Mapping[str, float], cable: Cable = Cable(),
                guest: str = NATIVE) -> list[Row]:
    return [Row(f"{verb}-{name}", f"stream {verb} {MIB}", goals, cable=cable, guest=guest,
                others={"tcp": "tcp_stream"} | (
                    {"siw": f"siw_stream {verb}"} if "siw" in goals else {}),
                between_hosts=guest == NATIVE and not cable.kind)
            for verb in VERBS]


def disk_rows(name: str, goals: Mapping[str, float], directions: tuple[str, ...]) -> list[Row]:
    return [Row(f"{name}-{direction}{suffix}", f"{name}_rate {work} {direction}", goals, unit,
                others={"tcp": f"TRANSPORT=tcp nvme_rate {work} {direction}"} if "tcp" in goals
                else {})
            for suffix, work, unit in (("", "sequential", "Gb/s"), ("-random", "random", "kIOPS"))
            for direction in directions]


def wide_row(name: str, command: str, unit: str = "Gb/s") -> Row:
    return Row(f"wide-{name}", command, {"rxe": 1}, unit)


def fabric_rows(name: str, column: int) -> list[Row]:
    """The time is for each cable, so it must not grow much with ten times the hosts."""
    return [Row(f"wide-{name}", "fabric_costs 600", {"ibsim": 1} if column else {}, "us", column,
                others={"ibsim": "ibsim_costs 600"}),
            Row(f"wide-{name}-x10", "fabric_costs 6000", {"own": 1.25}, "us", column,
                others={"own": "fabric_costs 600"})]


WIDE_ROWS = [
    wide_row("ud", "received_stream 3000 -c UD -l 32"),
    wide_row("uc", "received_stream 200000 -c UC"),
    wide_row("atomics", "atomic_rate", "k/s"),
    wide_row("gather", "gathered_rate 300000"),
    wide_row("odd-writes", "stream write 5001 -l 32"),
    wide_row("odd-reads", "stream read 5001 -l 16"),
    wide_row("small-reads", "stream read 200 -l 16"),
    wide_row("huge", f"stream write {48 * MIB} -t 2"),
    wide_row("on-demand", "stream write 700000 --odp"),
    wide_row("ipv6", "IP=6 stream write 700000"),
    wide_row("both-ways", "stream write 700000 -b"),
    wide_row("nfs", "nfs_rate sequential read"),
    wide_row("nfs-random", "nfs_rate random write", "kIOPS"),
    Row("wide-xrc", "with_provider stream write 700000 -c XRC", {"own": 0.8},
        others={"own": "stream write 700000"}),
    *fabric_rows("fabric-up", 0),
    *fabric_rows("discover", 1),
]

ROWS = [
    *stream_rows("4096", {"rxe": 5, "tcp": 1, "siw": 1}),
    *stream_rows("one-cpu", {"tcp": 1.25}, guest=ONE_CPU),
    *stream_rows("1024", {"rxe": 10}, Cable(1024)),
    *stream_rows("4096-plain", {"rxe": 2}, Cable(4096, "plain")),
    *stream_rows("1024-plain", {"rxe": 2.5}, Cable(1024, "plain")),
    *stream_rows("4096-gro", {"rxe": 3}, Cable(4096, "gro")),
    *stream_rows("1024-gro", {"rxe": 5}, Cable(1024, "gro")),
    Row("lists", "stream write 65536 -l 16", {"rxe": 4}),
    Row("small-lists", "message_rate -l 64", {"rxe": 6}, "k/s"),
    Row("one-device", "writes_within_device", {"rxe": 10}),
    Row("many-qps", "START_UP=traffic stream write 65536 -q 1024 -t 2", {"own": 0.8},
        others={"own": "stream write 65536"}, between_hosts=True),
    Row("many-readers", f"START_UP=traffic stream read {MIB} -q 256 -t 2", {"own": 0.8},
        others={"own": f"stream read {MIB}"}),
    *disk_rows("nvme", {"rxe": 3, "tcp": 1.25}, ("read", "write")),
    *disk_rows("iser", {"rxe": 1}, ("read",)),
    Row("ucx-bandwidth", "ucx_bandwidth", {"rxe": 3}),
    Row("mpi-bandwidth", "mpi_bandwidth", {"rxe": 3}),
    *(Row(f"late-{delay}us", f"completing_late {delay} stream write {MIB} -q 4", {"own": 0.8},
          others={"own": f"stream write {MIB} -q 4"}) for delay in (50, 200)),
    *WIDE_ROWS,

    Row("message-rate", "message_rate", {"rxe": 3}, "k/s", guest=EMULATED, between_hosts=True),
    Row("provider", "with_provider message_rate", {"own": 1}, "k/s", guest=EMULATED,
        others={"own": "message_rate"}),
    *(Row(f"latency-{name}", f"latency {verb}", {"rxe": goal}, "us", column, guest=EMULATED,
          between_hosts=True)
      for name, verb, column, goal in (("median", "send", 0, 0.5), ("99", "send", 1, 0.2),
                                       ("read", "read", 0, 0.5))),
    Row("register", "registration", {"rxe": 1}, "ms", guest=EMULATED),
    Row("connect", "connection", {"rxe": 1}, "us", guest=EMULATED, between_hosts=True),
    Row("ucx-latency", "ucx_latency", {"rxe": 1}, "us", guest=EMULATED),

    # The InfiniBand rows remove the RoCE device pair, so they must come last.
    *(Row(f"ib-{name}", f"subnet_writes {subnet}", {"rxe": 1.5},
          others={"rxe": f"stream write {MIB}"})
      for name, subnet in (("switch", "one_switch"), ("cable", "remote_pair"))),
    *(Row(f"wide-ipoib-{mode}", f"ipoib_rate {mode}", {}, others={"rxe": "", "tcp": "tcp_stream"})
      for mode in ("datagram", "connected")),
]


def without_siw(row: Row) -> Row:
    """Debian's kernels have no siw, and real hosts need not have it."""
    return replace(row, goals={kind: goal for kind, goal in row.goals.items() if kind != "siw"},
                   others={kind: line for kind, line in row.others.items() if kind != "siw"})


def sources(rows: list[Row], kind: str) -> dict[str, tuple[str, int]]:
    return {row.name: (row.command_for(kind), 0 if kind == "limit" else row.column)
            for row in rows if row.command_for(kind)}


def measure(machine: Machine, rows: list[Row], round_index: int, samples: Samples,
            script: str = SCRIPT) -> None:
    """Runs one round of `rows`. The copy limit is measured only in a guest, not between hosts."""
    for cable in dict.fromkeys(row.cable for row in rows):
        some = [row for row in rows if row.cable == cable]
        for driver in in_turns(("shca", "rxe", "siw", "tcp", "ibsim"), round_index):
            if sources(some, driver):
                run(machine, script, cable.command_for(driver))
            for kind in ("own", driver) if driver == "shca" else (driver,):
                take_samples(machine, script, kind, sources(some, kind), samples)
        if script == SCRIPT:
            take_samples(machine, script, "limit", sources(some, "limit"), samples)


def ratio(row: Row, other: str, samples: Samples) -> float:
    return median(samples[row.name, "shca"]) / median(samples[row.name, other])


def worst_ratio(row: Row, other: str, samples: Samples) -> float:
    return min(ours / theirs for ours, theirs in zip(samples[row.name, "shca"],
                                                     samples[row.name, other]))


def meets(row: Row, other: str, samples: Samples) -> bool:
    goal = row.goals[other]
    if row.is_time:
        return ratio(row, other, samples) <= goal
    return ratio(row, other, samples) >= goal and (
        row.guest == EMULATED or worst_ratio(row, other, samples) >= WORST_ROUND * goal)


def is_met(row: Row, samples: Samples) -> bool:
    return all(meets(row, other, samples) for other in row.goals)


def verdict(row: Row, other: str, samples: Samples) -> str:
    if other not in row.goals:
        return ""
    return (f"{'<=' if row.is_time else '>='} {row.goals[other]} "
            f"{'met' if meets(row, other, samples) else 'MISSED'}")


def cpu_seconds(row: Row, kind: str, samples: Samples) -> str:
    """Returns the CPU time for each gigabyte, which both ends of the connection take together."""
    loads = samples[row.name, f"{kind} load"]
    if row.unit != "Gb/s" or not loads:
        return ""
    return number(median(loads) * 8 / median(samples[row.name, kind]))


def print_table(rows: list[Row], samples: Samples) -> None:
    """Each row has a line for shca, and one for each thing that shca is compared with."""
    layout = "{:20} {:5} {:9} {:26} {:>8} {:>6} {:>6}  {}"
    print()
    print(layout.format("", "", "", "median (range)", "CPU s/GB", "ratio", "worst", "goal"))
    for row in rows:
        ours, limit = samples[row.name, "shca"], samples[row.name, "limit"]
        print(layout.format(row.name, row.unit, "shca", spread(ours),
                            cpu_seconds(row, "shca", samples), "", "",
                            f"({median(ours) / median(limit):.0%} of the limit)" if limit else "")
              .rstrip())
        for other, name in NAMES.items():
            if samples[row.name, other]:
                print(layout.format(
                    "", "", name, spread(samples[row.name, other]),
                    cpu_seconds(row, other, samples), f"{ratio(row, other, samples):.2f}",
                    "" if row.is_time else f"{worst_ratio(row, other, samples):.2f}",
                    verdict(row, other, samples)).rstrip())

    limits = {row.cable.mtu: samples[row.name, "limit"] for row in reversed(rows)
              if samples[row.name, "limit"]}
    for mtu, limit in sorted(limits.items()):
        print(f"The limit is to copy and checksum twice, on all CPUs. At MTU {mtu}: "
              f"{spread(limit)} Gb/s")
