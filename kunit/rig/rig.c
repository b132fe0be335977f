// SPDX-License-Identifier: GPL-2.0
/* The ends of a rig: their objects, made and used through the driver's verbs. */
#include <linux/crc32.h>
#include <linux/hash.h>
#include <linux/mman.h>

#include "mem/fast_reg.h"
#include "rig/rig.h"
#include "transport/ext/ext.h"
#include "verbs/verbs.h"

#define SETTLE_LIMIT	(60 * HZ)

static void note_event(struct ib_event *event, void *context)
{
	u32 *events = context;

	WARN_ON(softirq_count());
	set_mask_bits(events, 0, BIT(event->event));
}

static void note_notification(struct ib_cq *ibcq, void *context)
{
	container_of(ibcq, struct rig_cq, cq.ibcq)->notifications++;
}

/*
 * Returns true if the QP and its ODP pager are both idle. They wake each other, so the result holds
 * only if no new paging stall was counted during the check.
 */
static bool paging_done(struct rig_end *end)
{
	u64 stalls = rig_count(end, SHCA_PAGING_STALLS);

	if (shca_pager_busy(&end->qp->pager))
		return false;

	/*
	 * The pager ends a fault and wakes the QP in one BH-disabled section. An RCU grace period
	 * waits for that section to end.
	 */
	if (stalls != end->stalls_seen)
		synchronize_rcu_expedited();
	end->stalls_seen = stalls;
	return shca_task_idle(&end->qp->task) && stalls == rig_count(end, SHCA_PAGING_STALLS);
}

static bool reported(struct shca_events *events)
{
	return !work_busy(&events->work);
}

/*
 * Returns true if no task of @end has work. QPs are checked first, since they can create work for
 * the other tasks.
 */
static bool at_rest(struct rig_end *end)
{
	struct rig_qp *other;

	if ((end->process && !paging_done(end)) || !shca_task_idle(&end->senders.task))
		return false;

	list_for_each_entry(other, &end->others, node)
		if (!shca_task_idle(&other->ibqp.qp->task) ||
		    !reported(&other->ibqp.qp->events))
			return false;

	return (end->paused || shca_task_idle(&end->qp->task)) &&
	       reported(&end->qp->events) && shca_task_idle(&end->senders.task) &&
	       (!end->srq || reported(&end->shared.events)) &&
	       reported(&end->send.cq.events) && reported(&end->recv.cq.events) &&
	       shca_task_idle(&end->send.cq.task) && shca_task_idle(&end->recv.cq.task);
}

void rig_settle(struct rig *rig)
{
	unsigned long limit = jiffies + SETTLE_LIMIT;

	while (!at_rest(&rig->ends[0]) || !at_rest(&rig->ends[1])) {
		KUNIT_ASSERT_TRUE_MSG(rig->test, time_before(jiffies, limit), "a task never rests");
		schedule();
	}
}

void rig_pause(struct rig_end *end)
{
	shca_task_pause(&end->qp->task);
	end->paused = true;
}

void rig_resume(struct rig_end *end)
{
	end->paused = false;
	shca_task_resume(&end->qp->task, 0);
	rig_settle(end->rig);
}

static struct ib_mr **free_slot(struct rig_end *end)
{
	int slot = 0;

	while (slot < RIG_REGIONS && end->regions[slot])
		slot++;
	KUNIT_ASSERT_LT(end->rig->test, slot, RIG_REGIONS);
	return &end->regions[slot];
}

struct ib_mr *rig_alloc(struct rig_end *end, struct ib_pd *pd, enum ib_mr_type type, u32 entries)
{
	struct ib_mr **slot = free_slot(end), *mr = shca_mr_ops.alloc_mr(pd, type, entries);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(end->rig->test, mr);
	mr->device = pd->device;
	*slot = mr;
	return mr;
}

struct ib_mr *rig_map(struct rig_end *end, struct ib_pd *pd, u32 offset, u32 length)
{
	struct ib_mr *mr = rig_alloc(end, pd, IB_MR_TYPE_MEM_REG, RIG_MEMORY / PAGE_SIZE);
	struct kunit *test = end->rig->test;
	struct scatterlist sg;

