// SPDX-License-Identifier: GPL-2.0
#include "ib/node.h"
#include "ib/tunnel/remote.h"

#define REMOTE_BUFFER		SZ_2M
#define MAX_BUFFER		SZ_16M

/* A sender sees room and then sends a whole burst, and so may those on other CPUs. */
#define HEADROOM		SZ_4M

/* The lane of SMPs has no flow control, and room for 512 of them. */
#define MANAGEMENT_BUFFER	(512 * (IB_MGMT_MAD_SIZE + SHCA_CREDITS_PER_PACKET))

u32 shca_vl_buffer(const struct shca_cable *cable, bool remote)
{
	u64 on_cable = MAX_BUFFER;

	/* Twice its bytes, since packets cost more than those. */
	if (cable->rate || !cable->delay_us)
		on_cable = min(on_cable, div_u64(2 * cable->rate * cable->delay_us, USEC_PER_SEC));
	return (remote ? REMOTE_BUFFER : SHCA_VL_BUFFER) + on_cable;
}

bool shca_has_credit(struct shca_ibport *out, u8 lane, u32 under_way)
{
	struct shca_remote *remote = rcu_dereference(out->remote);
	const struct shca_ibport *in = rcu_dereference(out->peer);

	if (under_way >= MAX_BUFFER)
		return false;
	if (remote)
		return shca_remote_has_room(remote, lane) &&
		       shca_remote_has_credit(remote, lane, under_way);
	return !in || lane == SHCA_MANAGEMENT_VL ||
	       atomic_read(&in->buffer.used[lane]) + under_way < READ_ONCE(in->buffer.size);
}

bool shca_credits_take(struct shca_ibport *in, u8 lane, u32 credits)
{
	u32 limit = READ_ONCE(in->buffer.size) + HEADROOM;

	if (atomic_read(&in->buffer.used[lane]) >=
	    (lane == SHCA_MANAGEMENT_VL ? MANAGEMENT_BUFFER : limit))
		return false;

	atomic_add(credits, &in->buffer.used[lane]);
	return true;
}

void shca_credits_return(struct shca_ibport *in, u8 lane, u32 credits)
{
	/* This orders it before the look at the sender's queue, as posting a task does there. */
	u32 left = atomic_sub_return(credits, &in->buffer.used[lane]);
	struct shca_remote *remote = rcu_dereference(in->remote);
	struct shca_ibport *out = rcu_dereference(in->peer);

	if (lane == SHCA_MANAGEMENT_VL)
		return;
	if (remote)
		shca_remote_review_credits(remote, lane);
	else if (out && left < READ_ONCE(in->buffer.size) && shca_egress_backlog(&out->egress, lane))
		shca_egress_tell(&out->egress, SHCA_EGRESS_WORK);
}
