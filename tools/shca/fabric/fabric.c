// SPDX-License-Identifier: GPL-2.0
/* Building a whole fabric from a topology file, changing it, and removing it. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fabric/topology.h"

#define DEFAULT_DEVICES	2
#define DEVICE_PORTS	2
#define PROGRESS_GAP	(100 * MILLISECOND)

struct build {
	struct topology topology;
	const char *netdev;
	struct cable_settings cables;
	bool in_batch;
	size_t done;
};

/* Shows a progress line if stderr is a terminal, and erases it when @done reaches @all. */
static void show_progress(const char *doing, size_t done, size_t all)
{
	static uint64_t due;

	if (!isatty(STDERR_FILENO) || (done < all && now() < due))
		return;

	due = done < all ? now() + PROGRESS_GAP : 0;
	fputs("\r\033[K", stderr);
	if (done < all)
		fprintf(stderr, "%s: %zu of %zu (%zu%%)", doing, done, all, 100 * done / all);
}

static void wipe_progress(void)
{
	show_progress(NULL, 0, 0);
}

static struct node *find_host(struct topology *topology, const char *name)
{
	struct node *node = claim(topology->by_name, name, NULL) ?:
			    claim(topology->by_id, name, NULL);

	for (struct node *each = topology->nodes; each && !node; each = each->next)
		if (each->description && !strcmp(each->description, name))
			node = each;

	if (!node || node->kind == SHCA_NODE_SWITCH || node->kind == SHCA_NODE_ROUTER)
		reject(NULL, name, "all, none, or the name of a host in the file");
	if (node->num_ports > DEVICE_PORTS)
		reject(NULL, name, "a host with one or two ports");
	return node;
}

static void pick_devices(struct topology *topology, const char *hosts)
{
	char *rest = strdupa(hosts ?: "all"), *name;
	int left = hosts ? MAX_NODES : DEFAULT_DEVICES;
	struct node *node;

	if (!strcmp(rest, "all")) {
		for_each_node(node, topology)
			if (node->kind == SHCA_NODE_HOST && node->num_ports <= DEVICE_PORTS &&
			    left-- > 0)
				node->kind = SHCA_NODE_DEVICE;
	} else if (strcmp(rest, "none")) {
		while ((name = strsep(&rest, ",")))
			find_host(topology, name)->kind = SHCA_NODE_DEVICE;
	}
}

/* Returns the width and speed that @node must support: the highest of any of its links. */
static struct abilities abilities_of(const struct node *node)
{
	struct abilities best = NO_ABILITIES;

	for (const struct port *port = node->ports; port <= node->ports + node->num_ports; port++) {
		if (port->peer && port->link.width > best.width)
			best.width = port->link.width;
		if (port->peer && port->link.speed > best.speed)
			best.speed = port->link.speed;
	}
	return best.width < 0 ? node->usual : best;
}

static void put_ends(struct nlmsghdr *request, const struct node *node)
{
	int count = node->kind == SHCA_NODE_SWITCH ? 1 : node->num_ports;
	const struct port *ends = node->ports + (node->kind != SHCA_NODE_SWITCH);
	uint64_t guids[SHCA_MAX_PORTS];
	uint16_t lids[SHCA_MAX_PORTS];

	for (int i = 0; i < count; i++) {
		guids[i] = ends[i].guid;
		lids[i] = ends[i].lid;
	}
	mnl_attr_put(request, SHCA_A_PORT_GUIDS, count * sizeof(*guids), guids);
	mnl_attr_put(request, SHCA_A_LIDS, count * sizeof(*lids), lids);
}

static bool is_interrupted(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
	       sigismember(&pending, SIGHUP);
}

/*
 * Submits the prepared request, which adds the node or cable at @line of the topology file. Returns
 * OK or FAILED. *@added is false if a batch file found the node already there.
 */
