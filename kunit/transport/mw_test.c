// SPDX-License-Identifier: GPL-2.0
/* Memory windows (MWs), bound to a user-space MR. */
#include "rig/rig.h"

/* The MW crosses a page boundary. */
#define START		(RIG_PROCESS + PAGE_SIZE - 96)
#define LENGTH		600
#define BINDABLE	(IB_ACCESS_MW_BIND | IB_ACCESS_LOCAL_WRITE)

/* End "b" owns the MW, and end "a" accesses it. */
struct scene {
	struct rig_end *a, *b;
	struct shca_bind bind;		/* a valid bind */
};

static u32 add_window(struct rig_end *end, struct ib_pd *pd, enum ib_mw_type type)
{
	struct shca_mr *window = shca_mw_create(&end->dev.transport.keys, pd, type);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(end->rig->test, window);
	end->windows[!!end->windows[0]] = window;
	return window->ibmr.rkey;
}

static struct scene open_scene(struct kunit *test, enum ib_qp_type qp_type, enum ib_mw_type type)
{
	struct rig_end *a = rig_connect(rig_open(test, qp_type)), *b = a->peer;

	return (struct scene){ a, b, {
		.addr = RIG_IOVA + START,
		.length = LENGTH,
		.region_key = rig_register_process(b, BINDABLE),
		.key = ib_inc_rkey(add_window(b, &b->pd, type)),
		.access = RIG_QP_RIGHTS,
	} };
}

static void post_bind(struct scene *s, u32 flags)
{
	rig_enqueue(s->b, &(struct shca_send_wqe){
		.opcode = IB_WR_BIND_MW, .flags = flags, .bind = s->bind,
	});
}

static void bind(struct scene *s)
{
	post_bind(s, 0);
	KUNIT_EXPECT_EQ(s->a->rig->test, expect_send(s->b, SUCCESS)->opcode, IB_WC_BIND_MW);
	expect_silence(s->b);
}

static void expect_bind_error(struct scene *s)
{
	post_bind(s, 0);
	expect_send(s->b, MW_BIND_ERR);
	expect_state(s->b, ERR, 0);
}

/* Returns true if b's QP would allow the access. Unlike a request, this cannot fail the QP. */
static bool allows(struct scene *s, u32 access, u32 offset, u32 length, u32 key)
{
	struct ib_sge sge = rig_sge(offset, length, key);

	return rig_may(&s->b->qp->access_ctx, access, sge.addr, sge.length, sge.lkey);
}

static bool is_open(struct scene *s, u32 key)
{
	return allows(s, IB_ACCESS_REMOTE_READ, START, 1, key);
}

static const struct type {
	const char *name;
	enum ib_mw_type type;
} types[] = { { "type_1", IB_MW_TYPE_1 }, { "type_2", IB_MW_TYPE_2 } };

KUNIT_ARRAY_PARAM_DESC(type, types, name);

static struct scene open_typed_scene(struct kunit *test)
{
	const struct type *type = test->param_value;

	return open_scene(test, IB_QPT_RC, type->type);
}

static void window_gives_remote_rights_that_its_region_lacks(struct kunit *test)
{
	struct scene s = open_typed_scene(test);
	const struct rig_request add = {
		.opcode = IB_WR_ATOMIC_FETCH_AND_ADD, .length = 8, .local = 3000,
		.remote = START + LENGTH - 8, .rkey = s.bind.key, .compare_add = 1,
	};

	bind(&s);
	KUNIT_EXPECT_FALSE(test, is_open(&s, s.bind.region_key));
	post(s.a, RDMA_READ, LENGTH, .local = 1000, .remote = START, .rkey = s.bind.key);
	post(s.a, RDMA_WRITE, LENGTH - 1, .remote = START + 1, .rkey = s.bind.key);
	rig_post(s.a, &add);
	rig_run(s.a);

	for (int i = 0; i < 3; i++)
		expect_send(s.a, SUCCESS);
	rig_model_copy(s.a, 1000, START, LENGTH);
	rig_model_copy(s.b, START + 1, 0, LENGTH - 1);
	rig_model_atomic(s.a, &add);
	expect_done(s.a);
}

