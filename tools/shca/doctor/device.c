// SPDX-License-Identifier: GPL-2.0
/* Checks of a RoCE device's configuration and of its network interface. */
#include <arpa/inet.h>
#include <glob.h>
#include <limits.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "doctor/doctor.h"
#include "lib/survey.h"

#define MIN_NETDEV_MTU	352
#define MAX_FEATURES	256

enum offload { UNKNOWN, ON, OFF, ABSENT };

static bool ask_netdev(json_object *link, unsigned long request, struct ifreq *ifreq)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool ok;

	snprintf(ifreq->ifr_name, sizeof(ifreq->ifr_name), "%s", string(link, "netdev"));
	ok = fd >= 0 && !ioctl(fd, request, ifreq);
	close(fd);
	return ok;
}

static bool ask_ethtool(json_object *link, void *command)
{
	return ask_netdev(link, SIOCETHTOOL, &(struct ifreq){ .ifr_data = command });
}

static enum offload offload(json_object *link, const char *feature)
{
	static union {
		struct ethtool_gstrings list;
		char space[sizeof(struct ethtool_gstrings) + MAX_FEATURES * ETH_GSTRING_LEN];
	} names;
	union {
		struct ethtool_gfeatures list;
		char space[sizeof(struct ethtool_gfeatures) +
			   MAX_FEATURES / 32 * sizeof(struct ethtool_get_features_block)];
	} states = { .list = { ETHTOOL_GFEATURES, MAX_FEATURES / 32 } };

	/* ETHTOOL_GFEATURES goes first: its size shows whether the feature names fit in "names". */
	names.list = (struct ethtool_gstrings){ ETHTOOL_GSTRINGS, ETH_SS_FEATURES };
	if (!ask_ethtool(link, &states) || states.list.size > MAX_FEATURES / 32 ||
	    !ask_ethtool(link, &names))
		return UNKNOWN;

	for (uint32_t i = 0; i < names.list.len; i++) {
		const struct ethtool_get_features_block *block = &states.list.features[i / 32];
		const char *name = (char *)names.list.data + i * ETH_GSTRING_LEN;

		if (!strncmp(name, feature, ETH_GSTRING_LEN))
			return block->active >> i % 32 & 1 ? ON :
			       block->available >> i % 32 & 1 ? OFF : ABSENT;
	}
	return UNKNOWN;
}

void report_lost_bursts(json_object *link)
{
	problem(link, "broken-segmentation",
		"Bursts that leave by %s are lost, so shca sends lone packets, which is slow.",
		has(link, "netdev") ? text(link, "netdev") : "its interface");
	if (offload(link, "tx-udp-segmentation") == ON)
		fix("ethtool -K %s tx-udp-segmentation off", netdev_of(link));
	else
		fix("shca link set %s bursts off", dev_of(link));
}

bool offload_is_broken(json_object *link)
{
	return number(link, "offload_failed") && offload(link, "tx-udp-segmentation") == ON;
}

static void check_offloads(json_object *link)
{
	enum offload segmentation = offload(link, "tx-udp-segmentation");
	struct ethtool_drvinfo driver = { ETHTOOL_GDRVINFO };

	if (number(link, "bursts") && offload_is_broken(link)) {
		report_lost_bursts(link);
	} else if (number(link, "bursts") && segmentation == OFF &&
		   !number(link, "offload_failed")) {
		problem(link, "no-udp-segmentation",
			"%s has UDP segmentation off, so the kernel cuts up each burst, which is slow.",
			text(link, "netdev"));
		fix("ethtool -K %s sg on tx on tx-udp-segmentation on", netdev_of(link));
	} else if (number(link, "bursts") && segmentation == ABSENT && number(link, "mtu") < 4096) {
		note(link, "no-udp-segmentation",
		     "%s cannot segment UDP, so the kernel cuts up each burst. Larger packets make that cheaper.",
		     text(link, "netdev"));
		fix("ip link set %s mtu 9000  # if the whole path can carry it", netdev_of(link));
	}

	/* Skip veth: it has GRO off by default, but delivers GSO packets unsegmented anyway. */
	ask_ethtool(link, &driver);
	if (strcmp(driver.driver, "veth") && offload(link, "rx-gro") == OFF) {
		problem(link, "no-gro",
			"%s has GRO off, so each packet crosses the stack alone, which is slow.",
			text(link, "netdev"));
		fix("ethtool -K %s gro on", netdev_of(link));
	}
}

static bool has_gid(json_object *link, const char *spelled)
{
	struct in6_addr wanted;
	json_object *gid;

	if (!inet_pton(AF_INET6, spelled, &wanted))
		return false;

	for_each(gid, member(link, "gids")) {
		struct in6_addr own = address_of(gid);

		if (IN6_ARE_ADDR_EQUAL(&own, &wanted))
			return true;
	}
	return false;
}

