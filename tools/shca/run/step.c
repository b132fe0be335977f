// SPDX-License-Identifier: GPL-2.0
/* Helpers for the steps of setting up a sandbox. A step that fails exits the process. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/netlink.h"
#include "run/sandbox.h"

#define POLL_US		2000

int must(int result, const char *format, ...)
{
	int error = errno;
	va_list list;

	if (result >= 0)
		return result;

	va_start(list, format);
	complain("cannot %s: %s", printable(format_list(format, list)), strerror(error));
	va_end(list);
	exit(SANDBOX_FAILED);
}

void run_tool_words(const char **words)
{
	struct args args = { .words = (char **)words };

	if (run_command(&args))
		exit(SANDBOX_FAILED);
}

void write_file(const char *path, const char *text)
{
	int fd = must(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644), "open %s", path);

	must(write(fd, text, strlen(text)), "write %s", path);
	close(fd);
}

void show_file(const char *path)
{
	FILE *file = fopen(path, "re");
	char line[512];

	while (file && fgets(line, sizeof(line), file))
		fputs(line, stderr);
	if (file)
		fclose(file);
}

static bool has_text(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	bool found = false;
	char line[512];

	while (file && !found && fgets(line, sizeof(line), file))
		found = strstr(line, text);
	if (file)
		fclose(file);
	return found;
}

bool wait_for_text(const char *path, const char *text, uint64_t ns, pid_t writer)
{
	uint64_t deadline = now() + ns;

	while (!has_text(path, text)) {
		if (now() > deadline || (writer && waitpid(writer, NULL, WNOHANG)))
			return false;
		usleep(POLL_US);
	}
	return true;
}
