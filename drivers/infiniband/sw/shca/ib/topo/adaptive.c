// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>

#include "ib/node.h"
#include "ib/topo/adaptive.h"
#include "ib/topo/topology.h"
#include "ib/tunnel/remote.h"

#define FLOW_BITS	10

/* Once in this period each struct load is halved, and each flow may move to another port. */
#define PERIOD		(HZ / 8)

/*
 * The load of a flow or port: the data that it has lately sent, in bytes as shca_credits_for()
 * counts them.
 */
struct load {
	u64 credits;
	unsigned long period;
};

struct flow {
	u64 key;
	struct load load;
	u8 port_num;
	u8 usual;			/* the LFT's port when port_num was chosen */
};

struct shca_adaptive {
	struct rcu_head rcu;
	spinlock_t lock;		/* guards the fields below; taken with bottom halves off */
	struct flow flows[BIT(FLOW_BITS)];
	struct load ports[];
};

/* The route to a LID, as far as it is on this host. With 0 cables, there is no route. */
struct route {
	u32 cables;
	/* The GUID of the node past a remote cable, if the route takes one. */
	__be64 beyond;
};

static struct route shca_adaptive_follow(const struct shca_phys_port *out, u16 dlid)
{
	for (u32 cables = 1; cables <= SHCA_MAX_HOPS && out; cables++) {
		const struct shca_remote *remote = rcu_dereference(out->remote);
		const struct shca_phys_port *in = rcu_dereference(out->peer);

		if (READ_ONCE(out->link.state) != IB_PORT_ACTIVE)
			break;
		if (remote)
			return (struct route){ cables, READ_ONCE(remote->peer_guid) };
		if (in && shca_end_has_lid(in->end, dlid))
			return (struct route){ cables };
		out = in && shca_is_switch(in->node) ? shca_switch_look_up(in->node, dlid) : NULL;
	}
	return (struct route){};
}

/* Decays @load for the periods that have passed. Returns true if a new period has begun. */
static bool shca_adaptive_age(struct load *load)
{
	unsigned long periods = jiffies / PERIOD - load->period;

	load->credits = periods < BITS_PER_TYPE(load->credits) ? load->credits >> periods : 0;
	load->period += periods;
	return periods;
}

/*
 * Returns the nanoseconds that @port would need to send its recent load, its backlog and @more
 * bytes.
 */
static u64 shca_adaptive_busy_ns(struct shca_adaptive *adaptive, const struct shca_phys_port *port,
				 u64 more)
{
	struct load *load = &adaptive->ports[port->num];

	shca_adaptive_age(load);
	for (int vl = 0; vl < SHCA_DATA_VLS; vl++)
		more += shca_egress_backlog(&port->egress, vl);
	return mul_u64_u64_div_u64(load->credits + more, NSEC_PER_SEC, shca_line_rate(port));
}

/*
 * Returns the least busy of the ports whose route to @dlid is as long as the LFT's. A flow that has
 * sent lately leaves @present only if another port is at least a quarter less busy, or if the route
 * through @present no longer qualifies.
 */
static struct shca_phys_port *
shca_adaptive_choose(struct shca_adaptive *adaptive, const struct shca_phys_port *in,
		     struct shca_phys_port *present, const struct flow *flow, u16 dlid)
{
	struct route shortest = shca_adaptive_follow(&in->node->ports[flow->usual], dlid);
	u64 least = shca_adaptive_busy_ns(adaptive, present, 0), credits = flow->load.credits;
	struct shca_phys_port *port, *best = present;

	least -= credits ? least / 4 : 0;
	if (!shortest.cables || shca_adaptive_follow(present, dlid).cables != shortest.cables) {
		best = &in->node->ports[flow->usual];
		least = U64_MAX;
	}

	shca_for_each_port(port, in->node) {
		struct route route = shca_adaptive_follow(port, dlid);

		if (port == in || !route.cables || route.cables != shortest.cables ||
		    route.beyond != shortest.beyond ||
		    shca_adaptive_busy_ns(adaptive, port, credits) >= least)
			continue;
		least = shca_adaptive_busy_ns(adaptive, port, credits);
		best = port;
	}
	return best;
}

static void shca_adaptive_move(struct shca_adaptive *adaptive, struct flow *flow,
			       const struct shca_phys_port *to)
{
	struct load *from = &adaptive->ports[flow->port_num];

	from->credits -= min(from->credits, flow->load.credits);
	adaptive->ports[to->num].credits += flow->load.credits;
	flow->port_num = to->num;
}

static struct shca_phys_port *
shca_adaptive_steer(struct shca_adaptive *adaptive, const struct shca_phys_port *in,
		    struct shca_phys_port *usual, const struct shca_burst *burst)
	__must_hold(&adaptive->lock)
{
	const struct shca_local_route *route = &burst->origin->route;
	u64 key = (u64)route->slid << 48 | (u64)route->dlid << 32 | burst->hdr.dest_qpn;
	struct flow *flow = &adaptive->flows[hash_64(key, FLOW_BITS)];
	bool due = shca_adaptive_age(&flow->load);
	struct shca_phys_port *out;

	/* Another active flow has this slot of the table, so the burst takes the LFT's port. */
	if (flow->key != key && flow->load.credits)
		return usual;

	if (flow->key != key || flow->usual != usual->num) {
		*flow = (struct flow){ key, { 0, flow->load.period }, usual->num, usual->num };
		due = true;
	}

	out = &in->node->ports[flow->port_num];
	if (due || READ_ONCE(out->link.state) != IB_PORT_ACTIVE) {
		out = shca_adaptive_choose(adaptive, in, out, flow, route->dlid);
		shca_adaptive_move(adaptive, flow, out);
	}
	flow->load.credits += shca_credits_for(burst);
	return out;
}

struct shca_phys_port *
shca_adaptive_port(struct shca_adaptive *adaptive, const struct shca_phys_port *in,
		   struct shca_phys_port *usual, const struct shca_burst *burst)
{
	struct shca_phys_port *out = usual;

	spin_lock(&adaptive->lock);
	if (SHCA_SERVICE_BIT(shca_opcode_service(burst->hdr.opcode)) & SHCA_RELIABLE)
		out = shca_adaptive_steer(adaptive, in, usual, burst);
	shca_adaptive_age(&adaptive->ports[out->num]);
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
