// SPDX-License-Identifier: GPL-2.0
/* The half of the driver that is compiled against the host's C library. */
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>

#include <os.h>

#include "hostfd.h"

int hostfd_create_watcher(void)
{
	int watcher = epoll_create1(EPOLL_CLOEXEC);

	if (watcher < 0)
		return -errno;

	/* An epoll descriptor sends no SIGIO, so a helper thread must send that. */
	sigio_broken();
	return add_sigio_fd(watcher) ?: watcher;
}

int hostfd_watch(int watcher, int fd)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLOUT | EPOLLET };

	/* EPERM is for a regular file, which is always ready. */
	if (epoll_ctl(watcher, EPOLL_CTL_ADD, fd, &event) && errno != EEXIST && errno != EPERM)
		return -errno;
	return 0;
}

void hostfd_clear_watcher(int watcher)
{
	struct epoll_event event;
	int count;

	do
		CATCH_EINTR(count = epoll_wait(watcher, &event, 1, 0));
	while (count > 0);
}

int hostfd_poll_host(int fd)
{
	struct pollfd poller = { .fd = fd, .events = POLLIN | POLLOUT };
	int count;

	CATCH_EINTR(count = poll(&poller, 1, 0));
	return count < 0 ? -errno : poller.revents;
}
