// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_mad.h>

#include "ib/node.h"
#include "ib/port/packets.h"

u32 shca_burst_native(const struct shca_burst *burst, u32 i, struct shca_native *packet)
{
	packet->route = burst->origin->route;
	packet->vl = burst->vl;
	packet->grh = &burst->origin->grh;
	packet->payload_len = shca_burst_packet(burst, i, &packet->hdr);
	packet->bad_icrc = burst->corrupt;
	return shca_native_len(&packet->route, packet->hdr.opcode, packet->payload_len);
}

bool shca_burst_write(struct shca_burst *burst, const struct shca_native *packet, void *to)
{
	if (packet->payload_len &&
	    !burst->payload->read(burst->payload, to + shca_native_hdr_len(packet),
				  packet->payload_len))
		return false;

	shca_native_build(to, packet);
	return true;
}

u32 shca_burst_bytes(const struct shca_burst *burst)
{
	u32 middle = shca_route_len(&burst->origin->route) + burst->mtu + SHCA_ICRC_LEN +
		     shca_middle_hdr_len(burst->hdr.opcode);
	struct shca_native packet;
	u32 bytes = shca_burst_native(burst, 0, &packet) - SHCA_VCRC_LEN;

	if (burst->packets == 1)
		return bytes;
	return bytes + (burst->packets - 2) * middle +
	       shca_burst_native(burst, burst->packets - 1, &packet) - SHCA_VCRC_LEN;
}

void shca_smp_init(struct shca_own_mad *mad, const void *smp, u16 slid, u16 dlid)
{
	mad->origin = (struct shca_origin){
		.network_type = RDMA_NETWORK_IB,
		.route = { .dlid = dlid, .slid = slid },
	};
	mad->burst = (struct shca_burst){
		.hdr.opcode = IB_OPCODE_UD_SEND_ONLY,
		.hdr.pkey = IB_DEFAULT_PKEY_FULL,
		.packets = 1,
		.length = IB_MGMT_MAD_SIZE,
		.mtu = IB_MGMT_MAD_SIZE,
		.payload = shca_bytes_init(&mad->bytes, smp, IB_MGMT_MAD_SIZE),
		.origin = &mad->origin,
		.vl = SHCA_VL15,
	};
}

void shca_gmp_init(struct shca_own_mad *mad, const void *gmp, const struct shca_local_route *route,
		   u16 pkey, u32 qpn)
{
	shca_smp_init(mad, gmp, route->slid, route->dlid);
	mad->origin.route = *route;
	mad->burst.vl = 0;
	mad->burst.hdr.pkey = pkey;
	mad->burst.hdr.dest_qpn = qpn;
	mad->burst.hdr.src_qpn = SHCA_GSI_QPN;
	mad->burst.hdr.qkey = IB_QP1_QKEY;
}
