// SPDX-License-Identifier: GPL-2.0
#include <net/ip6_route.h>
#include <net/route.h>

#include "roce/route.h"

static struct dst_entry *shca_route_lookup_through(struct shca_roce_path *path, int oif)
{
	struct dst_entry *dst = shca_udp_route(shca_path_tx_sock(path)->sock->sk, &path->av, oif,
					       path->sport, ROCE_V2_UDP_DPORT);

	path->dst_cookie = 0;
	if (IS_ENABLED(CONFIG_IPV6) && dst && !shca_gid_is_ipv4(&path->av.dgid))
		path->dst_cookie = rt6_get_cookie((struct rt6_info *)dst);
	return dst;
}

/*
 * Packets leave through the interface of their source address, as they would from
 * hardware, unless the routing tables keep them on this host.
 */
static struct dst_entry *shca_route_lookup(struct shca_roce_path *path)
{
	bool ipv4 = shca_gid_is_ipv4(&path->av.dgid);
	struct net_device *ndev = path->source->ndev;
	struct dst_entry *dst;

	if (!shca_path_tx_sock(path)->sock || ipv4 != shca_gid_is_ipv4(&path->av.sgid))
		return NULL;

	if (!shca_gid_is_multicast(&path->av.dgid) &&
	    (ipv4 || !rt6_need_strict(shca_gid_in6(&path->av.dgid)))) {
		dst = shca_route_lookup_through(path, l3mdev_master_ifindex_rcu(ndev));
		if (dst && (dst->dev == ndev || (dst->dev->flags & IFF_LOOPBACK)))
			return dst;
		dst_release(dst);
	}
	return shca_route_lookup_through(path, ndev->ifindex);
}

static void shca_route_release_dst(struct shca_roce_path *path)
{
	hlist_del_init(&path->node);
	dst_release(path->dst);
	path->dst = NULL;
}

/* Gives @path the route @dst, which may be NULL, and releases its old one. */
static void shca_route_set_dst(struct shca_roce_port *roce, struct shca_roce_path *path,
			       struct dst_entry *dst)
{
	spin_lock_bh(&roce->paths_lock);
	shca_route_release_dst(path);
	if (dst) {
		path->dst = dst;
		hlist_add_head(&path->node, &roce->paths);
	}
	spin_unlock_bh(&roce->paths_lock);
}

struct shca_roce_peer *shca_route_peer(struct shca_roce_port *roce, struct shca_roce_path *path)
{
	if (!path->peer && path->source && !path->loopback && !path->av.v1 &&
	    !shca_gid_is_multicast(&path->av.dgid))
		path->peer = shca_roce_peer_get(roce, &path->av);
	return path->peer;
}

static void shca_route_drop_peer(struct shca_roce_port *roce, struct shca_roce_path *path)
{
	shca_roce_peer_put(roce, path->peer);
	path->peer = NULL;
	path->used = false;
}

void shca_route_reset(struct shca_port *port, struct shca_path *path)
{
	shca_route_set_dst(to_roce(port), to_roce_path(path), NULL);
	shca_route_drop_peer(to_roce(port), to_roce_path(path));
	to_roce_path(path)->source = NULL;
}

void shca_routes_drop(struct shca_roce_port *roce, const struct shca_gid *source)
{
	struct shca_roce_path *path;
	struct hlist_node *next;

	spin_lock_bh(&roce->paths_lock);
	hlist_for_each_entry_safe(path, next, &roce->paths, node)
		if (path->source == source)
			shca_route_release_dst(path);
	spin_unlock_bh(&roce->paths_lock);
}

bool shca_route(struct shca_roce_port *roce, struct shca_roce_path *path, const struct shca_av *av,
		u16 sport)
{
	/*
	 * Read the generation before looking up the GID. If the GID is then removed, the generation
	 * changes and the cached path is not used again.
	 */
	u64 generation = atomic64_read_acquire(&roce->generation);
	const struct shca_gid *own;

	if (path->source && path->generation == generation && path->sport == sport &&
	    !memcmp(&path->av, av, sizeof(*av)) &&
	    (!path->dst || dst_check(path->dst, path->dst_cookie)))
		return true;

	shca_route_set_dst(roce, path, NULL);
	if (!shca_same_gid(&path->av.dgid, &av->dgid) || path->av.v1 != av->v1 ||
	    !shca_same_scope(&path->av.scope, &av->scope))
		shca_route_drop_peer(roce, path);
	path->av = *av;
	path->sport = sport;
	path->generation = generation;
	path->source = shca_gid_source(roce, av);
	if (!path->source)
		return false;

	own = shca_gid_find_own(path->source, &av->dgid);
	path->loopback = own;
	if (own)
		path->loopback_segment = shca_gid_scope(own).segment;
	if (!path->loopback && !av->v1) {
		shca_route_set_dst(roce, path, shca_route_lookup(path));
		if (!path->dst)
			path->source = NULL;
	}
	return path->source;
}

bool shca_route_resolved(const struct shca_roce_path *path)
{
	const struct in6_addr *daddr = shca_gid_in6(&path->av.dgid);
	struct neighbour *neigh;
	bool resolved;

	if (!path->dst)
		return true;

	if (shca_gid_is_ipv4(&path->av.dgid))
		neigh = dst_neigh_lookup(path->dst, &daddr->s6_addr32[3]);
	else
		neigh = dst_neigh_lookup(path->dst, daddr);
	if (!neigh)
		return false;

	resolved = READ_ONCE(neigh->nud_state) & NUD_VALID;
	neigh_release(neigh);
	return resolved;
}
