// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/file.h>
#include <linux/nsproxy.h>

#include "transport/ext/ext.h"
#include "transport/req/doorbell.h"
#include "transport/state.h"
#include "verbs/verbs.h"

#define NOTICE_MS	1000

static int check_type(struct ib_device *ibdev, const struct ib_qp_init_attr *init,
		      const struct shca_qp_origin *origin)
{
	switch (init->qp_type) {
	case IB_QPT_RC:
	case IB_QPT_UC:
	case IB_QPT_UD:
		return init->send_cq && init->recv_cq ? 0 : -EINVAL;
	case IB_QPT_SMI:
	case IB_QPT_GSI:
		return !origin->user && init->send_cq && init->recv_cq &&
		       rdma_is_port_valid(ibdev, init->port_num) ? 0 : -EINVAL;
	case IB_QPT_XRC_INI:
		if (!(origin->extensions & SHCA_EXT_XRC))
			return -EOPNOTSUPP;
		return init->send_cq && !init->srq ? 0 : -EINVAL;
	case IB_QPT_XRC_TGT:
		/* Only a provider that has XRC can have made the domain. */
		return init->xrcd && !init->srq ? 0 : -EINVAL;
	case IB_QPT_DRIVER:
		if (!(origin->extensions & SHCA_EXT_RD))
			return -EOPNOTSUPP;
		return init->send_cq && init->recv_cq ? 0 : -EINVAL;
	default:
		return -EOPNOTSUPP;
	}
}

static int check_sizes(const struct ib_qp_init_attr *init)
{
	const struct ib_qp_cap *cap = &init->cap;

	if (init->create_flags || init->rwq_ind_tbl)
		return -EOPNOTSUPP;
	if (cap->max_send_wr > SHCA_MAX_WR || cap->max_send_sge > SHCA_MAX_SGE ||
	    cap->max_inline_data > SHCA_MAX_INLINE)
		return -EINVAL;
	if (!init->srq && (cap->max_recv_wr > SHCA_MAX_WR || cap->max_recv_sge > SHCA_MAX_SGE))
		return -EINVAL;
	return 0;
}

/* Processes that can open one file share a domain, as they do for XRC. */
static int enter_rd_domain(struct shca_ibqp *outer, const struct ib_qp_init_attr *init,
			   struct ib_udata *udata, struct shca_qp_origin *origin)
{
	struct shca_create_qp_cmd cmd;
	int err = shca_get_command(udata, &cmd, sizeof(cmd));
	struct file *file;

	if (err)
		return err;
	if (cmd.kind != SHCA_QP_RD && (cmd.kind != SHCA_QP_EEC || init->srq))
		return -EINVAL;

	origin->kind = cmd.kind;
	origin->rd_domain = outer->ibqp.pd;
	if (cmd.domain_fd == -1)
		return 0;

	file = fget(cmd.domain_fd);
	if (!file)
		return -EBADF;

	if (S_ISREG(file_inode(file)->i_mode)) {
		outer->rd_domain = file->f_path;
		path_get(&outer->rd_domain);
		origin->rd_domain = file_inode(file);
	}
	fput(file);
	return outer->rd_domain.dentry ? 0 : -EINVAL;
}

static void leave_rd_domain(struct shca_ibqp *outer)
{
	if (outer->rd_domain.dentry)
		path_put(&outer->rd_domain);
}

static void destroy_unlisted(struct shca_ibqp *outer)
{
	guard(mutex)(&outer->lock);

	shca_give(outer->ibqp.device, SHCA_QP, !outer->qp->domain.kernel);
	shca_qp_destroy(outer->qp);
	outer->qp = NULL;
	leave_rd_domain(outer);
}

static int destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct shca_dev *dev = to_shca_dev(ibqp->device);

	shca_doorbell_sync(to_shca_qp(ibqp));
	shca_doorbell_linger(to_shca_qp(ibqp));
	scoped_guard(mutex, &dev->qps_lock)
		xa_erase(&dev->qps, to_shca_ibqp(ibqp)->index);
	destroy_unlisted(to_shca_ibqp(ibqp));
	return 0;
}

static int enlist(struct shca_ibqp *outer, const struct shca_qp_origin *origin)
{
	outer->net = origin->net;
	if (origin->user)
		get_task_comm(outer->owner, current->group_leader);
	else
		strscpy(outer->owner, outer->ibqp.res.kern_name ?: "", sizeof(outer->owner));
	return xa_alloc(&to_shca_dev(outer->ibqp.device)->qps, &outer->index, outer, xa_limit_31b,
			GFP_KERNEL);
}

static int tell_of_rings(const struct shca_qp *qp, struct ib_udata *udata)
{
	struct rxe_create_qp_resp response = {};

	if (!shca_ext(qp)->is_target)
		response.sq_mi = shca_ring_mminfo(&qp->sq.ring);
	if (shca_qp_has_rq(qp))
		response.rq_mi = shca_ring_mminfo(&qp->rq.ring);
	return shca_respond(udata, &response, sizeof(response));
}

static int create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct shca_qp_origin origin = {
		.context = shca_context(udata),
		.user = udata || init->qp_type == IB_QPT_XRC_TGT,
		.extensions = shca_extensions(udata),
	};
	struct shca_ibqp *outer = to_shca_ibqp(ibqp);
	struct shca_qp *qp;
	int err;

	if (origin.user) {
		origin.process = task_tgid(current);
		origin.net = shca_net_id(current->nsproxy->net_ns);
	}

	err = shca_check_context(udata) ?: check_type(ibqp->device, init, &origin) ?:
	      check_sizes(init);
	if (!err && init->qp_type == IB_QPT_DRIVER)
		err = enter_rd_domain(outer, init, udata, &origin);
	else if (!err)
		err = shca_no_command(udata);
	err = err ?: shca_take(ibqp->device, SHCA_QP, origin.user);
	if (err)
		goto err_domain;

	qp = shca_qp_create(&to_shca_dev(ibqp->device)->transport, ibqp, init, &origin);
	err = PTR_ERR_OR_ZERO(qp);
	if (err)
		goto err_quota;

	outer->qp = qp;
	mutex_init(&outer->lock);
	err = (udata ? tell_of_rings(qp, udata) : 0) ?: enlist(outer, &origin);
	if (err)
		destroy_unlisted(outer);
	return err;

err_quota:
	shca_give(ibqp->device, SHCA_QP, origin.user);
err_domain:
	leave_rd_domain(outer);
	return err;
}

/* The core finds the peer's MAC address for a handle, but not for a QP of a driver's own type. */
static int resolve_peer(struct ib_qp *ibqp, struct rdma_ah_attr *attr)
{
	struct ib_ah *ah = rdma_create_user_ah(ibqp->pd, attr, NULL);

	if (!IS_ERR(ah))
		rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
	return PTR_ERR_OR_ZERO(ah);
}

static int modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct shca_qp *qp = to_shca_qp(ibqp);
	int err = shca_check_context(udata) ?: shca_no_command(udata);

	if (!err && udata && shca_ext(qp)->is_eec && (mask & IB_QP_AV))
		err = resolve_peer(ibqp, &attr->ah_attr);
	if (err)
		return err;

	return shca_qp_modify(qp, attr, mask);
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
