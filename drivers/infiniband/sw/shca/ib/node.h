/* SPDX-License-Identifier: GPL-2.0 */
/* What adapters, switches and routers have in common: ports, some of which have an address. */
#ifndef SHCA_IB_NODE_H
#define SHCA_IB_NODE_H

#include <linux/netdevice.h>

#include "ib/mgmt/key.h"
#include "ib/mgmt/trap.h"
#include "ib/port/counters.h"
#include "ib/port/egress.h"
#include "ib/port/throttle.h"
#include "link/port.h"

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

/* What a cable is like. One with none of the first three is perfect, and takes no time. */
struct shca_cable {
	u64 rate;			/* in bytes a second */
	u64 bits_per_error;
	u32 delay_us;
	u8 fec;				/* enum shca_fec */
	struct shca_abilities abilities;
};

#define SHCA_ALL_WIDTHS \
	(IB_WIDTH_1X | IB_WIDTH_2X | IB_WIDTH_4X | IB_WIDTH_8X | IB_WIDTH_12X)
#define SHCA_PERFECT_CABLE	((struct shca_cable){ .abilities = { SHCA_ALL_WIDTHS, U8_MAX } })

/* When a switch's port marks packets with FECN. */
struct shca_marking {
	u8 threshold;			/* 0 for never, up to 15 for the shortest queue */
	u8 min_blocks;
	u16 gap;			/* packets that pass unmarked between two marks */
	bool as_victim;			/* also while it is itself held back */
	u16 unmarked;			/* belongs to the port's egress */
};

/* A socket for a cable. Port 0 is the inside of the node: its own bursts start and end there. */
struct shca_ibport {
	struct shca_node *node;
	struct shca_endport *end;	/* that has its address; in a switch, that of port 0 */
	u8 num;

	/* Written under the topology lock too. At most one of the first two is set. */
	struct shca_ibport __rcu *peer;
	struct shca_remote __rcu *remote;
	struct shca_tap __rcu *tap;
	struct shca_cable cable;
	struct shca_ibport *uplink;	/* which has its cable, if it has virtual ports */
	u16 share;			/* of its switch's uplink, if that is built in */

	/* Under the fabric lock. */
	u8 state;			/* enum ib_port_state */
	u8 mtu;				/* enum ib_mtu */
	bool disabled;
	bool restart_due;		/* once the answer to the SMP that asked has left */
	struct shca_abilities enabled;
	struct shca_abilities offered;	/* when the link last began to train */
	u8 width;			/* IB_WIDTH_*, while it is up */
	u8 speed;			/* enum shca_speed, likewise */
	u8 data_lanes;			/* that are in use */
	u8 lifetimes;			/* these two as in PortInfo */
	u8 thresholds;
	u8 enforcing;			/* partitions: a bit for each enum shca_direction */
	u16 pkeys[SHCA_PKEY_TABLE_LEN];
	u64 *lanes_by_level;		/* four bits for each SL; in a switch, by the way in */
	u32 buffer;			/* credits for each lane that comes in */
	struct shca_marking marking;
	u64 zeroes[SHCA_NUM_READINGS];	/* the counts when each was last cleared */

	atomic64_t counters[SHCA_NUM_COUNTERS];
	atomic_t buffered[SHCA_NUM_LANES];	/* credits of what came in, and is still here */
	atomic_t bad_packets;		/* these two rise with each, and fall with a good one */
	atomic_t overruns;
	struct shca_egress egress;
};

/* What a subnet manager gives an end port, beside what its transport needs to see. */
struct shca_address {
	u16 sm_lid;
	u8 lmc;
	u8 sm_sl;
	u8 subnet_timeout;
	__be64 prefix;
	__be64 guids[SHCA_GUID_TABLE_LEN];
	u64 bad_pkeys_zero;		/* the port's counts at which these read 0 */
	u64 bad_qkeys_zero;
};

/* The events of an end port's task. */
enum {
	SHCA_END_TRAP		= BIT(0),
	SHCA_END_REPEAT		= BIT(1),
	SHCA_END_RESTART	= BIT(2),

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

/* The QPs that wait to send on one VL of an RDMA device's port. */
struct shca_vl_senders {
	struct shca_fair_queue queue;
	struct shca_egress *egress;
	u8 lane;
};

/* What has a LID: port 0 of a switch, and each other port of an adapter or a router. */
struct shca_endport {
	struct shca_port port;		/* P_Keys and drops; an RDMA device's transport */
	struct shca_ibport *at;
	struct hlist_node by_guid;	/* in the topology */
	struct shca_throttles throttles;
	struct shca_task task;
	struct shca_vl_senders *senders;	/* by VL; only of an RDMA device */

	/* Under the fabric lock. */
	struct shca_address address;
	u32 capabilities;		/* of its consumers, such as IB_PORT_SM */
	struct shca_key mkey;
	struct shca_key congestion_key;
	struct shca_traps traps;
	struct hrtimer restart_timer;
};

/* The first five run under RCU with bottom halves off. */
struct shca_node_ops {
	/*
	 * A burst has come in. Returns the port by which it goes on, NULL if it has been seen
	 * to, or -ENOBUFS if there is no room for it. Without this, all goes to port 0.
	 */
	struct shca_ibport *(*route)(struct shca_ibport *in, struct shca_burst *burst);

