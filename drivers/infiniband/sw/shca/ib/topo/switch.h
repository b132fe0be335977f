/* SPDX-License-Identifier: GPL-2.0 */
/* A switch, and its tables. */
#ifndef SHCA_IB_TOPO_SWITCH_H
#define SHCA_IB_TOPO_SWITCH_H

#include "ib/node.h"

#define SHCA_NUM_MLIDS		1024
#define SHCA_NO_PORT		0xff

struct shca_switch {
	struct shca_node node;
	struct shca_adaptive __rcu *adaptive;	/* written under the topology lock */

	/* Written under the fabric lock. */
	struct shca_switch_info info;
	u8 *lft;			/* a port for each unicast LID */
	u16 *mft;			/* for each MLID, "positions" sets of 16 ports */
	u8 positions;
	struct shca_switch_setting congestion;

	spinlock_t log_lock;		/* taken with bottom halves off */
	struct shca_switch_log log;
};

static inline struct shca_switch *to_switch(struct shca_node *node)
{
	return container_of(node, struct shca_switch, node);
}

/* NULL if there is no memory. */
struct shca_node *shca_switch_create(const char *name, u8 num_ports);

/* The port that its table gives for a unicast LID, or NULL. */
struct shca_phys_port *shca_switch_look_up(struct shca_node *node, u16 dlid);

/* switch_tables.c. Under the fabric lock: gets or sets an attribute, and gives the status. */
u16 shca_switch_attribute(struct shca_node *node, struct ib_smp *smp);

#endif