static int take_step(struct build *build, unsigned int line, bool *added)
{
	int error = is_interrupted() ? EINTR : try_submit();

	if (!error || (error == EEXIST && build->in_batch)) {
		if (added)
			*added = !error;
		show_progress("Adding nodes and cables", ++build->done,
			      build->topology.num_nodes + build->topology.num_cables);
		return OK;
	}

	wipe_progress();
	output.line = line;
	return error == EINTR ? FAILED : complain_of_request();
}

static int add_node(struct build *build, struct node *node)
{
	struct nlmsghdr *request = prepare_node(node->name, node->kind, node->num_ports);
	struct abilities abilities = abilities_of(node);

	mnl_attr_put_u64(request, SHCA_A_GUID, node->guid);
	if (node->system_guid)
		mnl_attr_put_u64(request, SHCA_A_SYSTEM_GUID, node->system_guid);
	mnl_attr_put_strz(request, SHCA_A_DESCRIPTION,
			  format("%.*s", SHCA_MAX_DESCRIPTION, node->description ?: node->id));
	mnl_attr_put_u8(request, SHCA_A_IN_FABRIC, true);
	if (node->kind == SHCA_NODE_DEVICE)
		mnl_attr_put_strz(request, SHCA_A_NETDEV, build->netdev);
	put_abilities(request, &abilities);
	put_ends(request, node);
	return take_step(build, node->line, &node->added);
}

static bool limits(const struct abilities *link, const struct node *node)
{
	struct abilities best = abilities_of(node);

	return link->width < best.width || link->speed < best.speed;
}

static int add_cable(struct build *build, const struct node *node, int num)
{
	const struct port *port = &node->ports[num];
	struct nlmsghdr *request = prepare(SHCA_CMD_CABLE_ADD, format("%s/%d", node->name, num));
	struct cable_settings settings = build->cables;

	if (limits(&port->link, node) && limits(&port->link, port->peer)) {
		if (settings.abilities.width < 0)
			settings.abilities.width = port->link.width;
		if (settings.abilities.speed < 0)
			settings.abilities.speed = port->link.speed;
	}
	mnl_attr_put_strz(request, SHCA_A_PEER_DEV,
			  format("%s/%u", port->peer->name, port->peer_port));
	put_cable_settings(request, &settings);
	return take_step(build, port->line, NULL);
}

static int add_all(struct build *build)
{
	struct node *node;

	for_each_node(node, &build->topology)
		if (add_node(build, node))
			return FAILED;

	for_each_node(node, &build->topology)
		for (int num = 1; num <= node->num_ports; num++)
			if (starts_cable(node, num) && add_cable(build, node, num))
				return FAILED;
	return OK;
}

static void take_back(struct build *build)
{
	struct node *node;

	for_each_node(node, &build->topology) {
		if (node->added) {
			prepare(SHCA_CMD_NODE_DELETE, node->name);
			submit_unless(ENODEV);
		}
	}
}

/*
 * Builds the fabric, and removes it again on failure. Signals are blocked meanwhile, so that an
 * interrupted build is rolled back before the process exits.
 */
static int build_or_take_back(struct build *build, const char *path)
{
	const struct output before = output;
	sigset_t signals, old;
	int status;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGPIPE);
	sigprocmask(SIG_BLOCK, &signals, &old);

	output.file = path;
	status = add_all(build);
	output = before;
	if (status)
		take_back(build);
	sigprocmask(SIG_SETMASK, &old, NULL);
	return status;
}

static void report(const struct topology *topology)
{
	json_object *summary = json_object_new_object(), *devices = json_object_new_array(), *name;
	unsigned int counts[SHCA_NODE_ROUTER + 1] = {};
	const struct node *node;

	for_each_node(node, topology) {
		counts[node->kind]++;
		if (node->kind == SHCA_NODE_DEVICE)
			json_object_array_add(devices, json_object_new_string(node->name));
	}
	set_number(summary, "switches", counts[SHCA_NODE_SWITCH]);
	set_number(summary, "hosts", counts[SHCA_NODE_HOST] + counts[SHCA_NODE_DEVICE]);
	set_number(summary, "routers", counts[SHCA_NODE_ROUTER]);
	set_number(summary, "cables", topology->num_cables);
	json_object_object_add(summary, "devices", devices);

	if (output.json) {
		print_json(summary);
	} else {
		printf("switches %llu hosts %llu routers %llu cables %llu\ndevices",
		       number(summary, "switches"), number(summary, "hosts"),
		       number(summary, "routers"), number(summary, "cables"));
		for_each(name, devices)
			printf(" %s", printable(json_object_get_string(name)));
		printf("%s\n", length(devices) ? "" : " none");
	}
	json_object_put(summary);
}

