// SPDX-License-Identifier: GPL-2.0
/* The guest's first process: sets the sandbox up, starts the command, and reports its end. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "run/sandbox.h"

#define CAPTURE_LOG		GUEST_FOLDER "/capture.log"
#define CAPTURE_WAIT		(30 * SECOND)
#define EXIT_WAIT_SECONDS	2

static int control;

/*
 * Opens the host's file descriptor @fd through a hostfd device node. The node is kept, so that the
 * command can reopen /dev/stdout or /dev/fd/N.
 */
static int open_host_descriptor(unsigned int fd, uid_t owner)
{
	const char *path = format("/dev/hostfd%u", fd);

	must(mknod(path, S_IFCHR | 0600, makedev(HOSTFD_MAJOR, fd)), "make %s", path);
	must(chown(path, owner, -1), "hand over %s", path);
	return open(path, O_RDWR);
}

static json_object *read_plan(void)
{
	json_object *plan;
	int fd;

	must(mount("devtmpfs", "/dev", "devtmpfs", 0, NULL), "mount /dev");
	fd = must(open_host_descriptor(atoi(getenv(PLAN_VARIABLE)), 0), "open the plan");
	plan = json_object_from_fd(fd);
	must(plan ? 0 : -1, "read the plan");
	close(fd);
	return plan;
}

/*
 * Opens the file descriptors that "shca run" inherited on the host, under the numbers that they had
 * there, so that every process started from init inherits them.
 */
static void take_descriptors(json_object *plan)
{
	json_object *item;

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	for_each(item, member(plan, "descriptors")) {
		int fd = open_host_descriptor(number(item, "host"), number(plan, "uid"));

		if (fd >= 0 && fd != (int)number(item, "guest")) {
			dup2(fd, number(item, "guest"));
			close(fd);
		}
	}
	control = must(open_host_descriptor(number(plan, "control"), 0), "reach the host");
	fcntl(control, F_SETFD, FD_CLOEXEC);
}

static void tell_host(int message)
{
	if (write(control, &message, sizeof(message)) < 0)
		_exit(SANDBOX_FAILED);
}

static void interrupt_wait(int signal)
{
}

/*
 * Reports @status to the host, which then kills the guest kernel. First kill and reap all other
 * processes, so that mapped files are written back and their teardown can still trigger a kernel
 * warning. The wait is limited, because a process blocked on a dead server never exits.
 */
static noreturn void finish_with(int status)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt_wait }, NULL);
	alarm(EXIT_WAIT_SECONDS);
	kill(-1, SIGKILL);
	while (wait(NULL) > 0)
		;
	alarm(0);
	sync();
	tell_host(status);
	for (;;)
		pause();
}

/*
 * A failed set-up step prints its error and calls exit(). The kernel panics if init exits, so
 * report SANDBOX_FAILED to the host instead.
 */
static void on_exit_of_init(void)
{
	if (getpid() == 1)
		finish_with(W_EXITCODE(SANDBOX_FAILED, 0));
}

static pid_t start_capture(json_object *plan)
{
	pid_t pid = must(fork(), "start the capture");

	if (!pid) {
		const char *device = enter_first_device(plan), *path = string(plan, "capture");

		dup2(must(creat(CAPTURE_LOG, 0644), "open " CAPTURE_LOG), STDERR_FILENO);
		run_tool("capture", "dev", device, "-w", path);
		exit(OK);
	}
	if (!wait_for_text(CAPTURE_LOG, "capturing on", CAPTURE_WAIT, pid)) {
		show_file(CAPTURE_LOG);
		exit(SANDBOX_FAILED);
	}
	return pid;
}

/* Stops the capture, and shows its log only if it failed or dropped packets. */
static void stop_capture(pid_t pid)
{
	int status = 0;

	kill(pid, SIGTERM);
	waitpid(pid, &status, 0);
	if (status || !wait_for_text(CAPTURE_LOG, ", 0 dropped", 0, 0))
		show_file(CAPTURE_LOG);
}

/* Sets up the devices in a child process, which is free to change its namespaces and stdout. */
static void set_up(json_object *plan)
{
	pid_t pid = must(fork(), "set up the devices");
	int status;

	if (!pid) {
		set_up_devices(plan);
		exit(OK);
	}
	if (waitpid(pid, &status, 0) != pid || status)
		exit(SANDBOX_FAILED);
}

static void hear_host(pid_t command, int master)
{
	int message;

	if (read(control, &message, sizeof(message)) != sizeof(message))
		_exit(SANDBOX_FAILED);

	/*
	 * Just after fork() the command has no process group of its own yet. If signalling the
	 * group fails, signal the process.
	 */
	if (master >= 0 && (message & ~FOR_PROCESS_GROUP) == SIGWINCH)
		resize_terminal(master);
	else if (!(message & FOR_PROCESS_GROUP) || kill(-command, message & ~FOR_PROCESS_GROUP))
		kill(command, message & ~FOR_PROCESS_GROUP);
}

/* Returns true if @command has exited. As init, this process also reaps orphans here. */
static bool has_ended(pid_t command, int *status)
{
	pid_t pid;

	while ((pid = waitpid(-1, status, WNOHANG)) > 0)
		if (pid == command)
			return true;
	return false;
}

static int wait_for_command(pid_t command, int master)
{
	struct pollfd pollers[] = { { -1, POLLIN }, { control, POLLIN }, { master, POLLIN } };
	struct signalfd_siginfo info;
	sigset_t children;
	int status;

	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_BLOCK, &children, NULL);
	pollers[0].fd = must(signalfd(-1, &children, 0), "watch the command");

	while (!has_ended(command, &status)) {
		poll(pollers, ARRAY_SIZE(pollers), -1);
		if (pollers[0].revents)
			must(read(pollers[0].fd, &info, sizeof(info)), "watch the command");
		if (pollers[1].revents)
			hear_host(command, master);
		if (pollers[2].revents)
			show_terminal_output(master);
	}
	return status;
}

int sandbox_init(void)
{
	json_object *plan = read_plan();
	pid_t command, recorder = 0;
	int master = -1, status;

	take_descriptors(plan);
	atexit(on_exit_of_init);
	signal(SIGPIPE, SIG_IGN);

	/*
	 * Unmount /dev for now: the caller's directory, or the tool, may be in the host's /dev/shm.
	 */
	must(umount2("/dev", MNT_DETACH), "unmount /dev");
	mount_file_systems(plan);
	must(sethostname(string(plan, "hostname"), strlen(string(plan, "hostname"))),
	     "set the host's name");

	/*
	 * The kernel booted with "quiet". Raise the log level: later messages may explain a
	 * failure.
	 */
	write_file("/proc/sys/kernel/printk", "7");
	load_modules();
	set_up(plan);
	if (has(plan, "capture"))
		recorder = start_capture(plan);

	if (number(plan, "terminal"))
		master = open_terminal(number(plan, "uid"));
	tell_host(COMMAND_STARTED);
	command = must(fork(), "start the command");
	if (!command)
		execute_command(plan);
	status = wait_for_command(command, master);

	if (recorder)
		stop_capture(recorder);
	kill(-1, SIGKILL);
	while (master >= 0 && show_terminal_output(master))
		;
	if (status && !wait_for_text("/proc/vmstat", "oom_kill 0", 0, 0))
		complain("the sandbox ran out of memory, and killed a process: raise --memory");
	finish_with(status);
}
