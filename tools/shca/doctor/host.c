// SPDX-License-Identifier: GPL-2.0
/* Host-wide checks: the kernel module, the libibverbs provider and RLIMIT_MEMLOCK. */
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "doctor/doctor.h"

/* A locked-memory limit, in bytes, with which perftest, UCX and most applications can start. */
#define ENOUGH_MEMLOCK	(64 << 20)

#define INSTALL_PROVIDER "apt install ibverbs-providers  # elsewhere: libibverbs or rdma-core"

/* The stock provider can name an address handle from this release of rdma-core on. */
#define OLDEST_RDMA_CORE	39
/* From this release on, its ibv_end_poll() leaves the CQ's consumer index in the right place. */
#define SOUND_RDMA_CORE		55

/* Returns the first line that a shell command prints, or NULL if it fails. */
static const char *output_of(const char *command)
{
	FILE *shell = popen(format("exec 2>/dev/null; PATH=$PATH:/usr/sbin:/sbin; %s", command),
			    "re");
	char line[256] = "";

	if (!shell)
		return NULL;
	if (!fgets(line, sizeof(line), shell))
		*line = 0;
	return pclose(shell) ? NULL : format("%.*s", (int)strcspn(line, "\n"), line);
}

/* Returns a field of "modinfo shca", or NULL if the module is not installed. */
static const char *module_field(const char *field)
{
	return output_of(format("modinfo -F %s shca", field));
}

/* Returns whether the RDMA core is installed, but the module for user space is not. */
static bool lacks_uverbs(void)
{
	return output_of("modinfo -n ib_core") && !output_of("modinfo -n ib_uverbs");
}

static void explain_missing_uverbs(json_object *link)
{
	problem(link, "uverbs-not-installed",
		"The module ib_uverbs is not installed for the running kernel.");
	fix("apt install linux-modules-extra-$(uname -r)  # Fedora: kernel-modules");
}

/*
 * Returns the version of a symbol of the RDMA core, or 0 if it is unknown. @option makes modprobe
 * list either what @module exports or what it needs.
 */
static unsigned long core_symbol_version(const char *option, const char *module)
{
	const char *list = format("modprobe %s \"$(modinfo -n %s)\"", option, module);

	return strtoul(output_of(format("%s | grep -w ib_register_device", list)) ?: "", NULL, 16);
}

static bool is_for_another_core(void)
{
	unsigned long needed = core_symbol_version("--show-modversions", "shca");
	unsigned long exported = core_symbol_version("--show-exports", "ib_core");

	return needed && exported && needed != exported;
}

static bool signatures_are_enforced(void)
{
	const char *lockdown = first_line("/sys/kernel/security/lockdown");

	return !strcmp(first_line("/sys/module/module/parameters/sig_enforce"), "Y") ||
	       (*lockdown && !strstr(lockdown, "[none]"));
}

void explain_missing_module(void)
{
	const char *signer = module_field("signer");

	if (!access("/sys/module/shca/initstate", F_OK)) {
		problem(NULL, "module-too-old",
			"The module that is loaded is older than this tool.");
		fix("modprobe -r shca && modprobe shca  # this removes its devices");
	} else if (!access("/sys/module/rdma_rxe", F_OK)) {
		problem(NULL, "rxe-loaded",
			"rdma_rxe is loaded, and shca cannot be loaded beside it.");
		fix("rdma link delete EACH_RXE_DEVICE; modprobe -r rdma_rxe && modprobe shca");
	} else if (!signer) {
		problem(NULL, "module-not-installed",
			"The module is not installed for the running kernel.");
		fix("apt install shca-dkms linux-headers-$(uname -r)  # or: make install");
	} else if (lacks_uverbs()) {
		explain_missing_uverbs(NULL);
	} else if (is_for_another_core()) {
		problem(NULL, "other-rdma-core",
			"The module was built for another RDMA core than %s, so their symbol versions differ.",
			printable(output_of("modinfo -n ib_core") ?: "ib_core"));
		fix("make install RDMA_STACK=/usr/src/ofa_kernel/default  # its headers");
	} else if (signatures_are_enforced() && !*signer) {
		problem(NULL, "module-not-signed",
			"The module is not signed, and this kernel loads only signed ones.");
		fix("apt install shca-dkms && mokutil --import /var/lib/dkms/mok.pub && reboot");
	} else if (signatures_are_enforced()) {
		problem(NULL, "module-not-loaded",
			"The module is not loaded. This kernel takes it only if it trusts the key \"%s\".",
			printable(signer));
		fix("modprobe shca || { mokutil --import /var/lib/dkms/mok.pub && reboot; }");
	} else {
		problem(NULL, "module-not-loaded", "The module is not loaded.");
		fix("modprobe shca");
	}
}

static bool has_device_files(void)
{
	glob_t found;
	bool any = !glob("/dev/infiniband/uverbs*", 0, NULL, &found);

	globfree(&found);
	return any;
}