int fabric_up(struct args *args)
{
	struct build build = { .netdev = "lo", .cables = NO_CABLE_SETTINGS };
	const char *hosts = NULL;
	int status;

	build.in_batch = output.file;
	args->topology = take(args, "a topology file");
	if (build.in_batch && !strcmp(args->topology, "-"))
		reject(args, args->topology, "the name of a file, in a batch");
	while (*args->words) {
		if (take_word(args, "hosts"))
			hosts = take(args, "all, none, or names with commas between them");
		else if (take_word(args, "netdev"))
			build.netdev = take_interface(args);
		else if (!take_cable_setting(args, &build.cables))
			finish(args, "hosts, netdev, " CABLE_WORDS);
	}
	args->changes = true;
	if (args->only_check)
		return OK;

	read_topology(&build.topology, args->topology);
	pick_devices(&build.topology, hosts);
	status = build_or_take_back(&build, args->topology);
	if (!status)
		report(&build.topology);
	free_topology(&build.topology);
	return status;
}

int fabric_down(struct args *args)
{
	json_object *nodes, *node;
	int status = OK;

	finish(args, "nothing more");
	args->changes = true;
	if (args->only_check || access("/sys/module/shca", F_OK))
		return OK;

	nodes = dump(SHCA_CMD_NODE_GET, NULL);
	if (!nodes)
		return FAILED;

	for_each(node, nodes) {
		int error;

		if (!number(node, "in_fabric"))
			continue;

		show_progress("Removing nodes", node_index, length(nodes));
		prepare(SHCA_CMD_NODE_DELETE, string(node, "dev"));
		error = try_submit();
		if (error && error != ENODEV) {
			wipe_progress();
			status = complain_of_request();
			break;
		}
	}
	wipe_progress();
	json_object_put(nodes);
	return status;
}

static int set_switches(bool adaptive)
{
	json_object *switches = try_dump_switches(NULL), *each;
	int status = switches ? OK : complain_of_request();

	for_each(each, switches) {
		mnl_attr_put_u8(prepare(SHCA_CMD_SWITCH_SET, string(each, "dev")), SHCA_A_ADAPTIVE,
				adaptive);
		status = status ?: submit();
	}
	json_object_put(switches);
	return status;
}

/*
 * Applies @settings to all cables. The internal cables of an adapter with virtual ports return
 * EBUSY, and are left unchanged.
 */
static int set_cables(const struct cable_settings *settings)
{
	json_object *cables = dump(SHCA_CMD_CABLE_GET, NULL), *cable;
	int status = cables ? OK : FAILED;

	for_each(cable, cables) {
		put_cable_settings(prepare(SHCA_CMD_CABLE_SET, place_of(cable)), settings);
		status = status ?: submit_unless(EBUSY);
	}
	json_object_put(cables);
	return status;
}

int fabric_set(struct args *args)
{
	struct cable_settings settings = NO_CABLE_SETTINGS;
	bool for_cables = false;
	int adaptive = -1;

	do {
		if (take_word(args, "adaptive"))
			adaptive = take_on_off(args);
		else if (take_cable_setting(args, &settings))
			for_cables = true;
		else
			reject(args, *args->words, "adaptive, " CABLE_WORDS);
	} while (*args->words);
	args->changes = true;
	if (args->only_check)
		return OK;

	if (adaptive >= 0 && set_switches(adaptive))
		return FAILED;
	return for_cables ? set_cables(&settings) : OK;
}
