// SPDX-License-Identifier: GPL-2.0
#include "fabric/room.h"

static DECLARE_WAIT_QUEUE_HEAD(subscribers);
static atomic_t announcements;

static int wake_port(wait_queue_entry_t *entry, unsigned int mode, int sync, void *key)
{
	struct shca_port *port = entry->private;

	wake_up_all(&port->writable);
	return 0;
}

void shca_room_subscribe(wait_queue_entry_t *entry, struct shca_port *port)
{
	init_waitqueue_func_entry(entry, wake_port);
	entry->private = port;
	add_wait_queue(&subscribers, entry);
}

void shca_room_unsubscribe(wait_queue_entry_t *entry)
{
	remove_wait_queue(&subscribers, entry);
}

u32 shca_room_mark(void)
{
	return atomic_read_acquire(&announcements);
}

void shca_room_wait(struct shca_port *port, struct shca_path *path, u32 mark)
{
	/* The port's lock orders this against an announcement, which counts before it wakes. */
	shca_path_wait(port, path);
	if (shca_room_mark() != mark)
		wake_up_all(&port->writable);
}

void shca_room_announce(void)
{
	atomic_inc(&announcements);
	wake_up_all(&subscribers);
}
