// SPDX-License-Identifier: GPL-2.0
/* A bad argument gets the errno that hardware drivers return, and changes nothing. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/end.h"

static void expect_working_connection(void)
{
	fill(a.buffer, 3000);
	post_simple(&a, IBV_WR_RDMA_WRITE, 3000, 7);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 7);
	CHECK(!memcmp(a.buffer, b.buffer, 3000));
}

static void query(void)
{
	struct ibv_port_attr port;
	__be16 pkey;

	open_ends();
	EQUAL(ibv_query_port(a.context, 0, &port), EINVAL);
	EQUAL(ibv_query_port(a.context, 2, &port), EINVAL);
	EQUAL(ibv_query_port(a.context, 1, &port), 0);
	EQUAL(ibv_query_pkey(a.context, 1, 0, &pkey), 0);
	EQUAL(pkey, 0xffff);
	CHECK(ibv_query_pkey(a.context, 1, port.pkey_tbl_len, &pkey));
}

static void create_cq(void)
{
	open_ends();
	REFUSED(ibv_create_cq(a.context, 0, NULL, NULL, 0), EINVAL);
	REFUSED(ibv_create_cq(a.context, -1, NULL, NULL, 0), EINVAL);
	REFUSED(ibv_create_cq(a.context, limits().max_cqe + 1, NULL, NULL, 0), EINVAL);
	REFUSED(ibv_create_cq(a.context, 1, NULL, NULL, a.context->num_comp_vectors), EINVAL);
}

static void expect_cap_refused(uint32_t *field, uint32_t value)
{
	uint32_t before = *field;

	describe("(a capability of %u)", value);
	*field = value;
	REFUSED(ibv_create_qp(a.pd, &a.init), EINVAL);
	*field = before;
}

static void create_qp(void)
{
	open_ends();
	expect_cap_refused(&a.init.cap.max_send_wr, limits().max_qp_wr + 1);
	expect_cap_refused(&a.init.cap.max_recv_wr, limits().max_qp_wr + 1);
	expect_cap_refused(&a.init.cap.max_send_wr, UINT32_MAX);
	expect_cap_refused(&a.init.cap.max_send_sge, limits().max_sge + 1);
	expect_cap_refused(&a.init.cap.max_recv_sge, limits().max_sge + 1);
	expect_cap_refused(&a.init.cap.max_inline_data, 1 << 20);
	expect_cap_refused(&a.init.cap.max_inline_data, UINT32_MAX);
	a.init.qp_type = IBV_QPT_RAW_PACKET;
	REFUSED(ibv_create_qp(a.pd, &a.init), EOPNOTSUPP);
}

static void register_region(void)
{
	uint8_t *pages = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	open_ends();
	CHECK(pages != MAP_FAILED);
	REFUSED(ibv_reg_mr(a.pd, a.buffer, 4096, IBV_ACCESS_REMOTE_WRITE), EINVAL);
	REFUSED(ibv_reg_mr(a.pd, a.buffer, SIZE_MAX, ALL_ACCESS), EINVAL);
	REFUSED(ibv_reg_mr(a.pd, pages, 4096, ALL_ACCESS), EFAULT);
	EQUAL(munmap(pages + 4096, 4096), 0);
	REFUSED(ibv_reg_mr(a.pd, pages, 4097, 0), EFAULT);
	register_memory(a.pd, pages, 4096, IBV_ACCESS_REMOTE_READ);
}

static void create_ah(void)
{
	struct ibv_ah_attr attr;

	open_ends();
	attr = a.attr.ah_attr;
	attr.is_global = 0;
	/* Only InfiniBand can do without a GRH. */
	REFUSED(ibv_create_ah(a.pd, &attr), lids[0] ? 0 : EINVAL);
	attr = a.attr.ah_attr;
	attr.port_num = 2;
	REFUSED(ibv_create_ah(a.pd, &attr), EINVAL);
}

static void destroy_what_is_in_use(void)
{
	open_and_connect();
	EQUAL(ibv_dealloc_pd(a.pd), EBUSY);
	EQUAL(ibv_destroy_cq(a.send_cq), EBUSY);
	expect_working_connection();
}

static void snapshot(struct ibv_qp_attr *attr)
{
	struct ibv_qp_init_attr init;

	memset(attr, 0, sizeof(*attr));
	EQUAL(ibv_query_qp(a.qp, attr, INIT_MASK | RTR_MASK | RTS_MASK, &init), 0);
}

/*
 * Checks that a modify with the caller's invalid a.attr fails and changes nothing. Then restores
 * a.attr from @good.
 */
static void expect_modify_refused(const char *what, enum ibv_qp_state state, int mask,
				  const struct ibv_qp_attr *good)
{
	struct ibv_qp_attr before, after;

	describe("(%s)", what);
	snapshot(&before);
	a.attr.qp_state = state;
	EQUAL(ibv_modify_qp(a.qp, &a.attr, mask), EINVAL);
	snapshot(&after);
	CHECK(!memcmp(&before, &after, sizeof(before)));
	a.attr = *good;
}

