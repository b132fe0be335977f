// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>

#include "ib/node.h"
#include "ib/topo/adaptive.h"
#include "ib/topo/topology.h"
#include "ib/tunnel/remote.h"

#define FLOW_BITS	10

/* Loads halve, and a flow may move, once in this time. */
#define PERIOD		(HZ / 8)

/* In credits that have lately been sent. */
struct load {
	u64 credits;
	unsigned long period;
};

struct flow {
	u64 key;
	struct load load;
	u8 port_num;
	u8 usual;			/* when that was chosen */
};

struct shca_adaptive {
	struct rcu_head rcu;
	spinlock_t lock;		/* guards the rest; taken with bottom halves off */
	struct flow flows[BIT(FLOW_BITS)];
	struct load ports[];
};

/* As far as it can be seen from here. With no cables it leads nowhere. */
struct way {
	u32 cables;
	__be64 beyond;			/* the node at the far end of a remote cable */
};

static struct way follow(const struct shca_ibport *out, u16 dlid)
{
	for (u32 cables = 1; cables <= SHCA_MAX_HOPS && out; cables++) {
		const struct shca_remote *remote = rcu_dereference(out->remote);
		const struct shca_ibport *in = rcu_dereference(out->peer);

		if (READ_ONCE(out->link.state) != IB_PORT_ACTIVE)
			break;
		if (remote)
			return (struct way){ cables, READ_ONCE(remote->peer_guid) };
		if (in && shca_end_has_lid(in->end, dlid))
			return (struct way){ cables };
		out = in && shca_is_switch(in->node) ? shca_switch_look_up(in->node, dlid) : NULL;
	}
	return (struct way){};
}

/* True if a new period has begun. */
static bool age(struct load *load)
{
	unsigned long periods = jiffies / PERIOD - load->period;

	load->credits = periods < BITS_PER_TYPE(load->credits) ? load->credits >> periods : 0;
	load->period += periods;
	return periods;
}

/* How long @port would take for its load, its backlog and @more. */
static u64 busy_ns(struct shca_adaptive *adaptive, const struct shca_ibport *port, u64 more)
{
	struct load *load = &adaptive->ports[port->num];

	age(load);
	for (int lane = 0; lane < SHCA_DATA_LANES; lane++)
		more += shca_egress_backlog(&port->egress, lane);
	return mul_u64_u64_div_u64(load->credits + more, NSEC_PER_SEC, shca_line_rate(port));
}

/* A flow with a past leaves its port only for one that is clearly better. */
static struct shca_ibport *choose(struct shca_adaptive *adaptive, const struct shca_ibport *in,
				  struct shca_ibport *present, const struct flow *flow, u16 dlid)
{
	struct way shortest = follow(&in->node->ports[flow->usual], dlid);
	u64 least = busy_ns(adaptive, present, 0), credits = flow->load.credits;
	struct shca_ibport *port, *best = present;

	least -= credits ? least / 4 : 0;
	if (!shortest.cables || follow(present, dlid).cables != shortest.cables) {
		best = &in->node->ports[flow->usual];
		least = U64_MAX;
	}

	shca_for_each_port(port, in->node) {
		struct way way = follow(port, dlid);

		if (port == in || !way.cables || way.cables != shortest.cables ||
		    way.beyond != shortest.beyond || busy_ns(adaptive, port, credits) >= least)
			continue;
		least = busy_ns(adaptive, port, credits);
		best = port;
	}
	return best;
}

static void move(struct shca_adaptive *adaptive, struct flow *flow, const struct shca_ibport *to)
{
	struct load *from = &adaptive->ports[flow->port_num];

	from->credits -= min(from->credits, flow->load.credits);
	adaptive->ports[to->num].credits += flow->load.credits;
	flow->port_num = to->num;
}

static struct shca_ibport *steer(struct shca_adaptive *adaptive, const struct shca_ibport *in,
				 struct shca_ibport *usual, const struct shca_burst *burst)
	__must_hold(&adaptive->lock)
{
	const struct shca_local_route *route = &burst->origin->route;
	u64 key = (u64)route->slid << 48 | (u64)route->dlid << 32 | burst->hdr.dest_qpn;
	struct flow *flow = &adaptive->flows[hash_64(key, FLOW_BITS)];
	bool due = age(&flow->load);
	struct shca_ibport *out;

	/* Another has its place in the table. */
	if (flow->key != key && flow->load.credits)
		return usual;

	if (flow->key != key || flow->usual != usual->num) {
		*flow = (struct flow){ key, { 0, flow->load.period }, usual->num, usual->num };
		due = true;
	}

	out = &in->node->ports[flow->port_num];
	if (due || READ_ONCE(out->link.state) != IB_PORT_ACTIVE) {
		out = choose(adaptive, in, out, flow, route->dlid);
		move(adaptive, flow, out);
	}
	flow->load.credits += shca_credits_for(burst);
	return out;
}

struct shca_ibport *shca_adaptive_port(struct shca_adaptive *adaptive, const struct shca_ibport *in,
				       struct shca_ibport *usual, const struct shca_burst *burst)
{
	struct shca_ibport *out = usual;

	spin_lock(&adaptive->lock);
	if (SHCA_SERVICE_BIT(shca_opcode_service(burst->hdr.opcode)) & SHCA_RELIABLE)
		out = steer(adaptive, in, usual, burst);
	age(&adaptive->ports[out->num]);
	adaptive->ports[out->num].credits += shca_credits_for(burst);
	spin_unlock(&adaptive->lock);
	return out;
}

int shca_adaptive_set(struct shca_switch *sw, bool on)
{
	struct shca_adaptive *adaptive = shca_topology_dereference(sw->adaptive);

	if (on == !!adaptive)
		return 0;
	if (!on) {
		RCU_INIT_POINTER(sw->adaptive, NULL);
		kvfree_rcu(adaptive, rcu);
		return 0;
	}

	adaptive = kvzalloc(struct_size(adaptive, ports, sw->node.num_ports + 1), SHCA_GFP_LARGE);
	if (!adaptive)
		return -ENOMEM;

	spin_lock_init(&adaptive->lock);
	rcu_assign_pointer(sw->adaptive, adaptive);
	return 0;
}
