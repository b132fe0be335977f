# SPDX-License-Identifier: GPL-2.0
"""The cable between two guests. Each end is a list of descriptors, one for each queue."""

import fcntl
import os
import socket
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from .cache import call

TUNSETIFF = 0x400454ca
TAP_FLAGS = 0x0002 | 0x0100 | 0x1000  # IFF_TAP, IFF_MULTI_QUEUE and IFF_NO_PI


def open_queue(tap: str) -> int:
    queue = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(queue, TUNSETIFF, struct.pack("16sH22x", tap.encode(), TAP_FLAGS))
    return queue


def bridged_taps(queues: int) -> list[list[int]]:
    """Move this thread to a new network namespace, which ends when the taps are closed."""
    os.unshare(os.CLONE_NEWNET)
    for setting in Path("/proc/sys/net").glob("ipv6/conf/default/disable_ipv6"):
        setting.write_text("1")
    ends = [[open_queue(f"tap{side}") for _ in range(queues)] for side in range(2)]
    call("ip", "-batch", "-", stdin="link add name cable up type bridge\n" + "".join(
        f"link set tap{side} mtu 9000 txqueuelen 10000 master cable up\n" for side in range(2)))
    return ends


@contextmanager
def lay(user_mode: bool, queues: int) -> Iterator[list[list[int]]]:
    """QEMU gives a virtio NIC several queues only on a tap."""
    if queues > 1:
        with ThreadPoolExecutor(1) as thread:
            ends = thread.submit(bridged_taps, queues).result()
    else:
        ends = [[end.detach()] for end in socket.socketpair(
            type=socket.SOCK_DGRAM if user_mode else socket.SOCK_STREAM)]
    try:
        yield ends
    finally:
        for descriptor in ends[0] + ends[1]:
            os.close(descriptor)
