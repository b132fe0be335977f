// SPDX-License-Identifier: GPL-2.0
/* InfiniBand switches and routers. */
#include <stdio.h>
#include <string.h>

#include "lib/decode.h"
#include "fabric/infiniband.h"

static void print_with_ports(json_object *node)
{
	printf("%s: ports %llu\n", colored(CYAN, text(node, "dev")), number(node, "ports"));
	print_node(node);
	if (number(node, "adaptive"))
		printf("    adaptive on\n");
}

int switch_show(struct args *args)
{
	json_object *switches;

	while (*args->words)
		take_device_once(args, "nothing more");
	if (args->only_check)
		return OK;

	switches = try_dump_switches(args->device);
	return switches ? print_list(switches, print_with_ports) : complain_of_request();
}

int router_show(struct args *args)
{
	json_object *nodes, *node, *routers;

	while (*args->words)
		take_device_once(args, "nothing more");
	if (args->only_check)
		return OK;

	nodes = dump(SHCA_CMD_NODE_GET, args->device);
	if (!nodes)
		return FAILED;

	routers = json_object_new_array();
	for_each(node, nodes)
		if (is(node, "kind", "router"))
			json_object_array_add(routers, json_object_get(node));
	json_object_put(nodes);
	if (args->device && !length(routers)) {
		json_object_put(routers);
		return complain("%s: that is no router", printable(args->device));
	}
	return print_list(routers, print_with_ports);
}

/*
 * Adds a switch or router. @ports is the default and minimum port count, or 0 if the user must give
 * one.
 */
static int add(struct args *args, enum shca_node_kind kind, uint64_t ports)
{
	struct abilities abilities = NO_ABILITIES;
	uint64_t guid = 0, fewest = ports ?: 1;
	struct nlmsghdr *request;

	take_node_name(args);
	while (*args->words || !ports) {
		if (take_word(args, "ports"))
			ports = take_number(args, "a number of ports", fewest, SHCA_MAX_PORTS);
		else if (take_word(args, "guid"))
			guid = take_number(args, "a GUID", 1, UINT64_MAX);
		else if (!take_ability(args, &abilities))
			reject(args, *args->words, "ports%s",
			       *args->words ? ", width, speed or guid" : "");
	}
	args->changes = true;
	args->adds_node = true;
	if (args->only_check)
		return OK;

	request = prepare_node(args->device, kind, ports);
	if (guid)
		mnl_attr_put_u64(request, SHCA_A_GUID, guid);
	put_abilities(request, &abilities);
	return submit_addition();
}

int switch_add(struct args *args)
{
	return add(args, SHCA_NODE_SWITCH, 0);
}

int router_add(struct args *args)
{
	return add(args, SHCA_NODE_ROUTER, 2);
}

static int delete(struct args *args, enum shca_node_kind kind)
{
	take_device(args);
	finish(args, "nothing more");
	args->changes = true;
	if (args->only_check)
		return OK;

	mnl_attr_put_u8(prepare(SHCA_CMD_NODE_DELETE, args->device), SHCA_A_NODE_KIND, kind);
	return submit();
}

int switch_delete(struct args *args)
{
	return delete(args, SHCA_NODE_SWITCH);
}

int router_delete(struct args *args)
{
	return delete(args, SHCA_NODE_ROUTER);
}

int switch_set(struct args *args)
{
	bool adaptive;

	take_device(args);
	if (!take_word(args, "adaptive"))
		reject(args, *args->words, "adaptive");
	adaptive = take_on_off(args);
	finish(args, "nothing more");
	args->changes = true;
	if (args->only_check)
		return OK;

	mnl_attr_put_u8(prepare(SHCA_CMD_SWITCH_SET, args->device), SHCA_A_ADAPTIVE, adaptive);
	return submit();
}
