// SPDX-License-Identifier: GPL-2.0
/*
 * Credits on a remote cable. Each end says how much it has sent on each lane, and up to what
 * count the other may send. Both are totals, so one grant makes up for whatever was lost.
 */
#include "ib/node.h"
#include "ib/tunnel/remote.h"

/* A grant is due once it would give this share of the buffer more than the last. */
#define GRANT_SHARE	4

static u32 limit_for(const struct shca_remote *remote, u8 lane)
{
	const struct shca_ibport *in = remote->port;

	return atomic_read(&remote->lanes[lane].received) + READ_ONCE(in->buffer.size) -
	       atomic_read(&in->buffer.used[lane]);
}

bool shca_remote_has_credit(const struct shca_remote *remote, u8 lane, u32 under_way)
{
	const struct shca_remote_lane *state = &remote->lanes[lane];

	return lane == SHCA_MANAGEMENT_VL || !READ_ONCE(remote->peer_has_credits) ||
	       (s32)(READ_ONCE(state->limit) - atomic_read(&state->sent) - under_way) > 0;
}

void shca_remote_review_credits(struct shca_remote *remote, u8 lane)
{
	s32 more = limit_for(remote, lane) - READ_ONCE(remote->lanes[lane].granted);
	s32 enough = READ_ONCE(remote->port->buffer.size) / GRANT_SHARE;

	if (READ_ONCE(remote->peer_has_credits) && more >= enough)
		shca_egress_tell(&remote->port->egress, SHCA_EGRESS_GRANT);
}

void shca_remote_grant(struct shca_remote *remote, bool ask)
{
	struct shca_cable_grant grant = {
		.hdr = shca_remote_hdr(remote, SHCA_CABLE_GRANT),
		.flags = ask ? SHCA_GRANT_ASKS : 0,
	};

	if (!READ_ONCE(remote->peer_has_credits) || READ_ONCE(remote->port->link.state) == IB_PORT_DOWN)
		return;

	for (int lane = 0; lane < SHCA_DATA_LANES; lane++) {
		WRITE_ONCE(remote->lanes[lane].granted, limit_for(remote, lane));
		grant.lanes[lane].sent = cpu_to_be32(atomic_read(&remote->lanes[lane].sent));
		grant.lanes[lane].limit = cpu_to_be32(remote->lanes[lane].granted);
	}
	shca_remote_say(remote, &grant, sizeof(grant));
}

void shca_remote_ask_for_credits(struct shca_remote *remote, u64 now, u64 interval)
{
	if (now < remote->asked_at + interval)
		return;

	remote->asked_at = now;
	shca_remote_grant(remote, true);
}

void shca_remote_hear_grant(struct shca_remote *remote, const struct shca_cable_grant *grant)
{
	if (be32_to_cpu(grant->hdr.epoch) != READ_ONCE(remote->epoch))
		return;

	for (int lane = 0; lane < SHCA_DATA_LANES; lane++) {
		atomic_set(&remote->lanes[lane].received, be32_to_cpu(grant->lanes[lane].sent));
		WRITE_ONCE(remote->lanes[lane].limit, be32_to_cpu(grant->lanes[lane].limit));
	}
	shca_egress_tell(&remote->port->egress,
			 grant->flags & SHCA_GRANT_ASKS ? SHCA_EGRESS_GRANT : SHCA_EGRESS_WORK);
}
