// SPDX-License-Identifier: GPL-2.0
/*
 * Loopback between two QPs of one port. The burst never becomes packets, so its payload is copied
 * just once and needs no CRC.
 */
#include "link/datapath.h"
#include "roce/origin.h"
#include "roce/route.h"

/* Returns about how many bytes the packets of @burst would have on a wire, for the counters. */
static u32 shca_loopback_wire_bytes(const struct shca_burst *burst)
{
	return shca_packet_len(burst->hdr.opcode, burst->length) +
	       (burst->packets - 1) * (shca_middle_hdr_len(burst->hdr.opcode) + SHCA_ICRC_LEN);
}

int shca_loopback_transmit(struct shca_port *port, const struct shca_roce_path *path,
			   struct shca_burst *burst)
{
	struct shca_origin origin = {
		.sgid = path->av.sgid,
		.dgid = path->av.dgid,
		.scope = { path->av.scope.net, path->loopback_segment },
		.dgid_index = path->source->index,
		.local = true,
	};
	struct shca_watched_payload watched;
	struct shca_burst arrival = *burst;
	u32 bytes = shca_loopback_wire_bytes(burst);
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
	arrival.origin = &origin;
	shca_payload_watch(&watched, &arrival);
	taken = shca_port_receive(port, &arrival);

	/*
	 * The sender must get an error for a bad L_Key even if the receiver did not read the data.
	 */
	if (!shca_payload_finish(&watched))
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
