/* SPDX-License-Identifier: GPL-2.0 */
/* Completion queues. */
#ifndef SHCA_QUEUE_CQ_H
#define SHCA_QUEUE_CQ_H

#include "queue/ring.h"
#include "task.h"

struct shca_cq {
	struct ib_cq ibcq;
	struct shca_task task;		/* calls the consumer's handlers, one at a time */

	spinlock_t lock;		/* guards the rest; taken with interrupts off */
	struct shca_ring ring;		/* of ib_uverbs_wc if shared, or else of ib_wc */
	enum ib_cq_notify_flags armed;	/* 0 if not */
	bool overrun;
};

static inline struct shca_cq *to_shca_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct shca_cq, ibcq);
}

int shca_cq_init(struct shca_cq *cq, u32 entries, struct ib_ucontext *context);
void shca_cq_destroy(struct shca_cq *cq);

/* False if the queue has overrun, which is for good. */
bool shca_cq_push(struct shca_cq *cq, const struct ib_wc *wc, bool solicited);

/* As ib_poll_cq() and ib_req_notify_cq(). */
int shca_cq_poll(struct shca_cq *cq, int room, struct ib_wc *wc);
int shca_cq_arm(struct shca_cq *cq, enum ib_cq_notify_flags what);

/* Remove the completions of a kernel QP that is reset or destroyed: they point to it. */
void shca_cq_forget(struct shca_cq *cq, const struct ib_qp *ibqp);

#endif
