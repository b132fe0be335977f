// SPDX-License-Identifier: GPL-2.0
/*
 * The guest's file systems. It sees the host's files, but has its own /dev, /proc, /sys and /run.
 */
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

/* These entries of the host's /run describe the host's kernel, so the guest does not get them. */
static const char * const not_from_host[] = {
	".", "..", "blkid", "lock", "mount", "netns", "shca", "systemd", "udev",
};

static void make_link(const char *target, const char *path)
{
	must(symlink(target, path), "make %s", path);
}

/*
 * Creates @path and bind-mounts the file or directory @fd on it. Using a descriptor works even if
 * another mount now hides the source.
 */
static void bind_at(int fd, const char *path)
{
	struct stat status;

	fstat(fd, &status);
	must(S_ISDIR(status.st_mode) ? mkdir(path, 0755) : mknod(path, S_IFREG, 0), "make %s",
	     path);
	must(mount(format("/proc/self/fd/%d", fd), path, NULL, MS_BIND, NULL), "mount %s", path);
	close(fd);
}

/*
 * Makes the entries of the host's /run visible in the guest's, because removable disks, secrets and
 * the user's runtime directory are there.
 */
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

/*
 * Changes to the caller's working directory. If a guest file system such as /dev/shm now hides it,
 * it is first bind-mounted back from @fd.
 */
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

	/*
	 * MODPROBE_OPTIONS points modprobe at GUEST_FOLDER. It appends either /lib/modules or
	 * /usr/lib/modules, so both must work.
	 */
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

	/* Disable module autoloading: the host's modprobe would search the host's modules. */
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
