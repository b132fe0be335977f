/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one interface between the RC code and the XRC and RD services, which are built on it.
 * Nothing outside ext/ needs to know which of the two a QP has.
 */
#ifndef SHCA_TRANSPORT_EXT_EXT_H
#define SHCA_TRANSPORT_EXT_EXT_H

#include "transport/qp.h"

/**
 * struct shca_ext_ops - how an XRC or RD QP differs from an RC QP
 * @mask_ignored: attribute bits that are hidden from ib_modify_qp_is_ok()
 * @checked_as: the QP type that ib_modify_qp_is_ok() is given, or 0 for the QP's own
 * @no_requests: the QP takes no request packets
 * @no_responses: the QP takes no response packets
 * @is_target: the QP has no PD, queue or CQ of its own, and borrows them for each request
 * @is_eec: the QP is an EE context, which many RD QPs share. So it stays out of Error when it
 *	refuses a request, answers each request, and always has an ACK timeout. An RNR NAK ends
 *	its message.
 * @begin_run: a run of the QP begins, with these events. Returns the cookie for @end_run.
 * @end_run: that run ends
 * @state_changed: the QP's state or attributes have been set. May sleep in Reset.
 * @run_requester: replaces shca_requester_run()
 * @holds_send_wqe: whether the oldest send WQE is in use elsewhere, and must not be flushed
 * @address_request: fills in the XRCETH, or the RDETH and DETH
 * @response_arrives: a response is about to be handled
 * @rnr_nak: replaces the RNR wait
 * @absorb_send_error: a send WQE has failed. True if the QP does not fail with it.
 * @complete_send: replaces the completion of a send WQE
 * @request_arrives: a request is about to be handled. True if this has consumed it.
 * @admit_request: checks a new request, and borrows what it needs. Returns 0 or a NAK.
 * @admit_duplicate: the same for a duplicate READ
 * @select_target: borrows the PD of this SRQ or QP number, for a READ response
 * @take_recv: replaces taking a WQE from the QP's receive queue
 * @complete_recv: replaces the completion of a receive WQE
 * @request_refused: the responder has refused a request with this NAK
 * @address_response: fills in the destination of a response
 *
 * Each member is optional. The CPU that runs the QP calls the functions.
 */
struct shca_ext_ops {
	int mask_ignored;
	enum ib_qp_type checked_as;
	bool no_requests;
	bool no_responses;
	bool is_target;
	bool is_eec;

	int (*begin_run)(struct shca_qp *qp, u32 events);
	void (*end_run)(int cookie);
	void (*state_changed)(struct shca_qp *qp);

	bool (*run_requester)(struct shca_qp *qp);
	bool (*holds_send_wqe)(const struct shca_qp *qp);
	void (*address_request)(const struct shca_qp *qp, const struct shca_recipient *to,
				struct shca_hdr *hdr);
	void (*response_arrives)(struct shca_qp *qp);
	void (*rnr_nak)(struct shca_qp *qp, u8 syndrome);
	bool (*absorb_send_error)(struct shca_qp *qp, const struct shca_send_wqe *wqe);
	void (*complete_send)(struct shca_qp *qp, enum ib_wc_status status);

	bool (*request_arrives)(struct shca_qp *qp, const struct shca_hdr *hdr);
	u8 (*admit_request)(struct shca_qp *qp, const struct shca_burst *burst);
	u8 (*admit_duplicate)(struct shca_qp *qp, const struct shca_burst *burst);
	void (*select_target)(struct shca_qp *qp, u32 number);
	bool (*take_recv)(struct shca_qp *qp);
	void (*complete_recv)(struct shca_qp *qp, struct ib_wc *wc, bool solicited);
	void (*request_refused)(struct shca_qp *qp, u8 syndrome);
	void (*address_response)(const struct shca_qp *qp, struct shca_hdr *hdr);
};

/* The start of the state of an XRC or RD QP. The rest is private to ext/. */
struct shca_ext {
	const struct shca_ext_ops *ops;
	const struct shca_access_ctx *send_ctx;	/* for checking the keys of send WQEs */
};

static inline bool shca_qp_has_ext(const struct shca_qp *qp)
{
	return IS_ENABLED(CONFIG_SHCA_EXTENSIONS) && unlikely(qp->ext);
}

/* Returns the operations of @qp, never NULL. For an RC, UC or UD QP, each member is zero. */
static __always_inline const struct shca_ext_ops *shca_ext(const struct shca_qp *qp)
{
	static const struct shca_ext_ops none;

	return shca_qp_has_ext(qp) ? qp->ext->ops : &none;
}

static inline const struct shca_access_ctx *shca_send_access_ctx(const struct shca_qp *qp)
{
	return shca_qp_has_ext(qp) ? qp->ext->send_ctx : &qp->access_ctx;
}

/* Gives a new XRC or RD QP its qp->ext, which is freed with kfree(). */
int shca_ext_create(struct shca_qp *qp, const struct ib_qp_init_attr *init,
		    const struct shca_qp_origin *origin);

/*
 * Sleeps until no XRC target QP or EE context is still using an XRC SRQ or RD QP that it can no
 * longer look up.
 */
void shca_targets_synchronize(void);

/* Executes a VERIFY request, and returns as shca_execute(). Fills in @reply. */
int shca_execute_verify(struct shca_qp *qp, struct shca_burst *burst, struct shca_reply *reply);

#endif
