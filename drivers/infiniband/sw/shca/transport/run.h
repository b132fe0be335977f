/* SPDX-License-Identifier: GPL-2.0 */
/* The task of a QP, and the delivery of bursts to it. */
#ifndef SHCA_TRANSPORT_RUN_H
#define SHCA_TRANSPORT_RUN_H

#include "transport/qp.h"

void shca_qp_task_init(struct shca_qp *qp);

/* Once this returns, the QP does not run again and takes no more bursts. */
void shca_qp_task_stop(struct shca_qp *qp);

/* Delivers a burst to its QP or multicast group. This is shca_port.receive. */
bool shca_transport_receive(struct shca_port *port, struct shca_burst *burst);

/*
 * Returns whether the port has the QP @qpn or, for the multicast QP number, the group @dgid. This
 * is shca_port.owns.
 */
bool shca_transport_owns(struct shca_port *port, u32 qpn, const union ib_gid *dgid);

#endif
