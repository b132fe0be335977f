/* SPDX-License-Identifier: GPL-2.0 */
/* What adapters and switches have in common: ports, an address, and a queue. */
#ifndef SHCA_FABRIC_NODE_H
#define SHCA_FABRIC_NODE_H

#include <linux/hrtimer.h>
#include <linux/netdevice.h>
#include <rdma/ib_mad.h>

#include "link/port.h"
#include "task.h"
#include "wire/attributes.h"

#define SHCA_DEFAULT_PREFIX	cpu_to_be64(0xfe80000000000000ULL)

/*
 * Guards all that a subnet manager or a cable can change, in every node; taken with bottom
 * halves off, and never held while sending. Packets are forwarded without it.
 */
extern spinlock_t shca_fabric_lock;

#define shca_fabric_dereference(pointer) \
	rcu_dereference_protected(pointer, lockdep_is_held(&shca_fabric_lock))

/* Sets of IB_WIDTH_*, and of BIT(enum shca_speed). */
struct shca_abilities {
	u8 widths;
	u8 speeds;
};

enum shca_counter {
	SHCA_XMIT_WORDS,
	SHCA_XMIT_UNICAST,
	SHCA_XMIT_MULTICAST,
	SHCA_RCV_WORDS,
	SHCA_RCV_UNICAST,
	SHCA_RCV_MULTICAST,
	SHCA_LINK_DOWNED,
	SHCA_RCV_ERRORS,
	SHCA_RELAY_ERRORS,
	SHCA_XMIT_DISCARDS,
	SHCA_VL15_DROPPED,

	SHCA_NUM_COUNTERS
};

/* How many fields the performance agent makes of those. */
#define SHCA_NUM_READINGS	17

/* A socket for a cable, or the management port of a switch. */
struct shca_ibport {
	struct shca_node *node;
	u8 num;

	/* Written under the topology lock too. At most one of the first two is set. */
	struct shca_ibport __rcu *peer;
	struct shca_remote __rcu *remote;
	struct shca_tap __rcu *tap;

	/* Under the fabric lock. */
	u8 state;			/* enum ib_port_state */
	u8 mtu;				/* enum ib_mtu */
	bool disabled;
	bool restart_due;		/* once the answer to the SMP that asked has left */
	struct shca_abilities enabled;
	struct shca_abilities offered;	/* when the link last began to train */
	u8 width;			/* IB_WIDTH_*, while it is up */
	u8 speed;			/* enum shca_speed, likewise */
	u8 vl_high_limit;		/* these three are only kept */
	u8 lifetimes;
	u8 thresholds;
	u64 zeroes[SHCA_NUM_READINGS];	/* the counts when each was last cleared */

	atomic64_t counters[SHCA_NUM_COUNTERS];
};

/* What a subnet manager gives a node. */
struct shca_address {
	u16 lid;
	u16 sm_lid;
	u8 lmc;
	u8 sm_sl;
	u8 subnet_timeout;
	__be64 prefix;
	__be64 guids[SHCA_GUID_TABLE_LEN];

	__be64 mkey;
	u8 mkey_protection;
	u16 mkey_violations;
	u16 lease_seconds;
	u64 lease_end;			/* in jiffies; 0 unless there has been a violation */
	u64 bad_pkeys_zero;		/* the port's counts at which these read 0 */
	u64 bad_qkeys_zero;
};

/* The events of a node's task. */
enum {
	SHCA_NODE_QUEUE		= BIT(0),
	SHCA_NODE_TRAP		= BIT(1),
	SHCA_NODE_RESTART	= BIT(2),

	/* News for its consumers. */
	SHCA_NEWS_LEFT_ACTIVE	= BIT(3),
	SHCA_NEWS_PKEYS		= BIT(4),
	SHCA_NEWS_GIDS		= BIT(5),
	SHCA_NEWS_LID		= BIT(6),
	SHCA_NEWS_MANAGER	= BIT(7),
	SHCA_NEWS_ACTIVE	= BIT(8),
	SHCA_NEWS_REREGISTER	= BIT(9),
	SHCA_NEWS		= GENMASK(9, 3),
};