static void modify_qp(void)
{
	struct ibv_port_attr port;
	struct ibv_qp_attr good;

	open_ends();
	create_qps();
	bring_up(&b);
	good = a.attr;
	EQUAL(ibv_query_port(a.context, 1, &port), 0);

	expect_modify_refused("Reset to RTR", IBV_QPS_RTR, RTR_MASK, &good);
	expect_modify_refused("no port", IBV_QPS_INIT, INIT_MASK & ~IBV_QP_PORT, &good);
	expect_modify_refused("a Q_Key on RC", IBV_QPS_INIT, INIT_MASK | IBV_QP_QKEY, &good);
	a.attr.port_num = 2;
	expect_modify_refused("port", IBV_QPS_INIT, INIT_MASK, &good);
	a.attr.pkey_index = port.pkey_tbl_len;
	expect_modify_refused("P_Key index", IBV_QPS_INIT, INIT_MASK, &good);
	move_to(&a, IBV_QPS_INIT);

	expect_modify_refused("Init to RTS", IBV_QPS_RTS, RTS_MASK, &good);
	a.attr.path_mtu = 0;
	expect_modify_refused("MTU 0", IBV_QPS_RTR, RTR_MASK, &good);
	a.attr.path_mtu = IBV_MTU_4096 + 1;
	expect_modify_refused("MTU 8192", IBV_QPS_RTR, RTR_MASK, &good);
	a.attr.max_dest_rd_atomic = limits().max_qp_rd_atom + 1;
	expect_modify_refused("responder resources", IBV_QPS_RTR, RTR_MASK, &good);
	if (!lids[0]) {
		a.attr.ah_attr.is_global = 0;
		expect_modify_refused("no GRH", IBV_QPS_RTR, RTR_MASK, &good);
	}
	move_to(&a, IBV_QPS_RTR);

	a.attr.max_rd_atomic = limits().max_qp_init_rd_atom + 1;
	expect_modify_refused("initiator depth", IBV_QPS_RTS, RTS_MASK, &good);
	a.attr.timeout = 32;
	expect_modify_refused("timeout", IBV_QPS_RTS, RTS_MASK, &good);
	move_to(&a, IBV_QPS_RTS);

	expect_modify_refused("RTS to Init", IBV_QPS_INIT, INIT_MASK, &good);
	expect_working_connection();
}

static void query_qp_returns_what_was_set(void)
{
	struct ibv_qp_attr attr;

	open_and_connect();
	snapshot(&attr);
	EQUAL(attr.qp_state, IBV_QPS_RTS);
	EQUAL(attr.port_num, 1);
	EQUAL(attr.qp_access_flags, a.attr.qp_access_flags);
	EQUAL(attr.path_mtu, a.attr.path_mtu);
	EQUAL(attr.dest_qp_num, b.qp->qp_num);
	EQUAL(attr.sq_psn, a.attr.sq_psn);
	EQUAL(attr.rq_psn, a.attr.rq_psn);
	EQUAL(attr.max_rd_atomic, a.attr.max_rd_atomic);
	EQUAL(attr.max_dest_rd_atomic, a.attr.max_dest_rd_atomic);
	EQUAL(attr.min_rnr_timer, a.attr.min_rnr_timer);
	EQUAL(attr.timeout, a.attr.timeout);
	EQUAL(attr.retry_cnt, a.attr.retry_cnt);
	EQUAL(attr.rnr_retry, a.attr.rnr_retry);
	EQUAL(attr.ah_attr.grh.sgid_index, a.attr.ah_attr.grh.sgid_index);
	CHECK(!memcmp(&attr.ah_attr.grh.dgid, &gids[1], sizeof(gids[1])));
}

/* The provider has queued the request by the time that the kernel refuses it. */
static void post_before_rts(void)
{
	struct ibv_send_wr wr, *bad;

	open_ends();
	create_qps();
	bring_up(&b);
	move_to(&a, IBV_QPS_INIT);
	wr = request(&a, IBV_WR_RDMA_WRITE, NULL);
	EQUAL(ibv_post_send(a.qp, &wr, &bad), EINVAL);
	move_to(&a, IBV_QPS_RTR);
	move_to(&a, IBV_QPS_RTS);
	expect_working_connection();
}

/* Allocates a PD with @extra as the driver-specific data. Returns 0 or an errno. */
static int alloc_pd_with(uint64_t extra)
{
	struct ib_uverbs_alloc_pd_resp response;
	const struct {
		struct ib_uverbs_cmd_hdr hdr;
		uint64_t response, extra;
	} command = {
		{ IB_USER_VERBS_CMD_ALLOC_PD, sizeof(command) / 4, sizeof(response) / 4 },
		(uintptr_t)&response, extra,
	};

	return write(a.context->cmd_fd, &command, sizeof(command)) < 0 ? errno : 0;
}

static void unknown_part_of_a_command(void)
{
	open_ends();
	EQUAL(alloc_pd_with(0), 0);
	EQUAL(alloc_pd_with(1), EOPNOTSUPP);
}

const struct test_case argument_cases[] = {
	CASE(query),
	CASE(create_cq),
	CASE(create_qp),
	CASE(register_region),
	CASE(create_ah),
	CASE(destroy_what_is_in_use),
	CASE(modify_qp),
	CASE(query_qp_returns_what_was_set),
	CASE(post_before_rts),
	CASE(unknown_part_of_a_command),
	{}
};
