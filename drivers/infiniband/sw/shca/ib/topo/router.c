// SPDX-License-Identifier: GPL-2.0
#include "ib/mgmt/agents.h"
#include "ib/node.h"
#include "ib/topo/neighbour.h"

/*
 * The limits for bursts that wait for a PathRecord. These bursts occupy no flow control credits,
 * because they would block the link on which the SA's response must arrive.
 */
#define MAX_WAITING	64
#define MAX_WAIT_NS	(2 * NSEC_PER_SEC)

struct router {
	struct shca_node node;
	spinlock_t lock;		/* guards the fields below; taken with bottom halves off */
	struct shca_neighbours neighbours;
	struct list_head waiting;	/* the struct shca_held that wait for a LID, oldest first */
	u32 num_waiting;
};

static struct router *shca_router_to_router(struct shca_node *node)
{
	return container_of(node, struct router, node);
}

static struct shca_end_port *shca_router_out_port(const struct shca_phys_port *in,
						  const union ib_gid *dgid)
{
	struct shca_end_port *end;

	shca_for_each_end(end, in->node)
		if (end != in->end && READ_ONCE(end->phys->link.state) == IB_PORT_ACTIVE &&
		    READ_ONCE(end->address.prefix) == dgid->global.subnet_prefix)
			return end;
	return NULL;
}

static int shca_router_drop(struct shca_phys_port *in, const struct shca_burst *burst)
{
	shca_phys_port_count(in, SHCA_RELAY_ERRORS, burst->packets);
	return 0;
}

/*
 * Sends @burst on with a new LRH. The ICRC covers neither the LRH nor the hop limit, so it stays
 * valid.
 */
static int shca_router_relay(struct shca_phys_port *in, struct shca_end_port *out,
			     const struct shca_hop *hop, const struct shca_burst *burst)
{
	struct shca_origin origin = *burst->origin;
	struct shca_burst relayed = *burst;

	if (!hop->lid)
		return shca_router_drop(in, burst);

	origin.route.slid = READ_ONCE(out->address.lid);
	origin.route.dlid = hop->lid;
	origin.route.sl = hop->sl;
	origin.grh.ibgrh.hop_limit--;
	relayed.origin = &origin;
	return shca_forward_later(in, out->phys, &relayed, shca_credits_for(burst));
}

static void shca_router_stop_waiting(struct router *router,
				     struct shca_held *held) __must_hold(&router->lock)
{
	list_del(&held->node);
	router->num_waiting--;
	shca_held_free(held);
}

static int shca_router_enqueue(struct router *router, struct shca_phys_port *in,
			       struct shca_burst *burst)
	__must_hold(&router->lock)
{
	struct shca_held *held = shca_burst_hold(burst), *oldest;

	if (!held)
		return -ENOBUFS;

	held->origin.local = false;
	held->qinfo = (struct shca_queue_info){ .since = ktime_get_ns(), .port_num = in->num };
	list_add_tail(&held->node, &router->waiting);
	if (++router->num_waiting > MAX_WAITING) {
		oldest = list_first_entry(&router->waiting, struct shca_held, node);
		shca_router_drop(&router->node.ports[oldest->qinfo.port_num], &oldest->burst);
		shca_router_stop_waiting(router, oldest);
	}
	return 0;
}

static noinline int shca_router_forward(struct shca_phys_port *in, struct shca_burst *burst)
{
	const union ib_gid *dgid = &burst->origin->dgid;
	struct shca_end_port *out = shca_router_out_port(in, dgid);
	struct router *router = shca_router_to_router(in->node);
	struct shca_hop hop;
	int err = 0;
	u32 tid;

	if (!out || burst->origin->grh.ibgrh.hop_limit < 2)
		return shca_router_drop(in, burst);

	spin_lock(&router->lock);
	tid = shca_neighbour_find(&router->neighbours, dgid, &hop);
	if (!hop.known)
		err = shca_router_enqueue(router, in, burst);
	spin_unlock(&router->lock);

	if (tid)
		shca_neighbour_ask(out, dgid, tid);
	return hop.known ? shca_router_relay(in, out, &hop, burst) : err;
}

static bool shca_router_is_passing_through(const struct shca_end_port *end,
					   const struct shca_burst *burst)
{
	const struct shca_origin *origin = burst->origin;
	__be64 prefix = origin->dgid.global.subnet_prefix;

	return origin->route.global && burst->vl != SHCA_VL15 &&
	       shca_end_has_lid(end, origin->route.dlid) && prefix != SHCA_DEFAULT_PREFIX &&
	       prefix != READ_ONCE(end->address.prefix);
}

static struct shca_phys_port *shca_router_route(struct shca_phys_port *in, struct shca_burst *burst)
{
	if (shca_router_is_passing_through(in->end, burst))
		return ERR_PTR(shca_router_forward(in, burst));
	return burst->hdr.dest_qpn <= SHCA_GSI_QPN ? shca_port0_of(in) : NULL;
}

/*
 * Handles a PathRecord response, and relays the bursts that waited for it. They are relayed under
 * router->lock, so that later bursts do not overtake them. That cannot deadlock, because relaying
 * only puts them in an egress queue.
 */
static void shca_router_answered(struct shca_end_port *end, const struct ib_sa_mad *answer)
{
	struct router *router = shca_router_to_router(end->phys->node);
	const struct shca_neighbour *neighbour;
	struct shca_held *held, *next;

	spin_lock(&router->lock);
	neighbour = shca_neighbour_learn(&router->neighbours, answer);
	list_for_each_entry_safe(held, next, &router->waiting, node) {
		struct shca_phys_port *in = &router->node.ports[held->qinfo.port_num];

		if (ktime_get_ns() > held->qinfo.since + MAX_WAIT_NS)
			shca_router_drop(in, &held->burst);
		else if (neighbour && shca_same_gid(&neighbour->gid, &held->origin.dgid))
			shca_router_relay(in, end, &neighbour->hop, &held->burst);
		else
			continue;
		shca_router_stop_waiting(router, held);
	}
	spin_unlock(&router->lock);
}

/* After any event on an end port the subnet may have new LIDs, so the cache is refreshed. */
static void shca_router_notify(struct shca_end_port *end, u32 events)
{
	struct router *router = shca_router_to_router(end->phys->node);

	spin_lock(&router->lock);
	shca_neighbours_expire(&router->neighbours);
	spin_unlock(&router->lock);
}

static void shca_router_destroy(struct shca_node *node)
{
	shca_node_stop(node);
	shca_node_destroy(node);
	shca_held_free_all(&shca_router_to_router(node)->waiting);
	kvfree(shca_router_to_router(node));
}

static const struct shca_node_ops router_ops = {
	.kind = SHCA_NODE_ROUTER,
	.route = shca_router_route,
	.serve = shca_port0_serve,
	.send = shca_port0_send,
	.notify = shca_router_notify,
	.answered = shca_router_answered,
	.destroy = shca_router_destroy,
};

struct shca_node *shca_router_create(const char *name, u8 num_ports)
{
	struct router *router = kvzalloc(sizeof(*router), SHCA_GFP_LARGE);

	if (!router || shca_node_init(&router->node, name, &router_ops, NULL, num_ports)) {
		kvfree(router);
		return NULL;
	}

	spin_lock_init(&router->lock);
	INIT_LIST_HEAD(&router->waiting);
	return &router->node;
}
