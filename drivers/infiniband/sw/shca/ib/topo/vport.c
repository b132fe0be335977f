// SPDX-License-Identifier: GPL-2.0
#include "ib/node.h"
#include "ib/topo/switch.h"
#include "ib/topo/topology.h"
#include "ib/topo/vport.h"

enum { UPLINK = 1, PARENT, FIRST_VPORT };

struct shca_phys_port *shca_vport_switch_port(const struct shca_phys_port *port)
{
	struct shca_phys_port *peer = shca_topology_dereference(port->peer);

	return peer && peer->num != UPLINK && shca_is_built_in(peer->node) ? peer : NULL;
}

struct shca_phys_port *shca_vport_parent(const struct shca_node *node)
{
	return shca_topology_dereference(node->ports[PARENT].peer);
}

static struct shca_node *shca_vport_create_switch(const struct shca_phys_port *parent)
{
	char name[SHCA_MAX_SWITCH_NAME + 1];
	struct shca_node *node;

	snprintf(name, sizeof(name), "%.53s-sw%u", parent->node->name, parent->num);
	node = shca_switch_create(name, FIRST_VPORT - 1 + SHCA_MAX_VPORTS);
	if (!node)
		return NULL;

	node->ndev = parent->node->ndev;
	node->system_guid = parent->node->system_guid;
	node->ports[UPLINK].egress.shared = true;
	shca_node_set_abilities(node, parent->node->supported);
	return node;
}

static int shca_vport_add_switch(struct shca_phys_port *parent)
{
	struct shca_node *node = shca_vport_create_switch(parent);
	int err = node ? shca_topology_add(node, node->name) : -ENOMEM;

	err = err ?: shca_cable_move(parent, &node->ports[UPLINK]);
	if (err) {
		if (node)
			shca_topology_delete(node);
		return err;
	}

	parent->uplink = &node->ports[UPLINK];
	shca_cable_add(parent, &node->ports[PARENT], &SHCA_PERFECT_CABLE);
	return 0;
}

int shca_vport_add(struct shca_phys_port *parent, struct shca_phys_port *vport)
{
	int err = parent->uplink ? 0 : shca_vport_add_switch(parent);
	struct shca_phys_port *port;

	if (err)
		return err;

	shca_for_each_port(port, parent->uplink->node) {
		if (port->num >= FIRST_VPORT && !shca_has_cable(port)) {
			WRITE_ONCE(port->share, 1);
			shca_cable_add(vport, port, &SHCA_PERFECT_CABLE);
			return 0;
		}
	}
	return -ENOSPC;
}

void shca_vports_remove(struct shca_phys_port *parent)
{
	struct shca_phys_port *port;

	if (!parent->uplink)
		return;

	shca_for_each_port(port, parent->uplink->node) {
		struct shca_phys_port *vport = shca_topology_dereference(port->peer);

		if (vport && port->num >= FIRST_VPORT)
			vport->node->ops->destroy(vport->node);
	}
	shca_topology_delete(parent->uplink->node);
	parent->uplink = NULL;
}
