/* SPDX-License-Identifier: GPL-2.0 */
/* One end of a cable to another host. Documentation/cable-format.rst has the protocol. */
#ifndef SHCA_IB_TUNNEL_REMOTE_H
#define SHCA_IB_TUNNEL_REMOTE_H

#include <linux/workqueue.h>

#include "ib/node.h"
#include "udp/listener.h"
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

/* Totals of credits, which wrap. See remote_credits.c. */
struct shca_remote_vl {
	atomic_t sent;
	u32 limit;			/* for that */
	atomic_t received;
	u32 granted;			/* the peer's limit, as it was last told */
};

struct shca_remote {
	/* Constant. */
	struct hlist_node node;
	struct shca_phys_port *port;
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
	bool peer_has_credits;

	struct shca_remote_vl vls[SHCA_NUM_VLS];
	u64 asked_at;			/* for credits; belongs to the port's egress */

	struct delayed_work hello_work;
	unsigned long next_tick;	/* the greeter's own */
	u8 silent_ticks;		/* cleared by whatever comes */
	atomic_t serial;
	atomic_t refused;		/* since it last had room */

	/* Belong to the listener. */
	struct shca_assembly assemblies[SHCA_ASSEMBLIES];
	u32 victim;
};

/* These are under the topology lock. The port has a new cable once it points to it. */
struct shca_remote *shca_remote_create(struct shca_phys_port *port, const struct shca_far_end *far);

/* The port no longer points to it. Waits for a grace period. */
void shca_remote_destroy(struct shca_remote *remote);

/* Under RCU, or the topology lock. */
struct shca_remote *shca_remote_find(const struct net *net, const union ib_gid *address, u16 id);

/* Under the fabric lock: the port has begun to train. */
void shca_remote_restart(struct shca_remote *remote);

/* From the listener. The hello may be of another version, and is then only as long as a header. */
void shca_remote_receive_hello(struct shca_remote *remote, const struct shca_cable_hello *hello);

static inline struct shca_cable_hdr shca_remote_hdr(const struct shca_remote *remote, u8 kind)
{
	return (struct shca_cable_hdr){
		SHCA_CABLE_VERSION, kind, cpu_to_be16(remote->far.id),
		cpu_to_be32(READ_ONCE(remote->peer_epoch)),
	};
}

/* The rest runs under RCU with bottom halves off. remote_tx.c: the first as shca_forward(). */
int shca_remote_send(struct shca_remote *remote, struct shca_burst *burst);
void shca_remote_send_control(struct shca_remote *remote, const void *datagram, u32 len);

/* In its socket. If not, the port's egress gets a turn when there is. */
bool shca_remote_has_room(struct shca_remote *remote, u8 vl);

/* remote_credits.c. The first as shca_has_credit(); the second when a buffer has more room. */
bool shca_remote_has_credit(const struct shca_remote *remote, u8 vl, u32 in_flight);
void shca_remote_review_credits(struct shca_remote *remote, u8 vl);
void shca_remote_receive_grant(struct shca_remote *remote, const struct shca_cable_grant *grant);

/* For the port's egress. The second asks at most once in @interval. */
void shca_remote_grant(struct shca_remote *remote, bool ask);
void shca_remote_ask_for_credits(struct shca_remote *remote, u64 now, u64 interval);

/* remote_rx.c */
extern const struct shca_udp_proto shca_cable_proto;

#endif
