// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <linux/if_ether.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <netpacket/packet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "forger.h"

#define ROCE_PORT	4791
#define BTH_LEN		12
#define ICRC_LEN	4

struct frame {
	struct iphdr ip;
	struct udphdr udp;
	uint8_t bth[BTH_LEN];
	uint8_t rest[3 * FORGER_MTU];
};

static struct sockaddr_ll wire = { AF_PACKET, .sll_halen = ETH_ALEN, .sll_addr = { 2, [5] = 0xb } };
static int wire_fd;

void open_forger(void)
{
	wire.sll_protocol = htons(ETH_P_IP);
	wire.sll_ifindex = if_nametoindex("va");
	wire_fd = socket(AF_PACKET, SOCK_DGRAM, 0);
	EQUAL(bind(wire_fd, (void *)&wire, sizeof(wire)), 0);
}

static uint8_t *put(uint8_t *at, uint64_t value, int bytes)
{
	while (bytes--)
		*at++ = value >> 8 * bytes;
	return at;
}

static uint32_t get(const uint8_t *at)
{
	return (uint32_t)at[0] << 24 | at[1] << 16 | at[2] << 8 | at[3];
}

static uint32_t crc32(uint32_t crc, const void *bytes, size_t length)
{
	for (const uint8_t *byte = bytes; length--; byte++) {
		crc ^= *byte;
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return crc;
}

static uint32_t icrc(struct frame masked, size_t length)
{
	const uint64_t ones = -1;

	masked.ip.tos = 0xff;
	masked.ip.ttl = 0xff;
	masked.ip.check = 0xffff;
	masked.udp.check = 0xffff;
	masked.bth[4] = 0xff;
	return htole32(~crc32(crc32(-1, &ones, sizeof(ones)), &masked, length));
}

static uint16_t ip_checksum(const struct iphdr *ip)
{
	uint16_t words[sizeof(*ip) / 2];
	uint32_t sum = 0;

	memcpy(words, ip, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		sum += words[i];
	return ~(sum % 0xffff);
}

static uint8_t *put_headers(uint8_t *at, const struct packet *packet)
{
	at = put(at, packet->opcode << 8 | -packet->length % 4 << 4, 2);
	at = put(at, 0xffff, 2);
	at = put(at, b.qp->qp_num, 4);
	at = put(at, 1U << 31 | (packet->psn & 0xffffff), 4);

	switch (packet->opcode) {
	case OP_WRITE_FIRST:
	case OP_WRITE_ONLY:
	case OP_READ:
		return put(put(put(at, packet->address, 8), packet->key, 4), packet->range, 4);
	case OP_FETCH_ADD:
		return put(put(put(put(at, packet->address, 8), packet->key, 4), 1, 8), 0, 8);
	case OP_RESPONSE_ONLY:
		return put(at, 0, 4);
	default:
		return at;
	}
}

void forge(const struct packet *packet)
{
	struct frame frame = {
		.ip = { .version = 4, .ihl = 5, .frag_off = htons(IP_DF), .ttl = 64,
			.protocol = IPPROTO_UDP },
		.udp = { .source = htons(50000), .dest = htons(ROCE_PORT) },
	};
	uint8_t *start = (uint8_t *)&frame;
	uint8_t *payload = put_headers(start + offsetof(struct frame, bth), packet);
	size_t length = payload - start + packet->length + -packet->length % 4;
	uint32_t crc;

	memcpy(payload, packet->payload, packet->length);
	memcpy(&frame.ip.saddr, &gids[0].raw[12], 4);
	memcpy(&frame.ip.daddr, &gids[1].raw[12], 4);
	frame.ip.tot_len = htons(length + ICRC_LEN);
	frame.udp.len = htons(length + ICRC_LEN - sizeof(frame.ip));
	frame.ip.check = ip_checksum(&frame.ip);
	crc = icrc(frame, length);
	memcpy(start + length, &crc, ICRC_LEN);
	CHECK(sendto(wire_fd, start, length + ICRC_LEN, 0, (void *)&wire, sizeof(wire)) > 0);
}

bool overhear(struct packet *packet, int milliseconds)
{
	size_t headers, pad;
	struct frame frame;
	ssize_t length;

	do {
		if (!becomes_readable(wire_fd, milliseconds))
			return false;
		length = recv(wire_fd, &frame, sizeof(frame), 0);
	} while (frame.ip.protocol != IPPROTO_UDP || frame.udp.dest != htons(ROCE_PORT) ||
		 get(frame.bth + 4) != FORGER_QPN);

	headers = frame.bth[0] == OP_READ ? 16 : frame.bth[0] == OP_ATOMIC_ACK ? 12 : 4;
	pad = frame.bth[1] >> 4 & 3;
	*packet = (struct packet){
		.opcode = frame.bth[0],
		.psn = get(frame.bth + 8) & 0xffffff,
		.syndrome = frame.rest[0],
		.length = length - offsetof(struct frame, rest) - headers - pad - ICRC_LEN,
	};
	CHECK(packet->length <= FORGER_MTU);
	EQUAL(frame.bth[1] & 0xf, 0);
	EQUAL(frame.bth[8] & 0x7f, 0);
	memcpy(packet->payload, frame.rest + headers, packet->length);
	while (pad--)
		EQUAL(frame.rest[headers + packet->length + pad], 0);
	return true;
}
