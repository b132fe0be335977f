// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/nsproxy.h>

#include "transport/state.h"
#include "verbs/verbs.h"

#define LINGER_MS	250
#define NOTICE_MS	1000

static int check_init_attr(struct ib_device *ibdev, const struct ib_qp_init_attr *init, bool user)
{
	const struct ib_qp_cap *cap = &init->cap;

	switch (init->qp_type) {
	case IB_QPT_RC:
	case IB_QPT_UC:
	case IB_QPT_UD:
		break;
	case IB_QPT_SMI:
	case IB_QPT_GSI:
		if (user || !rdma_is_port_valid(ibdev, init->port_num))
			return -EINVAL;
		break;
	default:
		return -EOPNOTSUPP;
	}

	if (init->create_flags || init->rwq_ind_tbl)
		return -EOPNOTSUPP;
	if (!init->send_cq || !init->recv_cq || cap->max_send_wr > SHCA_MAX_WR ||
	    cap->max_send_sge > SHCA_MAX_SGE || cap->max_inline_data > SHCA_MAX_INLINE)
		return -EINVAL;
	if (!init->srq && (cap->max_recv_wr > SHCA_MAX_WR || cap->max_recv_sge > SHCA_MAX_SGE))
		return -EINVAL;
	return 0;
}

static void destroy_unlisted(struct shca_ibqp *outer)
{
	guard(mutex)(&outer->lock);

	shca_give(outer->ibqp.device, SHCA_QP, !outer->qp->domain.kernel);
	shca_qp_destroy(outer->qp);
	outer->qp = NULL;
	put_pid(outer->pid);
}

/*
 * Programs post unsignalled datagrams and exit, and hardware would have sent them by then.
 * The time counts from the post, so that many QPs take no longer than one.
 */
static void linger(const struct shca_ibqp *outer)
{
	unsigned long posted_at = READ_ONCE(outer->posted_at);
	const struct shca_qp *qp = outer->qp;

	while (!shca_qp_reliable(qp) && !qp->domain.kernel && READ_ONCE(qp->state) == IB_QPS_RTS &&
	       READ_ONCE(qp->sq.tail) != shca_sq_head(&qp->sq) &&
	       jiffies - posted_at < msecs_to_jiffies(LINGER_MS))
		fsleep(USEC_PER_MSEC);
}

static int destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct shca_dev *dev = to_shca_dev(ibqp->device);

	shca_qp_catch_up(to_shca_qp(ibqp));
	linger(to_shca_ibqp(ibqp));
	scoped_guard(mutex, &dev->qps_lock)
		xa_erase(&dev->qps, to_shca_ibqp(ibqp)->index);
	destroy_unlisted(to_shca_ibqp(ibqp));
	return 0;
}

static int enlist(struct shca_ibqp *outer, bool user)
{
	if (user) {
		outer->pid = get_pid(task_tgid(current));
		outer->net_cookie = current->nsproxy->net_ns->net_cookie;
		get_task_comm(outer->owner, current->group_leader);
	} else {
		strscpy(outer->owner, outer->ibqp.res.kern_name ?: "", sizeof(outer->owner));
	}
	return xa_alloc(&to_shca_dev(outer->ibqp.device)->qps, &outer->index, outer, xa_limit_31b,
			GFP_KERNEL);
}

static int tell_of_rings(const struct shca_qp *qp, struct ib_udata *udata)
{
	struct rxe_create_qp_resp response = { .sq_mi = shca_ring_mminfo(&qp->sq.ring) };

	if (!qp->srq)
		response.rq_mi = shca_ring_mminfo(&qp->rq.ring);
	return shca_respond(udata, &response, sizeof(response));
}

