// SPDX-License-Identifier: GPL-2.0
/*
 * relay TAP TAP QUIRK: a cable that does what nft and tc cannot. The quirks are:
 *
 *	reorder=PERCENT	that share of the frames is overtaken by the next one to three. netem can
 *			only reorder by time, not by places.
 *	spoil		both taps offer UDP segmentation, but lose each skb that needs it
 *	whole-reads	a repeated READ is lost unless it ends where an original did, at MTU 1024
 *	no-credits	each ACK announces 0 credits
 *
 * The last two see only IPv4.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <linux/ip.h>
#include <linux/udp.h>
#include <linux/virtio_net.h>
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <zlib.h>

#define MAX_PLACES	3
#define IDLE_MS		1
#define BATCH		16
#define MTU		1024
#define READS_KEPT	1024

#define READ_REQUEST	0x0c
#define ACKNOWLEDGE	0x11
#define RESENT		0x80	/* shca sets the Solicited Event bit in a repeated READ */

/* The bytes that the ICRC covers, up to the end of a RETH. */
struct packet {
	struct iphdr ip;
	struct udphdr udp;
	uint8_t opcode, flags;
	uint16_t pkey;
	uint32_t qpn, psn;
	union {
		struct {
			uint32_t va[2], rkey, length;
		} reth;
		struct {
			uint8_t syndrome, msn[3];
			uint32_t icrc;
		} ack;
	};
};

struct frame {
	int places;		/* frames yet to overtake it; 0 if the slot is free */
	ssize_t length;
	union {
		struct {
			struct virtio_net_hdr offloads;
			struct ethhdr ethernet;
			struct packet packet;
		};
		char bytes[1 << 17];
	};
};

struct direction {
	int from, to;
	unsigned int count;
	struct frame recent[MAX_PLACES + 1];
};

static int percent;
static const char *quirk;

static int attach(const char *name)
{
	struct ifreq request = { .ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR };
	int fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK);

	snprintf(request.ifr_name, IFNAMSIZ, "%s", name);
	if (fd < 0 || ioctl(fd, TUNSETIFF, &request))
		err(1, "cannot open %s", name);
	if (!strcmp(quirk, "spoil") &&
	    ioctl(fd, TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_USO4 | TUN_F_USO6))
		err(1, "%s cannot offer UDP segmentation", name);
	return fd;
}

static bool is_short_repeat(const struct packet *read)
{
	static uint64_t ends[READS_KEPT];
	static unsigned int count;
	uint32_t psn = ntohl(read->psn) + (ntohl(read->reth.length) + MTU - 1) / MTU;
	uint64_t end = (uint64_t)read->qpn << 32 | (psn & 0xffffff);

	if (!(read->flags & RESENT))
		ends[count++ % READS_KEPT] = end;
	for (int i = 0; i < READS_KEPT; i++)
		if (ends[i] == end)
			return false;
	return true;
}

static void clear_credits(struct packet *ack)
{
	static const uint64_t lrh = ~0ULL;
	struct packet masked;

	ack->ack.syndrome = 0;
	ack->udp.check = 0;
	masked = *ack;
	masked.ip.tos = 0xff;
	masked.ip.ttl = 0xff;
	masked.ip.check = 0xffff;
	masked.udp.check = 0xffff;
	masked.qpn |= htonl(0xff000000);
	ack->ack.icrc = htole32(crc32(crc32(0, (void *)&lrh, sizeof(lrh)), (void *)&masked,
				      offsetof(struct packet, ack.icrc)));
}

/* Applies any quirk but reordering. Returns false if the frame is lost. */
static bool survives(struct frame *frame)
{
	struct packet *packet = &frame->packet;

	if (frame->offloads.gso_type)
		return false;
	if (frame->ethernet.h_proto != htons(ETH_P_IP) || packet->ip.protocol != IPPROTO_UDP ||
	    packet->udp.dest != htons(4791))
		return true;

	if (!strcmp(quirk, "no-credits") && packet->opcode == ACKNOWLEDGE &&
	    packet->ack.syndrome < 0x20)
		clear_credits(packet);
	return strcmp(quirk, "whole-reads") || packet->opcode != READ_REQUEST ||
	       !is_short_repeat(packet);
}

static struct frame *frame_at(struct direction *way, unsigned int index)
{
	return &way->recent[index % (MAX_PLACES + 1)];
}

static void pass(const struct direction *way, const struct frame *frame)
{
	if (write(way->to, frame->bytes, frame->length) < 0)
		err(1, "cannot write a frame");
}

/*
 * Counts one more overtaking for each held frame, and sends those that are due. Returns true if any
 * is still held.
 */
static bool move_up(struct direction *way)
{
	bool holding = false;

	for (unsigned int age = MAX_PLACES; age; age--) {
		struct frame *frame = frame_at(way, way->count - age);

		if (frame->places && !--frame->places)
			pass(way, frame);
		holding |= frame->places;
	}
	return holding;
}

static void relay(struct direction *way)
{
	for (int i = 0; i < BATCH; i++) {
		struct frame *frame = frame_at(way, way->count);

		frame->length = read(way->from, frame->bytes, sizeof(frame->bytes));
		if (frame->length < 0)
			return;
		if (!survives(frame))
			continue;

		if (rand() % 100 < percent)
			frame->places = 1 + rand() % MAX_PLACES;
		else
			pass(way, frame);
		move_up(way);
		way->count++;
	}
}

int main(int argc, char **argv)
{
	static struct direction ways[2];
	struct pollfd taps[2];
	int timeout = -1;

	if (argc != 4)
		errx(2, "usage: relay TAP TAP QUIRK");
	quirk = argv[3];
	if (!strncmp(quirk, "reorder=", 8))
		percent = atoi(quirk + 8);
	for (int i = 0; i < 2; i++) {
		taps[i] = (struct pollfd){ .fd = attach(argv[1 + i]), .events = POLLIN };
		ways[i].from = taps[i].fd;
		ways[!i].to = taps[i].fd;
	}

	/*
	 * Relay until the interfaces are deleted. Held frames are released when the cable is idle.
	 */
	for (;;) {
		timeout = poll(taps, 2, timeout) ? IDLE_MS : -1;
		for (int i = 0; i < 2; i++) {
			if (taps[i].revents & POLLERR)
				return 0;
			if (taps[i].revents)
				relay(&ways[i]);
			while (timeout < 0 && move_up(&ways[i]))
				;
		}
	}
}
