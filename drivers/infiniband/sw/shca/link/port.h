/* SPDX-License-Identifier: GPL-2.0 */
/* A port, as the layers above see it whatever its link. */
#ifndef SHCA_LINK_PORT_H
#define SHCA_LINK_PORT_H

#include <linux/ratelimit.h>
#include <rdma/ib_addr.h>
#include <uapi/rdma/shca_netlink.h>

#include "base/caps.h"
#include "base/stats.h"
#include "link/fair_queue.h"

#define SHCA_PORT_NUM		1	/* the only one, on RoCE */
#define SHCA_MAX_DEVICE_PORTS	2

/* In place of a namespace: whichever one the port's interface is in. */
#define SHCA_NET_OF_PORT	U32_MAX

struct dst_entry;
struct shca_gid;
struct shca_injector;
struct shca_port;
struct shca_throttles;

/* Never 0, and not reused: the kernel counts its namespaces. */
static inline u32 shca_net_id(const struct net *net)
{
	return net->net_cookie;
}

/* An address vector: where a burst goes. It has no padding, so that two compare as bytes. */
struct shca_av {
	union ib_gid sgid;
	union ib_gid dgid;
	struct shca_scope scope;	/* of the sgid */
	u32 flow_label;
	u8 sgid_index;
	u8 hop_limit;
	u8 traffic_class;
	u8 static_rate;			/* enum ib_rate */
	union {
		u8 dmac[ETH_ALEN];
		struct {		/* InfiniBand */
			u16 dlid;
			u8 path_bits;
			bool global;	/* or else the GIDs are of no account */
		};
	};
	u8 sl;
	u8 v1 : 1;			/* RoCEv1, which is not routed and so needs the MAC */
	u8 port_index : 1;
	u8 ecn : 6;			/* the adapter's, not the program's */
};

static inline bool shca_gid_is_multicast(const union ib_gid *gid)
{
	return rdma_is_multicast_addr((struct in6_addr *)gid->raw);
}

/* @attr has been through the RDMA core, which finds its source GID. */
int shca_av_init(struct shca_port *port, struct shca_av *av, const struct rdma_ah_attr *attr);
void shca_av_query(const struct shca_port *port, const struct shca_av *av,
		   struct rdma_ah_attr *attr);

/* On InfiniBand: has that come from where @av leads? */
bool shca_av_is_native_source(const struct shca_port *port, const struct shca_av *av,
			      const struct shca_origin *origin);

/* What a link remembers for one sender, who serialises its use. */
struct shca_path {
	struct shca_sender sender;

	/* The last destination, good while the port's GIDs are of this generation. */
	struct shca_av av;
	u64 generation;
	struct shca_gid *source;
	u16 sport;
	bool trains;			/* they save work there; posters read this too */
	bool loopback;			/* it is the port itself */
	union {
		u32 loopback_segment;	/* of the destination's scope */
		u32 dst_cookie;
	};
	struct dst_entry *dst;		/* on RoCEv2, unless it is a loopback */
	struct list_head node;		/* on the port's list while it has a route */
};

struct shca_link_ops {
	/*
	 * Called under RCU with bottom halves off, and no lock held. Sets
	 * burst->sent. Packets that are lost count as sent. Unless all were, returns
	 *  -EAGAIN	if the link is full, and will wake path->sender;
	 *  -ENOBUFS	if it turned packets away, and may take fewer or later ones;
	 *  -EBUSY	the same, while it still holds earlier ones: it is slow, not dead;
	 *  -EFAULT	if the payload could not be read.
	 */
	int (*transmit)(struct shca_port *port, struct shca_path *path, const struct shca_av *av,
			struct shca_burst *burst);

	/* State, speed and the like. */
	void (*query)(struct shca_port *port, struct ib_port_attr *attr);

	/* Optional, and called as the first. @burst had a bad P_Key or Q_Key. */
	void (*report)(struct shca_port *port, enum shca_stat reason,
		       const struct shca_burst *burst);

	/* RoCE's. On InfiniBand, GIDs and groups are the subnet manager's business. */
	int (*add_gid)(struct shca_port *port, const struct ib_gid_attr *attr);
	void (*del_gid)(struct shca_port *port, const struct ib_gid_attr *attr);

	/* The scope of the GID at @index, or -EADDRNOTAVAIL. From any context. */
	int (*get_scope)(struct shca_port *port, u8 index, struct shca_scope *scope);
	bool (*has_gid_in)(struct shca_port *port, u32 net);

	/* Start and stop receiving a multicast group in a namespace. They sleep. */
	int (*join)(struct shca_port *port, const union ib_gid *mgid, u32 net);
	void (*leave)(struct shca_port *port, const union ib_gid *mgid, u32 net);
};