static void window_gives_only_its_own_range_rights_and_key(struct kunit *test)
{
	struct scene s = open_typed_scene(test);
	u32 first_key = s.b->windows[0]->ibmr.rkey, key = s.bind.key;

	KUNIT_EXPECT_FALSE(test, is_open(&s, first_key));
	s.bind.region_key = rig_register_process(s.b, BINDABLE | RIG_RIGHTS);
	s.bind.access = IB_ACCESS_REMOTE_READ | IB_ACCESS_LOCAL_WRITE;
	bind(&s);

	KUNIT_EXPECT_TRUE(test, allows(&s, IB_ACCESS_REMOTE_READ, START, LENGTH, key));
	KUNIT_EXPECT_FALSE(test, allows(&s, IB_ACCESS_REMOTE_READ, START - 1, 1, key));
	KUNIT_EXPECT_FALSE(test, allows(&s, IB_ACCESS_REMOTE_READ, START + 1, LENGTH, key));
	KUNIT_EXPECT_FALSE(test, allows(&s, IB_ACCESS_REMOTE_ATOMIC, START, 8, key));
	KUNIT_EXPECT_FALSE(test, allows(&s, IB_ACCESS_FLUSH_GLOBAL, START, 8, key));
	KUNIT_EXPECT_FALSE(test, is_open(&s, first_key));
	KUNIT_EXPECT_FALSE_MSG(test, allows(&s, 0, START, 8, key), "it is no lkey");
	KUNIT_EXPECT_FALSE(test, allows(&s, IB_ACCESS_LOCAL_WRITE, START, 8, key));

	post(s.a, RDMA_WRITE, 8, .remote = START, .rkey = key);
	expect_refusal(s.a, NAK_ACCESS, REM_ACCESS_ERR, ACCESS_EVENT);
}

static void only_type_1_serves_the_other_qps_of_its_pd(struct kunit *test)
{
	const struct type *type = test->param_value;
	struct scene s = open_typed_scene(test);
	struct rig_qp *other = rig_add_qp(s.b);

	bind(&s);
	rig_deliver(forge(s.a, OP_WRITE_ONLY, 0, 8, .dest_qpn = other->qpn, .va = START,
			  .rkey = s.bind.key, .dma_len = 8));
	if (type->type == IB_MW_TYPE_1) {
		expect_ack(s.b, 0, 1);
		rig_model_copy(s.b, START, 0, 8);
	} else {
		expect_nak(s.b, NAK_ACCESS, 0, 0);
	}
	KUNIT_EXPECT_TRUE(test, is_open(&s, s.bind.key));
	expect_done(s.a);
}

static void only_type_2_may_be_zero_based(struct kunit *test)
{
	const struct type *type = test->param_value;
	struct scene s = open_typed_scene(test);

	s.bind.access |= IB_ZERO_BASED;
	if (type->type == IB_MW_TYPE_1) {
		expect_bind_error(&s);
		return;
	}

	bind(&s);
	KUNIT_EXPECT_FALSE(test, is_open(&s, s.bind.key));
	post(s.a, RDMA_WRITE, LENGTH - 5, .remote = 5 - RIG_IOVA, .rkey = s.bind.key);
	post(s.a, RDMA_WRITE, 1, .remote = LENGTH - RIG_IOVA, .rkey = s.bind.key);
	rig_run(s.a);
	expect_send(s.a, SUCCESS);
	expect_send(s.a, REM_ACCESS_ERR);
	rig_model_copy(s.b, START + 5, 0, LENGTH - 5);
	expect_memory(s.b);
}

enum flaw {
	NOT_BINDABLE, WRITE_ON_READ_ONLY, ATOMIC_ON_READ_ONLY, PERSISTENT, STARTS_EARLY, ENDS_LATE,
	WRAPS, WRONG_TAG, REGION_OF_OTHER_PD, WINDOW_OF_OTHER_PD, FAST_REGISTERED, ON_A_WINDOW,
	NOT_A_WINDOW,
};

