/* SPDX-License-Identifier: GPL-2.0 */
/*
 * "shca run" starts a User Mode Linux kernel, the sandbox, whose root is the host's and whose first
 * process is this tool again. launch.c is the host's side, and init.c the guest's.
 *
 * The host writes a plan, a JSON object with the options and all that the command inherits. The
 * two sides then talk over a socket, in which each message is an int.
 */
#ifndef SANDBOX_H
#define SANDBOX_H

#include <sys/types.h>

#include "lib/args.h"
#include "lib/print.h"

/* The exit status when the sandbox failed, and not the command. */
#define SANDBOX_FAILED		125

/* On the kernel's command line, and so in the environment of its first process. */
#define PLAN_VARIABLE		"SHCA_PLAN"

/* To the guest go signal numbers, with this flag if the terminal sent them. */
#define FOR_PROCESS_GROUP	0x100

/* To the host goes this, and in the end a status as wait() gives it. */
#define COMMAND_STARTED		(-1)

/* The driver in sandbox/hostfd/ has this major number. The minor one is a host's descriptor. */
#define HOSTFD_MAJOR		60

#define MAX_HOSTS		250

/* The guest's own files. */
#define GUEST_FOLDER		"/run/shca"

/* These are $A, $B, $A6 and $B6 with the numbers 1 and 2, and the addresses of the hosts. */
#define IPV4_ADDRESS		"192.0.2.%u"
#define IPV6_ADDRESS		"2001:db8::%u"

/* Returns the plan, so far with the options and the command. */
json_object *take_run_options(struct args *args);

/* What follows is for the guest, where a step that fails ends its process. */

/* Returns @result unless it is negative. The format says what was to be done. */
int must(int result, const char *format, ...);

/* Runs a command of the shca tool, given as its words, in this process. */
#define run_tool(...)	run_tool_words((const char *[]){ __VA_ARGS__, NULL })
void run_tool_words(const char **words);

void write_file(const char *path, const char *text);

/* Copies the file to standard error. */
void show_file(const char *path);

/* True once the file has @text in it. False after @ns, or when the process @writer has ended. */
bool wait_for_text(const char *path, const char *text, uint64_t ns, pid_t writer);

/* Mounts the guest's own file systems over the host's, and returns to the caller's folder. */
void mount_file_systems(json_object *plan);
void load_modules(void);

/* Makes the interfaces and devices, starts OpenSM, and runs the batch file. */
void set_up_devices(json_object *plan);
void start_opensm(json_object *plan);

/* Enters the first host, if the plan has hosts. Returns the name of the first device. */
const char *enter_first_device(json_object *plan);

/* Lists the names of the hosts in /etc/hosts. */
void prepare_for_hosts(unsigned int count);

/* Makes the namespaces of the host h@number, and returns a descriptor of its network one. */
int create_host(unsigned int number);
void enter_host(const char *name);

/* Returns the master of a terminal that is like the caller's, and passes on what is typed. */
int open_terminal(uid_t owner);
void resize_terminal(int master);

/* In the command's process: makes it the controlling terminal, and the standard streams. */
void adopt_terminal(void);

/* Shows some of what has been written to the terminal. False if there is nothing. */
bool show_terminal_output(int master);

/* Replaces the environment with the caller's, and puts @before and @after around its PATH. */
void inherit_environment(json_object *plan, const char *before, const char *after);

/* In a new process. */
noreturn void execute_command(json_object *plan);

#endif
