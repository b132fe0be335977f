/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHCA_ROCE_LOOPBACK_H
#define SHCA_ROCE_LOOPBACK_H

#include "link/port.h"

/* As shca_link_ops.transmit, for a @path that leads to its own port. */
int shca_loopback_transmit(struct shca_port *port, const struct shca_path *path,
			   struct shca_burst *burst);

#endif
