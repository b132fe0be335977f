/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An XRC receive QP and an end-to-end context have no PD, receive queue or CQ of their own. They
 * serve whichever XRC SRQ or RD QP a request names, if that is in their domain. It may go at any
 * time, so they hold on to it for no longer than a turn, and it waits for those turns first.
 */
#ifndef SHCA_TRANSPORT_EXT_TARGET_H
#define SHCA_TRANSPORT_EXT_TARGET_H

#include "transport/ext/ext.h"

struct shca_target {
	const void *domain;

	/* Whom it serves just now. One of these is set, unless there is no such one. */
	struct shca_srq *xrc_srq;
	struct shca_qp *rd_qp;

	/* Of the message under way. */
	u32 number;
	u64 generation;		/* see struct shca_rd */

	u32 peer_qpn;		/* on RD, whose request it last heard */
};

/* Around whatever a broker does for others. The end takes what the beginning returned. */
int shca_target_begin(struct shca_qp *qp, u32 events);
void shca_target_end(int reader);

/* Makes the QP's domain that of @number, or if there is none, one that has no memory. */
void shca_target_select(struct shca_qp *qp, u32 number);

/* The same for a request. These return 0 or a NAK. The second is for one that is new. */
u8 shca_target_check(struct shca_qp *qp, const struct shca_hdr *hdr);
u8 shca_target_admit(struct shca_qp *qp, const struct shca_hdr *hdr);

/* For the request that it has just admitted. */
bool shca_target_take_recv(struct shca_qp *qp);
void shca_target_complete(struct shca_qp *qp, struct ib_wc *wc, bool solicited);

/* From any context that owns the QP. If it has taken a receive request, that completes. */
void shca_target_abort(struct shca_qp *qp);

/* Aborts, if the QP is now in Error or Reset. */
void shca_target_follow_state(struct shca_qp *qp);

/* What the struct shca_ext_ops of both kinds of target have. */
#define SHCA_TARGET_OPS					\
	.is_target = true,				\
	.begin_run = shca_target_begin,			\
	.end_run = shca_target_end,			\
	.admit_request = shca_target_admit,		\
	.admit_duplicate = shca_target_check,		\
	.select_target = shca_target_select,		\
	.take_recv = shca_target_take_recv,		\
	.complete_recv = shca_target_complete

#endif
