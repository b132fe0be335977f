// SPDX-License-Identifier: GPL-2.0
/* Starts the host's OpenSM on the sandbox's first device, and waits for the subnet. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "run/sandbox.h"

#define FOLDER		GUEST_FOLDER "/opensm"
#define LOG		FOLDER "/opensm.log"
#define OUTPUT		FOLDER "/output"
#define SUBNET_WAIT	(300 * SECOND)

static const char *port_guid(const char *device)
{
	const char *path = format("/sys/class/infiniband/%s/ports/1/gids/0", device);
	FILE *file = fopen(path, "re");
	unsigned int parts[4];

	must(file && fscanf(file, "%*x:%*x:%*x:%*x:%x:%x:%x:%x", &parts[0], &parts[1], &parts[2],
			    &parts[3]) == 4 ? 0 : -1, "read %s", path);
	fclose(file);
	return format("0x%04x%04x%04x%04x", parts[0], parts[1], parts[2], parts[3]);
}

/*
 * Executes OpenSM. The host's own OpenSM configuration is not read, because it describes the host's
 * subnet.
 */
static noreturn void execute_opensm(json_object *plan)
{
	const char *config = has(plan, "opensm-config") ? string(plan, "opensm-config") :
							  "/dev/null";
	const char *guid = port_guid(enter_first_device(plan));

	dup2(must(creat(OUTPUT, 0644), "open " OUTPUT), STDOUT_FILENO);
	dup2(STDOUT_FILENO, STDERR_FILENO);
	setsid();
	inherit_environment(plan, "", ":/usr/local/sbin:/usr/sbin:/sbin");
	setenv("OSM_CACHE_DIR", FOLDER, true);
	setenv("OSM_TMP_DIR", FOLDER, true);

	/* -d2 flushes the log after each line, so that start_opensm() sees "SUBNET UP" at once. */
	execlp("opensm", "opensm", "--config", config, "--guid", guid, "--log_file", LOG, "-d2",
	       "--timeout", "2000", NULL);
	complain("cannot run opensm, which an InfiniBand subnet needs: %m");
	exit(SANDBOX_FAILED);
}

void start_opensm(json_object *plan)
{
	pid_t pid;

	if (has(plan, "opensm-config"))
		must(access(string(plan, "opensm-config"), R_OK), "read %s",
		     string(plan, "opensm-config"));
	mkdir(FOLDER, 0755);
	fflush(stdout);
	pid = must(fork(), "start OpenSM");
	if (!pid)
		execute_opensm(plan);
	if (wait_for_text(LOG, "SUBNET UP", SUBNET_WAIT, pid))
		return;

	show_file(OUTPUT);
	show_file(LOG);
	if (!access(LOG, F_OK))
		complain("OpenSM did not bring the subnet up");
	exit(SANDBOX_FAILED);
}
