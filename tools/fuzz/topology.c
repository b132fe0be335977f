// SPDX-License-Identifier: GPL-2.0
/* Fuzzes topology files. A topology that the tool accepts must be consistent enough to build. */
#include <assert.h>
#include <setjmp.h>
#include <stdlib.h>

#include "fabric/topology.h"
#include "libfuzzer.h"

static jmp_buf rejection;

/* The Makefile redirects the shca tool's exit() calls to this function. */
noreturn void fuzz_exit(int status)
{
	longjmp(rejection, 1);
}

static unsigned int check_node(const struct topology *topology, const struct node *node)
{
	unsigned int cables = 0;

	assert(node->guid && *node->name && !strpbrk(node->name, "/% "));
	assert(claim(topology->by_name, node->name, NULL) == node);
	for (int num = 1; num <= node->num_ports; num++) {
		const struct port *port = &node->ports[num];

		if (!port->peer)
			continue;
		assert(port->peer->ports[port->peer_port].peer == node);
		assert(port->peer->ports[port->peer_port].peer_port == num);
		assert(port->link.width > 0 && port->link.speed >= 0);
		cables += starts_cable(node, num);
	}
	return cables;
}

int try_input(const uint8_t *bytes, size_t len)
{
	static struct topology topology;
	unsigned int cables = 0;
	const struct node *node;

	free_topology(&topology);
	output.file = "file";
	if (setjmp(rejection))
		return 0;

	parse_topology(&topology, strndup((const char *)bytes, len));
	check_topology(&topology);
	for_each_node(node, &topology)
		cables += check_node(&topology, node);
	assert(cables == topology.num_cables);
	return 0;
}
