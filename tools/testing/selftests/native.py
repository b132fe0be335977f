#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Native InfiniBand packets and the far end of a remote cable, written from their descriptions.

native.py check PCAP                  verify the lengths and both CRCs of each packet
native.py serve HERE THERE [VERSION]  be the end at HERE of a cable from THERE
"""

import select
import socket
import struct
import sys
import time
import zlib
from pathlib import Path

PORT = 14791
HELLO, PIECE = 1, 2
OWN_EPOCH = 0x11223344
WIDTH_4X, UP_TO_QDR = 2, 7
ERF_HEADER = 16


def vcrc(data):
    crc = 0xffff
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0xd008 if crc & 1 else 0)
    return struct.pack("<H", crc ^ 0xffff)


def icrc(data):
    masked = bytearray(data)
    if data[1] & 3 == 3:
        masked[:8] = b"\xff" * 8
        masked[8] |= 0x0f
        masked[9:12] = b"\xff" * 3
        masked[15] = masked[52] = 0xff
    else:
        masked[0] |= 0xf0
        masked[12] = 0xff
    return struct.pack("<I", zlib.crc32(masked))


def sealed(data):
    data += icrc(data)
    return data + vcrc(data)


def packets_of(path):
    data, at = Path(path).read_bytes(), 24
    assert struct.unpack_from("<I", data, 20) == (197,), "the file is not of ERF records"
    while at < len(data):
        length, = struct.unpack_from("<I", data, at + 8)
        record = data[at + 16:at + 16 + length]
        yield record[ERF_HEADER:][:struct.unpack_from(">H", record, 14)[0]]
        at += 16 + length


def check(path):
    packets = list(packets_of(path))
    for number, packet in enumerate(packets, 1):
        assert struct.unpack_from(">H", packet, 4)[0] * 4 + 2 == len(packet), f"length of {number}"
        assert sealed(packet[:-6]) == packet, f"CRCs of packet {number}"
    print(len(packets))


def datagram(payload=b"", dlid=1, lane=0, qpn=0x123456):
    """A UD SEND, with a payload of whole words."""
    lrh = struct.pack(">BBHHH", lane << 4, 2, dlid, (8 + 12 + 8 + len(payload) + 4) // 4, 2)
    return sealed(lrh + struct.pack(">BBHIIII", 0x64, 0, 0xffff, qpn, 0, 0, 5) + payload)


class End:
    def __init__(self, here, there):
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.bind((here, PORT))
        self.socket.connect((there, PORT))
        self.socket.settimeout(10)
        self.serial = 0
        while (heard := self.socket.recv(2000))[1] != HELLO:
            pass
        self.epoch, = struct.unpack_from(">I", heard, 8)

    def hello(self, version=1, epoch=None, own=OWN_EPOCH, widths=WIDTH_4X):
        return struct.pack(">BBHIIBBBxQ", version, HELLO, 0, epoch or self.epoch, own, widths,
                           UP_TO_QDR, 7, 0xabc)

    def piece(self, data, length, offset=0, epoch=None, cable=0):
        return struct.pack(">BBHIHHHBx", 1, PIECE, cable, epoch or self.epoch, self.serial,
                           length, offset, 0) + data

    def pieces(self, packet, size=100):
        self.serial += 1
        return [self.piece(packet[at:at + size].ljust(size, b"\xee"), len(packet), at)
                for at in range(0, len(packet), size)]

    def send(self, *datagrams):
        for each in datagrams:
            self.socket.send(each)
            time.sleep(0.001)

    def send_packets(self, *packets):
        for packet in packets:
            self.send(*self.pieces(packet))


def flipped(packet, at):
    return packet[:at] + bytes([packet[at] ^ 1]) + packet[at + 1:]


def with_bad_icrc(packet):
    body = flipped(packet[:-2], len(packet) - 3)
    return body + vcrc(body)


def mixed(end):
    """Send two good packets with their fragments interleaved."""
    first, second = end.pieces(datagram(b"a" * 400)), end.pieces(datagram(b"b" * 400))
    # The first packet reuses the number of an earlier packet that was never completed.
    end.send(first[0][:-1] + b"?", *first[1:3])
    end.send(*(piece for pair in zip(first, second) for piece in pair))


def damaged(end):
    """Cause ten errors. The packet with a bad ICRC also counts as received."""
    good = datagram(b"a" * 400)
    pieces = end.pieces(good)
    end.send(*pieces[:1], *pieces[2:])
    end.send(end.piece(good, 0), end.piece(good, 0xffff), end.piece(good, 100, 100))
    end.send_packets(flipped(good, 50), with_bad_icrc(good), b"short", sealed(good[:-10]),
                     datagram(lane=3), datagram(b"a" * 256, qpn=0))


def foreign(end):
    """Send datagrams that must neither be counted nor change the link."""
    good, wrong = datagram(), end.epoch ^ 1
    end.send(end.piece(good, len(good), epoch=wrong), end.piece(good, len(good), cable=1),
             end.hello(epoch=wrong, own=5, widths=0), end.hello(version=2, epoch=wrong),
             end.hello(own=5)[:-1], end.piece(b"", len(good)), b"\x01\x09" + bytes(30), b"x", b"")


CASES = {
    "mixed": mixed,
    "damaged": damaged,
    "foreign": foreign,
    "captured": lambda end, path: end.send_packets(*packets_of(path)),
    "captured_flipped": lambda end, path: end.send_packets(*map(with_bad_icrc, packets_of(path))),
}


def serve(here, there, version="1"):
    """Keeps the link up, and runs each case that a line of the input names."""
    end = End(here, there)
    while True:
        end.send(end.hello(int(version)))
        if not select.select([sys.stdin], [], [], 0.2)[0]:
            continue
        words = sys.stdin.readline().split()
        if not words:
            return
        CASES[words[0]](end, *words[1:])
        print("done", flush=True)


if __name__ == "__main__":
    check(sys.argv[2]) if sys.argv[1] == "check" else serve(*sys.argv[2:])
