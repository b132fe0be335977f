// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/file.h>
#include <linux/nsproxy.h>

#include "transport/ext/ext.h"
#include "transport/req/doorbell.h"
#include "transport/state.h"
#include "verbs/verbs.h"

#define NOTICE_MS	1000

static int shca_check_qp_type(struct ib_device *ibdev, const struct ib_qp_init_attr *init,
			      const struct shca_qp_origin *origin)
{
	enum ib_qp_type type = init->qp_type;
	bool xrc = type == IB_QPT_XRC_INI || type == IB_QPT_XRC_TGT;

	switch (type) {
	case IB_QPT_RC:
	case IB_QPT_UC:
	case IB_QPT_UD:
		break;
	case IB_QPT_SMI:
	case IB_QPT_GSI:
		if (origin->user || !rdma_is_port_valid(ibdev, init->port_num))
			return shca_refuse(ibdev, -EINVAL,
					   "QP 0 and QP 1 need a ULP and a valid port");
		break;
	case IB_QPT_XRC_INI:
		if (!(origin->extensions & SHCA_EXT_XRC))
			return shca_refuse(ibdev, -EOPNOTSUPP, "XRC needs shca's provider");
		break;
	case IB_QPT_XRC_TGT:
		/* Only a provider with the XRC extension can have created the XRC domain. */
		if (!init->xrcd)
			return shca_refuse(ibdev, -EINVAL, "an XRC target QP needs an XRC domain");
		break;
	case IB_QPT_DRIVER:
		if (!(origin->extensions & SHCA_EXT_RD))
			return shca_refuse(ibdev, -EOPNOTSUPP, "RD needs shca's provider");
		break;
	default:
		return shca_refuse(ibdev, -EOPNOTSUPP, "QP type %d is not supported", type);
	}

	if ((!init->send_cq && type != IB_QPT_XRC_TGT) || (!init->recv_cq && !xrc))
		return shca_refuse(ibdev, -EINVAL, "the QP lacks a CQ");
	if (xrc && init->srq)
		return shca_refuse(ibdev, -EINVAL, "an XRC QP takes no SRQ");
	return 0;
}

static int shca_check_qp_sizes(struct ib_device *ibdev, const struct ib_qp_init_attr *init)
{
	const struct ib_qp_cap *cap = &init->cap;
	int err;

	if (init->create_flags || init->rwq_ind_tbl)
		return shca_refuse(ibdev, -EOPNOTSUPP,
				   "QP creation flags and RSS are not supported");
	err = shca_check_range(ibdev, "max_send_wr", cap->max_send_wr, 0, SHCA_MAX_WR) ?:
	      shca_check_range(ibdev, "max_send_sge", cap->max_send_sge, 0, SHCA_MAX_SGE) ?:
	      shca_check_range(ibdev, "max_inline_data", cap->max_inline_data, 0, SHCA_MAX_INLINE);
	if (err || init->srq)
		return err;
	return shca_check_range(ibdev, "max_recv_wr", cap->max_recv_wr, 0, SHCA_MAX_WR) ?:
	       shca_check_range(ibdev, "max_recv_sge", cap->max_recv_sge, 0, SHCA_MAX_SGE);
}

/*
 * Finds the RD domain of a new QP: its PD, or a file. Processes that can open the same file share a
 * domain, as they do for XRC.
 */
static int shca_enter_rd_domain(struct shca_verbs_qp *vqp, const struct ib_qp_init_attr *init,
				struct ib_udata *udata, struct shca_qp_origin *origin)
{
	struct ib_device *ibdev = vqp->ibqp.device;
	struct shca_create_qp_cmd cmd;
	int err = shca_get_command(udata, &cmd, sizeof(cmd));
	struct file *file;

	if (err)
		return err;
	if (cmd.kind != SHCA_QP_RD && (cmd.kind != SHCA_QP_EEC || init->srq))
		return shca_refuse(ibdev, -EINVAL, "neither an RD QP, nor an EEC with no SRQ");

	origin->kind = cmd.kind;
	origin->rd_domain = vqp->ibqp.pd;
	if (cmd.domain_fd == -1)
		return 0;

	file = fget(cmd.domain_fd);
	if (!file)
		return shca_refuse(ibdev, -EBADF, "the RD domain's file is not open");

	if (S_ISREG(file_inode(file)->i_mode)) {
		vqp->rd_domain = file->f_path;
		path_get(&vqp->rd_domain);
		origin->rd_domain = file_inode(file);
	}
	fput(file);
	if (!vqp->rd_domain.dentry)
		return shca_refuse(ibdev, -EINVAL, "an RD domain needs a regular file");
	return 0;
}

