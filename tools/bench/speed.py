# SPDX-License-Identifier: GPL-2.0
"""Compares shca's speed on a lossless path with rdma_rxe, TCP and the copy-and-checksum limit."""

from dataclasses import dataclass
from statistics import median

from .figures import DRIVERS, Machine, Samples, in_turns, run, spread, take_samples

SCRIPT = "speed.sh"
MEMORY = "2G"
VERBS = ("write", "read", "send")


@dataclass(frozen=True)
class Cable:
    mtu: int = 4096  # the RDMA MTU, not the interface's
    plain: bool = False  # the interfaces have no UDP segmentation offload

    def command_for(self, driver: str) -> str:
        return f"use {driver} {9000 if self.mtu == 4096 else 1500}" + " single_frames" * self.plain


@dataclass(frozen=True)
class Row:
    name: str
    command: str  # a function of speed.sh; rows with the same command share a run
    goal: float  # ratio of shca's result to rdma_rxe's or to `own`; a maximum for times
    unit: str = "Gb/s"
    column: int = 0
    cable: Cable = Cable()
    over_tcp: str = ""  # the command that does the same without RDMA
    on_rxe: str = ""  # the command for rdma_rxe, if it cannot run `command`
    own: str = ""  # a command for shca, to compare with in place of rdma_rxe
    own_name: str = "1 QP"
    beats_tcp: bool = False  # the goal also requires shca to be at least as fast as TCP
    between_hosts: bool = True

    def command_for(self, kind: str) -> str:
        return {
            "shca": self.command,
            "own": self.own,
            "rxe": "" if self.own else self.on_rxe or self.command,
            "tcp": self.over_tcp,
            "limit": f"copy_limit {self.cable.mtu}" if self.unit == "Gb/s" else "",
        }[kind]

    @property
    def is_time(self) -> bool:
        return self.unit in ("us", "ms")


def bandwidth_rows(cable: Cable, goal: float) -> list[Row]:
    return [Row(f"{verb}-{cable.mtu}" + "-plain" * cable.plain, f"bandwidth {verb}", goal,
                cable=cable, over_tcp="tcp_bandwidth", between_hosts=not cable.plain)
            for verb in VERBS]


ROWS = [
    *bandwidth_rows(Cable(4096), 4),
    *bandwidth_rows(Cable(1024), 10),
    *bandwidth_rows(Cable(4096, plain=True), 2),
    *bandwidth_rows(Cable(1024, plain=True), 2),
    Row("one-device", "writes_within_device", 10, between_hosts=False),
    Row("message-rate", "message_rate", 3, "k/s"),
    Row("provider", "with_provider message_rate", 1, "k/s", own="message_rate", own_name="stock",
        between_hosts=False),
    Row("latency-median", "latency send", 0.5, "us"),
    Row("latency-99", "latency send", 0.2, "us", column=1),
    Row("latency-read", "latency read", 0.5, "us"),
    Row("many-qps", "many_qps", 0.8, own="bandwidth write"),
    Row("register", "registration", 1, "ms", between_hosts=False),
    Row("connect", "connection", 1, "us"),
    Row("nvme-read", "nvme_reads", 3, over_tcp="nvme_tcp_reads", beats_tcp=True,
        between_hosts=False),
    Row("nvme-random", "nvme_reads", 2, "kIOPS", column=1, over_tcp="nvme_tcp_reads",
        between_hosts=False),
    Row("iser-read", "iser_reads", 1, between_hosts=False),
    Row("iser-random", "iser_reads", 1, "kIOPS", column=1, between_hosts=False),
    Row("ucx-bandwidth", "ucx", 1, between_hosts=False),
    Row("ucx-latency", "ucx", 1, "us", column=1, between_hosts=False),
    # The InfiniBand rows remove the RoCE device pair, so they must come last.
    Row("ib-switch", "subnet_writes one_switch", 1.5, on_rxe="bandwidth write",
        between_hosts=False),
    Row("ib-cable", "subnet_writes remote_pair", 1.5, on_rxe="bandwidth write",
        between_hosts=False),
]


def sources(rows: list[Row], kind: str) -> dict[str, tuple[str, int]]:
    return {row.name: (row.command_for(kind), 0 if kind == "limit" else row.column)
            for row in rows if row.command_for(kind)}


def measure(machine: Machine, rows: list[Row], round_index: int, samples: Samples,
            script: str = SCRIPT) -> None:
    """Runs one round of `rows`. The copy limit is measured only in a guest, not between hosts."""
    for cable in dict.fromkeys(row.cable for row in rows):
        some = [row for row in rows if row.cable == cable]
        for driver in (*in_turns(DRIVERS, round_index), "tcp"):
            if sources(some, driver):
                run(machine, script, cable.command_for(driver))
            for kind in ("own", driver) if driver == "shca" else (driver,):
                take_samples(machine, script, kind, sources(some, kind), samples)
        if script == SCRIPT:
            take_samples(machine, script, "limit", sources(some, "limit"), samples)


def ratio(row: Row, samples: Samples) -> float:
    other = "own" if row.own else "rxe"
    return median(samples[row.name, "shca"]) / median(samples[row.name, other])


def is_met(row: Row, samples: Samples) -> bool:
    if row.beats_tcp and median(samples[row.name, "shca"]) < median(samples[row.name, "tcp"]):
        return False
    return ratio(row, samples) <= row.goal if row.is_time else ratio(row, samples) >= row.goal


def verdict(row: Row, samples: Samples) -> str:
    return (f"{'<=' if row.is_time else '>='} {row.goal}{', TCP' * row.beats_tcp} "
            f"{'met' if is_met(row, samples) else 'MISSED'}")


def print_table(rows: list[Row], samples: Samples) -> None:
    layout = "{:17} {:5} {:24} {:30} {:>6}  {:17} {:>8}  {}"
    print()
    print(layout.format("", "", "shca: median (range)", "rdma_rxe: median (range)", "ratio", "goal",
                        "of limit", "TCP"))
    for row in rows:
        ours, limit = samples[row.name, "shca"], samples[row.name, "limit"]
        other = (f"{row.own_name}: {spread(samples[row.name, 'own'])}" if row.own else
                 spread(samples[row.name, "rxe"]))
        print(layout.format(row.name, row.unit, spread(ours), other, f"{ratio(row, samples):.2f}",
                            verdict(row, samples),
                            f"{median(ours) / median(limit):.0%}" if limit else "",
                            spread(samples[row.name, "tcp"])).rstrip())

    limits = {row.cable.mtu: samples[row.name, "limit"] for row in reversed(rows)
              if samples[row.name, "limit"]}
    for mtu, limit in sorted(limits.items()):
        print(f"Only copying and checksumming twice, on all CPUs, MTU {mtu}: {spread(limit)} Gb/s")
