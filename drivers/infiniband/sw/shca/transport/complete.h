/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Completion of send and receive WQEs, and flushing. A CQ that overruns takes the QP to Error. All
 * of this is for the CPU that runs the QP.
 */
#ifndef SHCA_TRANSPORT_COMPLETE_H
#define SHCA_TRANSPORT_COMPLETE_H

#include "diag/inject.h"
#include "transport/qp.h"

/* Completes the oldest send WQE with @status. */
void shca_complete_send(struct shca_qp *qp, enum ib_wc_status status);

/*
 * Makes qp->recv_wqe the oldest receive WQE, unless it holds one. Returns false if there is none.
 */
bool shca_take_recv(struct shca_qp *qp);

/*
 * Does shca_take_recv() for an arriving message. Fault injection may give the WQE an error status.
 */
bool shca_take_recv_for(struct shca_qp *qp, const struct shca_hdr *hdr);

/* Takes the QP to Error, because qp->recv_wqe has an error status. */
void shca_fail_by_recv(struct shca_qp *qp);

/*
 * Returns the status that fault injection gives a WQE, or 0. Call it only if the port is injecting.
 */
enum ib_wc_status shca_injected_status(struct shca_qp *qp, enum shca_direction direction,
				       int opcode);

/*
 * Completes qp->recv_wqe, for a message that ends with @burst. The caller has set the other fields
 * of @wc, or zeroed them.
 */
void shca_complete_recv(struct shca_qp *qp, const struct shca_burst *burst, struct ib_wc *wc);

/* Flushes WQEs: both queues in Error, and the send queue in SQE. Returns true if more are left. */
bool shca_flush(struct shca_qp *qp);

#endif