	sg_init_one(&sg, end->memory + offset, length);
	ib_dma_virt_map_sg(pd->device, &sg, 1);
	KUNIT_ASSERT_EQ(test, ib_map_mr_sg(mr, &sg, 1, NULL, PAGE_SIZE), 1);
	mr->iova = RIG_IOVA + offset;
	return mr;
}

u32 rig_register(struct rig_end *end, struct ib_pd *pd, u32 offset, u32 length, u32 access)
{
	const struct shca_access_ctx domain = { .keys = &end->dev.transport.keys, .pd = pd };
	u32 key = rig_map(end, pd, offset, length)->rkey;
	bool ok;

	local_bh_disable();
	scoped_guard(rcu)
		ok = shca_mr_fast_reg(&domain, key, access);
	local_bh_enable();
	KUNIT_ASSERT_TRUE(end->rig->test, ok);
	return key;
}

void rig_revoke(struct rig_end *end, u32 key)
{
	for (int i = 0; i < RIG_REGIONS; i++) {
		if (end->regions[i] && end->regions[i]->rkey == key) {
			int err = shca_mr_ops.dereg_mr(end->regions[i], NULL);

			KUNIT_ASSERT_EQ(end->rig->test, err, 0);
			end->regions[i] = NULL;
			return;
		}
	}
	KUNIT_FAIL(end->rig->test, "no region has key %#x", key);
}

bool rig_may(const struct shca_access_ctx *domain, u32 access, u64 addr, u32 length, u32 key)
{
	struct ib_sge sge = { .addr = addr, .length = length, .lkey = key };
	bool ok;

	local_bh_disable();
	scoped_guard(rcu)
		ok = shca_access_ok(domain, access, &sge);
	local_bh_enable();
	return ok;
}

static void open_process(struct rig_end *end)
{
	struct kunit *test = end->rig->test;
	unsigned long address;

	address = kunit_vm_mmap(test, NULL, 0, RIG_PROCESS_LEN, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS, 0);
	KUNIT_ASSERT_TRUE(test, address && !IS_ERR_VALUE(address));
	KUNIT_ASSERT_EQ(test, copy_to_user((void __user *)address, end->memory + RIG_PROCESS,
					   RIG_PROCESS_LEN), 0);
	end->process = address;
	end->mapped = RIG_PROCESS_LEN;
}

struct shca_mr *rig_try_register_process(struct rig_end *end, struct ib_pd *pd, u32 access)
{
	struct ib_mr **slot = free_slot(end);
	struct shca_mr *mr;

	if (!end->process)
		open_process(end);

	mr = shca_mr_create_user(&end->dev.transport.keys, pd, end->process, RIG_PROCESS_LEN,
				 RIG_IOVA + RIG_PROCESS, access);
	if (!IS_ERR(mr)) {
		*slot = &mr->ibmr;
		KUNIT_ASSERT_EQ(end->rig->test, shca_charge_object(pd->device, SHCA_MR, true), 0);
	}
	return mr;
}

u32 rig_register_process(struct rig_end *end, u32 access)
{
	struct shca_mr *mr = rig_try_register_process(end, &end->pd, access);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(end->rig->test, mr);
	return mr->ibmr.rkey;
}

static void open_memory(struct rig_end *end, u32 seed)
{
	u64 *words = kvmalloc(RIG_SPACE, GFP_KERNEL);

	end->model = (u8 *)words;
	end->memory = alloc_pages_exact(RIG_SPACE, GFP_KERNEL);
	KUNIT_ASSERT_TRUE(end->rig->test, end->model && end->memory);

	/* No two words are alike, at either end, so a misplaced copy shows. */
	for (u32 i = 0; i < RIG_SPACE / sizeof(*words); i++)
		words[i] = (i + seed * RIG_SPACE) * GOLDEN_RATIO_64;
	memcpy(end->memory, end->model, RIG_SPACE);
	end->key = rig_register(end, &end->pd, 0, RIG_MEMORY, RIG_RIGHTS);
}

