// SPDX-License-Identifier: GPL-2.0
/*
 * Credits on a remote cable. In a grant, each end says how much it has sent on each VL, and up to
 * what total the other end may send. Both are running totals, so one grant makes up for any lost
 * ones.
 */
#include "ib/node.h"
#include "ib/tunnel/remote.h"

/* A new grant is due once it would raise the limit by the buffer's size divided by this. */
#define GRANT_SHARE	4

static u32 shca_remote_limit_for(const struct shca_remote *remote, u8 vl)
{
	const struct shca_phys_port *in = remote->port;

	return atomic_read(&remote->vls[vl].received) + READ_ONCE(in->buffer.size) -
	       atomic_read(&in->buffer.used[vl]);
}

bool shca_remote_has_credit(const struct shca_remote *remote, u8 vl, u32 in_flight)
{
	const struct shca_remote_vl *state = &remote->vls[vl];

	return vl == SHCA_VL15 || !READ_ONCE(remote->peer_has_credits) ||
	       (s32)(READ_ONCE(state->limit) - atomic_read(&state->sent) - in_flight) > 0;
}

void shca_remote_review_credits(struct shca_remote *remote, u8 vl)
{
	s32 more = shca_remote_limit_for(remote, vl) - READ_ONCE(remote->vls[vl].granted);
	s32 enough = READ_ONCE(remote->port->buffer.size) / GRANT_SHARE;

	if (READ_ONCE(remote->peer_has_credits) && more >= enough)
		shca_egress_post(&remote->port->egress, SHCA_EGRESS_GRANT);
}

void shca_remote_grant(struct shca_remote *remote, bool ask)
{
	struct shca_cable_grant grant = {
		.hdr = shca_remote_hdr(remote, SHCA_CABLE_GRANT),
		.flags = ask ? SHCA_GRANT_ASKS : 0,
	};

	if (!READ_ONCE(remote->peer_has_credits) ||
	    READ_ONCE(remote->port->link.state) == IB_PORT_DOWN)
		return;

	for (int vl = 0; vl < SHCA_DATA_VLS; vl++) {
		WRITE_ONCE(remote->vls[vl].granted, shca_remote_limit_for(remote, vl));
		grant.vls[vl].sent = cpu_to_be32(atomic_read(&remote->vls[vl].sent));
		grant.vls[vl].limit = cpu_to_be32(remote->vls[vl].granted);
	}
	shca_remote_send_control(remote, &grant, sizeof(grant));
}

void shca_remote_ask_for_credits(struct shca_remote *remote, u64 now, u64 interval)
{
	if (now < remote->asked_at + interval)
		return;

	remote->asked_at = now;
	shca_remote_grant(remote, true);
}

void shca_remote_receive_grant(struct shca_remote *remote, const struct shca_cable_grant *grant)
{
	if (be32_to_cpu(grant->hdr.epoch) != READ_ONCE(remote->epoch))
		return;

	for (int vl = 0; vl < SHCA_DATA_VLS; vl++) {
		atomic_set(&remote->vls[vl].received, be32_to_cpu(grant->vls[vl].sent));
		WRITE_ONCE(remote->vls[vl].limit, be32_to_cpu(grant->vls[vl].limit));
	}
	shca_egress_post(&remote->port->egress,
			 grant->flags & SHCA_GRANT_ASKS ? SHCA_EGRESS_GRANT : SHCA_EGRESS_WORK);
}
