#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""check_capture.py PCAP OPCODE...: scapy must compute the ICRC that each packet carries.

The opcodes, in hex, must each appear over both IPv4 and IPv6.
"""

import sys

from scapy.contrib.roce import BTH
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapReader

seen = set()
for number, (frame, _) in enumerate(RawPcapReader(sys.argv[1]), 1):
    packet = Ether(frame)
    computed = packet[BTH].compute_icrc(b"")
    if computed != frame[-4:]:
        sys.exit(f"Frame {number} has ICRC {frame[-4:].hex()}; scapy computes {computed.hex()}")
    seen.add((packet.payload.version, packet[BTH].opcode))

wanted = {(version, int(opcode, 16)) for version in (4, 6) for opcode in sys.argv[2:]}
if missing := wanted - seen:
    sys.exit(f"The capture lacks these IP versions and opcodes: {sorted(missing)}")