static void open_cq(struct rig_end *end, struct ib_cq *cq)
{
	const struct ib_cq_init_attr attr = { .cqe = RIG_DEPTH };

	cq->device = &end->dev.ibdev;
	cq->comp_handler = note_notification;
	cq->event_handler = note_event;
	cq->cq_context = &end->events;
	KUNIT_ASSERT_EQ(end->rig->test, shca_cq_ops.create_cq(cq, &attr, NULL), 0);
}

static bool is_extended(enum ib_qp_type type)
{
	return type == IB_QPT_XRC_INI || type == IB_QPT_XRC_TGT || type == IB_QPT_DRIVER;
}

/*
 * Creates an XRC or RD QP, or an EE context, with shca_qp_create(). The create_qp verb allows these
 * types only for user space.
 */
static int create_extended_qp(struct rig_end *end, struct shca_verbs_qp *outer,
			      struct ib_qp_init_attr *init)
{
	const struct shca_qp_origin origin = {
		.extensions = RIG_EXTENSIONS,
		.kind = outer == &end->ibqp ? SHCA_QP_EEC : SHCA_QP_RD,
		.rd_domain = &end->domain,
	};
	struct shca_qp *qp;

	init->xrcd = &end->domain;
	qp = shca_qp_create(&end->dev.transport, &outer->ibqp, init, &origin);
	if (IS_ERR(qp))
		return PTR_ERR(qp);

	outer->qp = qp;
	mutex_init(&outer->lock);
	return shca_charge_object(&end->dev.ibdev, SHCA_QP, false);
}

static void create_qp(struct rig_end *end, struct ib_qp *qp, enum ib_qp_type type, u32 depth,
		      u32 *events)
{
	struct ib_qp_init_attr init = {
		.send_cq = &end->send.cq.ibcq,
		.recv_cq = &end->recv.cq.ibcq,
		.srq = end->srq,
		.cap = { depth, depth, RIG_SGES, RIG_SGES, RIG_INLINE },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = type,
		.port_num = 1,
	};

	qp->device = &end->dev.ibdev;
	qp->pd = &end->pd;
	qp->srq = end->srq;
	qp->qp_type = type;
	qp->event_handler = note_event;
	qp->qp_context = events;
	KUNIT_ASSERT_EQ(end->rig->test, is_extended(type) ?
			create_extended_qp(end, to_shca_verbs_qp(qp), &init) :
			shca_qp_ops.create_qp(qp, &init, NULL), 0);
}

static void open_qp(struct rig_end *end, enum ib_qp_type type)
{
	create_qp(end, &end->ibqp.ibqp, type, RIG_DEPTH, &end->events);
	end->qp = end->ibqp.qp;
	end->worker = &end->ibqp;
}

static void open_srq(struct rig_end *end, struct ib_pd *pd)
{
	struct ib_srq_init_attr init = { .attr = { .max_wr = RIG_DEPTH, .max_sge = RIG_SGES } };
	struct ib_srq *srq = &end->shared.ibsrq;

	srq->device = &end->dev.ibdev;
	srq->pd = pd;
	srq->event_handler = note_event;
	srq->srq_context = &end->events;
	KUNIT_ASSERT_EQ(end->rig->test, shca_srq_ops.create_srq(srq, &init, NULL), 0);
	end->srq = srq;
}

static void open_xrc_srq(struct rig_end *end)
{
	struct ib_srq *srq = &end->shared.ibsrq;

	open_srq(end, &end->pd);
	srq->srq_type = IB_SRQT_XRC;
	srq->ext.cq = &end->recv.cq.ibcq;
	srq->ext.xrc.xrcd = &end->domain;
	KUNIT_ASSERT_EQ(end->rig->test,
			shca_table_add(&end->dev.transport.srqs, &end->shared.entry), 0);
	srq->ext.xrc.srq_num = end->shared.entry.id;
}

void rig_use_srq(struct rig_end *end, struct ib_pd *pd)
{
	open_srq(end, pd);
	shca_qp_ops.destroy_qp(&end->ibqp.ibqp, NULL);
	end->qp = NULL;
	open_qp(end, end->ibqp.ibqp.qp_type);
	end->peer->attr.dest_qp_num = end->ibqp.ibqp.qp_num;
}

