// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>
#include <net/sock.h>

#include "diag/watch.h"

/*
 * The most watchers of each kind on one port. Any user may probe, so probes and captures are
 * counted apart, and probes cannot crowd captures out.
 */
#define MAX_WATCHERS	256

DEFINE_STATIC_KEY_FALSE(shca_captures);

/* Guards the list of all watchers, and changes to each port's list. */
static DEFINE_MUTEX(watchers_lock);
static LIST_HEAD(watchers);

static struct shca_watcher *shca_watch_find(const struct net *net, u32 owner)
{
	struct shca_watcher *watcher;

	lockdep_assert_held(&watchers_lock);
	list_for_each_entry(watcher, &watchers, node)
		if (net_eq(watcher->net, net) && watcher->owner == owner)
			return watcher;
	return NULL;
}

static void shca_watch_detach(struct shca_watcher *watcher)
{
	if (!watcher->port)
		return;

	list_del_rcu(&watcher->port_node);
	watcher->port = NULL;
	if (watcher->ops->frame)
		static_branch_dec(&shca_captures);
}

static void shca_watch_free(struct shca_watcher *watcher)
{
	shca_watch_detach(watcher);
	list_del(&watcher->node);
	kfree_rcu(watcher, rcu);
}

static bool shca_watch_has_room(const struct shca_port *port, const struct shca_watch_ops *ops)
{
	const struct shca_watcher *watcher;
	unsigned int count = 0;

	list_for_each_entry(watcher, &port->diag.watchers, port_node)
		count += watcher->ops == ops;
	return count < MAX_WATCHERS;
}

int shca_watch(struct shca_port *port, const struct sock *sk, u32 owner,
	       const struct shca_watch_ops *ops, u32 *cookie)
{
	struct shca_watcher *watcher;

	guard(mutex)(&watchers_lock);

	watcher = shca_watch_find(sock_net(sk), owner);
	if (watcher && watcher->port) {
		*cookie = watcher->cookie;
		return watcher->port == port && watcher->ops == ops ? 0 : -EBUSY;
	}
	if (watcher)
		shca_watch_free(watcher);
	if (!shca_watch_has_room(port, ops))
		return -EUSERS;

	watcher = kzalloc(sizeof(*watcher), GFP_KERNEL_ACCOUNT);
	if (!watcher)
		return -ENOMEM;

	watcher->ops = ops;
	watcher->sk = sk;
	watcher->net = sock_net(sk);
	watcher->owner = owner;
	watcher->cookie = get_random_u32();
	watcher->port = port;
	list_add(&watcher->node, &watchers);
	list_add_rcu(&watcher->port_node, &port->diag.watchers);
	if (ops->frame)
		static_branch_inc(&shca_captures);

	*cookie = watcher->cookie;
	return 0;
}

static int shca_watch_stop_capture(const struct net *net, u32 owner, u64 *lost)
{
	struct shca_watcher *watcher;

	guard(mutex)(&watchers_lock);

	watcher = shca_watch_find(net, owner);
	if (!watcher || !watcher->ops->frame)
		return -ENOENT;

	shca_watch_detach(watcher);
	*lost = atomic64_read(&watcher->lost);
	return 0;
}

int shca_watch_stop(const struct net *net, u32 owner, u64 *lost)
{
	int err = shca_watch_stop_capture(net, owner, lost);

	if (err)
		return err;

	/*
	 * The count of lost frames is final only after a grace period. The wait is outside
	 * watchers_lock, because each closing netlink socket takes that lock.
	 */
	synchronize_rcu();
	return shca_watch_stop_capture(net, owner, lost);
}

void shca_watch_forget(const struct net *net, u32 owner)
{
	struct shca_watcher *watcher;

	guard(mutex)(&watchers_lock);

	watcher = shca_watch_find(net, owner);
	if (watcher)
		shca_watch_free(watcher);
}

void shca_watch_port_gone(struct shca_port *port)
{
	struct shca_watcher *watcher, *next;

	guard(mutex)(&watchers_lock);

	list_for_each_entry_safe(watcher, next, &port->diag.watchers, port_node)
		shca_watch_detach(watcher);
}

void shca_watch_module_exit(void)
{
	struct shca_watcher *watcher, *next;

	guard(mutex)(&watchers_lock);

	list_for_each_entry_safe(watcher, next, &watchers, node)
		shca_watch_free(watcher);
}

void shca_show_frame(struct shca_port *port, const struct net *net, const struct shca_frame *frame)
{
	struct shca_watcher *watcher;

	/* Skip a socket that is closing: it has given up its port ID, which anyone may now bind. */
	list_for_each_entry_rcu(watcher, &port->diag.watchers, port_node)
		if (watcher->ops->frame && net_eq(watcher->net, net) &&
		    !sock_flag(watcher->sk, SOCK_DEAD) && !watcher->ops->frame(watcher, frame))
			atomic64_inc(&watcher->lost);
}

bool shca_show_answer(struct shca_port *port, u32 cookie, const struct shca_answer *answer)
{
	const struct shca_watcher *watcher;

	list_for_each_entry_rcu(watcher, &port->diag.watchers, port_node) {
		if (watcher->ops->answer && watcher->cookie == cookie) {
			watcher->ops->answer(watcher, answer);
			return true;
		}
	}
	return false;
}
