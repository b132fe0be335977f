/* SPDX-License-Identifier: GPL-2.0 */
/* A node's unasked messages to its subnet manager. */
#ifndef SHCA_FABRIC_TRAP_H
#define SHCA_FABRIC_TRAP_H

#include "fabric/node.h"

void shca_trap_init(struct shca_node *node);

/* Under the fabric lock. A node that knows of no manager keeps quiet. */
void shca_trap_raise(struct shca_node *node, __be16 number, u8 changes);
void shca_trap_repress(struct shca_node *node, __be64 tid);

/* From the node's task. */
void shca_trap_send(struct shca_node *node);

#endif
