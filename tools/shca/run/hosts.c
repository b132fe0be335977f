// SPDX-License-Identifier: GPL-2.0
/*
 * The hosts of "shca run --hosts". Each is a set of namespaces, kept alive by an idle process.
 * Launchers such as mpirun reach them through the tool's built-in ssh replacement.
 */
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/file.h"
#include "run/sandbox.h"

#define NAMESPACES	(CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWNS)

/*
 * This directory has a symlink for each host name and address, whose target is the PID of the
 * process that holds the host's namespaces.
 */
#define HOSTS_FOLDER	GUEST_FOLDER "/hosts"

#define SSH_FAILED	255
#define SSH_OPTIONS	"+46AaCfGgKkMNnqsTtVvXxYyB:b:c:D:E:e:F:I:i:J:L:l:m:O:o:P:p:Q:R:S:W:w:"

static void cover(const char *path, const char *replacement, const char *text)
{
	write_file(replacement, text);
	must(mount(replacement, path, NULL, MS_BIND, NULL), "mount %s", path);
}

/*
 * Creates a host's namespaces and sleeps to keep them alive. Each host gets its own boot ID,
 * because UCX and NCCL would use shared memory between hosts with the same one.
 */
static noreturn void hold_host(unsigned int number, int ready)
{
	const char *name = format("h%u", number);

	must(unshare(NAMESPACES), "make the namespaces of %s", name);
	must(sethostname(name, strlen(name)), "name %s", name);
	must(mount("sysfs", "/sys", "sysfs", 0, NULL), "mount /sys for %s", name);
	must(mount("tmpfs", "/dev/shm", "tmpfs", 0, NULL), "mount /dev/shm for %s", name);
	cover("/proc/sys/kernel/random/boot_id", format(HOSTS_FOLDER "/%s.id", name),
	      format("%08x-0000-4000-8000-%012x\n", number, number));
	prctl(PR_SET_NAME, name);
	must(write(ready, "", 1), "start %s", name);
	for (;;)
		pause();
}

static void list_host(const char *name, pid_t holder)
{
	must(symlink(format("%d", holder), format(HOSTS_FOLDER "/%s", name)), "list %s", name);
}

int create_host(unsigned int number)
{
	const char *path;
	pid_t holder;
	int ready[2];
	char byte;

	must(pipe2(ready, O_CLOEXEC), "make a host");
	holder = must(fork(), "make a host");
	if (!holder)
		hold_host(number, ready[1]);
	close(ready[1]);
	if (read(ready[0], &byte, 1) != 1)
		exit(SANDBOX_FAILED);
	close(ready[0]);

	list_host(format("h%u", number), holder);
	list_host(format(IPV4_ADDRESS, number), holder);
	list_host(format(IPV6_ADDRESS, number), holder);

	/* The link in /run/netns lets "ip netns exec" and "ip -n" find the host's namespace. */
	path = format("/run/netns/h%u", number);
	must(symlink(format("/proc/%d/ns/net", holder), path), "make %s", path);
	return must(open(path, O_RDONLY | O_CLOEXEC), "open %s", path);
}

void prepare_for_hosts(unsigned int count)
{
	char text[(MAX_HOSTS + 2) * sizeof("192.0.2.250 h250\n") + 64] =
		"127.0.0.1 localhost\n::1 localhost\n";

	mkdir(HOSTS_FOLDER, 0755);
	mkdir("/run/netns", 0755);
	for (unsigned int number = 1; number <= count; number++)
		sprintf(strchr(text, 0), IPV4_ADDRESS " h%u\n", number, number);
	mkdir(GUEST_FOLDER "/etc", 0755);
	if (!access("/etc/hosts", F_OK)) {
		cover("/etc/hosts", GUEST_FOLDER "/etc/hosts", text);
		return;
	}

	/*
	 * There is no /etc/hosts to bind-mount over, and creating one would change the real host.
	 * Add it with an overlay, which makes /etc read-only.
	 */
	write_file(GUEST_FOLDER "/etc/hosts", text);
	must(mount("overlay", "/etc", "overlay", 0, "lowerdir=" GUEST_FOLDER "/etc:/etc"),
	     "add /etc/hosts");
}

/* Returns a pidfd of the process that holds the namespaces of host @name, or -1. */
static int find_host(const char *name)
{
	char holder[16] = "";

	if (readlink(format(HOSTS_FOLDER "/%s", name), holder, sizeof(holder) - 1) < 0)
		return -1;
	return syscall(SYS_pidfd_open, atoi(holder), 0);
}

void enter_host(const char *name)
{
	int holder = must(find_host(name), "find the host %s", name);
	int folder = must(open(".", O_PATH), "open the current folder");
	char path[PATH_MAX];
	bool has_path = getcwd(path, sizeof(path));

	must(setns(holder, NAMESPACES), "enter the host %s", name);
	if (!has_path || chdir(path))
		must(fchdir(folder), "return to the current folder");
	close(folder);
	close(holder);
}

/*
 * The sandbox's ssh replacement, which runs a command in another sandbox host. It accepts and
 * ignores "user@". Like ssh, it joins the words with spaces and passes them to a shell.
 */
int sandbox_ssh(int argc, char **argv)
{
	const char *shell = getenv("SHELL") ?: "/bin/sh", *name = NULL;
	size_t len = 1;
	char *line;
	int letter;

	/* Options may stand on both sides of the host's name. */
	for (int side = 0; side < 2; side++) {
		while ((letter = getopt(argc, argv, SSH_OPTIONS)) != -1) {
			if (letter == '?')
				return SSH_FAILED;
			if (letter == 'n' && !freopen("/dev/null", "r", stdin))
				return SSH_FAILED;
		}
		if (!side && optind < argc)
			name = strchr(argv[optind++], '@') ? strchr(argv[optind - 1], '@') + 1 :
							     argv[optind - 1];
	}
	if (!name || (strcmp(name, "localhost") && find_host(name) < 0)) {
		complain("ssh: found \"%s\", expected a host of this sandbox: %s",
			 printable(name ?: ""), getenv("HOSTS") ?: "h1, h2, ...");
		return SSH_FAILED;
	}
	if (strcmp(name, "localhost"))
		enter_host(name);

	for (int i = optind; i < argc; i++)
		len += strlen(argv[i]) + 1;
	line = allocate(len);
	for (int i = optind; i < argc; i++)
		sprintf(strchr(line, 0), "%s ", argv[i]);
	execl(shell, shell, *line ? "-c" : NULL, line, NULL);
	complain("ssh: cannot run %s: %m", printable(shell));
	return SSH_FAILED;
}
