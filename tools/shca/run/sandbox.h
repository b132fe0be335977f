/* SPDX-License-Identifier: GPL-2.0 */
/*
 * "shca run" starts a User Mode Linux kernel, the sandbox, whose root file system is the host's and
 * whose first process is this tool again. launch.c is the host's side, and init.c the guest's.
 *
 * The host writes a plan, a JSON object with the options and all that the command inherits. The two
 * sides then talk over a socket, in which each message is an int.
 */
#ifndef SANDBOX_H
#define SANDBOX_H

#include <sys/types.h>

#include "lib/args.h"
#include "lib/print.h"

/* The exit status when the sandbox itself fails, as opposed to the command. */
#define SANDBOX_FAILED		125

/*
 * The environment variable that holds the host's file descriptor for the plan. It is set on the
 * kernel command line, and the kernel passes it to init.
 */
#define PLAN_VARIABLE		"SHCA_PLAN"

/*
 * A message from host to guest is a signal number. This flag sends the signal to the command's
 * whole process group, as for terminal and job control signals.
 */
#define FOR_PROCESS_GROUP	0x100

/* The guest sends the host COMMAND_STARTED, and finally the command's wait() status. */
#define COMMAND_STARTED		(-1)

/* Major number of the driver in sandbox/hostfd/. The minor number is a host file descriptor. */
#define HOSTFD_MAJOR		60

#define MAX_HOSTS		250

/* The directory for files that exist only in the guest. */
#define GUEST_FOLDER		"/run/shca"

/*
 * Address formats, in which %u is N for the emulated host hN. The command's environment variables
 * $A and $A6 hold the addresses of device ra (%u is 1), and $B and $B6 those of rb (%u is 2).
 */
#define IPV4_ADDRESS		"192.0.2.%u"
#define IPV6_ADDRESS		"2001:db8::%u"

/* Parses the arguments of "shca run". Returns a new plan with the options and the command. */
json_object *take_run_options(struct args *args);

/*
 * The functions below exit the process on failure. They run in the guest, but launch.c uses must()
 * on the host too.
 */

/*
 * Returns @result if it is not negative. Otherwise prints "cannot ...", with the action from
 * @format and errno, and exits with SANDBOX_FAILED.
 */
int must(int result, const char *format, ...);

/* Runs a command of the shca tool, given as its words, in this process. */
#define run_tool(...)	run_tool_words((const char *[]){ __VA_ARGS__, NULL })
void run_tool_words(const char **words);

void write_file(const char *path, const char *text);

/* Copies the file @path to standard error. */
void show_file(const char *path);

/*
 * Waits until the file @path contains @text, and returns true. Returns false after @ns, or when the
 * child process @writer (if not 0) has exited.
 */
bool wait_for_text(const char *path, const char *text, uint64_t ns, pid_t writer);

/* Mounts the guest's own file systems over the host's, and returns to the caller's folder. */
void mount_file_systems(json_object *plan);
void load_modules(void);

/* Makes the interfaces and devices, starts OpenSM, and runs the batch file. */
void set_up_devices(json_object *plan);
void start_opensm(json_object *plan);

/*
 * Enters the namespaces of the first emulated host, if "shca run" was given --hosts. Returns the
 * name of the first device.
 */
const char *enter_first_device(json_object *plan);

/* Lists the names of the hosts in /etc/hosts. */
void prepare_for_hosts(unsigned int count);

/* Creates the namespaces of host h@number. Returns a descriptor of its network namespace. */
int create_host(unsigned int number);
void enter_host(const char *name);

/*
 * Opens a pseudo-terminal with the settings of the caller's terminal, and forks a process that
 * forwards input to it. Returns the master descriptor.
 */
int open_terminal(uid_t owner);
void resize_terminal(int master);

/*
 * Makes the pseudo-terminal the controlling terminal of the command's process, and puts it in place
 * of each standard stream that is a terminal.
 */
void adopt_terminal(void);

/* Copies pending output of the pseudo-terminal to stdout. Returns false if there is none. */
bool show_terminal_output(int master);

/*
 * Replaces the environment with the one that "shca run" was started in, which @plan holds. Puts
 * @before and @after around its PATH.
 */
void inherit_environment(json_object *plan, const char *before, const char *after);

/* Executes the user's command. Call it in a newly forked process. */
noreturn void execute_command(json_object *plan);

#endif
