// SPDX-License-Identifier: GPL-2.0
/* The interfaces and devices of a sandbox. */
#include <fcntl.h>
#include <glob.h>
#include <linux/rtnetlink.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/netlink.h"
#include "run/network.h"
#include "run/sandbox.h"

#define LINK_WAIT	(30 * SECOND)

/* IDs of the routing tables for traffic from veth end va to vb, and from vb to va. */
enum { TO_B = 10, TO_A };

static void set_defaults(void)
{
	write_file("/proc/sys/net/ipv4/ping_group_range", "0 2147483647");
	write_file("/proc/sys/net/ipv6/conf/default/accept_dad", "0");
	bring_up("lo", NULL);
}

/*
 * Adds a RoCE device once its interface has all its IP addresses, including the link-local one. The
 * device then has all its GIDs from the start, always in the same order.
 */
static void add_roce_device(const char *device, const char *netdev, unsigned int number)
{
	add_addresses(netdev, number);
	if (!wait_for_text("/proc/self/net/if_inet6", format("40 20 80 %8s", netdev), LINK_WAIT,
			   0)) {
		complain("%s did not come up", netdev);
		exit(SANDBOX_FAILED);
	}
	run_tool("link", "add", device, "netdev", netdev);
}

/*
 * Routes traffic between the two local addresses over the veth pair. Both ends are in the initial
 * network namespace, which the kernel's storage ULPs require, so rules ahead of the local table
 * must keep their traffic off the loopback. The rules that match the output interface are for the
 * RDMA CM over IPv6, which checks the route back to each client.
 */
static void route_over_veth(int family, const char *address_format)
{
	const char *a = strdupa(format(address_format, 1)), *b = strdupa(format(address_format, 2));
	const struct rule rules[] = {
		{ 10, a, b, .in = "lo", .table = TO_B },
		{ 11, b, a, .in = "lo", .table = TO_A },
		{ 12, a, b, .out = "va", .table = TO_B },
		{ 13, b, a, .out = "vb", .table = TO_A },
		{ 100, .table = RT_TABLE_LOCAL },
	};

	delete_first_rule(family);
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		add_rule(family, &rules[i]);

	/* Rule 14 covers IPv4 clients that do not bind a source address. */
	if (family == AF_INET)
		add_rule(family, &(struct rule){ 14, "0.0.0.0", b, .in = "lo", .table = TO_B });

	add_neighbour("va", b, 2);
	add_neighbour("vb", a, 1);
	add_route("va", b, TO_B);
	add_route("vb", a, TO_A);
}

static void add_roce_pair(void)
{
	write_file("/proc/sys/net/ipv4/conf/default/accept_local", "1");
	add_veth("va", 1, "vb", 2, -1);
	bring_up("va", NULL);
	bring_up("vb", NULL);
	add_roce_device("ra", "va", 1);
	add_roce_device("rb", "vb", 2);
	route_over_veth(AF_INET, IPV4_ADDRESS);
	route_over_veth(AF_INET6, IPV6_ADDRESS);
}

static void add_adapter(const char *name)
{
	run_tool("link", "add", name, "type", "shca_ib", "netdev", "lo");
}

static void add_switch(unsigned int ports)
{
	run_tool("switch", "add", "s1", "ports", format("%u", ports < 8 ? 8 : ports));
}

static void add_infiniband_pair(void)
{
	add_switch(2);
	add_adapter("ia");
	add_adapter("ib");
	run_tool("cable", "add", "ia", "s1");
	run_tool("cable", "add", "ib", "s1");
}

static void switch_namespace(int namespace)
{
	must(setns(namespace, CLONE_NEWNET), "change the network namespace");
}

static void add_host(unsigned int number, bool infiniband, int first_namespace)
{
	const char *device = strdupa(format("%c%u", infiniband ? 'i' : 'r', number));
	const char *port = strdupa(format("h%u", number));
	int namespace = create_host(number);

	add_veth(port, 0, "eth0", number, namespace);
	bring_up(port, "br0");

	switch_namespace(namespace);
	set_defaults();
	bring_up("eth0", NULL);
	if (infiniband)
		add_addresses("eth0", number);
	else
		add_roce_device(device, "eth0", number);
	switch_namespace(first_namespace);

	if (infiniband) {
		add_adapter(device);
		run_tool("cable", "add", device, "s1");
	}
	move_rdma_device(number - 1, namespace);
	close(namespace);
}

/*
 * Enters the network namespace of a RoCE @device, because it can be configured only from there. Any
 * other name selects the initial namespace.
 */
static void enter_namespace_of(const char *device)
{
	int namespace = -1;

	if (device && *device == 'r')
		namespace = open(format("/run/netns/h%s", device + 1), O_RDONLY);
	if (namespace < 0)
		namespace = must(open("/proc/1/ns/net", O_RDONLY), "open the first namespace");
	switch_namespace(namespace);
	close(namespace);
}

static void add_hosts(unsigned int count, bool infiniband)
{
	int first_namespace = must(open("/proc/1/ns/net", O_RDONLY | O_CLOEXEC),
				   "open the first namespace");

	set_exclusive_mode();
	prepare_for_hosts(count);
	add_bridge("br0");
	bring_up("br0", NULL);
	if (infiniband)
		add_switch(count);
	for (unsigned int number = 1; number <= count; number++)
		add_host(number, infiniband, first_namespace);
	before_batch_line = enter_namespace_of;
}

static void add_topology(json_object *plan)
{
	const char *path = string(plan, "topology");

	if (has(plan, "devices"))
		run_tool("fabric", "up", path, "hosts", string(plan, "devices"));
	else
		run_tool("fabric", "up", path);
}

/*
 * Opens the files in /dev/infiniband to all users, so that the caller can run the InfiniBand
 * diagnostics. On a host with udev, only root may open the files that the diagnostics need.
 */
static void share_device_files(void)
{
	glob_t found;

	glob("/dev/infiniband/*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		chmod(found.gl_pathv[i], 0666);
	globfree(&found);
}

void set_up_devices(json_object *plan)
{
	dup2(must(open("/dev/null", O_WRONLY), "open /dev/null"), STDOUT_FILENO);
	set_defaults();
	if (has(plan, "hosts"))
		add_hosts(number(plan, "hosts"), has(plan, "infiniband"));
	else if (has(plan, "topology"))
		add_topology(plan);
	else if (has(plan, "infiniband"))
		add_infiniband_pair();
	else
		add_roce_pair();

	if (has(plan, "infiniband") || has(plan, "topology"))
		start_opensm(plan);

	/* Send the batch file's output to stderr, because stdout is reserved for the command. */
	fflush(stdout);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	if (has(plan, "batch") && run_batch(string(plan, "batch"), false))
		exit(SANDBOX_FAILED);
	share_device_files();
}

const char *enter_first_device(json_object *plan)
{
	glob_t found;

	if (has(plan, "hosts"))
		enter_host("h1");
	if (glob("/sys/class/infiniband/*", 0, NULL, &found)) {
		complain("the sandbox has no RDMA device");
		exit(SANDBOX_FAILED);
	}
	return strrchr(found.gl_pathv[0], '/') + 1;
}
