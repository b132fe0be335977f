/* SPDX-License-Identifier: GPL-2.0 */
/* Watchers: the netlink sockets that get a port's captured packets, or the answers to probes. */
#ifndef SHCA_DIAG_WATCH_H
#define SHCA_DIAG_WATCH_H

#include <linux/jump_label.h>

#include "link/port.h"

struct shca_answer;
struct shca_watcher;

/* A captured packet as it is on the wire. copy() assembles it, only for a watcher that has room. */
struct shca_frame {
	u32 len;
	void (*copy)(const struct shca_frame *frame, void *to);
};

/* Each watcher sets exactly one of these callbacks. They run under RCU with bottom halves off. */
struct shca_watch_ops {
	/* Returns false if the watcher had no room for the frame. */
	bool (*frame)(const struct shca_watcher *watcher, const struct shca_frame *frame);
	void (*answer)(const struct shca_watcher *watcher, const struct shca_answer *answer);
};

/*
 * A netlink socket, known by its namespace and its netlink port ID ("owner"). The watcher holds no
 * reference to the socket. That is safe because the watcher is removed when the socket closes, and
 * the socket is freed a grace period later.
 */
struct shca_watcher {
	const struct shca_watch_ops *ops;
	const struct sock *sk;
	struct net *net;
	u32 owner;
	u32 cookie;			/* random; answers to this watcher's probes must carry it */
	atomic64_t lost;

	/* The fields below are under watchers_lock. */
	struct shca_port *port;		/* NULL once the watcher has stopped */
	struct list_head port_node;
	struct list_head node;
	struct rcu_head rcu;
};

/*
 * Makes a socket a watcher of @port, and sets @cookie. Repeating the call is harmless. Returns
 * -EBUSY if the socket already watches another port, or with other @ops.
 */
int shca_watch(struct shca_port *port, const struct sock *sk, u32 owner,
	       const struct shca_watch_ops *ops, u32 *cookie);

/*
 * Stops the capture of netlink socket @owner, unless the port's removal already has. Sets @lost to
 * the number of frames that the socket had no room for.
 */
int shca_watch_stop(const struct net *net, u32 owner, u64 *lost);
void shca_watch_forget(const struct net *net, u32 owner);

void shca_watch_port_gone(struct shca_port *port);
void shca_watch_module_exit(void);

DECLARE_STATIC_KEY_FALSE(shca_captures);

static inline bool shca_capturing(const struct shca_port *port)
{
	return IS_ENABLED(CONFIG_SHCA_DIAG) && static_branch_unlikely(&shca_captures) &&
	       !list_empty(&port->diag.watchers);
}

/*
 * These two pass a captured frame, or the answer to a probe, to the watchers of @port. Under RCU.
 */
void shca_show_frame(struct shca_port *port, const struct net *net, const struct shca_frame *frame);
bool shca_show_answer(struct shca_port *port, u32 cookie, const struct shca_answer *answer);

#endif