/*
 * Checks that each installed shca provider matches libibverbs. A provider uses a private ABI of
 * libibverbs, whose version is the N in libshca-rdmavN.so.
 */
static void check_own_provider(void *library)
{
	char folder[PATH_MAX];
	glob_t found;

	if (dlinfo(library, RTLD_DI_ORIGIN, folder))
		return;

	glob(format("%s/libibverbs/libshca-rdmav*.so", folder), 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		int interface = atoi(strrchr(found.gl_pathv[i], 'v') + 1);

		if (dlsym(library, format("verbs_register_driver_%d", interface)))
			continue;
		problem(NULL, "provider-outdated",
			"%s was built for another rdma-core, so programs cannot use it.",
			printable(found.gl_pathv[i]));
		fix("make provider && sudo make install  # or install a new shca-provider");
	}
	globfree(&found);
}

/* Returns the release of rdma-core, or 0. Its library has a name like libibverbs.so.1.14.56.1. */
static int rdma_core_release(void *library)
{
	struct link_map *loaded;
	char path[PATH_MAX];
	int release;

	if (!dlinfo(library, RTLD_DI_LINKMAP, &loaded) && realpath(loaded->l_name, path) &&
	    sscanf(basename(path), "libibverbs.so.1.%*d.%d", &release) == 1)
		return release;
	return 0;
}

static void check_release(int release)
{
	if (!release || release >= SOUND_RDMA_CORE)
		return;

	if (release < OLDEST_RDMA_CORE)
		problem(NULL, "provider-too-old",
			"rdma-core %d is older than %d, so programs cannot create address handles for UD.",
			release, OLDEST_RDMA_CORE);
	else
		note(NULL, "provider-bugs",
		     "With rdma-core %d, a program that empties a CQ with ibv_next_poll() can lose completions, or get old ones.",
		     release);
	fix("apt install ibverbs-providers  # from a release that has rdma-core %d or later",
	    SOUND_RDMA_CORE);
}

/*
 * Checks that libibverbs lists each device, as an application would see it. The library is loaded
 * with dlopen(), because the tool does not otherwise need it.
 */
static void check_provider(json_object *links)
{
	void *library = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_GLOBAL), **devices;
	void **(*list_devices)(int *count) = library ? dlsym(library, "ibv_get_device_list") : NULL;
	const char *(*name_of)(void *dev) = library ? dlsym(library, "ibv_get_device_name") : NULL;
	void (*free_list)(void **list) = library ? dlsym(library, "ibv_free_device_list") : NULL;
	json_object *link;

	if (!list_devices || !name_of || !free_list) {
		problem(NULL, "provider-missing",
			"libibverbs is not installed, so only the kernel can use RDMA.");
		fix(INSTALL_PROVIDER);
		return;
	}

	check_release(rdma_core_release(library));
	check_own_provider(library);
	devices = list_devices(NULL);
	for_each(link, links) {
		void **device = devices;

		while (device && *device && strcmp(name_of(*device), string(link, "dev")))
			device++;
		if (device && *device)
			continue;

		if (!has_device_files() && lacks_uverbs()) {
			explain_missing_uverbs(link);
		} else if (!has_device_files()) {
			problem(link, "no-device-files",
				"Programs do not see it: /dev/infiniband has no uverbs file.");
			fix("modprobe -a ib_uverbs rdma_ucm  # and pass it into a container");
		} else {
			problem(link, "provider-missing",
				"Programs do not see it: libibverbs lacks its provider, which is named rxe.");
			fix(INSTALL_PROVIDER);
		}
	}
	if (devices)
		free_list(devices);
}

static bool may_lock_any_memory(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	/* CAP_IPC_LOCK counts only in the initial user namespace, whose uid_map covers all IDs. */
	return !syscall(SYS_capget, &header, sets) && (sets[0].effective & 1 << CAP_IPC_LOCK) &&
	       (access("/proc/self/uid_map", F_OK) ||
		strstr(first_line("/proc/self/uid_map"), "4294967295"));
}

static void check_memlock(void)
{
	struct rlimit limit;

	if (may_lock_any_memory() || getrlimit(RLIMIT_MEMLOCK, &limit) ||
	    limit.rlim_cur >= ENOUGH_MEMLOCK)
		return;

	problem(NULL, "low-memlock",
		"Your programs can register only %llu KiB of memory, and get ENOMEM beyond that.",
		(unsigned long long)limit.rlim_cur >> 10);
	if (limit.rlim_max >= ENOUGH_MEMLOCK)
		fix("ulimit -l hard");
	else
		fix("echo \"$USER - memlock unlimited\" | sudo tee %s  # then log in again",
		    "/etc/security/limits.d/rdma.conf");
}

void check_host(json_object *links)
{
	/* A statically linked tool (AT_BASE is 0) cannot safely dlopen() the host's libibverbs. */
	if (length(links) && getauxval(AT_BASE))
		check_provider(links);
	check_memlock();
}