/* The last drop for one reason. Writers may race, which can mix up two of them. */
struct shca_clue {
	unsigned long when;		/* in jiffies; 0 if there was none */
	union ib_gid from;		/* zero if unknown */
	u32 key;			/* the P_Key or Q_Key that did not fit */
	u8 gid_index;			/* that it was for */
	u16 lid;			/* that it was from, on InfiniBand */
};

enum shca_port_kind {
	SHCA_ROCE,
	SHCA_INFINIBAND,
	SHCA_TAP,			/* on a cable: all passes through, nothing ends there */
};

struct shca_port {
	const char *name;
	enum shca_port_kind kind;
	const struct shca_link_ops *ops;
	u8 index;			/* among those of its device, from 0 */
	struct shca_throttles *throttles;	/* on InfiniBand */

	/*
	 * The transport's way in, called under RCU with bottom halves off. False if
	 * there was no room for the burst, which the link then retries or counts.
	 */
	bool (*receive)(struct shca_port *port, struct shca_burst *burst);
	/* Under RCU: has it the QP, or for the multicast QP number the group? */
	bool (*owns)(struct shca_port *port, u32 qpn, const union ib_gid *dgid);
	void *receiver;

	/* Guards the list, and the dst of each path on it; taken with bottom halves off. */
	spinlock_t paths_lock;
	struct list_head paths;

	struct shca_stats __percpu *stats;
	u32 mtu;			/* in bytes; the link changes it at any time */
	u32 net;			/* likewise: the namespace of its interface, on RoCE */
	u8 path_mask;			/* likewise: the bits of a LID that only pick a path */
	bool active;			/* likewise, on InfiniBand */
	u16 lid;

	/* Settings, which may change at any time too. */
	u16 pkeys[SHCA_PKEY_TABLE_LEN];
	enum shca_setting bursts;
	bool answers_probes;
	bool ecn;
	bool forced_down;

	struct shca_injector __rcu *injector;	/* NULL unless it has a rule */
	struct list_head watchers;		/* see watch.c */
	struct ratelimit_state answer_limit;	/* for answers to probes */
	struct ratelimit_state probe_limit;	/* for the probes of users without privilege */
	struct shca_clue clues[SHCA_NUM_STATS];
};

int shca_port_init(struct shca_port *port, const char *name, const struct shca_link_ops *ops);
void shca_port_destroy(struct shca_port *port);

static inline u32 shca_port_mtu(const struct shca_port *port)
{
	return READ_ONCE(port->mtu);
}

/* Did it arrive in @net, which may be SHCA_NET_OF_PORT? */
static inline bool shca_arrived_in(const struct shca_port *port, const struct shca_origin *origin,
				   u32 net)
{
	return origin->scope.net == (net == SHCA_NET_OF_PORT ? READ_ONCE(port->net) : net);
}

static inline void shca_count(struct shca_port *port, enum shca_stat stat, u32 n)
{
	this_cpu_add(port->stats->value[stat], n);
}

static inline bool shca_is_roce(const struct shca_port *port)
{
	return port->kind == SHCA_ROCE;
}

static inline u8 shca_cnp_opcode(const struct shca_port *port)
{
	return shca_is_roce(port) ? SHCA_OPCODE_CNP : SHCA_OPCODE_NATIVE_CNP;
}

void shca_drop(struct shca_port *port, enum shca_stat reason, u32 packets);
void shca_drop_from(struct shca_port *port, enum shca_stat reason, u32 packets,
		    const struct shca_origin *origin, u32 key);

/* @reason is SHCA_DROP_BAD_PKEY or SHCA_DROP_BAD_QKEY. */
void shca_drop_for_key(struct shca_port *port, enum shca_stat reason,
		       const struct shca_burst *burst);

static inline u16 shca_port_pkey(const struct shca_port *port, u16 index)
{
	return READ_ONCE(port->pkeys[index]);
}

/* Two keys match if they name one partition, and at least one is a full member. */
static inline bool shca_pkey_match(u16 a, u16 b)
{
	return (a & 0x7fff) && !((a ^ b) & 0x7fff) && ((a | b) & 0x8000);
}

/* The index of a key that matches @pkey, or -ENOENT. */
int shca_port_find_pkey(const struct shca_port *port, u16 pkey);

/* @task is that of its sender: see struct shca_sender. */
void shca_path_init(struct shca_path *path, struct shca_task *task);
void shca_path_reset(struct shca_port *port, struct shca_path *path);

/* Gives @path the route @dst, or none, and lets go of the one that it had. */
void shca_path_set_route(struct shca_port *port, struct shca_path *path, struct dst_entry *dst);

/*
 * A route must not outlive its namespace, however long its QP lies idle. Call this a
 * grace period after the last generation that had @source.
 */
void shca_port_drop_routes(struct shca_port *port, const struct shca_gid *source);

#endif
