// SPDX-License-Identifier: GPL-2.0
/* The host's side of "shca run": starts the kernel, passes signals on, and cleans up. */
#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "run/sandbox.h"

struct sandbox {
	json_object *plan;
	pid_t kernel;			/* the sandbox kernel's PID, and its processes' group ID */
	int control;
	int log;
	bool started;			/* the user's command has started */
	bool raw;			/* the terminal is in raw mode; "terminal" restores it */
	struct termios terminal;
};

static const int passed_signals[] = {
	SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGTSTP, SIGCONT,
};

static bool has_file(const char *folder, const char *name)
{
	return folder && !access(format("%s/%s", folder, name), F_OK);
}

/*
 * Returns the directory of the sandbox kernel: $SHCA_SANDBOX, or else a path relative to @tool in
 * an installation, an unpacked archive or a source tree. Exits if there is none.
 */
static const char *find_image(const char *tool)
{
	const char *folder = dirname(strdupa(tool)), *chosen = getenv("SHCA_SANDBOX");
	const char *usual = chosen ?: format("%s/../lib/shca/sandbox", folder);
	const char *in_checkout = chosen ?: format("%s/../../sandbox/image", folder);

	if (has_file(usual, "linux"))
		return realpath(usual, NULL);
	if (has_file(in_checkout, "linux"))
		return realpath(in_checkout, NULL);

	complain("there is no kernel in %s: install shca-sandbox, or run \"make sandbox\"",
		 printable(usual));
	exit(SANDBOX_FAILED);
}

/*
 * Warns if no libibverbs provider seems to be installed. This is not fatal, because the command may
 * bring its own rdma-core.
 */
static void look_for_provider(void)
{
	char *rest = strdupa(getenv("LD_LIBRARY_PATH") ?: ""), *folder;
	const char *driver = "etc/libibverbs.d/rxe.driver";

	if (has_file("", driver) || has_file("/usr/local", driver) ||
	    has_file(getenv("CONDA_PREFIX"), driver))
		return;
	while ((folder = strsep(&rest, ":")))
		if (has_file(folder, "libibverbs.so.1"))
			return;
	complain("programs will find no device without libibverbs and its providers: %s",
		 "install ibverbs-providers, or elsewhere libibverbs or rdma-core");
}

/* Duplicates @fd to a number above stderr, for the sandbox kernel to inherit. */
static int for_kernel(int fd)
{
	return must(fd < 0 ? fd : fcntl(fd, F_DUPFD, STDERR_FILENO + 1), "open a descriptor");
}

/*
 * In a background job, replaces a terminal on stdin with /dev/null. The sandbox kernel runs in its
 * own session, so SIGTTIN would not stop it from taking the shell's input.
 */
static void leave_input_to_foreground(void)
{
	pid_t foreground = tcgetpgrp(STDIN_FILENO);

	if (foreground > 0 && foreground != getpgrp())
		must(freopen("/dev/null", "r", stdin) ? 0 : -1, "open /dev/null");
}

/*
 * Lists the file descriptors inherited from the caller. "guest" is the original number, and "host"
 * is the duplicate that the sandbox kernel inherits.
 */
static json_object *inherited_descriptors(void)
{
	json_object *list = json_object_new_array(), *item;
	DIR *folder = opendir("/proc/self/fd");
	struct dirent *entry;

	must(folder ? 0 : -1, "read /proc/self/fd");
	while ((entry = readdir(folder))) {
		if (*entry->d_name == '.' || atoi(entry->d_name) == dirfd(folder))
			continue;
		item = json_object_new_object();
		set_number(item, "guest", atoi(entry->d_name));
		json_object_array_add(list, item);
	}
	closedir(folder);

	for_each(item, list)
		set_number(item, "host", for_kernel(number(item, "guest")));
	return list;
}

/*
 * Fills any closed descriptor from 0 to 2. execute_kernel() overwrites those three, so no
 * descriptor that the tool opens later may have one of these numbers.
 */
static void occupy_standard_streams(void)
{
	int fd;

	do
		fd = must(open("/", O_PATH | O_CLOEXEC), "open /");
	while (fd <= STDERR_FILENO);
	close(fd);
}

static json_object *new_list(json_object *plan, const char *key)
{
	json_object *list = json_object_new_array();

	json_object_object_add(plan, key, list);
	return list;
}

