/* SPDX-License-Identifier: GPL-2.0 */
/* One end of a cable to another host. Documentation/cable-format.rst has the protocol. */
#ifndef SHCA_IB_TUNNEL_REMOTE_H
#define SHCA_IB_TUNNEL_REMOTE_H

#include <linux/workqueue.h>

#include "ib/node.h"
#include "udp/listener.h"
#include "wire/cable.h"

struct shca_far_end {
	struct net *net;		/* the namespace from which the peer is reached */
	union ib_gid address;
	union ib_gid from;		/* the local address, or 0 to let the route choose */
	u16 id;
};

/*
 * A packet that is being reassembled from fragments. There are several, because senders on
 * different CPUs can interleave their fragments.
 */
struct shca_assembly {
	u16 serial;
	u16 len;			/* 0 while the buffer is free */
	u16 filled;
	u8 bytes[SHCA_MAX_NATIVE_LEN] __aligned(8);
};

#define SHCA_ASSEMBLIES		7

/* The flow control credits of one VL, as running totals that wrap. See ib/tunnel/credits.c. */
struct shca_remote_vl {
	atomic_t sent;
	u32 limit;			/* the limit for "sent" that the peer has granted */
	atomic_t received;
	u32 granted;			/* the limit that we last granted the peer */
};

/**
 * struct shca_remote - the local end of a cable to another host
 * @node: the place in the table of remote cables; under shca_topology_lock
 * @port: the port that the cable is plugged into
 * @far: the address of the other end
 * @oif: the interface to send through, or 0 for any
 * @vrf: the ifindex of that interface's VRF, or 0
 * @sock: the UDP socket whose send buffer is charged for outgoing datagrams
 * @listener: receives the datagrams
 * @sock_waiter: wakes the egress when @sock has room again
 * @epoch: a random number that this end draws each time it trains
 * @peer_epoch: the peer's epoch, or 0 while the peer is silent
 * @peer_guid: the GUID of the peer's node
 * @peer_port: the peer's port number
 * @peer_version: the peer's protocol version if it is not ours, or 0
 * @peer_has_credits: the peer does flow control
 * @gso_works: the peer says that our trials arrive
 * @vls: the credits of each VL
 * @asked_at: when we last asked for credits, in nanoseconds; belongs to the port's egress
 * @hello_work: sends a hello twice a second
 * @next_tick: when @silent_ticks next rises, in jiffies; belongs to @hello_work
 * @silent_ticks: how long the peer has been silent. Each valid hello or fragment clears it.
 * @trial_ticks: for how much longer the peer's last trial counts; under shca_fabric_lock
 * @serial: the serial number of the last packet that was sent
 * @refused: set if the egress found @sock full, and must be woken
 * @assemblies: the packets that are being reassembled; belong to the peer's RX queue
 * @victim: picks the assembly to reuse when all are busy; belongs to the same
 *
 * The fields up to @sock_waiter are constant. Those from @epoch to @gso_works are written under
 * shca_fabric_lock.
 */
struct shca_remote {
	struct hlist_node node;
	struct shca_phys_port *port;
	struct shca_far_end far;
	int oif;
	int vrf;
	struct socket *sock;
	struct shca_listener *listener;
	wait_queue_entry_t sock_waiter;

	u32 epoch;
	u32 peer_epoch;
	__be64 peer_guid;
	u8 peer_port;
	u8 peer_version;
	bool peer_has_credits;
	bool gso_works;

	struct shca_remote_vl vls[SHCA_NUM_VLS];
	u64 asked_at;

	struct delayed_work hello_work;
	unsigned long next_tick;
	u8 silent_ticks;
	u8 trial_ticks;
	atomic_t serial;
	atomic_t refused;

	struct shca_assembly assemblies[SHCA_ASSEMBLIES];
	u32 victim;
};

/*
 * Opens the local end of a cable, which takes effect once port->remote points to it. Under
 * shca_topology_lock.
 */
struct shca_remote *shca_remote_create(struct shca_phys_port *port, const struct shca_far_end *far);

/*
 * Frees an end that its port no longer points to. Waits for a grace period. Under
 * shca_topology_lock.
 */
void shca_remote_destroy(struct shca_remote *remote);

/* Returns the cable to @address with that @id, or NULL. Under RCU or shca_topology_lock. */
struct shca_remote *shca_remote_find(const struct net *net, const union ib_gid *address, u16 id);

/* Tells the peer that the port has begun to train. Under shca_fabric_lock. */
void shca_remote_restart(struct shca_remote *remote);

/* Handles a hello. If it has another version, only its header is valid. */
void shca_remote_receive_hello(struct shca_remote *remote, const struct shca_cable_hello *hello);

/* Handles a trial, which shows that the peer's GSO skbs arrive. */
void shca_remote_receive_trial(struct shca_remote *remote, const struct shca_cable_hdr *trial);

static inline struct shca_cable_hdr shca_remote_hdr(const struct shca_remote *remote, u8 kind)
{
	return (struct shca_cable_hdr){
		SHCA_CABLE_VERSION, kind, cpu_to_be16(remote->far.id),
		cpu_to_be32(READ_ONCE(remote->peer_epoch)),
	};
}

/*
 * The functions below run under RCU with bottom halves off.
 *
 * tx.c. shca_remote_send() returns as shca_forward().
 */
int shca_remote_send(struct shca_remote *remote, struct shca_burst *burst);
void shca_remote_send_control(struct shca_remote *remote, const void *datagram, u32 len);
void shca_remote_send_trial(struct shca_remote *remote);

/* Returns whether the socket has room. If not, the port's egress runs again once it has. */
bool shca_remote_has_room(struct shca_remote *remote, u8 vl);

/*
 * In credits.c. shca_remote_has_credit() is the part of shca_has_credit() for a remote cable. Call
 * shca_remote_review_credits() when an input buffer has more room: it schedules a grant if one is
 * due.
 */
bool shca_remote_has_credit(const struct shca_remote *remote, u8 vl, u32 in_flight);
void shca_remote_review_credits(struct shca_remote *remote, u8 vl);
void shca_remote_receive_grant(struct shca_remote *remote, const struct shca_cable_grant *grant);

/*
 * Call these two from the port's egress task. shca_remote_grant() sends a credit grant, which with
 * @ask requests one in return. shca_remote_ask_for_credits() asks at most once in @interval
 * nanoseconds.
 */
void shca_remote_grant(struct shca_remote *remote, bool ask);
void shca_remote_ask_for_credits(struct shca_remote *remote, u64 now, u64 interval);

/* The UDP receiver for remote cables, in rx.c. */
extern const struct shca_udp_proto shca_cable_proto;

#endif
