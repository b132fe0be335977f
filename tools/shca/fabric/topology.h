/* SPDX-License-Identifier: GPL-2.0 */
/* A fabric on paper: what a topology file says. */
#ifndef TOPOLOGY_H
#define TOPOLOGY_H

#include "fabric/infiniband.h"

/* A subnet has no more LIDs than this. */
#define MAX_NODES	49151
#define MAX_ALL_PORTS	500000
#define MAX_TOPOLOGY_MIB 64

struct port {
	unsigned int line;		/* where its cable is first listed; 0 if it has none */
	const char *peer_id;		/* if it has a line of its own */
	struct node *peer;
	uint8_t peer_port;
	uint16_t lid;
	uint64_t guid;
	struct abilities link;
};

struct node {
	struct node *next;
	enum shca_node_kind kind;
	unsigned int line;
	const char *id;			/* by which the file refers to it */
	const char *description;
	char name[SHCA_MAX_SWITCH_NAME + 1];
	uint64_t guid;
	uint64_t system_guid;
	struct abilities usual;		/* for a link whose ends both say nothing */
	bool added;
	uint8_t num_ports;
	struct port ports[];		/* by number; a switch has its GUID and LID at 0 */
};

struct topology {
	char *text;			/* which the strings point into */
	struct node *nodes;
	json_object *by_id, *by_guid, *by_name;
	unsigned int num_nodes, num_ports, num_cables;
};

#define for_each_node(node, topology) \
	for ((node) = (topology)->nodes; (node); (node) = (node)->next)

/* Says what is wrong at @line of output.file, and ends the program. */
noreturn void refuse(unsigned int line, const char *format, ...);

/* The two steps of reading. They refuse what is wrong. */
void parse_topology(struct topology *topology, char *text);
void check_topology(struct topology *topology);

/* Both steps, on the file @path. */
void read_topology(struct topology *topology, const char *path);
void free_topology(struct topology *topology);

/* Tables of nodes. This returns the one that has @key, which becomes @node if none had. */
struct node *claim(json_object *table, const char *key, struct node *node);

/* Each cable has one end for which this is true. */
static inline bool starts_cable(const struct node *node, int num)
{
	const struct port *port = &node->ports[num];

	if (!port->peer)
		return false;
	return port->peer == node ? num < port->peer_port : node->line < port->peer->line;
}

#endif
