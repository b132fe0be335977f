// SPDX-License-Identifier: GPL-2.0
#include <linux/jhash.h>
#include <linux/random.h>
#include <rdma/ib_sa.h>

#include "ib/node.h"
#include "ib/topo/neighbour.h"

/* A GID's cache entry is in one of this many consecutive slots, starting at the GID's hash. */
#define PLACES		8
#define PLACE_MASK	GENMASK(SHCA_NEIGHBOUR_BITS - 1, 0)

#define RETRY		(HZ / 2)
#define REFRESH		(10 * HZ)

#define SA_VERSION	2

/*
 * Returns the entry for @gid. If it has none, the least recently used of its slots is taken over.
 */
static struct shca_neighbour *shca_neighbour_slot(struct shca_neighbours *neighbours,
						  const union ib_gid *gid)
{
	u32 hash = jhash(gid->raw, sizeof(gid->raw), 0);
	struct shca_neighbour *oldest = NULL;

	for (int i = 0; i < PLACES; i++) {
		struct shca_neighbour *neighbour = &neighbours->all[(hash + i) & PLACE_MASK];

		if (shca_same_gid(&neighbour->gid, gid))
			return neighbour;
		if (!oldest || neighbour->used_at < oldest->used_at)
			oldest = neighbour;
	}

	*oldest = (struct shca_neighbour){ .gid = *gid };
	return oldest;
}

u32 shca_neighbour_find(struct shca_neighbours *neighbours, const union ib_gid *gid,
			struct shca_hop *hop)
{
	struct shca_neighbour *neighbour = shca_neighbour_slot(neighbours, gid);
	u64 now = get_jiffies_64();

	*hop = neighbour->hop;
	neighbour->used_at = now;
	if (now < neighbour->ask_at)
		return 0;

	/* The TID encodes the slot. A retry keeps the TID, so that a late response still counts. */
	if (!neighbour->tid)
		neighbour->tid = (get_random_u32() | 1) << SHCA_NEIGHBOUR_BITS |
				 (neighbour - neighbours->all);
	neighbour->ask_at = now + RETRY;
	return neighbour->tid;
}

const struct shca_neighbour *shca_neighbour_learn(struct shca_neighbours *neighbours,
						  const struct ib_sa_mad *answer)
{
	u32 tid = be64_to_cpu(answer->mad_hdr.tid);
	struct shca_neighbour *neighbour = &neighbours->all[tid & PLACE_MASK];
	const struct shca_path_record *path = (const void *)answer->data;
	u16 status = be16_to_cpu(answer->mad_hdr.status), lid = be16_to_cpu(path->dlid);

	if (!tid || neighbour->tid != tid || (status & IB_MGMT_MAD_STATUS_BUSY))
		return NULL;

	neighbour->tid = 0;
	neighbour->hop = (struct shca_hop){ .known = true };
	if (!status && lid < SHCA_FIRST_MLID) {
		neighbour->hop.lid = lid;
		neighbour->hop.sl = be16_to_cpu(path->qos_class_sl) & SHCA_LOW;
		neighbour->ask_at = get_jiffies_64() + REFRESH;
	}
	return neighbour;
}

void shca_neighbours_expire(struct shca_neighbours *neighbours)
{
	for (int i = 0; i < ARRAY_SIZE(neighbours->all); i++)
		neighbours->all[i].ask_at = 0;
}

void shca_neighbour_ask(struct shca_end_port *end, const union ib_gid *gid, u32 tid)
{
	int pkey_index = shca_port_find_pkey(&end->port, IB_DEFAULT_PKEY_FULL);
	struct ib_sa_mad request = {
		.mad_hdr = {
			.base_version = IB_MGMT_BASE_VERSION,
			.mgmt_class = IB_MGMT_CLASS_SUBN_ADM,
			.class_version = SA_VERSION,
			.method = IB_MGMT_METHOD_GET,
			.tid = cpu_to_be64(tid),
			.attr_id = cpu_to_be16(IB_SA_ATTR_PATH_REC),
		},
		.sa_hdr.comp_mask = IB_SA_PATH_REC_DGID | IB_SA_PATH_REC_SGID |
				    IB_SA_PATH_REC_NUMB_PATH,
	};
	struct shca_path_record *path = (void *)request.data;
	struct shca_local_route route = {};
	struct shca_own_mad mad;

	path->dgid = *gid;
	path->paths = 1;
	spin_lock(&shca_fabric_lock);
	path->sgid.global.subnet_prefix = end->address.prefix;
	path->sgid.global.interface_id = end->address.guids[0];
	route.slid = end->address.lid;
	route.dlid = end->address.sm_lid;
	route.sl = end->address.sm_sl;
	spin_unlock(&shca_fabric_lock);
	if (pkey_index < 0 || !route.dlid)
		return;

	/* Go through the egress queue, since the caller may already be deep in the stack. */
	shca_gmp_init(&mad, &request, &route, shca_port_pkey(&end->port, pkey_index), SHCA_GSI_QPN);
	shca_forward_later(shca_port0_of(end->phys), end->phys, &mad.burst,
			   shca_credits_for(&mad.burst));
}
