#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""widen_rd.py FROM TO: copies a capture, with eight more bytes after the BTH of each RD packet.

Wireshark takes that BTH to be 20 bytes long, and so reads the headers after it too late.
"""

import sys

from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapReader, wrpcap

BTH = 14 + 20 + 8

wrpcap(sys.argv[2], [
    Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02") / IP(src="192.0.2.1", dst="192.0.2.2")
    / UDP(sport=50000, dport=4791) / (frame[BTH:BTH + 12] + bytes(8) + frame[BTH + 12:])
    for frame, _ in RawPcapReader(sys.argv[1]) if frame[BTH] >> 5 == 2])
