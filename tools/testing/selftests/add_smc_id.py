#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Does the job of `smcr ueid add`, which Debian lacks. The argument is SMC's netlink family."""

import socket
import struct
import sys

NETLINK_GENERIC, REQUEST_WITH_ACK, ADD_UEID, ENTRY = 16, 5, 10, 1

name = b"TEST".ljust(32) + b"\0"
body = struct.pack("BBHHH", ADD_UEID, 1, 0, 4 + len(name), ENTRY) + name + bytes(3)
with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC) as netlink:
    netlink.send(struct.pack("IHHII", 16 + len(body), int(sys.argv[1], 0), REQUEST_WITH_ACK, 1, 0)
                 + body)
    sys.exit(-struct.unpack_from("i", netlink.recv(4096), 16)[0])
