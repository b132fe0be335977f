// SPDX-License-Identifier: GPL-2.0
/* These cases apply only to the stock rxe provider. */
#include <fcntl.h>

#include "lib/end.h"

static void what_needs_our_provider_is_not_supported(void)
{
	struct ibv_cq_init_attr_ex timed = { 1, .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP };
	struct ibv_xrcd_init_attr domain = {
		IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT
	};
	struct ibv_modify_cq_attr moderation = { IBV_CQ_ATTR_MODERATE, { 2, 2 } };

	open_and_connect();
	CHECK(!(limits().device_cap_flags & IBV_DEVICE_XRC));
	REFUSED(ibv_open_xrcd(a.context, &domain), EOPNOTSUPP);
	REFUSED(ibv_create_cq_ex(a.context, &timed), EOPNOTSUPP);
	EQUAL(ibv_modify_cq(a.send_cq, &moderation), EOPNOTSUPP);
	EQUAL(ibv_modify_qp_rate_limit(a.qp, &(struct ibv_qp_rate_limit_attr){ 1000 }), EOPNOTSUPP);
	EQUAL(ibv_rereg_mr(a.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0),
	      IBV_REREG_MR_ERR_CMD);

	a.init.qp_type = IBV_QPT_XRC_SEND;
	REFUSED(ibv_create_qp(a.pd, &a.init), EOPNOTSUPP);
	a.init.qp_type = IBV_QPT_DRIVER;
	REFUSED(ibv_create_qp(a.pd, &a.init), EOPNOTSUPP);
}

const struct test_case stock_cases[] = {
	CASE(what_needs_our_provider_is_not_supported),
	{}
};
