/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reliable Datagram (RD). An EE context (EEC) is a struct shca_qp of its own, and runs the RC
 * protocol. An RD QP has only queues. It lends its oldest send WQE to the EEC that the WQE names,
 * and gets it back with the outcome. An EEC serves its QPs in order, with one message in progress.
 * If it abandons a message, it sends a RESYNC, by which the two ends agree on the next PSN.
 */
#ifndef SHCA_TRANSPORT_EXT_RD_H
#define SHCA_TRANSPORT_EXT_RD_H

#include "transport/ext/target.h"

enum shca_loan {
	SHCA_LOAN_NONE,
	SHCA_LOAN_QUEUED,
	SHCA_LOAN_ACTIVE,
	SHCA_LOAN_RECALLED,		/* active, but the RD QP has gone to Error */
	SHCA_LOAN_RETURNED,
};

/* The result with which an EEC returns a WQE. */
struct shca_outcome {
	enum ib_wc_status status;
	u8 rnr;				/* the syndrome of an RNR NAK, or 0 */
	u8 rnr_retry;			/* the EEC's rnr_retry attribute */
};

/**
 * struct shca_rd - the RD state of an RD QP or of an EEC
 * @domain: the RD domain. Only QPs and EECs of one domain work together.
 * @qp: the QP or EEC itself
 * @waiters: in an EEC, the QPs that wait to send. In a QP, its place in that list.
 * @receivers: in a QP, the EECs that hold one of its receive WQEs. In an EEC, its place there.
 * @partner: in an EEC, the QP that it is sending for. In a QP, the EEC that has or will get
 *	its WQE.
 * @open: an EEC takes WQEs, or a QP takes messages
 * @loan: in a QP, where its oldest send WQE is
 * @outcome: in a QP, the result of a returned WQE. An EEC's owner builds that in its own
 *	field.
 * @generation: in a QP, a unique number that lasts from Init until Reset, or 0
 * @qkey: in a QP, a copy of its Q_Key for EECs to read
 * @access: in a QP, a copy of its access flags for EECs to read
 * @broken_by: in a QP, why an EEC has posted SHCA_QP_BROKEN
 * @sender: in an EEC, the access context of the QP that it is sending for
 * @sender_qpn: in an EEC, that QP's number
 * @needs_resync: the EEC has abandoned a message, and must send a RESYNC next
 *
 * The fields from @waiters to @outcome are under transport->rd_lock. The last three belong to the
 * EEC's owner.
 */
struct shca_rd {
	const void *domain;
	struct shca_qp *qp;

	struct list_head waiters;
	struct list_head receivers;
	struct shca_rd *partner;
	bool open;
	enum shca_loan loan;
	struct shca_outcome outcome;

	u64 generation;
	u32 qkey;
	u32 access;
	enum shca_cause broken_by;

	struct shca_access_ctx sender;
	u32 sender_qpn;
	bool needs_resync;
};

/* The state of any XRC or RD QP. Each kind uses the parts that it needs. */
struct shca_ext_state {
	struct shca_ext ext;
	struct shca_target target;	/* used by an XRC target QP or an EEC */
	struct shca_rd rd;		/* used by an RD QP or an EEC */
};

static inline struct shca_target *to_target(const struct shca_qp *qp)
{
	return &container_of(qp->ext, struct shca_ext_state, ext)->target;
}

static inline struct shca_rd *to_rd(const struct shca_qp *qp)
{
	return &container_of(qp->ext, struct shca_ext_state, ext)->rd;
}

static inline bool shca_qp_is_eec(const struct shca_qp *qp)
{
	return shca_ext(qp)->is_eec;
}

extern const struct shca_ext_ops shca_rd_qp_ops, shca_eec_ops;

void shca_rd_init(struct shca_qp *qp, const void *domain);

/* Takes a WQE from the own receive queue of the RD QP @qp, for that QP or for an EEC. */
bool shca_rd_take_recv(struct shca_qp *qp, struct shca_recv_wqe *wqe);

#endif
