/* SPDX-License-Identifier: GPL-2.0 */
/* Work requests become completions. A CQ that overruns takes the QP to Error. */
#ifndef SHCA_TRANSPORT_COMPLETE_H
#define SHCA_TRANSPORT_COMPLETE_H

#include "diag/inject.h"
#include "transport/qp.h"

/* Of the oldest send request. */
void shca_complete_send(struct shca_qp *qp, enum ib_wc_status status);

/* Makes qp->recv_wqe the oldest receive request. False if there is none. */
bool shca_take_recv(struct shca_qp *qp);

/* The same for a message that arrives. An injected fault may give the request a status. */
bool shca_take_recv_for(struct shca_qp *qp, const struct shca_hdr *hdr);

/* The request that was taken has a status, and takes the QP to Error. */
void shca_fail_by_recv(struct shca_qp *qp);

/* As shca_inject_status(), if the port is injecting. */
enum ib_wc_status shca_injected_status(struct shca_qp *qp, enum shca_direction direction,
				       int opcode);

/* Of qp->recv_wqe, for a message whose last packet had @hdr. @wc has the rest, or zeroes. */
void shca_complete_recv(struct shca_qp *qp, const struct shca_burst *burst, struct ib_wc *wc);

/* In Error, or in SQE for the send queue. True if there is more to flush. */
bool shca_flush(struct shca_qp *qp);

#endif