	/* It has reached port 0. After -ENOBUFS, all past burst->sent is offered again. */
	int (*serve)(struct shca_ibport *in, struct shca_burst *burst);

	/* As shca_forward(), for a burst of the node's own that goes by its LID. */
	int (*send)(struct shca_endport *end, struct shca_burst *burst);

	/* Optional. From the end port's task. */
	void (*tell)(struct shca_endport *end, u32 news);

	/* Optional. The subnet administrator has answered a request of the node's own. */
	void (*answered)(struct shca_endport *end, const struct ib_sa_mad *answer);

	/* Sleeps. It is not in the topology; but an RDMA device is, and only begins to go. */
	void (*destroy)(struct shca_node *node);

	enum shca_node_kind kind;
};

struct shca_node {
	/* Constant, once it is in the topology. */
	const struct shca_node_ops *ops;
	const char *name;
	char *description;		/* IB_DEVICE_NODE_DESC_MAX bytes */
	struct net_device *ndev;	/* of an RDMA device, which is in its namespace */
	struct net *net;		/* of the others */
	__be64 guid;
	__be64 system_guid;
	bool in_fabric;			/* "shca fabric up" has made it */
	u8 num_ports;
	u8 num_ends;
	struct shca_ibport *ports;	/* by number */
	struct shca_endport *ends;
	u32 index;			/* in the topology, as are the next two */
	struct hlist_node by_name;
	struct hlist_node by_guid;

	/* Unless it is an RDMA device, which has its own. */
	char own_name[IB_DEVICE_NAME_MAX];
	char own_description[IB_DEVICE_NODE_DESC_MAX];

	/* Under the fabric lock. */
	struct shca_abilities supported;
	bool link_changed;		/* a switch's PortStateChange */
	u8 lifetime;			/* of a packet in a switch, as a code */
};

/* An RDMA device's name is kept as a pointer. Only that has @link_ops. */
int shca_node_init(struct shca_node *node, const char *name, const struct shca_node_ops *ops,
		   const struct shca_link_ops *link_ops, u8 num_ports);

/* Comes before destroying one that has been in use. It has had no cables for a grace period. */
void shca_node_stop(struct shca_node *node);
void shca_node_destroy(struct shca_node *node);

static inline bool shca_is_switch(const struct shca_node *node)
{
	return node->ops->kind == SHCA_NODE_SWITCH;
}

static inline bool shca_is_device(const struct shca_node *node)
{
	return node->ops->kind == SHCA_NODE_DEVICE;
}

/* With or without an RDMA device. */
static inline bool shca_is_adapter(const struct shca_node *node)
{
	return shca_is_device(node) || node->ops->kind == SHCA_NODE_HOST;
}

static inline u8 shca_node_type(const struct shca_node *node)
{
	if (shca_is_adapter(node))
		return RDMA_NODE_IB_CA;
	return shca_is_switch(node) ? RDMA_NODE_IB_SWITCH : RDMA_NODE_IB_ROUTER;
}

static inline struct net *shca_node_net(const struct shca_node *node)
{
	return node->ndev ? dev_net(node->ndev) : node->net;
}

#define shca_for_each_port(port, node) \
	for ((port) = (node)->ports + 1; (port) <= (node)->ports + (node)->num_ports; (port)++)

#define shca_for_each_end(end, node) \
	for ((end) = (node)->ends; (end) < (node)->ends + (node)->num_ends; (end)++)

/* Port 0 of the same node. */
static inline struct shca_ibport *shca_inside(const struct shca_ibport *port)
{
	return port->node->ports;
}

static inline struct shca_endport *to_endport(struct shca_port *port)
{
	return container_of(port, struct shca_endport, port);
}

static inline void shca_end_tell(struct shca_endport *end, u32 events)
{
	shca_task_post(&end->task, events);
}

/* Under the fabric lock. Has the link restart a little later. */
void shca_ibport_restart_soon(struct shca_ibport *port);

static inline bool shca_end_has_lid(const struct shca_endport *end, u16 lid)
{
	return lid && (lid & ~READ_ONCE(end->port.path_mask)) == READ_ONCE(end->port.lid);
}

static inline void shca_ibport_count(struct shca_ibport *port, enum shca_counter counter, int n)
{
	atomic64_add(n, &port->counters[counter]);
}

/* With the present wait, which in a deadlock has no end. */
static inline u64 shca_ibport_read(const struct shca_ibport *port, enum shca_counter counter)
{
	u64 since = counter == SHCA_XMIT_WAIT ? READ_ONCE(port->egress.waiting_since) : 0;

	return atomic64_read(&port->counters[counter]) +
	       (since ? div_u64(ktime_get_ns() - since, NSEC_PER_USEC) : 0);
}

/* @cause is one of the counters that detail SHCA_XMIT_DISCARDS. */
static inline void shca_ibport_discard(struct shca_ibport *port, enum shca_counter cause, int n)
{
	shca_ibport_count(port, SHCA_XMIT_DISCARDS, n);
	shca_ibport_count(port, cause, n);
}

#endif
