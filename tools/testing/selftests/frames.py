#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Writes frames for tests to send, a file each, and prints a line about each.

frames.py faulty FOLDER MAC SOURCE DESTINATION SOURCE6 DESTINATION6
frames.py captured FOLDER ROCE_VERSION PCAP...
"""

import sys
from ipaddress import IPv6Address
from pathlib import Path

from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP, IPOption_NOP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapReader

RC_SEND_ONLY, RC_WRITE_ONLY, UD_SEND_ONLY, CNP = 0x04, 0x0A, 0x64, 0x81
GSI_QP, GSI_QKEY = 1, 0x80010000
NO_QP = 0xABCDEF
ETHERNET = 1
ROCE_V1 = 0x8915
V1_PSN_END = 14 + 40 + 11


def flip_psn_bit(frame):
    """Flip a PSN bit and keep the UDP checksum valid, so that only the ICRC detects it."""
    packet = Ether(frame)
    datagram = bytearray(bytes(packet[UDP].payload))
    datagram[11] ^= 1
    packet[UDP].remove_payload()
    if packet[UDP].chksum:
        packet[UDP].chksum = None
    return bytes(packet / bytes(datagram))


def faulty(mac, source, destination, source6, destination6):
    """Yield each faulty frame, after the name of the counter that it must raise."""
    def carry(network, payload):
        return bytes(Ether(src="02:00:00:00:00:01", dst=mac) / network
                     / UDP(sport=50000, dport=4791, chksum=0) / payload)

    def mad(qkey=GSI_QKEY, length=256, **fields):
        deth = qkey.to_bytes(4, "big") + GSI_QP.to_bytes(4, "big")
        return BTH(**{"opcode": UD_SEND_ONLY, "dqpn": GSI_QP, **fields}) / (deth + bytes(length))

    ipv4 = IP(src=source, dst=destination, flags="DF", id=0x1234)
    ipv6 = IPv6(src=source6, dst=destination6)
    for network in ipv4, ipv6:
        yield "drop_no_qp", carry(network, mad(dqpn=NO_QP))
        yield "drop_bad_icrc", flip_psn_bit(carry(network, mad()))
        yield "drop_short", carry(network, bytes(15))
    yield "drop_short", carry(ipv4, BTH(opcode=RC_WRITE_ONLY, dqpn=GSI_QP) / bytes(12))
    yield "drop_bad_opcode", carry(ipv4, mad(opcode=0x1F))
    yield "drop_bad_opcode", carry(ipv4, mad(opcode=0x7F))
    yield "drop_bad_version", carry(ipv4, mad(version=1))
    yield "drop_bad_length", carry(ipv4, BTH(opcode=RC_SEND_ONLY, dqpn=GSI_QP, padcount=3))
    yield "drop_bad_length", carry(ipv4, mad(length=24))
    yield "drop_bad_version", carry(ipv4, mad())
    yield "drop_bad_pkey", carry(ipv4, mad(pkey=0x8123))
    yield "drop_bad_qkey", carry(ipv4, mad(qkey=0x1234))
    yield "drop_wrong_service", carry(ipv4, mad(opcode=RC_SEND_ONLY))
    ipv4.options = [IPOption_NOP()] * 4
    yield "drop_bad_ip", carry(ipv4, mad())


def captured(version, *paths):
    """Yields "DESTINATION_MAC DESTINATION_IP intact|cnp|padded|flipped", and the frame."""
    for path in paths:
        with RawPcapReader(path) as reader:
            frames = [frame for frame, _ in reader] if reader.linktype == ETHERNET else []
        for frame in frames:
            packet = Ether(frame)
            if version == "1" and packet.type == ROCE_V1:
                dgid = IPv6Address(bytes(packet.payload)[24:40])
                to = f"{packet.dst} {dgid.ipv4_mapped or dgid}"
                flipped = bytearray(frame)
                flipped[V1_PSN_END] ^= 1
                yield f"{to} intact", frame
                yield f"{to} padded", frame + bytes(6)
                yield f"{to} flipped", flipped
            elif version == "2" and UDP in packet and packet[UDP].dport == 4791:
                to = f"{packet.dst} {packet[UDP].underlayer.dst}"
                kind = "cnp" if packet[BTH].opcode == CNP else "intact"
                yield f"{to} {kind}", frame
                yield f"{to} flipped", flip_psn_bit(frame)


if __name__ == "__main__":
    _, kind, folder, *arguments = sys.argv
    source = {"faulty": faulty, "captured": captured}[kind]
    for number, (description, frame) in enumerate(source(*arguments)):
        path = Path(folder, f"{number}.frame")
        path.write_bytes(frame)
        print(path, description)