static void shca_leave_rd_domain(struct shca_verbs_qp *vqp)
{
	if (vqp->rd_domain.dentry)
		path_put(&vqp->rd_domain);
}

static void shca_destroy_unlisted_qp(struct shca_verbs_qp *vqp)
{
	guard(mutex)(&vqp->lock);

	shca_uncharge_object(vqp->ibqp.device, SHCA_QP, !vqp->qp->access_ctx.kernel);
	shca_qp_destroy(vqp->qp);
	vqp->qp = NULL;
	shca_leave_rd_domain(vqp);
}

static int shca_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct shca_hca *hca = to_shca_hca(ibqp->device);
	struct shca_qp *qp = to_shca_qp(ibqp);
	struct shca_cq *mad_cq = shca_qp_is_mgmt(qp) ? qp->recv_cq : NULL;

	/*
	 * The RDMA core destroys QP 0 and QP 1 without draining them, while its handlers on their
	 * one CQ may still be posting to them.
	 */
	if (mad_cq)
		shca_cq_pause_polls(mad_cq);

	shca_doorbell_sync(qp);
	shca_doorbell_linger(qp);
	scoped_guard(mutex, &hca->qps_lock)
		xa_erase(&hca->qps, to_shca_verbs_qp(ibqp)->index);
	shca_destroy_unlisted_qp(to_shca_verbs_qp(ibqp));

	if (mad_cq)
		shca_cq_resume_polls(mad_cq);
	return 0;
}

static int shca_list_qp(struct shca_verbs_qp *vqp, const struct shca_qp_origin *origin)
{
	vqp->net = origin->net;
	if (origin->user)
		get_task_comm(vqp->owner, current->group_leader);
	else
		strscpy(vqp->owner, vqp->ibqp.res.kern_name ?: "", sizeof(vqp->owner));
	return xa_alloc(&to_shca_hca(vqp->ibqp.device)->qps, &vqp->index, vqp, xa_limit_31b,
			GFP_KERNEL);
}

static int shca_respond_with_rings(const struct shca_qp *qp, struct ib_udata *udata)
{
	struct rxe_create_qp_resp response = {};

	if (!shca_ext(qp)->is_target)
		response.sq_mi = shca_ring_mminfo(&qp->sq.ring);
	if (shca_qp_has_rq(qp))
		response.rq_mi = shca_ring_mminfo(&qp->rq.ring);
	return shca_respond(udata, &response, sizeof(response));
}

static int shca_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct shca_qp_origin origin = {
		.ucontext = shca_ucontext_of(udata),
		.user = udata || init->qp_type == IB_QPT_XRC_TGT,
		.extensions = shca_extensions(udata),
	};
	struct shca_verbs_qp *vqp = to_shca_verbs_qp(ibqp);
	struct shca_qp *qp;
	int err;

	if (origin.user) {
		origin.process = task_tgid(current);
		origin.net = shca_net_id(current->nsproxy->net_ns);
	}

	err = shca_check_ucontext(udata) ?: shca_check_qp_type(ibqp->device, init, &origin) ?:
	      shca_check_qp_sizes(ibqp->device, init);
	if (!err && init->qp_type == IB_QPT_DRIVER)
		err = shca_enter_rd_domain(vqp, init, udata, &origin);
	else if (!err)
		err = shca_check_no_udata(udata);
	err = err ?: shca_charge_object(ibqp->device, SHCA_QP, origin.user);
	if (err)
		goto err_domain;

	qp = shca_qp_create(&to_shca_hca(ibqp->device)->transport, ibqp, init, &origin);
	err = PTR_ERR_OR_ZERO(qp);
	if (err)
		goto err_quota;

	vqp->qp = qp;
	mutex_init(&vqp->lock);
	err = (udata ? shca_respond_with_rings(qp, udata) : 0) ?: shca_list_qp(vqp, &origin);
	if (err)
		shca_destroy_unlisted_qp(vqp);
	return err;

err_quota:
	shca_uncharge_object(ibqp->device, SHCA_QP, origin.user);
err_domain:
	shca_leave_rd_domain(vqp);
	return err;
}

/*
 * The RDMA core resolves the peer's MAC address for an AH, but not for an IB_QPT_DRIVER QP. So this
 * creates an AH just to have @attr filled in.
 */
