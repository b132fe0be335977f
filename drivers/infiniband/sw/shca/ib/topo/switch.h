/* SPDX-License-Identifier: GPL-2.0 */
/* A switch, and its forwarding tables. */
#ifndef SHCA_IB_TOPO_SWITCH_H
#define SHCA_IB_TOPO_SWITCH_H

#include "ib/node.h"

#define SHCA_NUM_MLIDS		1024
#define SHCA_NO_PORT		0xff

struct shca_switch {
	struct shca_node node;
	/* NULL unless adaptive routing is on; written under shca_topology_lock. */
	struct shca_adaptive __rcu *adaptive;

	/* The next five fields are written under shca_fabric_lock. Forwarding takes no lock. */
	struct shca_switch_info info;
	u8 *lft;			/* a port number for each unicast LID */
	u16 *mft;			/* for each MLID, "positions" masks of 16 ports */
	u8 positions;
	struct shca_switch_setting congestion;

	spinlock_t log_lock;		/* guards log; taken with bottom halves off */
	struct shca_switch_log log;
};

static inline struct shca_switch *to_switch(struct shca_node *node)
{
	return container_of(node, struct shca_switch, node);
}

/* Returns a new switch, or NULL if there is no memory. */
struct shca_node *shca_switch_create(const char *name, u8 num_ports);

/* Returns the port that the LFT gives for a unicast LID, or NULL. */
struct shca_phys_port *shca_switch_look_up(struct shca_node *node, u16 dlid);

/*
 * switch_tables.c. Gets or sets a switch attribute, and returns the MAD status. Under
 * shca_fabric_lock.
 */
u16 shca_switch_attribute(struct shca_node *node, struct ib_smp *smp);

#endif
