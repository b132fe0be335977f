// SPDX-License-Identifier: GPL-2.0
/* The life of a QP. */
#include "transport/state.h"
#include "transport/turn.h"

int shca_transport_init(struct shca_transport *transport, struct shca_port *port,
			const struct shca_clock *clock)
{
	int err;

	/* The GSI QP comes on top of those that consumers may have. */
	err = shca_table_init(&transport->qps, SHCA_MAX_QP + 1);
	if (err)
		return err;

	err = shca_table_init(&transport->keys, SHCA_MAX_MR);
	if (err) {
		shca_table_destroy(&transport->qps);
		return err;
	}

	transport->port = port;
	transport->clock = clock;
	port->receiver = transport;
	port->receive = shca_transport_receive;
	return 0;
}

void shca_transport_destroy(struct shca_transport *transport)
{
	shca_table_destroy(&transport->keys);
	shca_table_destroy(&transport->qps);
}

static int create_queues(struct shca_qp *qp, const struct ib_qp_cap *cap,
			 struct ib_ucontext *context)
{
	u32 recv_sge = max(cap->max_recv_sge, 1U);
	int err;

	qp->recv_wqe = kmalloc(struct_size(qp->recv_wqe, sge, recv_sge), GFP_KERNEL_ACCOUNT);
	if (!qp->recv_wqe)
		return -ENOMEM;

	err = shca_sq_init(&qp->sq, cap, context);
	if (err)
		goto err_wqe;

	err = shca_rq_init(&qp->rq, cap->max_recv_wr, recv_sge, context);
	if (err)
		goto err_sq;
	return 0;

err_sq:
	shca_sq_destroy(&qp->sq);
err_wqe:
	kfree(qp->recv_wqe);
	return err;
}

static void destroy_queues(struct shca_qp *qp)
{
	shca_rq_destroy(&qp->rq);
	shca_sq_destroy(&qp->sq);
	kfree(qp->recv_wqe);
}

void shca_qp_get_cap(const struct shca_qp *qp, struct ib_qp_cap *cap)
{
	cap->max_send_wr = qp->sq.mask;
	cap->max_send_sge = qp->sq.max_sge;
	cap->max_inline_data = qp->sq.max_inline;
	cap->max_recv_wr = qp->rq.ring.mask;
	cap->max_recv_sge = qp->rq.max_sge;
}

struct shca_qp *shca_qp_create(struct shca_transport *transport, struct ib_qp *ibqp,
			       struct ib_qp_init_attr *init, struct ib_ucontext *context)
{
	struct shca_qp *qp = kzalloc(sizeof(*qp), GFP_KERNEL_ACCOUNT);
	int err;

	if (!qp)
		return ERR_PTR(-ENOMEM);

	qp->ibqp = ibqp;
	qp->transport = transport;
	qp->port = transport->port;
	qp->domain.keys = &transport->keys;
	qp->domain.pd = ibqp->pd;
	qp->domain.kernel = !context;
	qp->send_cq = to_shca_cq(init->send_cq);
	qp->recv_cq = to_shca_cq(init->recv_cq);
	qp->service = init->qp_type == IB_QPT_RC ? IB_OPCODE_RC : IB_OPCODE_UD;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->attr.mtu = SHCA_MAX_PAYLOAD;

	mutex_init(&qp->pause_lock);
	shca_task_init(&qp->events, shca_qp_call_event_handler);
	shca_early_init(&qp->req.early);
	shca_early_init(&qp->resp.early);
	shca_qp_turns_init(qp);
	shca_transmitter_reset(qp);

	err = create_queues(qp, &init->cap, context);
	if (err)
		goto err_free;

	if (init->qp_type == IB_QPT_GSI)
		err = shca_table_add_as(&transport->qps, &qp->entry, SHCA_GSI_QPN);
	else
		err = shca_table_add(&transport->qps, &qp->entry);
	if (err)
		goto err_queues;

	ibqp->qp_num = qp->entry.id;
	shca_qp_get_cap(qp, &init->cap);
	return qp;

err_queues:
	destroy_queues(qp);
err_free:
	kfree(qp);
	return ERR_PTR(err);
}

void shca_qp_destroy(struct shca_qp *qp)
{
	shca_table_remove(&qp->transport->qps, &qp->entry);
	shca_qp_turns_stop(qp);
	shca_task_pause(&qp->events);
	shca_qp_set_state(qp, IB_QPS_RESET);

	destroy_queues(qp);
	kfree(qp->resp.replies);
	/* Those who have just found it in the table touch only its task and inbox. */
	kfree_rcu(qp, rcu);
}
