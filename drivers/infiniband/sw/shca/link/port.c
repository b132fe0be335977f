// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_mad.h>

#include "link/datapath.h"

#define CREATE_TRACE_POINTS
#include <trace/events/shca.h>

DEFINE_STATIC_KEY_FALSE(shca_filters_in_use);

int shca_port_init(struct shca_port *port, const char *name, const struct shca_link_ops *ops)
{
	port->stats = alloc_percpu(struct shca_stats);
	if (!port->stats)
		return -ENOMEM;

	port->name = name;
	port->ops = ops;
	port->mtu = SHCA_MAX_PAYLOAD;
	port->pkeys[0] = IB_DEFAULT_PKEY_FULL;
	port->ecn = true;
	port->bursts = SHCA_DEFAULT;
	INIT_LIST_HEAD(&port->diag.watchers);
	return 0;
}

void shca_port_destroy(struct shca_port *port)
{
	free_percpu(port->stats);
}

void shca_drop(struct shca_port *port, enum shca_stat reason, u32 packets)
{
	shca_count(port, reason, packets);
	WRITE_ONCE(port->last_drops[reason].when, jiffies ?: -1UL);
	trace_shca_drop(port, shca_stat_descs[reason].name, packets);
}

void shca_drop_from(struct shca_port *port, enum shca_stat reason, u32 packets,
		    const struct shca_origin *origin, u32 key)
{
	/* Concurrent drops may mix their fields, which struct shca_last_drop allows. */
	data_race(port->last_drops[reason].from = origin->sgid);
	WRITE_ONCE(port->last_drops[reason].key, key);
	WRITE_ONCE(port->last_drops[reason].gid_index, origin->dgid_index);
	WRITE_ONCE(port->last_drops[reason].lid, origin->route.slid);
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

/* A burst that tests a framing passes by the fault injector, which would take it apart. */
int shca_port_transmit_once(struct shca_port *port, const struct shca_av *av,
			    struct shca_burst *burst)
{
	struct shca_path path;
	int err;

	shca_path_init(&path, NULL);
	err = burst->framing ? port->ops->transmit(port, &path, av, burst) :
			       shca_port_transmit(port, &path, av, burst);
	shca_path_reset(port, &path);
	return err == -EBUSY ? -ENOBUFS : err ?: burst->lost;
}

void shca_path_reset(struct shca_port *port, struct shca_path *path)
{
	shca_sender_stop_waiting(&path->sender);
	if (port->ops->reset_path)
		port->ops->reset_path(port, path);
}
