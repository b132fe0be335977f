/* SPDX-License-Identifier: GPL-2.0 */
/* From an address vector to a route and IP headers. */
#ifndef SHCA_ROCE_ROUTE_H
#define SHCA_ROCE_ROUTE_H

#include "roce/gid.h"

/* What RoCE keeps in a struct shca_path: the route to the last destination. */
struct shca_roce_path {
	struct shca_sender sender;
	struct shca_av av;
	u64 generation;
	struct shca_gid *source;
	u16 sport;
	bool loopback;
	bool used;		/* the route has carried a burst */
	union {
		u32 loopback_segment;
		u32 dst_cookie;
	};
	struct dst_entry *dst;
	struct hlist_node node;
	struct shca_roce_peer *peer;	/* NULL until shca_route_peer() */
};

static_assert(sizeof(struct shca_roce_path) <= sizeof(struct shca_path));

static inline struct shca_roce_path *to_roce_path(struct shca_path *path)
{
	return (struct shca_roce_path *)path;
}

static inline struct shca_tx_sock *shca_path_tx_sock(const struct shca_roce_path *path)
{
	return &path->source->tx_socks[path->av.sl % SHCA_NUM_PRIORITIES];
}

/* Makes @path hold the route to @av. Returns false if there is none. Under RCU. */
bool shca_route(struct shca_roce_port *roce, struct shca_roce_path *path, const struct shca_av *av,
		u16 sport);

/*
 * Returns the peer that @path leads to, and keeps it there. Returns NULL unless the path is a
 * unicast RoCEv2 one to another port.
 */
struct shca_roce_peer *shca_route_peer(struct shca_roce_port *roce, struct shca_roce_path *path);

/* Returns whether the next hop of a routed @path has a link-layer address yet. */
bool shca_route_resolved(const struct shca_roce_path *path);

/* Releases the route of @path. This is shca_link_ops.reset_path. */
void shca_route_reset(struct shca_port *port, struct shca_path *path);

/*
 * Releases all routes whose source GID is @source, since a route must not outlive its namespace
 * however long its QP is idle. Call this a grace period after @source left the GID table.
 */
void shca_routes_drop(struct shca_roce_port *roce, const struct shca_gid *source);

/* loopback.c. Sends as shca_link_ops.transmit, for a @path that leads to its own port. */
int shca_loopback_transmit(struct shca_port *port, const struct shca_roce_path *path,
			   struct shca_burst *burst);

#endif
