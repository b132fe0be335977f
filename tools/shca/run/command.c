// SPDX-License-Identifier: GPL-2.0
/* Starts the user's command in the sandbox, with the caller's identity, environment and limits. */
#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/file.h"
#include "run/sandbox.h"

/* The default of fs.nr_open, which is the highest RLIMIT_NOFILE that the guest accepts. */
#define MAX_OPEN_FILES	(1024 * 1024)

/* The exit statuses that a shell uses for a command that it cannot run. */
#define CANNOT_EXECUTE	126
#define NOT_FOUND	127

/* The capabilities needed to enter another sandbox host with ssh or "ip netns exec". */
static const int host_capabilities[] = {
	CAP_SYS_ADMIN, CAP_SYS_CHROOT, CAP_SYS_PTRACE, CAP_NET_ADMIN,
};

void inherit_environment(json_object *plan, const char *before, const char *after)
{
	json_object *variable;
	char *path;

	clearenv();
	for_each(variable, member(plan, "environment"))
		putenv((char *)json_object_get_string(variable));
	must(asprintf(&path, "PATH=%s%s%s", before, getenv("PATH") ?: "/bin:/usr/bin", after),
	     "set PATH");
	putenv(path);
}

static void set_environment(json_object *plan)
{
	char hosts[MAX_HOSTS * sizeof(",h250")] = "";

	inherit_environment(plan, GUEST_FOLDER "/bin:", "");
	setenv("MODPROBE_OPTIONS", "--dirname=" GUEST_FOLDER, true);

	for (unsigned int host = 1; host <= number(plan, "hosts"); host++)
		sprintf(strchr(hosts, 0), "%sh%u", host > 1 ? "," : "", host);
	if (*hosts)
		setenv("HOSTS", hosts, true);
	if (*hosts || (!has(plan, "infiniband") && !has(plan, "topology"))) {
		setenv("A", format(IPV4_ADDRESS, 1), true);
		setenv("B", format(IPV4_ADDRESS, 2), true);
		setenv("A6", format(IPV6_ADDRESS, 1), true);
		setenv("B6", format(IPV6_ADDRESS, 2), true);
	}
}

/*
 * Applies the caller's resource limits. RLIMIT_MEMLOCK is lifted, because memory registration pins
 * pages and the command may use all of the guest's memory.
 */
static void set_limits(json_object *plan)
{
	json_object *item;

	for_each(item, member(plan, "limits")) {
		struct rlimit limit = { number(item, "soft"), number(item, "hard") };

		if (item_index == RLIMIT_MEMLOCK)
			limit = (struct rlimit){ RLIM_INFINITY, RLIM_INFINITY };
		if (item_index == RLIMIT_NOFILE)
			limit = (struct rlimit){ MIN(limit.rlim_cur, MAX_OPEN_FILES),
						 MIN(limit.rlim_max, MAX_OPEN_FILES) };
		setrlimit(item_index, &limit);
	}
}

static void keep_host_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	for (size_t i = 0; i < ARRAY_SIZE(host_capabilities); i++)
		sets[0].permitted |= CAP_TO_MASK(host_capabilities[i]);
	sets[0].inheritable = sets[0].permitted;
	must(syscall(SYS_capset, &header, sets), "keep capabilities");
	for (size_t i = 0; i < ARRAY_SIZE(host_capabilities); i++)
		must(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, host_capabilities[i], 0, 0),
		     "keep capabilities");
}

static void become_caller(json_object *plan)
{
	json_object *list = member(plan, "groups"), *group;
	gid_t *groups = allocate((length(list) + 1) * sizeof(*groups));

	for_each(group, list)
		groups[group_index] = json_object_get_uint64(group);
	prctl(PR_SET_KEEPCAPS, 1);
	must(setgroups(length(list), groups) ?: setgid(number(plan, "gid")) ?:
	     setuid(number(plan, "uid")), "become user %llu", number(plan, "uid"));
	if (has(plan, "hosts") && getuid())
		keep_host_capabilities();
}

noreturn void execute_command(json_object *plan)
{
	json_object *command = member(plan, "command"), *item;
	const char **words = allocate((length(command) + 2) * sizeof(*words));
	int error;

	setsid();
	if (number(plan, "terminal"))
		adopt_terminal();
	if (has(plan, "hosts"))
		enter_host("h1");

	signal(SIGPIPE, SIG_DFL);
	for_each(item, member(plan, "ignored"))
		signal(json_object_get_int(item), SIG_IGN);
	umask(number(plan, "umask"));
	set_environment(plan);
	set_limits(plan);
	if (!has(plan, "root"))
		become_caller(plan);

	words[0] = getenv("SHELL") ?: "/bin/sh";
	for_each(item, command)
		words[item_index] = json_object_get_string(item);
	execvp(words[0], (char **)words);
	error = errno;
	complain("cannot run %s: %m", printable(words[0]));
	exit(error == ENOENT ? NOT_FOUND : CANNOT_EXECUTE);
}
