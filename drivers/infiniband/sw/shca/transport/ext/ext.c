// SPDX-License-Identifier: GPL-2.0
/* The kinds of QP that XRC and RD add: XRC initiator, XRC target, RD QP and EE context. */
#include "transport/ext/rd.h"

static void shca_xrc_address_request(const struct shca_qp *qp, const struct shca_recipient *to,
				     struct shca_hdr *hdr)
{
	hdr->number = to->number;
}

/* An XRC connection carries requests in one direction only. */
static const struct shca_ext_ops xrc_initiator_ops = {
	.no_requests = true,
	.address_request = shca_xrc_address_request,
};

static const struct shca_ext_ops xrc_target_ops = {
	SHCA_TARGET_OPS,
	.no_responses = true,
	.state_changed = shca_target_follow_state,
};

int shca_ext_create(struct shca_qp *qp, const struct ib_qp_init_attr *init,
		    const struct shca_qp_origin *origin)
{
	struct shca_ext_state *state = kzalloc(sizeof(*state), GFP_KERNEL_ACCOUNT);

	if (!state)
		return -ENOMEM;

	qp->ext = &state->ext;
	state->ext.send_ctx = &qp->access_ctx;
	if (init->qp_type == IB_QPT_XRC_INI) {
		state->ext.ops = &xrc_initiator_ops;
	} else if (init->qp_type == IB_QPT_XRC_TGT) {
		state->ext.ops = &xrc_target_ops;
		state->target.domain = init->xrcd;
	} else if (origin->kind == SHCA_QP_EEC) {
		state->ext.ops = &shca_eec_ops;
		state->ext.send_ctx = &state->rd.sender;
		state->target.domain = origin->rd_domain;
		shca_rd_init(qp, origin->rd_domain);
	} else {
		state->ext.ops = &shca_rd_qp_ops;
		shca_rd_init(qp, origin->rd_domain);

		/* An RD QP sends no packet itself: its EE contexts do. */
		qp->reliable = false;
		qp->extensions &= ~SHCA_EXT_RATE_LIMIT;
	}
	return 0;
}
