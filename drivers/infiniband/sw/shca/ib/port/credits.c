// SPDX-License-Identifier: GPL-2.0
#include "ib/node.h"
#include "ib/tunnel/remote.h"

#define REMOTE_BUFFER		SZ_2M
#define MAX_BUFFER		SZ_16M

/*
 * An input buffer counts as overrun only this many credits past its size, because a sender that
 * sees any room sends a whole burst, and so may senders on other CPUs.
 */
#define HEADROOM		SZ_4M

/* VL15 has no flow control. Its buffer has room for 512 SMPs. */
#define MANAGEMENT_BUFFER	(512 * (IB_MGMT_MAD_SIZE + SHCA_CREDITS_PER_PACKET))

u32 shca_vl_buffer(const struct shca_cable *cable, bool remote)
{
	u64 on_cable = MAX_BUFFER;

	/*
	 * Add twice the cable's bandwidth-delay product, since a packet costs more credits than it
	 * has bytes.
	 */
	if (cable->rate || !cable->delay_us)
		on_cable = min(on_cable, div_u64(2 * cable->rate * cable->delay_us, USEC_PER_SEC));
	return (remote ? REMOTE_BUFFER : SHCA_VL_BUFFER) + on_cable;
}

bool shca_has_credit(struct shca_phys_port *out, u8 vl, u32 in_flight)
{
	struct shca_remote *remote = rcu_dereference(out->remote);
	const struct shca_phys_port *in = rcu_dereference(out->peer);

	if (in_flight >= MAX_BUFFER)
		return false;
	if (remote)
		return shca_remote_has_room(remote, vl) &&
		       shca_remote_has_credit(remote, vl, in_flight);
	return !in || vl == SHCA_VL15 ||
	       atomic_read(&in->buffer.used[vl]) + in_flight < READ_ONCE(in->buffer.size);
}

bool shca_credits_take(struct shca_phys_port *in, u8 vl, u32 credits)
{
	u32 limit = READ_ONCE(in->buffer.size) + HEADROOM;

	if (atomic_read(&in->buffer.used[vl]) >=
	    (vl == SHCA_VL15 ? MANAGEMENT_BUFFER : limit))
		return false;

	atomic_add(credits, &in->buffer.used[vl]);
	return true;
}

void shca_credits_return(struct shca_phys_port *in, u8 vl, u32 credits)
{
	/*
	 * atomic_sub_return() is a full barrier, which orders the return of the credits before the
	 * read of the sender's backlog. It pairs with the sender's shca_task_post().
	 */
	u32 left = atomic_sub_return(credits, &in->buffer.used[vl]);
	struct shca_remote *remote = rcu_dereference(in->remote);
	struct shca_phys_port *out = rcu_dereference(in->peer);

	if (vl == SHCA_VL15)
		return;
	if (remote)
		shca_remote_review_credits(remote, vl);
	else if (out && left < READ_ONCE(in->buffer.size) && shca_egress_backlog(&out->egress, vl))
		shca_egress_post(&out->egress, SHCA_EGRESS_WORK);
}