static void describe_caller(json_object *plan)
{
	json_object *list = new_list(plan, "environment"), *item;
	static gid_t groups[NGROUPS_MAX];
	char *folder = getcwd(NULL, 0);
	struct utsname system;
	struct rlimit limit;

	for (char **variable = environ; *variable; variable++)
		json_object_array_add(list, json_object_new_string(*variable));

	list = new_list(plan, "groups");
	for (int i = 0, count = getgroups(ARRAY_SIZE(groups), groups); i < count; i++)
		json_object_array_add(list, json_object_new_uint64(groups[i]));

	list = new_list(plan, "limits");
	for (int resource = 0; !getrlimit(resource, &limit); resource++) {
		item = json_object_new_object();
		set_number(item, "soft", limit.rlim_cur);
		set_number(item, "hard", limit.rlim_max);
		json_object_array_add(list, item);
	}

	must(folder ? 0 : -1, "find the current folder");
	set_string(plan, "folder", folder);
	free(folder);
	uname(&system);
	set_string(plan, "hostname", system.nodename);
	set_number(plan, "uid", geteuid());
	set_number(plan, "gid", getegid());
	set_number(plan, "umask", umask(0));
}

/*
 * Returns true if the command gets its own terminal in the guest, which job control needs. The
 * caller's terminal is then in raw mode, so Ctrl-C would not reach a script or make that started
 * the tool. So a command from a script or make, where the tool does not lead its process group,
 * uses the caller's terminal unchanged.
 */
static bool takes_terminal(json_object *plan)
{
	return isatty(STDOUT_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp() &&
	       (getpgrp() == getpid() || !length(member(plan, "command")));
}

/*
 * Returns a signalfd for the signals that are forwarded to the command. Signals that the caller
 * left ignored are listed in the plan instead, so that the command ignores them too.
 */
static int catch_signals(json_object *plan)
{
	json_object *ignored = new_list(plan, "ignored");
	struct sigaction action;
	sigset_t caught;

	sigemptyset(&caught);
	for (size_t i = 0; i < ARRAY_SIZE(passed_signals); i++)
		sigaddset(&caught, passed_signals[i]);
	for (int signal = 1; signal < SIGSYS; signal++) {
		if (sigaction(signal, NULL, &action) || action.sa_handler != SIG_IGN)
			continue;
		json_object_array_add(ignored, json_object_new_int(signal));
		sigdelset(&caught, signal);
	}
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &caught, NULL);
	return must(signalfd(-1, &caught, SFD_CLOEXEC), "catch signals");
}

static void forbid_core_dump(void)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
}

static noreturn void execute_kernel(const struct sandbox *sandbox, int plan_fd, pid_t parent)
{
	json_object *plan = sandbox->plan;
	const char *kernel = format("%s/linux", string(plan, "image"));
	struct rlimit files;
	sigset_t none;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(SANDBOX_FAILED);
	setsid();
	forbid_core_dump();

	/* User Mode Linux uses a host descriptor for each guest process and open file. */
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(sandbox->log, fd);
	clearenv();

	/* Presetting lpj skips the calibration of the delay loop at boot. */
	execl(kernel, kernel, "quiet", "seccomp=on", "con=null", "con0=null,fd:1",
	      "rootfstype=hostfs", "rw", "panic_on_warn=1", "oops=panic", "hung_task_panic=1",
	      "lpj=10000000", "rcupdate.rcu_expedited=1", "dummy.numdummies=0",
	      "bonding.max_bonds=0", format("mem=%llu", number(plan, "memory")),
	      format("ncpus=%llu", number(plan, "cpus")),
	      format("init=\"%s\"", string(plan, "tool")), format(PLAN_VARIABLE "=%d", plan_fd),
	      NULL);
	complain("cannot run %s: %m", printable(kernel));
	_exit(SANDBOX_FAILED);
}

static void start_kernel(struct sandbox *sandbox)
{
	int plan_fd = must(memfd_create("plan", 0), "write the plan"), ends[2];
	pid_t parent = getpid();

	sandbox->log = must(memfd_create("log", MFD_CLOEXEC), "open the kernel's log");
	must(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), "open a socket");
	fcntl(ends[0], F_SETFD, FD_CLOEXEC);
	sandbox->control = ends[0];
	set_number(sandbox->plan, "control", ends[1]);
	must(json_object_to_fd(plan_fd, sandbox->plan, 0), "write the plan");
	lseek(plan_fd, 0, SEEK_SET);

	/* Reap the sandbox kernel's orphans here, because a container's init might not. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	sandbox->kernel = must(fork(), "start the kernel");
	if (!sandbox->kernel)
		execute_kernel(sandbox, plan_fd, parent);
	close(ends[1]);
	close(plan_fd);
}

static void stop_kernel(struct sandbox *sandbox)
{
	kill(sandbox->kernel, SIGKILL);
	kill(-sandbox->kernel, SIGKILL);
	waitpid(sandbox->kernel, NULL, 0);
	while (waitpid(-sandbox->kernel, NULL, __WALL) > 0)
		;
	if (sandbox->raw)
		tcsetattr(STDIN_FILENO, TCSADRAIN, &sandbox->terminal);
}

static noreturn void fail_with_log(struct sandbox *sandbox, const char *cause)
{
	char bytes[4096];
	ssize_t len;

	stop_kernel(sandbox);
	fputs("--- kernel log ---\n", stderr);
	lseek(sandbox->log, 0, SEEK_SET);
	while ((len = read(sandbox->log, bytes, sizeof(bytes))) > 0)
		fwrite(bytes, 1, len, stderr);
	complain("%s", cause);
	exit(SANDBOX_FAILED);
}

/* Exits with the command's status or signal, so that a shell or make sees no difference. */
static noreturn void end_with(struct sandbox *sandbox, int status)
{
	sigset_t fatal;

	stop_kernel(sandbox);
	if (WIFEXITED(status))
		exit(WEXITSTATUS(status));

	forbid_core_dump();
	signal(WTERMSIG(status), SIG_DFL);
	sigemptyset(&fatal);
	sigaddset(&fatal, WTERMSIG(status));
	sigprocmask(SIG_UNBLOCK, &fatal, NULL);
	raise(WTERMSIG(status));
	exit(128 + WTERMSIG(status));
}