static struct rig_qp *create_other(struct rig_end *end)
{
	struct rig_qp *other = kzalloc(sizeof(*other), GFP_KERNEL);
	struct kunit *test = end->rig->test;

	KUNIT_ASSERT_NOT_NULL(test, other);
	list_add(&other->node, &end->others);
	create_qp(end, &other->ibqp.ibqp, end->ibqp.ibqp.qp_type,
		  rig_is_rd(end->qp) ? RIG_DEPTH : 3, &other->events);
	other->qpn = other->ibqp.ibqp.qp_num;
	return other;
}

static void raise_other(struct rig_end *end, struct rig_qp *other)
{
	u32 first_peer = end->attr.dest_qp_num;

	if (other->peer)
		end->attr.dest_qp_num = other->peer->qpn;
	for (int state = IB_QPS_INIT; state <= IB_QPS_RTS; state++)
		KUNIT_ASSERT_EQ(end->rig->test, rig_modify_other(end, &other->ibqp, state), 0);
	end->attr.dest_qp_num = first_peer;
}

struct rig_qp *rig_add_qp(struct rig_end *end)
{
	struct rig_qp *other = create_other(end);

	raise_other(end, other);
	return other;
}

struct rig_qp *rig_add_connection(struct rig_end *end)
{
	struct rig_qp *near = create_other(end), *far = create_other(end->peer);

	near->peer = far;
	far->peer = near;
	raise_other(end, near);
	raise_other(end->peer, far);
	return near;
}

static void open_end(struct rig_end *end, enum ib_qp_type type, u8 number)
{
	struct kunit *test = end->rig->test;

	KUNIT_ASSERT_EQ(test, shca_port_init(&end->port, "rig", &rig_link_ops), 0);
	KUNIT_ASSERT_EQ(test, shca_verbs_init(&end->dev, &end->port), 0);
	end->dev.transport.clock = &end->rig->clock;
	end->gid.gid = (union ib_gid){ .raw = { 0xfd, [15] = number } };
	end->gid.gid_type = IB_GID_TYPE_ROCE_UDP_ENCAP;
	end->pd.device = &end->dev.ibdev;
	end->other_pd.device = &end->dev.ibdev;

	open_memory(end, number);
	open_cq(end, &end->send.cq.ibcq);
	open_cq(end, &end->recv.cq.ibcq);
	open_qp(end, type);
	if (type == IB_QPT_XRC_TGT)
		open_xrc_srq(end);
}

static enum ib_qp_type peer_type(enum ib_qp_type type)
{
	if (type == IB_QPT_XRC_INI)
		return IB_QPT_XRC_TGT;
	return type == IB_QPT_XRC_TGT ? IB_QPT_XRC_INI : type;
}

static void aim_at_peer(struct rig_end *end, u32 first_psn)
{
	struct rdma_ah_attr *ah = &end->attr.ah_attr;

	end->attr = (struct ib_qp_attr){
		.path_mtu = ib_mtu_int_to_enum(RIG_MTU),
		.qkey = RIG_QKEY,
		.sq_psn = first_psn,
		.dest_qp_num = end->peer->ibqp.ibqp.qp_num,
		.qp_access_flags = RIG_QP_RIGHTS,
		.max_rd_atomic = 16,
		.max_dest_rd_atomic = 16,
		.min_rnr_timer = 12,
		.port_num = 1,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
		.en_sqd_async_notify = true,
	};
	ah->type = RDMA_AH_ATTR_TYPE_ROCE;
	rdma_ah_set_grh(ah, &end->peer->gid.gid, 0, 0, 64, 0);
	ah->grh.sgid_attr = &end->gid;
	KUNIT_ASSERT_EQ(end->rig->test, shca_av_init(NULL, &end->port, &end->ah.av, ah), 0);
}

