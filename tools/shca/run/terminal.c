// SPDX-License-Identifier: GPL-2.0
/*
 * A pseudo-terminal in the guest, which gives the command job control. Input and output are relayed
 * between it and the caller's terminal.
 */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "run/sandbox.h"

/* The slave stays open, so that the master sees no hangup when the command closes its copies. */
static int slave;

/*
 * Copies one read() from @from to @to. Returns false at the end of input. Write errors are ignored,
 * so output to a terminal that has gone is discarded.
 */
static bool copy_some(int from, int to)
{
	char bytes[4096];
	ssize_t len = read(from, bytes, sizeof(bytes)), written = 0;

	for (ssize_t at = 0; at < len && written >= 0; at += written)
		written = write(to, bytes + at, len - at);
	return len > 0;
}

void resize_terminal(int master)
{
	struct winsize size;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
		ioctl(master, TIOCSWINSZ, &size);
}

int open_terminal(uid_t owner)
{
	int master = must(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), "open a terminal");
	struct termios settings;

	unlockpt(master);
	slave = must(ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC), "open a terminal");
	must(fchown(slave, owner, -1), "hand over the terminal");
	if (!tcgetattr(STDIN_FILENO, &settings))
		tcsetattr(slave, TCSANOW, &settings);
	resize_terminal(master);

	if (!must(fork(), "pass on what is typed")) {
		while (copy_some(STDIN_FILENO, master))
			;
		_exit(OK);
	}
	return master;
}

void adopt_terminal(void)
{
	must(ioctl(slave, TIOCSCTTY, 0), "take the terminal");
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (isatty(fd))
			dup2(slave, fd);
}

bool show_terminal_output(int master)
{
	return poll(&(struct pollfd){ master, POLLIN }, 1, 0) > 0 &&
	       copy_some(master, STDOUT_FILENO);
}
