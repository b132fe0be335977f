// SPDX-License-Identifier: GPL-2.0
/*
 * The character device with minor number N is the descriptor N of the host process that this
 * kernel runs in. "shca run" gives a command its caller's standard streams that way.
 *
 * Nothing is buffered: input that the guest does not read stays for the host's next reader, and
 * writes to two descriptors keep their order. Other processes share those descriptors, so they
 * are never made non-blocking. The driver polls before each call instead.
 */
#include <linux/fs.h>
#include <linux/init.h>
#include <linux/interrupt.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/termios.h>
#include <linux/uio.h>

#include <irq_kern.h>
#include <os.h>

#include "hostfd.h"

/* One of those that are kept for local use. tools/shca/run/sandbox.h has it too. */
#define HOSTFD_MAJOR	60

static int watcher;
static DECLARE_WAIT_QUEUE_HEAD(waiters);

/* Held from a poll to the call that it allows. Guards @bounce too. */
static DEFINE_MUTEX(call_lock);
static char bounce[SZ_64K];

static int host_fd(const struct file *file)
{
	return iminor(file_inode(file));
}

static bool is_ready(const struct file *file, int events)
{
	int flags = hostfd_poll_host(host_fd(file));

	return flags < 0 || (flags & (events | POLLERR | POLLHUP | POLLNVAL));
}

/* Returns 0 with call_lock held. */
static int lock_when_ready(const struct file *file, int events)
{
	for (;;) {
		mutex_lock(&call_lock);
		if (is_ready(file, events))
			return 0;
		mutex_unlock(&call_lock);

		if (file->f_flags & O_NONBLOCK)
			return -EAGAIN;
		if (wait_event_interruptible(waiters, is_ready(file, events)))
			return -ERESTARTSYS;
	}
}

static ssize_t hostfd_read_iter(struct kiocb *iocb, struct iov_iter *to)
{
	size_t len = min(iov_iter_count(to), sizeof(bounce));
	int result = len ? lock_when_ready(iocb->ki_filp, POLLIN) : 0;

	if (result || !len)
		return result;

	do
		result = os_read_file(host_fd(iocb->ki_filp), bounce, len);
	while (result == -EINTR);
	if (result > 0 && copy_to_iter(bounce, result, to) != result)
		result = -EFAULT;
	mutex_unlock(&call_lock);
	return result;
}

/* A pipe that polls as writable has room for PIPE_BUF bytes, and perhaps no more. */
static int write_some(struct file *file, struct iov_iter *from)
{
	int len, result = lock_when_ready(file, POLLOUT);

	if (result)
		return result;

	len = copy_from_iter(bounce, PIPE_BUF, from);
	do
		result = len ? os_write_file(host_fd(file), bounce, len) : -EFAULT;
	while (result == -EINTR);
	iov_iter_revert(from, len - max(result, 0));
	mutex_unlock(&call_lock);
	return result;
}

static ssize_t hostfd_write_iter(struct kiocb *iocb, struct iov_iter *from)
{
	ssize_t written = 0;
	int result = 0;

	while (iov_iter_count(from) && result >= 0) {
		result = write_some(iocb->ki_filp, from);
		written += max(result, 0);
		cond_resched();
	}
	if (result == -EPIPE)
		send_sig(SIGPIPE, current, 0);
	return written ?: result;
}

static __poll_t hostfd_poll(struct file *file, poll_table *table)
{
	int flags;

	poll_wait(file, &waiters, table);
	flags = hostfd_poll_host(host_fd(file));
	if (flags < 0)
		return EPOLLERR;
	return demangle_poll(flags | (flags & POLLIN ? POLLRDNORM : 0) |
			     (flags & POLLOUT ? POLLWRNORM : 0));
}

/* With these, isatty() and tcsetattr() reach the host's terminal. */
static const struct {
	unsigned int command;
	unsigned int size;
	bool sets;
} ioctls[] = {
	{ FIONREAD, sizeof(int) },
	{ TIOCGWINSZ, sizeof(struct winsize) },
	{ TCGETS, sizeof(struct termios) },
	{ TCSETS, sizeof(struct termios), true },
	{ TCSETSW, sizeof(struct termios), true },
	{ TCSETSF, sizeof(struct termios), true },
	{ TCGETS2, sizeof(struct termios2) },
	{ TCSETS2, sizeof(struct termios2), true },
	{ TCSETSW2, sizeof(struct termios2), true },
	{ TCSETSF2, sizeof(struct termios2), true },
};

static long hostfd_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	void __user *user = (void __user *)address;
	struct termios2 argument = {};
	int result;

	for (int i = 0; i < ARRAY_SIZE(ioctls); i++) {
		if (ioctls[i].command != command)
			continue;

		if (ioctls[i].sets && copy_from_user(&argument, user, ioctls[i].size))
			return -EFAULT;
		result = os_ioctl_generic(host_fd(file), command, (unsigned long)&argument);
		if (!result && !ioctls[i].sets && copy_to_user(user, &argument, ioctls[i].size))
			return -EFAULT;
		return result;
	}
	return -ENOTTY;
}

static int hostfd_open(struct inode *inode, struct file *file)
{
	return hostfd_watch(watcher, iminor(inode)) ?: stream_open(inode, file);
}

static const struct file_operations hostfd_fops = {
	.open = hostfd_open,
	.read_iter = hostfd_read_iter,
	.write_iter = hostfd_write_iter,
	.splice_read = copy_splice_read,
	.splice_write = iter_file_splice_write,
	.poll = hostfd_poll,
	.unlocked_ioctl = hostfd_ioctl,
};

static irqreturn_t hostfd_interrupt(int irq, void *data)
{
	hostfd_clear_watcher(watcher);
	wake_up_interruptible_all(&waiters);
	return IRQ_HANDLED;
}

static int __init hostfd_init(void)
{
	int irq;

	watcher = hostfd_create_watcher();
	if (watcher < 0)
		return watcher;

	irq = um_request_irq(UM_IRQ_ALLOC, watcher, IRQ_READ, hostfd_interrupt, 0, "hostfd", NULL);
	if (irq < 0)
		return irq;
	return __register_chrdev(HOSTFD_MAJOR, 0, MINORMASK, "hostfd", &hostfd_fops);
}
device_initcall(hostfd_init);
