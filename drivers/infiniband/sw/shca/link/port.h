/* SPDX-License-Identifier: GPL-2.0 */
/* A port, as the layers above see it whatever its link. */
#ifndef SHCA_LINK_PORT_H
#define SHCA_LINK_PORT_H

#include <uapi/rdma/shca_netlink.h>

#include "base/caps.h"
#include "base/stats.h"
#include "link/av.h"
#include "link/fair_queue.h"

#define SHCA_PORT_NUM		1	/* the only port of a RoCE device */
#define SHCA_MAX_DEVICE_PORTS	2

/* Stands for whichever network namespace the port's interface is in at the time. */
#define SHCA_NET_OF_PORT	U32_MAX

struct shca_filter;

/* Returns the ID of a network namespace. It is never 0, and is never reused. */
static inline u32 shca_net_id(const struct net *net)
{
	return net->net_cookie;
}

/* The state that a link keeps for one sender. The sender serialises its use. */
struct shca_path {
	struct shca_sender sender;
	u64 cb[14];			/* private to the link, as in an skb; zero at first */
};

/*
 * The InfiniBand congestion state of a QP or of a whole SL. "index" is its CCTI, the index into the
 * congestion control table. Times are in nanoseconds.
 */
struct shca_throttle {
	u64 ready_at;
	u64 eased_at;
	u16 index;
};

/* The two QPs between which a BECN has travelled, for the congestion log. */
struct shca_flow {
	const struct shca_av *av;
	u32 qpn;
	u32 peer_qpn;
	u8 service;
};

/**
 * struct shca_link_ops - what a link does for a port
 * @transmit: sends a burst, and sets burst->sent. Packets that the link loses count as sent.
 * @reset_path: optional. Releases what the link keeps in path->cb.
 * @note: optional. Records a trait that the peer of a path has shown. Returns whether the link had
 *	been testing for it.
 * @retransmitting: optional. Tells the link that packets on a path were lost.
 * @receive_echo: optional. Takes the bursts for SHCA_PROBE_QPN, which no QP has.
 * @throttle: handles a BECN as shca_throttle_becn(), if the port is throttling
 * @charge: accounts for sent bytes as shca_throttle_charge(), if the port is throttling
 * @query: fills in the state, speed and other attributes that depend on the link
 * @report: optional. Tells the subnet manager of a bad P_Key or Q_Key. Runs as @transmit does.
 * @add_gid: on RoCE, the RDMA core has added a GID
 * @del_gid: on RoCE, the RDMA core is removing a GID
 * @get_scope: on RoCE, gives the scope of the GID at an index, or -EADDRNOTAVAIL. Any context.
 * @has_gid_in: on RoCE, returns whether the port has a GID in a network namespace
 * @join: on RoCE, starts receiving a multicast group in a network namespace. Sleeps.
 * @leave: undoes @join. Sleeps.
 *
 * @transmit is called under RCU with bottom halves off, and with no lock held. It returns 0 if it
 * took all packets. It returns -EAGAIN if the link is full and will wake path->sender, -ENOBUFS if
 * the link refused packets and may take fewer or later ones, and -EBUSY in place of that while
 * earlier packets are still queued, so that the link is slow but not dead. It returns -EFAULT if
 * the payload could not be read.
 */
struct shca_link_ops {
	int (*transmit)(struct shca_port *port, struct shca_path *path, const struct shca_av *av,
			struct shca_burst *burst);

	void (*reset_path)(struct shca_port *port, struct shca_path *path);

	bool (*note)(struct shca_port *port, struct shca_path *path, enum shca_trait trait);
	void (*retransmitting)(struct shca_path *path);

	void (*receive_echo)(struct shca_port *port, struct shca_burst *burst);

	void (*throttle)(struct shca_port *port, struct shca_throttle *own,
			 const struct shca_flow *flow, u64 now);
	u64 (*charge)(struct shca_port *port, struct shca_throttle *own, u8 sl, u32 bytes, u64 now);

	void (*query)(struct shca_port *port, struct ib_port_attr *attr);

	void (*report)(struct shca_port *port, enum shca_stat reason,
		       const struct shca_burst *burst);

	int (*add_gid)(struct shca_port *port, const struct ib_gid_attr *attr);
	void (*del_gid)(struct shca_port *port, const struct ib_gid_attr *attr);

	int (*get_scope)(struct shca_port *port, u8 index, struct shca_scope *scope);
	bool (*has_gid_in)(struct shca_port *port, u32 net);

	int (*join)(struct shca_port *port, const union ib_gid *mgid, u32 net);
	void (*leave)(struct shca_port *port, const union ib_gid *mgid, u32 net);
};

