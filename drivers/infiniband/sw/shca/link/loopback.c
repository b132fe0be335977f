// SPDX-License-Identifier: GPL-2.0
/* Between two QPs of one port a burst never becomes packets: one copy, and no CRC. */
#include "link/loopback.h"
#include "link/origin.h"
#include "link/route.h"

/* Notes whether the receiver found the sender's memory gone. */
struct watched_payload {
	struct shca_payload payload;
	struct shca_payload *inner;
	u32 left;
	bool failed;
};

static bool read_watched(struct shca_payload *payload, void *to, u32 len)
{
	struct watched_payload *watched = container_of(payload, struct watched_payload, payload);

	watched->left -= len;
	watched->failed |= !watched->inner->read(watched->inner, to, len);
	return !watched->failed;
}

/* As the packets would have on a wire, short of the headers that only one of them has. */
static u32 wire_bytes(const struct shca_burst *burst)
{
	return shca_packet_len(burst->hdr.opcode, burst->length) +
	       (burst->packets - 1) * (sizeof(struct shca_bth) + SHCA_ICRC_LEN);
}

int shca_loopback_transmit(struct shca_port *port, const struct shca_path *path,
			   struct shca_burst *burst)
{
	struct watched_payload watched = {
		.payload.read = read_watched, .inner = burst->payload, .left = burst->length,
	};
	struct shca_origin origin = { .sgid = path->av.sgid, .dgid = path->av.dgid, .local = true };
	struct shca_burst arrival = *burst;
	u32 bytes = wire_bytes(burst);
	bool taken;

	if (path->av.v1)
		origin.network_type = RDMA_NETWORK_ROCE_V1;
	else
		origin.network_type = shca_av_is_ipv4(&path->av) ? RDMA_NETWORK_IPV4 :
								   RDMA_NETWORK_IPV6;

	if (shca_hdr_flags(&burst->hdr) & SHCA_HAS_DETH) {
		struct ipv6hdr ip_hdr;

		shca_ip_hdr_build(&ip_hdr, &path->av, burst->hdr.psn, 0);
		shca_origin_set_grh(&origin, &ip_hdr, bytes);
		origin.vlan_id = path->source->vlan_id;
	}

	arrival.hdr.psn &= SHCA_PSN_MASK;
	arrival.payload = &watched.payload;
	arrival.origin = &origin;
	taken = port->receive(port, &arrival);

	/* A sender must learn of its own bad key, also if the receiver had no use for the data. */
	if (watched.left && !watched.failed)
		read_watched(&watched.payload, NULL, watched.left);
	if (watched.failed)
		return -EFAULT;
	if (!taken)
		return -ENOBUFS;

	burst->sent = burst->packets;
	shca_count(port, SHCA_TX_BURSTS, 1);
	shca_count(port, SHCA_TX_PACKETS, burst->packets);
	shca_count(port, SHCA_TX_BYTES, bytes);
	shca_count(port, SHCA_RX_PACKETS, burst->packets);
	shca_count(port, SHCA_RX_BYTES, bytes);
	return 0;
}
