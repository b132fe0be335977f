// SPDX-License-Identifier: GPL-2.0
/* The guest's files: the host's, except for those that belong to a kernel. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "run/sandbox.h"

static const struct {
	const char *type;
	const char *path;
	const char *options;
} file_systems[] = {
	{ "devtmpfs", "/dev" },
	{ "devpts", "/dev/pts" },
	{ "tmpfs", "/dev/shm" },
	{ "mqueue", "/dev/mqueue" },
	{ "proc", "/proc" },
	{ "sysfs", "/sys" },
	{ "cgroup2", "/sys/fs/cgroup" },
	{ "configfs", "/sys/kernel/config" },
	{ "debugfs", "/sys/kernel/debug" },
	{ "tracefs", "/sys/kernel/tracing" },
	{ "tmpfs", "/run", "mode=755" },
	{ "tmpfs", "/run/lock" },
};

/* What the host has under these names in /run describes its own kernel. */
static const char * const not_from_host[] = {
	".", "..", "blkid", "lock", "mount", "netns", "shca", "systemd", "udev",
};

static void make_link(const char *target, const char *path)
{
	must(symlink(target, path), "make %s", path);
}

/* Mounts what the descriptor @fd names on a new folder or file. Earlier mounts may cover it. */
static void bind_at(int fd, const char *path)
{
	struct stat status;

	fstat(fd, &status);
	must(S_ISDIR(status.st_mode) ? mkdir(path, 0755) : mknod(path, S_IFREG, 0), "make %s",
	     path);
	must(mount(format("/proc/self/fd/%d", fd), path, NULL, MS_BIND, NULL), "mount %s", path);
	close(fd);
}

/* Removable disks, secrets and a user's runtime folder are under /run. */
static void restore_from_run(DIR *run)
{
	struct dirent *entry;

	while (run && (entry = readdir(run))) {
		const char *path = format("/run/%s", entry->d_name);
		char target[PATH_MAX] = "";
		int fd;

		if (find_name(entry->d_name, not_from_host, ARRAY_SIZE(not_from_host)) >= 0)
			continue;

		if (readlinkat(dirfd(run), entry->d_name, target, sizeof(target) - 1) > 0) {
			make_link(target, path);
			continue;
		}
		fd = openat(dirfd(run), entry->d_name, O_PATH);
		if (fd >= 0)
			bind_at(fd, path);
	}
	if (run)
		closedir(run);
}

/* The caller's folder may be in one that is now the guest's own, such as /dev/shm. */
static void return_to(int fd, const char *folder)
{
	char *path = strdupa(folder);

	if (access(path, F_OK)) {
		for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
			*slash = 0;
			mkdir(path, 0755);
		}
		bind_at(fd, path);
	} else {
		close(fd);
	}
	must(chdir(path), "enter %s", path);
}

static int open_path(const char *path)
{
	return must(open(path, O_PATH), "open %s", path);
}

void mount_file_systems(json_object *plan)
{
	int modules = open_path(format("%s/lib", string(plan, "image")));
	int folder = open_path(string(plan, "folder")), tool = open_path(string(plan, "tool"));
	DIR *run = opendir("/run");

	for (size_t i = 0; i < ARRAY_SIZE(file_systems); i++) {
		const char *type = file_systems[i].type, *path = file_systems[i].path;

		mkdir(path, 0755);
		must(mount(type, path, type, 0, file_systems[i].options), "mount %s", path);
	}
	make_link("/proc/self/fd", "/dev/fd");
	make_link("fd/0", "/dev/stdin");
	make_link("fd/1", "/dev/stdout");
	make_link("fd/2", "/dev/stderr");
	restore_from_run(run);

	/* modprobe is told to look here, and adds either /lib/modules or /usr/lib/modules. */
	mkdir(GUEST_FOLDER, 0755);
	bind_at(modules, GUEST_FOLDER "/lib");
	make_link(".", GUEST_FOLDER "/usr");
	mkdir(GUEST_FOLDER "/bin", 0755);
	bind_at(tool, GUEST_FOLDER "/bin/shca");
	if (has(plan, "hosts"))
		make_link("shca", GUEST_FOLDER "/bin/ssh");
	return_to(folder, string(plan, "folder"));
}

void load_modules(void)
{
	static const char * const modules[] = {
		"updates/shca", "kernel/drivers/nvme/host/nvme-rdma",
		"kernel/drivers/nvme/target/nvmet-rdma",
	};
	struct utsname system;

	/* The host's modprobe would look among the host's modules. */
	write_file("/proc/sys/kernel/modprobe", "\n");

	uname(&system);
	for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
		const char *path = format(GUEST_FOLDER "/lib/modules/%s/%s.ko", system.release,
					  modules[i]);
		int fd = must(open(path, O_RDONLY), "open %s", path);

		must(syscall(SYS_finit_module, fd, "", 0), "load %s", path);
		close(fd);
	}
}
