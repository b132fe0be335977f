/* SPDX-License-Identifier: GPL-2.0 */
/* What happens when send WQEs are posted: which CPU sends them, and when. */
#ifndef SHCA_TRANSPORT_REQ_DOORBELL_H
#define SHCA_TRANSPORT_REQ_DOORBELL_H

#include "transport/qp.h"

/* An address handle of user space, which names it by number in its send rings. */
struct shca_user_ah {
	struct shca_table_entry entry;
	const struct ib_pd *pd;
	struct shca_av av;
	struct rcu_head rcu;
};

static inline bool shca_takes_sends(const struct shca_qp *qp)
{
	return READ_ONCE(qp->state) >= IB_QPS_RTS;
}

static inline bool shca_wr_allowed(const struct shca_qp *qp, u32 opcode)
{
	const struct shca_wr_info *info = shca_wr_info(opcode);

	return (info->services & SHCA_SERVICE_BIT(qp->service)) &&
	       !(qp->access_ctx.kernel ? info->user_only : info->kernel_only) &&
	       (!shca_wr_verifies(opcode) || (qp->extensions & SHCA_EXT_VERIFY));
}

/* Notes that a storage ULP has posted the WQEs from index @first on, for the choice of CPU. */
void shca_doorbell_note_command(struct shca_qp *qp, u32 first) __must_hold(&qp->sq.post_lock);

/* Has the QP send its new WQEs, on this CPU or another. Any context. */
void shca_doorbell_ring(struct shca_qp *qp);

/* Copies the WQEs that user space has put in its ring to the send queue. */
int shca_doorbell_import(struct shca_qp *qp);

/*
 * While the ring's busy flag is set, user space posts without a system call. So the CPU that runs
 * the QP calls this at the end of each run. Returns true if it has found more WQEs.
 */
bool shca_doorbell_poll(struct shca_qp *qp);

/*
 * Sends the WQEs that were left for another CPU or a worker, before the QP is modified or
 * destroyed. Sleeps. A post during this call may fail to run the QP, so a caller that keeps the QP
 * must run it afterwards.
 */
void shca_doorbell_sync(struct shca_qp *qp);

/* Sleeps briefly, until the unreliable WQEs of a QP that is to be destroyed have been sent. */
void shca_doorbell_linger(const struct shca_qp *qp);

/* user_wqe.c. Copies the request in @slot to @wqe. Returns false if it is invalid. */
bool shca_wqe_copy_from_user(const struct shca_qp *qp, struct shca_send_wqe *wqe,
			     const struct rxe_send_wqe *slot);

#endif
