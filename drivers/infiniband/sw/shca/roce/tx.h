/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHCA_ROCE_TX_H
#define SHCA_ROCE_TX_H

#include "link/port.h"

int shca_roce_transmit(struct shca_port *port, struct shca_path *path, const struct shca_av *av,
		       struct shca_burst *burst);

/* Does @port leave segmentation to its interface? */
bool shca_roce_bursts(const struct shca_port *port);

#endif
