/* SPDX-License-Identifier: GPL-2.0 */
/* A port, as the layers above see it whatever its link. */
#ifndef SHCA_LINK_PORT_H
#define SHCA_LINK_PORT_H

#include <uapi/rdma/shca_netlink.h>

#include "base/caps.h"
#include "base/stats.h"
#include "link/av.h"
#include "link/fair_queue.h"

#define SHCA_PORT_NUM		1	/* the only one, on RoCE */
#define SHCA_MAX_DEVICE_PORTS	2

/* In place of a namespace: whichever one the port's interface is in. */
#define SHCA_NET_OF_PORT	U32_MAX

struct shca_filter;

/* Never 0, and not reused: the kernel counts its namespaces. */
static inline u32 shca_net_id(const struct net *net)
{
	return net->net_cookie;
}

/* What a link remembers for one sender, who serialises its use. */
struct shca_path {
	struct shca_sender sender;
	u64 cb[13];			/* the link's own, as in an skb; zero at first */
};

/* Of a QP, or of all that use one service level. Times are in nanoseconds. */
struct shca_throttle {
	u64 ready_at;
	u64 eased_at;
	u16 index;
};

/* The two QPs between which a BECN has travelled. */
struct shca_flow {
	const struct shca_av *av;
	u32 qpn;
	u32 peer_qpn;
	u8 service;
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

	/* Optional. Releases what the link keeps in path->cb. */
	void (*reset_path)(struct shca_port *port, struct shca_path *path);

	/* Optional. Takes the bursts for SHCA_PROBE_QPN, which no QP has. */
	void (*receive_echo)(struct shca_port *port, struct shca_burst *burst);

	/* As shca_throttle_tighten() and shca_throttle_charge(), for a port that is throttling. */
	void (*throttle)(struct shca_port *port, struct shca_throttle *own,
			 const struct shca_flow *flow, u64 now);
	u64 (*charge)(struct shca_port *port, struct shca_throttle *own, u8 sl, u32 bytes, u64 now);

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
struct shca_last_drop {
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

/* The part of a port that belongs to diag/. */
struct shca_port_diag {
	struct shca_filter __rcu *filter;	/* NULL unless it has a rule */
	struct list_head watchers;		/* see watch.c */
	bool forced_down;
};

struct shca_port {
	const char *name;
	enum shca_port_kind kind;
	const struct shca_link_ops *ops;
	u8 index;			/* among those of its device, from 0 */

	/*
	 * The transport's way in, called under RCU with bottom halves off. False if
	 * there was no room for the burst, which the link then retries or counts.
	 */
	bool (*receive)(struct shca_port *port, struct shca_burst *burst);
	/* Under RCU: has it the QP, or for the multicast QP number the group? */
	bool (*owns)(struct shca_port *port, u32 qpn, const union ib_gid *dgid);
	void *receiver;

	struct shca_stats __percpu *stats;
	u32 mtu;			/* in bytes; the link changes it at any time */
	u32 net;			/* likewise: the namespace of its interface, on RoCE */
	bool active;			/* likewise */
	bool throttling;		/* likewise: BECNs slow its QPs down */

	/* Settings, which may change at any time too. */
	u16 pkeys[SHCA_PKEY_TABLE_LEN];
	bool ecn;

	struct shca_port_diag diag;
	struct shca_last_drop last_drops[SHCA_NUM_STATS];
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
	return !IS_ENABLED(CONFIG_SHCA_IB) || port->kind == SHCA_ROCE;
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
static inline void shca_path_init(struct shca_path *path, struct shca_task *task)
{
	*path = (struct shca_path){ .sender.task = task };
}

void shca_path_reset(struct shca_port *port, struct shca_path *path);

#endif
