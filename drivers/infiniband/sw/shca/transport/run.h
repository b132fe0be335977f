/* SPDX-License-Identifier: GPL-2.0 */
/* The ways in which a QP comes to run. */
#ifndef SHCA_TRANSPORT_RUN_H
#define SHCA_TRANSPORT_RUN_H

#include "transport/qp.h"

void shca_qp_task_init(struct shca_qp *qp);

/* When it returns, the QP takes no more turns and no more bursts. */
void shca_qp_task_stop(struct shca_qp *qp);

/* As shca_port.receive. */
bool shca_transport_receive(struct shca_port *port, struct shca_burst *burst);

/* As shca_port.owns. */
bool shca_transport_owns(struct shca_port *port, u32 qpn, const union ib_gid *dgid);

#endif