/* All but the last run under RCU with bottom halves off. */
struct shca_node_ops {
	/*
	 * A burst has come in, or on a switch's port 0 starts here. Returns the port through
	 * which it goes on, NULL if it ends here, or -ENOBUFS if there is no room for it.
	 */
	struct shca_ibport *(*receive)(struct shca_ibport *in, struct shca_burst *burst);

	/* From the node's task: all that becomes of a burst that waited in its queue. */
	void (*serve)(struct shca_ibport *in, const struct shca_held *held);

	/* As shca_forward(), for a burst of the node's own that goes by its LID. */
	int (*send)(struct shca_node *node, struct shca_burst *burst);

	/* Optional. From the node's task. */
	void (*tell)(struct shca_node *node, u32 news);

	/* Optional. Under the fabric lock: gets or sets an attribute, and gives the status. */
	u16 (*attribute)(struct shca_node *node, struct ib_smp *smp);
};

/* Sent again and again until the subnet manager represses it. */
struct shca_trap {
	__be16 number;			/* 0 if there is none */
	u8 changes;			/* IB_NOTICE_TRAP_*_CHG */
	__be64 tid;
	struct hrtimer timer;
};

struct shca_node {
	/* Constant, once it is in the topology. */
	struct shca_port port;		/* the name, P_Keys and drops; an adapter's transport */
	const struct shca_node_ops *ops;
	const char *description;	/* IB_DEVICE_NODE_DESC_MAX bytes */
	struct net_device *ndev;	/* of an adapter, which is in its namespace */
	struct net *net;		/* of a switch */
	__be64 guid;
	u32 index;			/* in the topology */
	bool is_switch;
	u8 num_ports;
	struct shca_ibport *ports;	/* by number; an adapter does not use 0 */

	/* Under the fabric lock. */
	struct shca_address address;
	struct shca_abilities supported;
	u32 capabilities;		/* of its consumers, such as IB_PORT_SM */
	bool link_changed;		/* a switch's PortStateChange */
	struct shca_trap trap;
	struct hrtimer restart_timer;

	struct shca_task task;
	spinlock_t queue_lock;		/* guards the rest; taken with bottom halves off */
	struct list_head queue;
	u32 queue_cost;
	u16 queued[2];			/* data, and management */
};

/* The name is kept as a pointer. */
int shca_node_init(struct shca_node *node, const char *name, const struct shca_node_ops *ops,
		   const struct shca_link_ops *link_ops, u8 num_ports);

/* Comes before destroying one that has been in use. It has had no cables for a grace period. */
void shca_node_stop(struct shca_node *node);
void shca_node_destroy(struct shca_node *node);

/* Uses up the payload. Returns 0, or -ENOBUFS. */
int shca_node_enqueue(struct shca_ibport *in, struct shca_burst *burst);

/* Has the links that are due for it restart, a little later. */
void shca_node_restart_soon(struct shca_node *node);

static inline void shca_node_tell(struct shca_node *node, u32 news)
{
	shca_task_post(&node->task, news);
}

static inline struct net *shca_node_net(const struct shca_node *node)
{
	return node->ndev ? dev_net(node->ndev) : node->net;
}

/* The port that has the node's address. */
static inline struct shca_ibport *shca_end_port(const struct shca_node *node)
{
	return &node->ports[node->is_switch ? 0 : SHCA_PORT_NUM];
}

static inline bool shca_node_has_lid(const struct shca_node *node, u16 lid)
{
	return lid && (lid & ~READ_ONCE(node->port.path_mask)) == READ_ONCE(node->address.lid);
}

static inline void shca_ibport_count(struct shca_ibport *port, enum shca_counter counter, int n)
{
	atomic64_add(n, &port->counters[counter]);
}

#endif
