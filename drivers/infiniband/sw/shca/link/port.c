// SPDX-License-Identifier: GPL-2.0
#include <net/dst.h>
#include <rdma/ib_mad.h>

#include "link/port.h"

#include <trace/events/shca.h>

#define MAX_SL	15

#define PROBES_PER_TENTH	100

static void init_probe_limit(struct ratelimit_state *limit)
{
	ratelimit_state_init(limit, HZ / 10, PROBES_PER_TENTH);
	ratelimit_set_flags(limit, RATELIMIT_MSG_ON_RELEASE);
}

int shca_port_init(struct shca_port *port, const char *name, const struct shca_link_ops *ops)
{
	port->stats = alloc_percpu(struct shca_stats);
	if (!port->stats)
		return -ENOMEM;

	port->name = name;
	port->ops = ops;
	port->mtu = SHCA_MAX_PAYLOAD;
	port->pkeys[0] = IB_DEFAULT_PKEY_FULL;
	port->bursts = SHCA_DEFAULT;
	port->answers_probes = true;
	port->ecn = true;
	init_probe_limit(&port->answer_limit);
	init_probe_limit(&port->probe_limit);
	INIT_LIST_HEAD(&port->watchers);
	spin_lock_init(&port->paths_lock);
	INIT_LIST_HEAD(&port->paths);
	return 0;
}

void shca_port_destroy(struct shca_port *port)
{
	free_percpu(port->stats);
}

void shca_drop(struct shca_port *port, enum shca_stat reason, u32 packets)
{
	shca_count(port, reason, packets);
	WRITE_ONCE(port->clues[reason].when, jiffies ?: -1UL);
	trace_shca_drop(port, shca_stat_descs[reason].name, packets);
}

void shca_drop_from(struct shca_port *port, enum shca_stat reason, u32 packets,
		    const struct shca_origin *origin, u32 key)
{
	/* See struct shca_clue. */
	data_race(port->clues[reason].from = origin->sgid);
	WRITE_ONCE(port->clues[reason].key, key);
	WRITE_ONCE(port->clues[reason].gid_index, origin->dgid_index);
	WRITE_ONCE(port->clues[reason].lid, origin->route.slid);
	shca_drop(port, reason, packets);
}

void shca_drop_for_key(struct shca_port *port, enum shca_stat reason,
		       const struct shca_burst *burst)
{
	shca_drop_from(port, reason, burst->packets, burst->origin,
		       reason == SHCA_DROP_BAD_PKEY ? burst->hdr.pkey : burst->hdr.qkey);
	if (port->ops->report)
		port->ops->report(port, reason, burst);
}

int shca_port_find_pkey(const struct shca_port *port, u16 pkey)
{
	for (int i = 0; i < SHCA_PKEY_TABLE_LEN; i++)
		if (shca_pkey_match(shca_port_pkey(port, i), pkey))
			return i;
	return -ENOENT;
}

int shca_av_init(struct shca_port *port, struct shca_av *av, const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);
	bool global = rdma_ah_get_ah_flags(attr) & IB_AH_GRH;
	bool native = attr->type == RDMA_AH_ATTR_TYPE_IB;

	if ((global ? !grh->sgid_attr : !native) || rdma_ah_get_sl(attr) > MAX_SL)
		return -EINVAL;

	memset(av, 0, sizeof(*av));
	av->sl = rdma_ah_get_sl(attr);
	av->static_rate = rdma_ah_get_static_rate(attr);
	if (global) {
		av->sgid = grh->sgid_attr->gid;
		av->dgid = grh->dgid;
		av->flow_label = grh->flow_label & IB_GRH_FLOWLABEL_MASK;
		av->sgid_index = grh->sgid_index;
		av->hop_limit = grh->hop_limit;
		av->traffic_class = grh->traffic_class;
	}

	if (native) {
		av->dlid = rdma_ah_get_dlid(attr);
		av->path_bits = rdma_ah_get_path_bits(attr);
		av->global = global;
		av->port_index = rdma_ah_get_port_num(attr) > SHCA_PORT_NUM;
	} else {
		av->v1 = grh->sgid_attr->gid_type == IB_GID_TYPE_ROCE;
		memcpy(av->dmac, attr->roce.dmac, ETH_ALEN);
	}
	return port->ops->get_scope ? port->ops->get_scope(port, av->sgid_index, &av->scope) : 0;
}

void shca_av_query(const struct shca_port *port, const struct shca_av *av,
		   struct rdma_ah_attr *attr)
{
	union ib_gid dgid = av->dgid;

	if (shca_is_roce(port)) {
		*attr = (struct rdma_ah_attr){ .type = RDMA_AH_ATTR_TYPE_ROCE };
		memcpy(attr->roce.dmac, av->dmac, ETH_ALEN);
	} else {
		*attr = (struct rdma_ah_attr){ .type = RDMA_AH_ATTR_TYPE_IB };
		rdma_ah_set_dlid(attr, av->dlid);
		rdma_ah_set_path_bits(attr, av->path_bits);
	}

	rdma_ah_set_port_num(attr, port->index + 1);
	rdma_ah_set_sl(attr, av->sl);
	rdma_ah_set_static_rate(attr, av->static_rate);
	if (shca_is_roce(port) || av->global)
		rdma_ah_set_grh(attr, &dgid, av->flow_label, av->sgid_index, av->hop_limit,
				av->traffic_class);
}

/* A LID stands for the peer only within a subnet. Beyond, it is the router's. */
bool shca_av_is_native_source(const struct shca_port *port, const struct shca_av *av,
			      const struct shca_origin *origin)
{
	if ((origin->route.slid ^ av->dlid) & ~READ_ONCE(port->path_mask))
		return false;
	return !av->global || av->dgid.global.subnet_prefix == av->sgid.global.subnet_prefix ||
	       rdma_link_local_addr((struct in6_addr *)av->dgid.raw) ||
	       shca_same_gid(&origin->sgid, &av->dgid);
}

void shca_path_init(struct shca_path *path, struct shca_task *task)
{
	*path = (struct shca_path){ .sender.task = task };
	INIT_LIST_HEAD(&path->node);
}

void shca_path_reset(struct shca_port *port, struct shca_path *path)
{
	shca_sender_stop_waiting(&path->sender);
	shca_path_set_route(port, path, NULL);
	path->source = NULL;
}

static void drop_route(struct shca_path *path)
{
	list_del_init(&path->node);
	dst_release(path->dst);
	path->dst = NULL;
}

void shca_path_set_route(struct shca_port *port, struct shca_path *path, struct dst_entry *dst)
{
	spin_lock_bh(&port->paths_lock);
	drop_route(path);
	if (dst) {
		path->dst = dst;
		list_add(&path->node, &port->paths);
	}
	spin_unlock_bh(&port->paths_lock);
}

void shca_port_drop_routes(struct shca_port *port, const struct shca_gid *source)
{
	struct shca_path *path, *next;

	spin_lock_bh(&port->paths_lock);
	list_for_each_entry_safe(path, next, &port->paths, node)
		if (path->source == source)
			drop_route(path);
	spin_unlock_bh(&port->paths_lock);
}