static int shca_resolve_peer(struct ib_qp *ibqp, struct rdma_ah_attr *attr)
{
	struct ib_ah *ah = rdma_create_user_ah(ibqp->pd, attr, NULL);

	if (!IS_ERR(ah))
		rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
	return PTR_ERR_OR_ZERO(ah);
}

static int shca_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			  struct ib_udata *udata)
{
	struct shca_qp *qp = to_shca_qp(ibqp);
	int err = shca_check_ucontext(udata) ?: shca_check_no_udata(udata);

	if (!err && udata && shca_ext(qp)->is_eec && (mask & IB_QP_AV))
		err = shca_resolve_peer(ibqp, &attr->ah_attr);
	if (err)
		return err;

	return shca_qp_modify(qp, attr, mask);
}

static int shca_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			 struct ib_qp_init_attr *init)
{
	struct shca_verbs_qp *vqp = to_shca_verbs_qp(ibqp);

	guard(mutex)(&vqp->lock);

	/*
	 * The QP is being destroyed. An error would make "rdma resource show" stop before it has
	 * listed the other QPs.
	 */
	if (!vqp->qp) {
		*attr = (struct ib_qp_attr){ .qp_state = IB_QPS_RESET };
		return 0;
	}

	shca_qp_query(vqp->qp, attr);
	*init = (struct ib_qp_init_attr){
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = attr->cap,
		.sq_sig_type = vqp->qp->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
		.port_num = attr->port_num,
	};
	return 0;
}

static int shca_attach_mcast(struct ib_qp *ibqp, union ib_gid *mgid, u16 lid)
{
	return shca_multicast_attach(to_shca_qp(ibqp), mgid);
}

static int shca_detach_mcast(struct ib_qp *ibqp, union ib_gid *mgid, u16 lid)
{
	return shca_multicast_detach(to_shca_qp(ibqp), mgid);
}

bool shca_hca_inject_failure(struct shca_hca *hca, u32 qpn, enum shca_cause cause)
{
	struct ib_event event = { .device = &hca->ibdev, .event = IB_EVENT_DEVICE_FATAL };
	struct shca_verbs_qp *vqp;
	unsigned long index;
	bool found = !qpn;

	if (cause == SHCA_CAUSE_DEVICE_FATAL) {
		atomic_inc(&hca->fatal_errors);
		ib_dispatch_event(&event);
	}

	guard(mutex)(&hca->qps_lock);

	xa_for_each(&hca->qps, index, vqp) {
		if (shca_qp_is_mgmt(vqp->qp) || (qpn && vqp->qp->entry.id != qpn))
			continue;
		shca_qp_inject_failure(vqp->qp, cause);
		found = true;
		cond_resched();
	}
	return found;
}

/*
 * Waits until storage ULPs have polled their flushed receives. NVMe-oF cancels its commands for a
 * flushed receive only until it learns that the device is going. After that it would wait for them
 * to time out.
 */
static void shca_wait_for_storage_ulps(struct shca_hca *hca) __must_hold(&hca->qps_lock)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(NOTICE_MS), index;
	struct shca_verbs_qp *vqp;

	xa_for_each(&hca->qps, index, vqp)
		while (vqp->qp->storage_ulp && time_before(jiffies, deadline) &&
		       !(shca_task_idle(&vqp->qp->task) && shca_cq_is_empty(vqp->qp->recv_cq)))
			fsleep(USEC_PER_MSEC);

	/*
	 * The NVMe-oF host handles completions in the softirq that polled them. A grace period
	 * waits for that softirq to end.
	 */
	synchronize_rcu_expedited();
}

void shca_hca_abandon_qps(struct shca_hca *hca)
{
	struct shca_verbs_qp *vqp;
	unsigned long index;

	guard(mutex)(&hca->qps_lock);

	xa_for_each(&hca->qps, index, vqp) {
		if (!shca_qp_is_mgmt(vqp->qp))
			shca_qp_abandon(vqp->qp);
		cond_resched();
	}
	shca_wait_for_storage_ulps(hca);
}

const struct ib_device_ops shca_qp_ops = {
	.attach_mcast = shca_attach_mcast,
	.create_qp = shca_create_qp,
	.destroy_qp = shca_destroy_qp,
	.detach_mcast = shca_detach_mcast,
	.modify_qp = shca_modify_qp,
	.query_qp = shca_query_qp,

	INIT_RDMA_OBJ_SIZE(ib_qp, shca_verbs_qp, ibqp),
};