static void close_queues(struct rig_end *end)
{
	struct rig_qp *other, *next;

	list_for_each_entry_safe(other, next, &end->others, node) {
		if (other->ibqp.qp)
			shca_qp_ops.destroy_qp(&other->ibqp.ibqp, NULL);
		kfree(other);
	}
	if (end->qp)
		shca_qp_ops.destroy_qp(&end->ibqp.ibqp, NULL);
	if (end->srq)
		shca_srq_ops.destroy_srq(end->srq, NULL);
	if (end->send.cq.ibcq.cqe)
		shca_cq_destroy(&end->send.cq);
	if (end->recv.cq.ibcq.cqe)
		shca_cq_destroy(&end->recv.cq);
}

/* Frees the objects of @end, which may be only partly opened. */
static void close_end(struct rig_end *end)
{
	close_queues(end);

	for (int i = 0; i < RIG_WINDOWS; i++)
		if (end->windows[i])
			shca_mr_destroy(&end->dev.transport.keys, end->windows[i]);
	for (int i = 0; i < RIG_REGIONS; i++)
		if (end->regions[i])
			shca_mr_ops.dereg_mr(end->regions[i], NULL);
	if (end->memory)
		free_pages_exact(end->memory, RIG_SPACE);
	kvfree(end->model);

	if (end->pd.device)
		shca_verbs_destroy(&end->dev);
	shca_port_destroy(&end->port);
}

static void close_rig(void *context)
{
	struct rig *rig = context;

	close_end(&rig->ends[0]);
	close_end(&rig->ends[1]);
	rig_link_destroy(rig);
	kfree(rig);
}

struct rig_end *rig_open(struct kunit *test, enum ib_qp_type type)
{
	struct rig *rig = kzalloc(sizeof(*rig), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, rig);
	rig->test = test;
	for (int i = 0; i < 2; i++) {
		rig->ends[i].rig = rig;
		rig->ends[i].peer = &rig->ends[!i];
		INIT_LIST_HEAD(&rig->ends[i].others);
	}
	rig_link_init(rig);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, close_rig, rig), 0);

	open_end(&rig->ends[0], type, 1);
	open_end(&rig->ends[1], peer_type(type), 2);
	aim_at_peer(&rig->ends[0], 0x123456);
	aim_at_peer(&rig->ends[1], 0xabcdef);
	for (int i = 0; i < 2 && type == IB_QPT_DRIVER; i++)
		rig->ends[i].worker = &rig_add_qp(&rig->ends[i])->ibqp;
	return &rig->ends[0];
}

void rig_close(struct rig_end *end)
{
	kunit_release_action(end->rig->test, close_rig, end->rig);
}

