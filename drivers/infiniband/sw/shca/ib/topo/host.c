// SPDX-License-Identifier: GPL-2.0
#include "ib/mgmt/agents.h"
#include "ib/topo/host.h"

static struct shca_ibport *route(struct shca_ibport *in, struct shca_burst *burst)
{
	return burst->hdr.dest_qpn <= SHCA_GSI_QPN ? shca_inside(in) : NULL;
}

static void destroy(struct shca_node *node)
{
	shca_node_stop(node);
	shca_node_destroy(node);
	kfree(node);
}

static const struct shca_node_ops host_ops = {
	.kind = SHCA_NODE_HOST,
	.route = route,
	.serve = shca_port0_serve,
	.send = shca_port0_send,
	.destroy = destroy,
};

struct shca_node *shca_host_create(const char *name, u8 num_ports)
{
	struct shca_node *node = kzalloc(sizeof(*node), GFP_KERNEL);

	if (node && !shca_node_init(node, name, &host_ops, NULL, num_ports))
		return node;

	kfree(node);
	return NULL;
}