static const struct bad_bind {
	const char *name;
	enum flaw flaw;
} bad_binds[] = {
	{ "region_without_the_right", NOT_BINDABLE },
	{ "write_on_a_read_only_region", WRITE_ON_READ_ONLY },
	{ "atomic_on_a_read_only_region", ATOMIC_ON_READ_ONLY },
	{ "persistence_that_the_region_lacks", PERSISTENT },
	{ "starts_a_byte_early", STARTS_EARLY },
	{ "ends_a_byte_late", ENDS_LATE },
	{ "length_that_wraps", WRAPS },
	{ "wrong_tag", WRONG_TAG },
	{ "region_of_another_pd", REGION_OF_OTHER_PD },
	{ "window_of_another_pd", WINDOW_OF_OTHER_PD },
	{ "fast_registered_region", FAST_REGISTERED },
	{ "window_as_the_region", ON_A_WINDOW },
	{ "region_as_the_window", NOT_A_WINDOW },
};

KUNIT_ARRAY_PARAM_DESC(bad_bind, bad_binds, name);

static void spoil(struct rig_end *b, struct shca_bind *bind, enum flaw flaw)
{
	struct shca_mr *region;

	switch (flaw) {
	case NOT_BINDABLE:
		bind->region_key = rig_register_process(b, RIG_RIGHTS);
		break;
	case WRITE_ON_READ_ONLY:
	case ATOMIC_ON_READ_ONLY:
		bind->region_key = rig_register_process(b, IB_ACCESS_MW_BIND);
		bind->access = flaw == WRITE_ON_READ_ONLY ? IB_ACCESS_REMOTE_WRITE :
							    IB_ACCESS_REMOTE_ATOMIC;
		break;
	case PERSISTENT:
		bind->access |= IB_ACCESS_FLUSH_PERSISTENT;
		break;
	case STARTS_EARLY:
		bind->addr = RIG_IOVA + RIG_PROCESS - 1;
		break;
	case ENDS_LATE:
		bind->addr = RIG_IOVA + RIG_PROCESS + RIG_PROCESS_LEN - LENGTH + 1;
		break;
	case WRAPS:
		bind->length = U64_MAX;
		break;
	case WRONG_TAG:
		bind->region_key ^= 1;
		break;
	case REGION_OF_OTHER_PD:
		region = rig_try_register_process(b, &b->other_pd, BINDABLE);
		KUNIT_ASSERT_NOT_ERR_OR_NULL(b->rig->test, region);
		bind->region_key = region->ibmr.lkey;
		break;
	case WINDOW_OF_OTHER_PD:
		bind->key = add_window(b, &b->other_pd, IB_MW_TYPE_1);
		break;
	case FAST_REGISTERED:
		bind->region_key = rig_register(b, &b->pd, START, LENGTH, BINDABLE);
		break;
	case ON_A_WINDOW:
		bind->region_key = b->windows[0]->key;
		bind->key = add_window(b, &b->pd, IB_MW_TYPE_2);
		break;
	case NOT_A_WINDOW:
		bind->key = bind->region_key;
		break;
	}
}

static void bad_bind_stops_the_qp_and_leaves_the_window_as_it_was(struct kunit *test)
{
	struct scene s = open_scene(test, IB_QPT_RC, IB_MW_TYPE_1);
	const struct bad_bind *bad = test->param_value;
	u32 key = s.bind.key;

	bind(&s);
	s.bind.key = ib_inc_rkey(key);
	spoil(s.b, &s.bind, bad->flaw);
	expect_bind_error(&s);
	KUNIT_EXPECT_TRUE(test, allows(&s, RIG_QP_RIGHTS, START, LENGTH, key));
	KUNIT_EXPECT_FALSE(test, is_open(&s, s.bind.key));
}

static void read_only_region_takes_a_read_only_window_of_its_whole_length(struct kunit *test)
{
	struct scene s = open_typed_scene(test);

	s.bind.region_key = rig_register_process(s.b, IB_ACCESS_MW_BIND);
	s.bind.access = IB_ACCESS_REMOTE_READ;
	s.bind.addr = RIG_IOVA + RIG_PROCESS;
	s.bind.length = RIG_PROCESS_LEN;
	bind(&s);
	KUNIT_EXPECT_TRUE(test, allows(&s, s.bind.access, RIG_PROCESS, RIG_PROCESS_LEN,
				       s.bind.key));
}