static int create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct shca_ibqp *outer = to_shca_ibqp(ibqp);
	struct shca_qp *qp;
	int err;

	err = shca_check_context(udata) ?: check_init_attr(ibqp->device, init, udata) ?:
	      shca_take(ibqp->device, SHCA_QP, udata);
	if (err)
		return err;

	qp = shca_qp_create(&to_shca_dev(ibqp->device)->transport, ibqp, init, shca_context(udata));
	if (IS_ERR(qp)) {
		shca_give(ibqp->device, SHCA_QP, udata);
		return PTR_ERR(qp);
	}

	outer->qp = qp;
	mutex_init(&outer->lock);
	err = (udata ? tell_of_rings(qp, udata) : 0) ?: enlist(outer, udata);
	if (err)
		destroy_unlisted(outer);
	return err;
}

static int modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	return shca_check_context(udata) ?: shca_qp_modify(to_shca_qp(ibqp), attr, mask);
}

static int query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	struct shca_ibqp *outer = to_shca_ibqp(ibqp);

	guard(mutex)(&outer->lock);

	/* An error would cut short the listing of all the others. */
	if (!outer->qp) {
		*attr = (struct ib_qp_attr){ .qp_state = IB_QPS_RESET };
		return 0;
	}

	shca_qp_query(outer->qp, attr);
	*init = (struct ib_qp_init_attr){
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = attr->cap,
		.sq_sig_type = outer->qp->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
		.port_num = attr->port_num,
	};
	return 0;
}

static int attach_mcast(struct ib_qp *ibqp, union ib_gid *mgid, u16 lid)
{
	return shca_multicast_attach(to_shca_qp(ibqp), mgid);
}

static int detach_mcast(struct ib_qp *ibqp, union ib_gid *mgid, u16 lid)
{
	return shca_multicast_detach(to_shca_qp(ibqp), mgid);
}

bool shca_dev_inject_failure(struct shca_dev *dev, u32 qpn, enum shca_cause cause)
{
	struct ib_event event = { .device = &dev->ibdev, .event = IB_EVENT_DEVICE_FATAL };
	struct shca_ibqp *outer;
	unsigned long index;
	bool found = !qpn;

	if (cause == SHCA_CAUSE_DEVICE_FATAL) {
		atomic_inc(&dev->fatal_errors);
		ib_dispatch_event(&event);
	}

	guard(mutex)(&dev->qps_lock);

	xa_for_each(&dev->qps, index, outer) {
		if (shca_qp_manages(outer->qp) || (qpn && outer->qp->entry.id != qpn))
			continue;
		shca_qp_inject_failure(outer->qp, cause);
		found = true;
		cond_resched();
	}
	return found;
}

/*
 * NVMe-oF cancels its commands for a flushed receive only until it is told that the device is
 * going. After that it would wait for them to time out.
 */
static void let_storage_notice(struct shca_dev *dev) __must_hold(&dev->qps_lock)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(NOTICE_MS), index;
	struct shca_ibqp *outer;

	xa_for_each(&dev->qps, index, outer)
		while (outer->qp->batches && time_before(jiffies, deadline) &&
		       !(shca_task_idle(&outer->qp->task) && shca_cq_is_empty(outer->qp->recv_cq)))
			fsleep(USEC_PER_MSEC);

	/* Its handlers run in the softirq that polled. */
	synchronize_rcu_expedited();
}

void shca_dev_abandon_qps(struct shca_dev *dev)
{
	struct shca_ibqp *outer;
	unsigned long index;

	guard(mutex)(&dev->qps_lock);

	xa_for_each(&dev->qps, index, outer) {
		if (!shca_qp_manages(outer->qp))
			shca_qp_abandon(outer->qp);
		cond_resched();
	}
	let_storage_notice(dev);
}

const struct ib_device_ops shca_qp_ops = {
	.attach_mcast = attach_mcast,
	.create_qp = create_qp,
	.destroy_qp = destroy_qp,
	.detach_mcast = detach_mcast,
	.modify_qp = modify_qp,
	.query_qp = query_qp,

	INIT_RDMA_OBJ_SIZE(ib_qp, shca_ibqp, ibqp),
};
