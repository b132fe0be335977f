// SPDX-License-Identifier: GPL-2.0
/* Validates a parsed topology, joins the cable ends, and assigns port GUIDs and node names. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/file.h"
#include "fabric/topology.h"

noreturn void refuse(unsigned int line, const char *format, ...)
{
	va_list list;

	output.line = line;
	va_start(list, format);
	complain("%s", format_list(format, list));
	va_end(list);
	exit(BAD_USAGE);
}

struct node *claim(json_object *table, const char *key, struct node *node)
{
	json_object *entry = member(table, key);

	if (entry)
		return json_object_get_userdata(entry);

	if (node) {
		entry = json_object_new_boolean(true);
		json_object_set_userdata(entry, node, NULL);
		json_object_object_add(table, key, entry);
	}
	return node;
}

/*
 * Returns a link's width or speed from the values at its two ends, where -1 means not given: the
 * lower of those given, or @usual if neither is.
 */
static int agree(int one, int other, int usual)
{
	if (one < 0 && other < 0)
		return usual;
	return one < 0 || (other >= 0 && other < one) ? other : one;
}

/* Connects port @num of @node to its peer. The file need list a cable at only one end. */
static void join(struct topology *topology, struct node *node, uint8_t num)
{
	struct port *port = &node->ports[num], *far;
	struct node *peer = claim(topology->by_id, port->peer_id, NULL);

	if (!peer)
		refuse(port->line, "there is no node \"%s\"", printable(port->peer_id));
	if (port->peer_port > peer->num_ports)
		refuse(port->line, "\"%s\" has no port %u: line %u gives it %u",
		       printable(peer->id), port->peer_port, peer->line, peer->num_ports);

	far = &peer->ports[port->peer_port];
	if (far == port)
		refuse(port->line, "the cable has both its ends in one port");
	if (far->peer ||
	    (far->peer_id && (strcmp(far->peer_id, node->id) || far->peer_port != num)))
		refuse(port->line, "line %u gives port %u of \"%s\" another cable", far->line,
		       port->peer_port, printable(peer->id));

	if (!far->line) {
		far->line = port->line;
		far->link = NO_ABILITIES;
	}
	port->link.width = agree(port->link.width, far->link.width, node->usual.width);
	port->link.speed = agree(port->link.speed, far->link.speed, node->usual.speed);
	port->peer = peer;
	far->link = port->link;
	far->peer = node;
	far->peer_port = num;
	topology->num_cables++;
}

static const char *guid_key(const char *of, uint64_t guid)
{
	return format("%s %jx", of, (uintmax_t)guid);
}

/*
 * Reserves @guid for @node, and exits if it is a duplicate. @of is "node" or "port": the two are
 * checked separately, because a node GUID may equal a port GUID.
 */
static void claim_guid(json_object *table, const char *of, uint64_t guid, struct node *node,
		       unsigned int line)
{
	const struct node *owner = claim(table, guid_key(of, guid), NULL);

	if (owner)
		refuse(line, "the %s GUID %#jx belongs to \"%s\" of line %u", of, (uintmax_t)guid,
		       printable(owner->id), owner->line);
	claim(table, guid_key(of, guid), node);
}

static void check_guids(struct topology *topology, json_object *table)
{
	struct node *node;

	for_each_node(node, topology) {
		claim_guid(table, "node", node->guid, node, node->line);
		if (node->kind == SHCA_NODE_SWITCH) {
			node->ports[0].guid = node->ports[0].guid ?: node->guid;
			claim_guid(table, "port", node->ports[0].guid, node, node->line);
			continue;
		}
		for (int num = 1; num <= node->num_ports; num++)
			if (node->ports[num].guid)
				claim_guid(table, "port", node->ports[num].guid, node,
					   node->ports[num].line);
	}
}

/*
 * Gives each port without a GUID the node GUID plus its port number, as ibsim and most vendors do.
 * If that GUID is taken, the port's stays 0 and the kernel picks one.
 */
static void fill_in_guids(struct node *node, json_object *table)
{
	for (int num = 1; node->kind != SHCA_NODE_SWITCH && num <= node->num_ports; num++) {
		uint64_t guid = node->guid + num;

		if (!node->ports[num].guid && !claim(table, guid_key("port", guid), NULL)) {
			node->ports[num].guid = guid;
			claim(table, guid_key("port", guid), node);
		}
	}
}

/*
 * Turns @words into a node name that needs no shell quoting. A long name is truncated at a UTF-8
 * character boundary.
 */
static const char *as_name(const char *words)
{
	char name[SHCA_MAX_SWITCH_NAME + 1];
	size_t len = strnlen(words, SHCA_MAX_SWITCH_NAME);

	while (len && (words[len] & 0xc0) == 0x80)
		len--;
	for (size_t i = 0; i < len; i++) {
		unsigned char letter = words[i];
		bool fits = isalnum(letter) || letter > 0x7f || (i && strchr("_.+-", letter));

		name[i] = fits ? letter : i ? '-' : '_';
	}
	name[len] = 0;
	return format("%s", name);
}

/*
 * Names each node after its description. If that is not unique, the node's ID is used instead: many
 * adapters have only their vendor's default description.
 */
static void give_names(struct topology *topology, json_object *names)
{
	json_object *uses = json_object_new_object();
	struct node *node;

	for_each_node(node, topology) {
		const char *name = as_name(node->description ?: node->id);

		set_number(uses, name, number(uses, name) + 1);
	}

	for_each_node(node, topology) {
		const char *name = as_name(node->description ?: node->id);

		if (!*name || number(uses, name) > 1)
			name = as_name(node->id);
		for (int try = 0; !*name || claim(names, name, node) != node; try++)
			name = format("%016jx-%d", (uintmax_t)node->guid, try);
		snprintf(node->name, sizeof(node->name), "%s", name);
	}
	json_object_put(uses);
}

void check_topology(struct topology *topology)
{
	struct node *node;

	for_each_node(node, topology)
		for (int num = 1; num <= node->num_ports; num++)
			if (node->ports[num].peer_id && !node->ports[num].peer)
				join(topology, node, num);

	topology->by_guid = json_object_new_object();
	check_guids(topology, topology->by_guid);
	for_each_node(node, topology)
		fill_in_guids(node, topology->by_guid);

	topology->by_name = json_object_new_object();
	give_names(topology, topology->by_name);
}

void read_topology(struct topology *topology, const char *path)
{
	char *text = read_text(path, MAX_TOPOLOGY_MIB);
	const struct output before = output;

	if (!text)
		exit(BAD_USAGE);

	output.file = path;
	parse_topology(topology, text);
	check_topology(topology);
	output = before;
}

void free_topology(struct topology *topology)
{
	while (topology->nodes) {
		struct node *node = topology->nodes;

		topology->nodes = node->next;
		free(node);
	}
	json_object_put(topology->by_id);
	json_object_put(topology->by_guid);
	json_object_put(topology->by_name);
	free(topology->text);
}
