/* SPDX-License-Identifier: GPL-2.0 */
/* The in-memory form of a topology file. */
#ifndef TOPOLOGY_H
#define TOPOLOGY_H

#include "fabric/infiniband.h"

/* The number of unicast LIDs in a subnet, which limits the number of nodes. */
#define MAX_NODES	49151
#define MAX_ALL_PORTS	500000
#define MAX_TOPOLOGY_MIB 64

struct port {
	unsigned int line;		/* line of the file that lists its cable; 0 if uncabled */
	const char *peer_id;		/* NULL unless the port has its own line in the file */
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
	const char *id;			/* the quoted name by which the file refers to the node */
	const char *description;
	char name[SHCA_MAX_SWITCH_NAME + 1];
	uint64_t guid;
	uint64_t system_guid;
	struct abilities usual;		/* default width and speed, if neither link end gives one */
	bool added;
	uint8_t num_ports;
	struct port ports[];		/* by port number; [0] holds a switch's GUID and LID */
};

struct topology {
	char *text;			/* the file's contents, which the strings point into */
	struct node *nodes;
	json_object *by_id, *by_guid, *by_name;
	unsigned int num_nodes, num_ports, num_cables;
};

#define for_each_node(node, topology) \
	for ((node) = (topology)->nodes; (node); (node) = (node)->next)

/* Reports an error at @line of the file being read (output.file), and exits with BAD_USAGE. */
noreturn void refuse(unsigned int line, const char *format, ...);

/* The two steps of reading a topology. Both exit through refuse() on invalid input. */
void parse_topology(struct topology *topology, char *text);
void check_topology(struct topology *topology);

/* Reads, parses and checks the topology file @path. Exits on any error. */
void read_topology(struct topology *topology, const char *path);
void free_topology(struct topology *topology);

/*
 * Returns the node stored under @key in @table. If there is none, it stores and returns @node. Pass
 * a NULL @node for a plain lookup.
 */
struct node *claim(json_object *table, const char *key, struct node *node);

/* Returns true for exactly one end of each cable, so that a loop visits each cable once. */
static inline bool starts_cable(const struct node *node, int num)
{
	const struct port *port = &node->ports[num];

	if (!port->peer)
		return false;
	return port->peer == node ? num < port->peer_port : node->line < port->peer->line;
}

#endif