static int required_of(enum ib_qp_type type, enum ib_qp_state state)
{
	static const int required[][IB_QPS_ERR + 1] = {
		[IB_QPT_GSI][IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_QKEY,
		[IB_QPT_GSI][IB_QPS_RTS] = IB_QP_SQ_PSN,
		[IB_QPT_UD][IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_QKEY,
		[IB_QPT_UD][IB_QPS_RTS] = IB_QP_SQ_PSN,
		[IB_QPT_UC][IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
		[IB_QPT_UC][IB_QPS_RTR] = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN,
		[IB_QPT_UC][IB_QPS_RTS] = IB_QP_SQ_PSN,
		[IB_QPT_RC][IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
		[IB_QPT_RC][IB_QPS_RTR] = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN |
			IB_QP_RQ_PSN | IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
		[IB_QPT_RC][IB_QPS_RTS] = IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT |
			IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC,
	};
	int mask = required[is_extended(type) ? IB_QPT_RC : type][state];

	if (type == IB_QPT_XRC_INI)
		return mask & ~(IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER);
	if (type == IB_QPT_XRC_TGT)
		return mask & ~(IB_QP_MAX_QP_RD_ATOMIC | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY);
	return mask;
}

int rig_required(const struct rig_end *end, enum ib_qp_state state)
{
	return required_of(end->ibqp.ibqp.qp_type, state);
}

int rig_modify_other(struct rig_end *end, struct shca_verbs_qp *other, enum ib_qp_state state)
{
	struct ib_qp_attr attr = end->attr;
	int err, mask = rig_required(end, state);

	if (rig_is_rd(other->qp))
		mask = required_of(IB_QPT_UD, state) | IB_QP_ACCESS_FLAGS;
	if (state != other->qp->state + 1)
		mask = 0;

	attr.qp_state = state;
	attr.rq_psn = end->peer->attr.sq_psn;
	err = shca_qp_ops.modify_qp(&other->ibqp, &attr, IB_QP_STATE | mask, NULL);
	rig_settle(end->rig);
	return err;
}

int rig_modify(struct rig_end *end, enum ib_qp_state state, int mask)
{
	int err;

	end->attr.qp_state = state;
	end->attr.rq_psn = end->peer->attr.sq_psn;
	err = shca_qp_ops.modify_qp(&end->ibqp.ibqp, &end->attr, IB_QP_STATE | mask, NULL);
	rig_settle(end->rig);
	return err;
}

void rig_move(struct rig_end *end, enum ib_qp_state state)
{
	int mask = state == end->qp->state + 1 ? rig_required(end, state) : 0;

	KUNIT_ASSERT_EQ_MSG(end->rig->test, rig_modify(end, state, mask), 0, "to state %d", state);
}

void rig_raise_to(struct rig_end *end, enum ib_qp_state state)
{
	for (int next = IB_QPS_INIT; next <= state; next++)
		rig_move(end, next);
}

struct rig_end *rig_connect(struct rig_end *end)
{
	rig_raise_to(end, IB_QPS_RTS);
	rig_raise_to(end->peer, IB_QPS_RTS);
	return end;
}

union any_wr {
	struct ib_send_wr wr;
	struct ib_rdma_wr rdma;
	struct ib_atomic_wr atomic;
	struct ib_reg_wr reg;
	struct ib_ud_wr ud;
};

static void describe_target(struct rig_end *end, const struct rig_request *request,
			    union any_wr *any)
{
	if (end->qp->service == IB_OPCODE_UD) {
		any->ud.ah = &end->ah.ibah;
		any->ud.remote_qpn = request->qpn ?: end->attr.dest_qp_num;
		any->ud.remote_qkey = request->qkey ?: RIG_QKEY;
		any->ud.pkey_index = request->pkey_index;
	} else if (request->mr) {
		any->reg.mr = request->mr;
		any->reg.key = request->rkey ?: request->mr->rkey;
		any->reg.access = request->access;
	} else if (request->opcode == IB_WR_ATOMIC_CMP_AND_SWP ||
		   request->opcode == IB_WR_ATOMIC_FETCH_AND_ADD) {
		any->atomic.remote_addr = RIG_IOVA + request->remote;
		any->atomic.rkey = request->rkey ?: end->peer->key;
		any->atomic.compare_add = request->compare_add;
		any->atomic.swap = request->swap;
	} else {
		any->rdma.remote_addr = RIG_IOVA + request->remote;
		any->rdma.rkey = request->rkey ?: end->peer->key;
	}
}

/* Fills in the WQE fields that only a user-space ring has, before the QP sees the request. */
static void extend(struct rig_end *end, const struct rig_request *request)
{
	struct shca_sq *sq = &end->worker->qp->sq;
	struct shca_send_wqe *wqe = shca_sq_wqe(sq, sq->head - 1);

	wqe->opcode = request->opcode;
	wqe->rdma.verify_length = request->length;
	wqe->to = (struct shca_recipient){
		.number = request->number ?: rig_is_rd(end->qp) ? end->qp->entry.id :
							   end->peer->shared.entry.id,
		.qpn = request->qpn ?: end->peer->worker->ibqp.qp_num,
		.qkey = request->qkey ?: RIG_QKEY,
	};
}

static int post_extended(struct rig_end *end, const struct rig_request *request,
			 struct ib_send_wr *wr)
{
	struct shca_qp *qp = end->worker->qp;
	__be64 hash = cpu_to_be64(request->hash);
	const struct ib_send_wr *bad;
	int err;

	if (shca_ext(qp)->is_target)
		return -EINVAL;
	if (shca_wr_verifies(request->opcode)) {
		wr->opcode = IB_WR_RDMA_READ;
		wr->num_sge = 1;
		wr->sg_list->length = sizeof(hash);
	}
	if (request->opcode == IB_WR_VERIFY_CHECK) {
		wr->opcode = IB_WR_RDMA_WRITE;
		wr->send_flags |= IB_SEND_INLINE;
		wr->sg_list->addr = (uintptr_t)&hash;
	}

	err = shca_post_kernel(qp, wr, &bad);
	if (!err && !shca_wr_info(request->opcode)->local)
		extend(end, request);
	shca_qp_kick(qp);
	return err;
}

int rig_try_post(struct rig_end *end, const struct rig_request *request)
{
	struct ib_sge sge = rig_sge(request->local, request->length, request->lkey ?: end->key);
	union any_wr any;
	int err;

	if (request->flags & IB_SEND_INLINE)
		sge.addr = (uintptr_t)end->memory + request->local;

	memset(&any, 0, sizeof(any));
	any.wr.wr_id = end->send.posted + 1;
	any.wr.opcode = request->opcode;
	any.wr.send_flags = request->flags | (request->unsignaled ? 0 : IB_SEND_SIGNALED);
	any.wr.sg_list = (struct ib_sge *)request->sges ?: &sge;
	any.wr.num_sge = request->sges ? request->num_sge : !!request->length;
	if (request->invalidate)
		any.wr.ex.invalidate_rkey = request->invalidate;
	else
		any.wr.ex.imm_data = cpu_to_be32(request->imm);
	describe_target(end, request, &any);

	if (is_extended(end->ibqp.ibqp.qp_type) ||
	    (end->qp->reliable && shca_wr_verifies(request->opcode)))
		err = post_extended(end, request, &any.wr);
	else
		err = ib_post_send(&end->ibqp.ibqp, &any.wr, NULL);
	end->send.posted += !err;
	rig_settle(end->rig);
	return err;
}

void rig_post(struct rig_end *end, const struct rig_request *request)
{
	KUNIT_ASSERT_EQ(end->rig->test, rig_try_post(end, request), 0);
}

void rig_enqueue(struct rig_end *end, const struct shca_send_wqe *request)
{
	struct shca_sq *sq = &end->qp->sq;
	struct shca_send_wqe *wqe;

	spin_lock_irq(&sq->post_lock);
	wqe = shca_sq_reserve(sq);
	if (wqe) {
		*wqe = *request;
		wqe->wr_id = ++end->send.posted;
		wqe->flags |= IB_SEND_SIGNALED;
		shca_sq_commit(sq);
	}
	spin_unlock_irq(&sq->post_lock);

	KUNIT_ASSERT_NOT_NULL(end->rig->test, wqe);
	shca_qp_kick(end->qp);
	rig_settle(end->rig);
}

void rig_flush(struct rig_end *end, u32 rkey, u32 remote, u32 length, u8 placement, u8 selectivity)
{
	rig_enqueue(end, &(struct shca_send_wqe){
		.opcode = IB_WR_FLUSH,
		.length = length,
		.rdma.va = RIG_IOVA + remote,
		.rdma.rkey = rkey,
		.rdma.placement = placement,
		.rdma.selectivity = selectivity,
	});
}

void rig_model_atomic(struct rig_end *end, const struct rig_request *request)
{
	u64 *word = rig_model_word(end->peer, request->remote);

	if (request->opcode == IB_WR_ATOMIC_WRITE) {
		rig_model_copy(end->peer, request->remote, request->local, sizeof(*word));
		return;
	}

	rig_model_copy(end, request->local, request->remote, sizeof(*word));
	if (request->opcode == IB_WR_ATOMIC_FETCH_AND_ADD)
		*word += request->compare_add;
	else if (*word == request->compare_add)
		*word = request->swap;
}

u64 rig_model_hash(const struct rig_end *end, u32 offset, u32 length)
{
	return ~crc32_le(~0, end->model + offset, length);
}

int rig_try_recv(struct rig_end *end, struct ib_sge *sges, int num_sge)
{
	struct ib_recv_wr wr = {
		.wr_id = end->recv.posted + 1, .sg_list = sges, .num_sge = num_sge,
	};
	int err = end->srq ? ib_post_srq_recv(end->srq, &wr, NULL) :
			     ib_post_recv(&end->worker->ibqp, &wr, NULL);

	end->recv.posted += !err;
	rig_settle(end->rig);
	return err;
}

void rig_recv(struct rig_end *end, u32 offset, u32 length)
{
	struct ib_sge sge = rig_sge(offset, length, end->key);

	KUNIT_ASSERT_EQ(end->rig->test, rig_try_recv(end, &sge, !!length), 0);
}

struct ib_wc *rig_expect_wc(const char *at, struct rig_end *end, struct rig_cq *cq,
			    struct ib_qp *qp, enum ib_wc_status status)
{
	struct kunit *test = end->rig->test;
	struct ib_wc *wc = &cq->wc;

	KUNIT_ASSERT_EQ_MSG(test, ib_poll_cq(&cq->cq.ibcq, 1, wc), 1, "%s: no completion", at);
	cq->polled++;
	KUNIT_ASSERT_EQ_MSG(test, wc->status, status, "%s: %s", at, ib_wc_status_msg(wc->status));
	KUNIT_EXPECT_EQ_MSG(test, wc->wr_id, cq->polled, "%s", at);
	KUNIT_EXPECT_PTR_EQ_MSG(test, wc->qp, qp, "%s", at);
	return wc;
}

void rig_expect_no_wc(const char *at, struct rig_end *end)
{
	struct ib_wc wc;

	if (ib_poll_cq(&end->send.cq.ibcq, 1, &wc) || ib_poll_cq(&end->recv.cq.ibcq, 1, &wc))
		KUNIT_FAIL(end->rig->test, "%s: request %llu completed, with opcode %d and %s", at,
			   wc.wr_id, wc.opcode, ib_wc_status_msg(wc.status));
}

void rig_expect_state(const char *at, struct rig_end *end, enum ib_qp_state state, u32 events)
{
	KUNIT_EXPECT_EQ_MSG(end->rig->test, end->qp->state, state, "%s", at);
	KUNIT_EXPECT_EQ_MSG(end->rig->test, end->events, events, "%s", at);
	end->events = 0;
}

void rig_expect_memory(const char *at, struct rig_end *end)
{
	u32 i = 0;

	if (end->process && copy_from_user(end->memory + RIG_PROCESS,
					   (void __user *)end->process, end->mapped))
		KUNIT_FAIL(end->rig->test, "%s: the process's memory is gone", at);
	if (!memcmp(end->memory, end->model, RIG_SPACE))
		return;

	while (end->memory[i] == end->model[i])
		i++;
	KUNIT_FAIL(end->rig->test, "%s: the memory of end %td is wrong from byte %u", at,
		   end - end->rig->ends, i);
}

void rig_expect_count(const char *at, struct rig_end *end, enum shca_stat stat, u64 count)
{
	KUNIT_EXPECT_EQ_MSG(end->rig->test, rig_count(end, stat), count, "%s: %s", at,
			    shca_stat_descs[stat].name);
}

void rig_expect_done(const char *at, struct rig_end *end)
{
	for (int i = 0; i < 2; i++, end = end->peer) {
		rig_expect_silence(at, end);
		rig_expect_no_wc(at, end);
		rig_expect_state(at, end, IB_QPS_RTS, 0);
		rig_expect_memory(at, end);
	}
}

void rig_expect_refusal(const char *at, struct rig_end *a, u8 nak, enum ib_wc_status status,
			u32 events)
{
	struct rig_end *b = a->peer;

	post(a, RDMA_WRITE, 4);
	rig_carry(a);
	rig_deliver(rig_expect_answer(at, b, nak, 0, 0));
	rig_expect_send(at, a, status);
	rig_expect_send(at, a, IB_WC_WR_FLUSH_ERR);
	rig_expect_state(at, a, IB_QPS_ERR, 0);
	rig_expect_state(at, b, IB_QPS_ERR, events);

	rig_wait(a, 10 * NSEC_PER_SEC);
	rig_expect_silence(at, a);
	rig_expect_silence(at, b);
	rig_expect_memory(at, a);
	rig_expect_memory(at, b);
}