static void type_1_moves_when_bound_again_and_closes_at_length_zero(struct kunit *test)
{
	struct scene s = open_scene(test, IB_QPT_RC, IB_MW_TYPE_1);
	u32 old_key = s.bind.key, old_region = s.bind.region_key;

	bind(&s);
	s.bind.key = ib_inc_rkey(old_key);
	s.bind.region_key = rig_register_process(s.b, BINDABLE);
	s.bind.addr -= 8;
	bind(&s);
	KUNIT_EXPECT_FALSE(test, is_open(&s, old_key));
	KUNIT_EXPECT_TRUE(test, allows(&s, RIG_QP_RIGHTS, START - 8, LENGTH, s.bind.key));
	KUNIT_EXPECT_FALSE(test, allows(&s, RIG_QP_RIGHTS, START, LENGTH, s.bind.key));
	rig_revoke(s.b, old_region);

	old_key = s.bind.key;
	old_region = s.bind.region_key;
	s.bind = (struct shca_bind){ .key = ib_inc_rkey(old_key) };
	bind(&s);
	KUNIT_EXPECT_FALSE(test, is_open(&s, old_key));
	KUNIT_EXPECT_FALSE(test, is_open(&s, s.bind.key));
	rig_revoke(s.b, old_region);
}

static void type_1_cannot_be_invalidated(struct kunit *test)
{
	struct scene s = open_scene(test, IB_QPT_RC, IB_MW_TYPE_1);

	bind(&s);
	rig_recv(s.b, 0, 0);
	post(s.a, SEND_WITH_INV, 0, .invalidate = s.bind.key);
	expect_refusal(s.a, NAK_ACCESS, REM_ACCESS_ERR, 0);
	expect_recv(s.b, LOC_ACCESS_ERR);

	rig_move(s.b, IB_QPS_RESET);
	rig_raise_to(s.b, IB_QPS_RTS);
	post(s.b, LOCAL_INV, 0, .invalidate = s.bind.key);
	expect_send(s.b, MW_BIND_ERR);
	KUNIT_EXPECT_TRUE(test, is_open(&s, s.bind.key));
}

static void type_2_is_bound_again_only_after_it_is_invalidated(struct kunit *test)
{
	struct scene s = open_scene(test, IB_QPT_RC, IB_MW_TYPE_2);

	bind(&s);
	post(s.b, LOCAL_INV, 0, .invalidate = s.bind.key);
	expect_send(s.b, SUCCESS);
	KUNIT_EXPECT_FALSE(test, is_open(&s, s.bind.key));

	s.bind.key ^= 0x5a;
	bind(&s);
	KUNIT_EXPECT_TRUE(test, is_open(&s, s.bind.key));
	rig_recv(s.b, 0, 0);
	post(s.a, SEND_WITH_INV, 0, .invalidate = s.bind.key);
	rig_run(s.a);
	KUNIT_EXPECT_EQ(test, expect_recv(s.b, SUCCESS)->ex.invalidate_rkey, s.bind.key);
	KUNIT_EXPECT_FALSE(test, is_open(&s, s.bind.key));

	bind(&s);
	s.bind.key ^= 1;
	expect_bind_error(&s);
	KUNIT_EXPECT_TRUE(test, is_open(&s, s.bind.key ^ 1));
}

static void type_2_cannot_be_bound_to_nothing(struct kunit *test)
{
	struct scene s = open_scene(test, IB_QPT_RC, IB_MW_TYPE_2);

	s.bind.length = 0;
	expect_bind_error(&s);
}

static void peer_invalidates_type_2_only_with_its_key_and_on_its_qp(struct kunit *test)
{
	struct scene s = open_scene(test, IB_QPT_RC, IB_MW_TYPE_2);
	struct rig_qp *other = rig_add_qp(s.b);

	bind(&s);
	KUNIT_ASSERT_EQ(test, ib_post_recv(&other->ibqp.ibqp, &(struct ib_recv_wr){}, NULL), 0);
	rig_deliver(forge(s.a, OP_SEND_ONLY_INV, 0, 0, .dest_qpn = other->qpn,
			  .inv_key = s.bind.key));
	expect_nak(s.b, NAK_ACCESS, 0, 0);

	rig_recv(s.b, 0, 0);
	rig_deliver(forge(s.a, OP_SEND_ONLY_INV, 0, 0, .inv_key = s.bind.key ^ 1));
	expect_nak(s.b, NAK_ACCESS, 0, 0);
	KUNIT_EXPECT_TRUE(test, is_open(&s, s.bind.key));
}

