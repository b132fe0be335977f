/* SPDX-License-Identifier: GPL-2.0 */
/* End ports, which are the ports that have a LID. */
#ifndef SHCA_IB_END_PORT_H
#define SHCA_IB_END_PORT_H

#include "ib/mgmt/key.h"
#include "ib/mgmt/trap.h"
#include "ib/port/throttle.h"
#include "link/port.h"

#define SHCA_DEFAULT_PREFIX	cpu_to_be64(0xfe80000000000000ULL)

/* What a subnet manager gives an end port. */
struct shca_address {
	u16 lid;
	u8 lmc_mask;			/* the bits of a LID that only pick a path */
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
	SHCA_END_PORT_ERR	= BIT(3),
	SHCA_END_PKEY_CHANGE	= BIT(4),
	SHCA_END_GID_CHANGE	= BIT(5),
	SHCA_END_LID_CHANGE	= BIT(6),
	SHCA_END_SM_CHANGE	= BIT(7),
	SHCA_END_PORT_ACTIVE	= BIT(8),
	SHCA_END_REREGISTER	= BIT(9),
	SHCA_END_ASYNC_EVENTS	= GENMASK(9, 3),
};

/* What has a LID: port 0 of a switch, and each other port of an adapter or a router. */
struct shca_end_port {
	struct shca_port port;		/* P_Keys and drops; an RDMA device's transport */
	struct shca_phys_port *phys;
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

static inline struct shca_end_port *to_end_port(struct shca_port *port)
{
	return container_of(port, struct shca_end_port, port);
}

static inline void shca_end_post(struct shca_end_port *end, u32 events)
{
	shca_task_post(&end->task, events);
}

static inline bool shca_end_has_lid(const struct shca_end_port *end, u16 lid)
{
	return lid && (lid & ~READ_ONCE(end->address.lmc_mask)) == READ_ONCE(end->address.lid);
}

#endif
