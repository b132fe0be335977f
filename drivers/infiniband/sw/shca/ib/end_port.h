/* SPDX-License-Identifier: GPL-2.0 */
/* End ports, which are the ports that have a LID. */
#ifndef SHCA_IB_END_PORT_H
#define SHCA_IB_END_PORT_H

#include "ib/mgmt/key.h"
#include "ib/mgmt/trap.h"
#include "ib/port/throttle.h"
#include "link/port.h"

#define SHCA_DEFAULT_PREFIX	cpu_to_be64(0xfe80000000000000ULL)

/* What a subnet manager assigns to an end port. */
struct shca_address {
	u16 lid;
	u8 lmc_mask;			/* mask of the low LMC bits (path bits) of a LID */
	u16 sm_lid;
	u8 lmc;
	u8 sm_sl;
	u8 subnet_timeout;
	__be64 prefix;
	__be64 guids[SHCA_GUID_TABLE_LEN];
	/*
	 * The port's counts of bad P_Key and bad Q_Key drops at which P_KeyViolations and
	 * Q_KeyViolations read 0.
	 */
	u64 bad_pkeys_zero;
	u64 bad_qkeys_zero;
};

/* The events of an end port's task. */
enum {
	SHCA_END_TRAP		= BIT(0),
	SHCA_END_REPEAT		= BIT(1),
	SHCA_END_RESTART	= BIT(2),

	/* These become asynchronous events of the RDMA device. */
	SHCA_END_PORT_ERR	= BIT(3),
	SHCA_END_PKEY_CHANGE	= BIT(4),
	SHCA_END_GID_CHANGE	= BIT(5),
	SHCA_END_LID_CHANGE	= BIT(6),
	SHCA_END_SM_CHANGE	= BIT(7),
	SHCA_END_PORT_ACTIVE	= BIT(8),
	SHCA_END_REREGISTER	= BIT(9),
	SHCA_END_ASYNC_EVENTS	= GENMASK(9, 3),
};

/**
 * struct shca_end_port - a port that has a LID: port 0 of a switch, or a physical port of an
 *	adapter or router
 * @port: the P_Keys and counters, and for an RDMA device the way to its transport
 * @phys: the physical port, or port 0 in a switch
 * @by_guid: the place in the topology's table of port GUIDs; under shca_topology_lock
 * @throttles: the congestion control state, under its own lock
 * @task: sends traps, restarts links and raises events
 * @senders: for an RDMA device, the QPs that wait for each VL. Otherwise NULL.
 * @address: the LID, GUIDs and subnet manager
 * @capabilities: the capability bits that clients of the device have set, such as IB_PORT_SM
 * @mkey: the M_Key
 * @congestion_key: the CC_Key
 * @traps: the traps that wait to be repressed
 * @restart_timer: delays a link restart until the response to the SMP that asked for it has
 *	left
 *
 * The fields from @address on are under shca_fabric_lock. The data path reads @address with
 * READ_ONCE().
 */
struct shca_end_port {
	struct shca_port port;
	struct shca_phys_port *phys;
	struct hlist_node by_guid;
	struct shca_throttles throttles;
	struct shca_task task;
	struct shca_vl_senders *senders;

	struct shca_address address;
	u32 capabilities;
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