static void region_is_busy_until_its_last_window_has_gone(struct kunit *test)
{
	struct scene s = open_scene(test, IB_QPT_RC, IB_MW_TYPE_1);
	struct ib_mr *region = s.b->regions[1];

	bind(&s);
	s.bind.key = add_window(s.b, &s.b->pd, IB_MW_TYPE_2);
	bind(&s);
	for (int i = 0; i < 2; i++) {
		KUNIT_ASSERT_EQ(test, shca_mr_ops.dereg_mr(region, NULL), -EBUSY);
		KUNIT_EXPECT_TRUE(test, is_open(&s, s.bind.key));
		KUNIT_ASSERT_EQ(test, shca_mr_destroy(s.b->qp->access_ctx.keys, s.b->windows[i]),
				0);
		s.b->windows[i] = NULL;
	}
	KUNIT_EXPECT_FALSE(test, is_open(&s, s.bind.key));
	rig_revoke(s.b, s.bind.region_key);
}

static void window_closed_in_mid_write_takes_no_more(struct kunit *test)
{
	struct scene s = open_scene(test, IB_QPT_RC, IB_MW_TYPE_2);

	bind(&s);
	post(s.a, RDMA_WRITE, LENGTH, .remote = START, .rkey = s.bind.key);
	rig_deliver(take(s.a));
	post(s.b, LOCAL_INV, 0, .invalidate = s.bind.key);
	rig_carry(s.a);
	expect_nak(s.b, NAK_ACCESS, 1, 0);
	rig_model_copy(s.b, START, 0, RIG_MTU);
	expect_memory(s.b);
}

static void fenced_bind_waits_for_earlier_reads(struct kunit *test)
{
	struct scene s = open_scene(test, IB_QPT_RC, IB_MW_TYPE_2);

	post(s.b, RDMA_READ, 8);
	post_bind(&s, IB_SEND_FENCE);
	KUNIT_EXPECT_FALSE(test, is_open(&s, s.bind.key));
	rig_run(s.a);
	KUNIT_EXPECT_TRUE(test, is_open(&s, s.bind.key));
	expect_send(s.b, SUCCESS);
	expect_send(s.b, SUCCESS);
}

static void uc_binds_and_its_bad_bind_stops_only_the_send_queue(struct kunit *test)
{
	struct scene s = open_scene(test, IB_QPT_UC, IB_MW_TYPE_2);

	bind(&s);
	post_bind(&s, 0);
	expect_send(s.b, MW_BIND_ERR);
	expect_state(s.b, SQE, 0);

	post(s.a, RDMA_WRITE, LENGTH, .remote = START, .rkey = s.bind.key);
	rig_carry(s.a);
	rig_model_copy(s.b, START, 0, LENGTH);
	expect_memory(s.b);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(window_gives_remote_rights_that_its_region_lacks, type_gen_params),
	KUNIT_CASE_PARAM(window_gives_only_its_own_range_rights_and_key, type_gen_params),
	KUNIT_CASE_PARAM(only_type_1_serves_the_other_qps_of_its_pd, type_gen_params),
	KUNIT_CASE_PARAM(only_type_2_may_be_zero_based, type_gen_params),
	KUNIT_CASE_PARAM(bad_bind_stops_the_qp_and_leaves_the_window_as_it_was,
			 bad_bind_gen_params),
	KUNIT_CASE_PARAM(read_only_region_takes_a_read_only_window_of_its_whole_length,
			 type_gen_params),
	KUNIT_CASE(type_1_moves_when_bound_again_and_closes_at_length_zero),
	KUNIT_CASE(type_1_cannot_be_invalidated),
	KUNIT_CASE(type_2_is_bound_again_only_after_it_is_invalidated),
	KUNIT_CASE(type_2_cannot_be_bound_to_nothing),
	KUNIT_CASE(peer_invalidates_type_2_only_with_its_key_and_on_its_qp),
	KUNIT_CASE(region_is_busy_until_its_last_window_has_gone),
	KUNIT_CASE(window_closed_in_mid_write_takes_no_more),
	KUNIT_CASE(fenced_bind_waits_for_earlier_reads),
	KUNIT_CASE(uc_binds_and_its_bad_bind_stops_only_the_send_queue),
	{}
};

static struct kunit_suite suite = { .name = "shca_mw", .test_cases = cases };
kunit_test_suite(suite);