/*
 * Returns whether the RDMA device in the sysfs folder @device serves an address of @link with
 * RoCEv2. The interface's name alone does not tell, since another namespace may have that name too.
 */
static bool shares_address(const char *device, json_object *link)
{
	bool found = false;
	glob_t gids;

	glob(format("%s/ports/*/gid_attrs/ndevs/*", device), 0, NULL, &gids);
	for (size_t i = 0; i < gids.gl_pathc && !found; i++) {
		const char *gid = gids.gl_pathv[i], *index = basename(gid);
		const char *folder = format("%.*s", (int)(index - gid), gid);

		found = !strcmp(first_line(gid), string(link, "netdev")) &&
			!strcmp(first_line(format("%s../types/%s", folder, index)), "RoCE v2") &&
			has_gid(link, first_line(format("%s../../gids/%s", folder, index)));
	}
	globfree(&gids);
	return found;
}

static void check_hardware_roce(json_object *link)
{
	char parent[PATH_MAX];
	glob_t devices;

	glob("/sys/class/infiniband/*", 0, NULL, &devices);
	for (size_t i = 0; i < devices.gl_pathc; i++) {
		const char *device = devices.gl_pathv[i], *pci;

		if (!strcmp(first_line(format("%s/hca_type", device)), "shca") ||
		    !shares_address(device, link))
			continue;

		pci = realpath(format("%s/device", device), parent) ? basename(parent) : "ADDRESS";
		problem(link, "hardware-roce",
			"%s has RoCE of its own, as %s, which takes the packets for UDP port 4791.",
			text(link, "netdev"), printable(basename(device)));
		fix("devlink dev param set pci/%s %s && devlink dev reload pci/%s", printable(pci),
		    "name enable_roce value false cmode driverinit", printable(pci));
	}
	globfree(&devices);
}

static void check_interface(json_object *link)
{
	struct ifreq flags = {}, mtu = {};

	if (!ask_netdev(link, SIOCGIFFLAGS, &flags) || !ask_netdev(link, SIOCGIFMTU, &mtu))
		return;

	if (!(flags.ifr_flags & IFF_UP)) {
		problem(link, "link-down", "Its interface %s is down.", text(link, "netdev"));
		fix("ip link set %s up", netdev_of(link));
	} else if (mtu.ifr_mtu < MIN_NETDEV_MTU) {
		problem(link, "link-down", "%s has an MTU of %d, which is too small for RDMA.",
			text(link, "netdev"), mtu.ifr_mtu);
		fix("ip link set %s mtu 1500", netdev_of(link));
	} else if (!(flags.ifr_flags & IFF_RUNNING) && !number(link, "active")) {
		problem(link, "no-carrier",
			"%s has no carrier: its cable is out, or the other end is down.",
			text(link, "netdev"));
		fix("ip link set OTHER_END up  # or plug the cable in");
	}
	check_offloads(link);
}

static void check_addresses(json_object *link)
{
	json_object *gid;

	/*
	 * Link-local GIDs are enough for RoCEv1. RoCEv2 should have an address that is not
	 * link-local.
	 */
	for_each(gid, member(link, "gids"))
		if (number(gid, "roce_v1") || strncmp(string(gid, "address"), "fe80:", 5))
			return;

	problem(link, "no-address", "It has no IP address but a link-local one.");
	fix("ip address add ADDRESS/PREFIX dev %s", netdev_of(link));
}

static void check_pkeys(json_object *link)
{
	json_object *pkey;

	for_each(pkey, member(link, "pkeys"))
		if ((json_object_get_int(pkey) & 0x7fff) == 0x7fff)
			return;

	problem(link, "no-default-pkey",
		"It lacks the default P_Key, which the connection manager needs on RoCE.");
	fix("shca link set %s pkeys 0xffff,%#x", dev_of(link),
	    json_object_get_int(json_object_array_get_idx(member(link, "pkeys"), 0)));
}

/* Reports an active injected fault at @place, which is a device or a port with a cable. */
void check_faults(json_object *link, const char *place)
{
	json_object *faults = try_dump(SHCA_CMD_FAULT_GET, place), *fault;

	for_each(fault, faults) {
		if (has(fault, "count") && number(fault, "hits") == number(fault, "count"))
			continue;

		problem(link, "fault-injected", "%s has the injected fault \"%s\".",
			has(link, "port") ? format("Its port %llu", number(link, "port")) : "It",
			text(fault, "fault"));
		fix("shca fault clear %s", quoted(string(fault, "dev")));
		break;
	}
	json_object_put(faults);
}

void check_device(json_object *link)
{
	if (has(link, "netdev")) {
		check_interface(link);
		check_hardware_roce(link);
	} else if (!number(link, "active")) {
		problem(link, "link-down",
			"Its port is down, and its interface is in another network namespace.");
		fix("shca doctor %s  # in that namespace", dev_of(link));
	}
	check_addresses(link);
	check_pkeys(link);
	check_faults(link, string(link, "dev"));
}
