/* SPDX-License-Identifier: GPL-2.0 */
/* What hostfd_kern.c needs of the host. Each returns a negative errno on failure. */
#ifndef HOSTFD_H
#define HOSTFD_H

/* Returns a descriptor that becomes readable when a watched one changes. */
int hostfd_create_watcher(void);
int hostfd_watch(int watcher, int fd);
void hostfd_clear_watcher(int watcher);

/* Returns the POLL flags of @fd, without waiting. */
int hostfd_poll_host(int fd);

#endif