/*
 * The port's last drop for one reason, for "shca doctor". Writers take no lock, so the fields can
 * be a mix of two drops.
 */
struct shca_last_drop {
	unsigned long when;		/* in jiffies; 0 if there was none */
	union ib_gid from;		/* the source GID, or zero if unknown */
	u32 key;			/* the P_Key or Q_Key that did not match */
	u8 gid_index;			/* the index of the destination GID */
	u16 lid;			/* the source LID, on InfiniBand */
};

enum shca_port_kind {
	SHCA_ROCE,
	SHCA_INFINIBAND,
	/* The pseudo-port of a cable's tap; it receives even corrupt bursts. */
	SHCA_TAP,
};

/* The part of a port that belongs to diag/. */
struct shca_port_diag {
	struct shca_filter __rcu *filter;	/* NULL unless the port has a fault rule */
	struct list_head watchers;		/* RCU; written under watchers_lock */
	bool forced_down;
};

/**
 * struct shca_port - the interface between the transport and one port of any link
 * @name: the device's name, for messages
 * @kind: which link the port has
 * @ops: the operations of that link
 * @index: the port's place among those of its device, from 0
 * @receive: takes a received burst, under RCU with bottom halves off. Returns false if there
 *	was no room, and the link then retries the burst or counts a drop.
 * @owns: returns whether the port has this QP, or for SHCA_MULTICAST_QPN this group. Under
 *	RCU.
 * @receiver: the struct shca_transport that @receive and @owns work on
 * @stats: the counters, for each CPU
 * @mtu: the active MTU, in bytes
 * @net: on RoCE, the shca_net_id() of the interface's namespace
 * @active: the port's state is Active
 * @throttling: on InfiniBand, congestion control is configured, so BECNs slow QPs down
 * @pkeys: the P_Key table
 * @ecn: the port sends ECN-capable packets and CNPs, and reacts to CNPs
 * @bursts: whether the link may send GSO skbs: see shca_udp_bursts()
 * @diag: the fault injector and the captures
 * @last_drops: the last drop for each counter
 *
 * The fields up to @stats are constant once the port is in use. Those from @mtu to @bursts can
 * change at any time, and are read with READ_ONCE() and no lock.
 */
struct shca_port {
	const char *name;
	enum shca_port_kind kind;
	const struct shca_link_ops *ops;
	u8 index;

	bool (*receive)(struct shca_port *port, struct shca_burst *burst);
	bool (*owns)(struct shca_port *port, u32 qpn, const union ib_gid *dgid);
	void *receiver;

	struct shca_stats __percpu *stats;
	u32 mtu;
	u32 net;
	bool active;
	bool throttling;

	u16 pkeys[SHCA_PKEY_TABLE_LEN];
	bool ecn;
	enum shca_setting bursts;

	struct shca_port_diag diag;
	struct shca_last_drop last_drops[SHCA_NUM_STATS];
};

int shca_port_init(struct shca_port *port, const char *name, const struct shca_link_ops *ops);
void shca_port_destroy(struct shca_port *port);

static inline u32 shca_port_mtu(const struct shca_port *port)
{
	return READ_ONCE(port->mtu);
}

/* Returns whether a burst arrived in the namespace @net, which may be SHCA_NET_OF_PORT. */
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

/*
 * Counts a P_Key or Q_Key violation, and on InfiniBand reports it to the subnet manager (trap 257
 * or 258). @reason is SHCA_DROP_BAD_PKEY or SHCA_DROP_BAD_QKEY.
 */
void shca_drop_for_key(struct shca_port *port, enum shca_stat reason,
		       const struct shca_burst *burst);

static inline u16 shca_port_pkey(const struct shca_port *port, u16 index)
{
	return READ_ONCE(port->pkeys[index]);
}

/* Two P_Keys match if they name one partition, and at least one is a full member. */
static inline bool shca_pkey_match(u16 a, u16 b)
{
	return (a & 0x7fff) && !((a ^ b) & 0x7fff) && ((a | b) & 0x8000);
}

/* Returns the index of a P_Key of @port that matches @pkey, or -ENOENT. */
int shca_port_find_pkey(const struct shca_port *port, u16 pkey);

/* @task is woken when the link has room, and may be NULL. See struct shca_sender. */
static inline void shca_path_init(struct shca_path *path, struct shca_task *task)
{
	*path = (struct shca_path){ .sender.task = task, .sender.cpu = SHCA_THIS_CPU };
}

void shca_path_reset(struct shca_port *port, struct shca_path *path);

#endif
