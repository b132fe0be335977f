/* SPDX-License-Identifier: GPL-2.0 */
/* Those who are shown a port's packets, or the answers to their probes. */
#ifndef SHCA_DIAG_WATCH_H
#define SHCA_DIAG_WATCH_H

#include <linux/jump_label.h>

#include "link/port.h"

struct shca_answer;
struct shca_watcher;

/* A packet as it is on the wire, which is put together only for those who have room for it. */
struct shca_frame {
	u32 len;
	void (*copy)(const struct shca_frame *frame, void *to);
};

/* A watcher has one of these. They run under RCU with bottom halves off. */
struct shca_watch_ops {
	/* False if it had no room. */
	bool (*frame)(const struct shca_watcher *watcher, const struct shca_frame *frame);
	void (*answer)(const struct shca_watcher *watcher, const struct shca_answer *answer);
};

/*
 * A socket, known by its namespace and its owner's number. A watcher holds nothing: it is
 * forgotten when the socket closes, which frees that only after a grace period.
 */
struct shca_watcher {
	const struct shca_watch_ops *ops;
	const struct sock *sk;
	struct net *net;
	u32 owner;
	u32 cookie;			/* random; answers must have it */
	atomic64_t lost;

	/* Under the lock in watch.c. */
	struct shca_port *port;		/* NULL once it has stopped */
	struct list_head port_node;
	struct list_head node;
	struct rcu_head rcu;
};

/* Starts watching, unless the owner does just that already, and gives the cookie. */
int shca_watch(struct shca_port *port, const struct sock *sk, u32 owner,
	       const struct shca_watch_ops *ops, u32 *cookie);

/* Stops, if its port's end has not done so, and gives the number of frames lost. */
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

/* For links, under RCU. */
void shca_show_frame(struct shca_port *port, const struct net *net, const struct shca_frame *frame);
bool shca_show_answer(struct shca_port *port, u32 cookie, const struct shca_answer *answer);

#endif
