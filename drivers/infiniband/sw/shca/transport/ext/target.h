/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Targets: XRC target QPs and EE contexts (EECs). A target has no PD, receive queue or CQ of its
 * own. For each request it borrows those of the XRC SRQ or RD QP that the request names, if that is
 * in its domain. The SRQ or QP may be destroyed at any time. So a target uses it only within one
 * run, under SRCU, and the destroyer waits for those runs.
 */
#ifndef SHCA_TRANSPORT_EXT_TARGET_H
#define SHCA_TRANSPORT_EXT_TARGET_H

#include "transport/ext/ext.h"

struct shca_target {
	const void *domain;

	/*
	 * The XRC SRQ or RD QP that shca_target_select() last found. Both are NULL if it found
	 * none.
	 */
	struct shca_srq *xrc_srq;
	struct shca_qp *rd_qp;

	/* The SRQ or QP number of the message in progress, and that QP's generation. */
	u32 number;
	u64 generation;

	u32 peer_qpn;		/* on RD, the source QP of the last request */
};

/*
 * These bracket each use of a borrowed SRQ or QP. shca_target_end() takes what shca_target_begin()
 * returned.
 */
int shca_target_begin(struct shca_qp *qp, u32 events);
void shca_target_end(int reader);

/* Borrows the PD of the SRQ or RD QP @number. If there is none, each memory access will fail. */
void shca_target_select(struct shca_qp *qp, u32 number);

/*
 * These look up the XRC SRQ or RD QP that a request names, borrow its PD, and return 0 or a NAK
 * syndrome. shca_target_check() is for a duplicate request, and shca_target_admit() for a new one.
 */
u8 shca_target_check(struct shca_qp *qp, const struct shca_burst *burst);
u8 shca_target_admit(struct shca_qp *qp, const struct shca_burst *burst);

/* Takes a receive WQE from the XRC SRQ or RD QP that shca_target_admit() has just found. */
bool shca_target_take_recv(struct shca_qp *qp);
void shca_target_complete(struct shca_qp *qp, struct ib_wc *wc, bool solicited);

/*
 * Completes with an error the receive WQE that the XRC target QP or EE context @qp has taken, if
 * any. For the CPU that runs the QP, in any context.
 */
void shca_target_abort(struct shca_qp *qp);

/* Calls shca_target_abort() if the QP is now in Error or Reset. */
void shca_target_follow_state(struct shca_qp *qp);

/* The members of struct shca_ext_ops that XRC target QPs and EE contexts share. */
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
