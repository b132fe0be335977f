/* SPDX-License-Identifier: GPL-2.0 */
/* One end of a cable to another host. Documentation/cable-format.rst has the protocol. */
#ifndef SHCA_FABRIC_REMOTE_H
#define SHCA_FABRIC_REMOTE_H

#include <linux/workqueue.h>

#include "fabric/node.h"
#include "link/listener.h"
#include "wire/cable.h"

struct shca_far_end {
	struct net *net;		/* from which it is reached */
	union ib_gid address;
	union ib_gid from;		/* ours, or 0 to leave it to the route */
	u16 id;
};

/* A packet whose pieces are coming in. Senders on several CPUs can mix up theirs. */
struct shca_assembly {
	u16 serial;
	u16 len;			/* 0 while it is free */
	u16 filled;
	u8 bytes[SHCA_MAX_NATIVE_LEN] __aligned(8);
};

#define SHCA_ASSEMBLIES		7

struct shca_remote {
	/* Constant. */
	struct hlist_node node;
	struct shca_ibport *port;
	struct shca_far_end far;
	int oif;
	int vrf;
	struct socket *sock;		/* is charged for what is sent */
	struct shca_listener *listener;
	wait_queue_entry_t sock_waiter;

	/* Written under the fabric lock. An end draws a new epoch each time that it trains. */
	u32 epoch;
	u32 peer_epoch;			/* 0 while the peer is silent */
	__be64 peer_guid;
	u8 peer_port;
	u8 peer_version;		/* if it has lately spoken one that we do not */

	struct delayed_work greeter;
	unsigned long next_tick;	/* the greeter's own */
	u8 silent_ticks;		/* cleared by whatever comes */
	atomic_t serial;
	atomic_t refused;		/* since it last had room */

	/* Belong to the listener. */
	struct shca_assembly assemblies[SHCA_ASSEMBLIES];
	u32 victim;
};

/* These are under the topology lock. The port has a new cable once it points to it. */
struct shca_remote *shca_remote_create(struct shca_ibport *port, const struct shca_far_end *far);

/* The port no longer points to it. Waits for a grace period. */
void shca_remote_destroy(struct shca_remote *remote);

/* Under RCU, or the topology lock. */
struct shca_remote *shca_remote_find(const struct net *net, const union ib_gid *address, u16 id);

/* Under the fabric lock: the port has begun to train. */
void shca_remote_restart(struct shca_remote *remote);

/* From the listener. The hello may be of another version, and is then only as long as a header. */
void shca_remote_hear(struct shca_remote *remote, const struct shca_cable_hello *hello);

/* remote_tx.c. Under RCU with bottom halves off. The first returns as shca_forward(). */
int shca_remote_send(struct shca_remote *remote, struct shca_burst *burst);
void shca_remote_greet(struct shca_remote *remote, const struct shca_cable_hello *hello);

/* remote_rx.c */
extern const struct shca_service shca_cable_service;

#endif