static void pass_signal_on(struct sandbox *sandbox, int signals)
{
	struct signalfd_siginfo info;
	int message;

	if (read(signals, &info, sizeof(info)) != sizeof(info))
		return;

	message = info.ssi_signo;
	if (!sandbox->started && message != SIGWINCH && message != SIGTSTP && message != SIGCONT)
		end_with(sandbox, W_EXITCODE(0, message));

	/*
	 * Send SIGSTOP instead of SIGTSTP: the command's process group is orphaned, and Linux does
	 * not stop an orphaned group on SIGTSTP.
	 */
	if (message == SIGTSTP || message == SIGCONT)
		message = (message == SIGTSTP ? SIGSTOP : SIGCONT) | FOR_PROCESS_GROUP;
	else if (info.ssi_code == SI_KERNEL)
		message |= FOR_PROCESS_GROUP;
	send(sandbox->control, &message, sizeof(message), MSG_NOSIGNAL | MSG_DONTWAIT);
	if (info.ssi_signo == SIGTSTP)
		raise(SIGSTOP);
}

static void hear_guest(struct sandbox *sandbox)
{
	struct termios raw;
	int message;

	if (recv(sandbox->control, &message, sizeof(message), 0) != sizeof(message))
		fail_with_log(sandbox, sandbox->started ? "the kernel logged a warning, or died" :
							  "the kernel did not start");
	if (message != COMMAND_STARTED)
		end_with(sandbox, message);

	sandbox->started = true;
	sandbox->raw = number(sandbox->plan, "terminal") &&
		       !tcgetattr(STDIN_FILENO, &sandbox->terminal);
	if (sandbox->raw) {
		raw = sandbox->terminal;
		cfmakeraw(&raw);
		tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
	}
}

static noreturn void supervise(struct sandbox *sandbox, int signals)
{
	const struct itimerspec timeout = { .it_value.tv_sec = number(sandbox->plan, "timeout") };
	int timer = must(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "set a timer");
	struct pollfd pollers[] = {
		{ sandbox->control, POLLIN }, { signals, POLLIN }, { timer, POLLIN },
	};

	timerfd_settime(timer, 0, &timeout, NULL);
	for (;;) {
		if (poll(pollers, ARRAY_SIZE(pollers), -1) < 0)
			continue;
		if (pollers[0].revents)
			hear_guest(sandbox);
		else if (pollers[1].revents)
			pass_signal_on(sandbox, signals);
		else
			fail_with_log(sandbox, format("the command had not ended after %llu s",
						      number(sandbox->plan, "timeout")));
	}
}

int run(struct args *args)
{
	struct sandbox sandbox = {};
	const char *tool;
	int signals;

	if (args->only_check)
		reject(args, "run", "another command, in a batch");

	sandbox.plan = take_run_options(args);
	leave_input_to_foreground();
	json_object_object_add(sandbox.plan, "descriptors", inherited_descriptors());
	occupy_standard_streams();

	tool = realpath("/proc/self/exe", NULL);
	must(tool ? 0 : -1, "find this program's file");
	if (strchr(tool, '"')) {
		complain("the kernel cannot start %s, whose name has a \" in it", printable(tool));
		return SANDBOX_FAILED;
	}
	set_string(sandbox.plan, "tool", tool);
	set_string(sandbox.plan, "image", find_image(tool));
	look_for_provider();

	describe_caller(sandbox.plan);
	set_number(sandbox.plan, "terminal", takes_terminal(sandbox.plan));
	signals = catch_signals(sandbox.plan);
	start_kernel(&sandbox);
	supervise(&sandbox, signals);
}
