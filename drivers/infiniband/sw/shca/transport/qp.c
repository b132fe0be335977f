// SPDX-License-Identifier: GPL-2.0
/* Creating, finding and destroying QPs. */
#include "transport/ext/ext.h"
#include "transport/run.h"
#include "transport/state.h"

/* QPs have a cache of their own, since kmalloc() would round their size up by a third. */
static struct kmem_cache *qp_cache;

int shca_transport_module_init(void)
{
	qp_cache = KMEM_CACHE(shca_qp, SLAB_ACCOUNT);
	return qp_cache ? 0 : -ENOMEM;
}

void shca_transport_module_exit(void)
{
	rcu_barrier();
	kmem_cache_destroy(qp_cache);
}

int shca_transport_init(struct shca_transport *transport, struct shca_port *port,
			const struct shca_clock *clock)
{
	int err;

	/*
	 * User space and the kernel each have a full quota of QPs and MRs, so the tables hold twice
	 * the device's limits.
	 */
	err = shca_table_init(&transport->qps, 2 * SHCA_MAX_QP);
	if (err)
		return err;

	err = shca_table_init(&transport->keys, 2 * SHCA_MAX_MR + SHCA_MAX_MW);
	if (err)
		goto err_qps;

	err = shca_table_init(&transport->srqs, SHCA_MAX_SRQ);
	if (err)
		goto err_keys;

	err = shca_table_init(&transport->ahs, SHCA_MAX_AH);
	if (err)
		goto err_srqs;

	spin_lock_init(&transport->rd_lock);
	shca_groups_init(&transport->groups);
	shca_peers_init(&transport->peers);
	shca_shaper_init(&transport->shaper);
	transport->clock = clock;
	shca_transport_add_port(transport, port);
	return 0;

err_srqs:
	shca_table_destroy(&transport->srqs);
err_keys:
	shca_table_destroy(&transport->keys);
err_qps:
	shca_table_destroy(&transport->qps);
	return err;
}

void shca_transport_add_port(struct shca_transport *transport, struct shca_port *port)
{
	transport->ports[transport->num_ports++] = port;
	port->receiver = transport;
	port->receive = shca_transport_receive;
	port->owns = shca_transport_owns;
}

void shca_transport_destroy(struct shca_transport *transport)
{
	shca_table_destroy(&transport->ahs);
	shca_table_destroy(&transport->srqs);
	shca_table_destroy(&transport->keys);
	shca_table_destroy(&transport->qps);
}

static int shca_qp_create_queues(struct shca_qp *qp, const struct ib_qp_cap *cap,
				 struct ib_ucontext *ucontext)
{
	u32 recv_sge = qp->srq ? qp->srq->rq.max_sge : max(cap->max_recv_sge, 1U);
	bool has_rq = !qp->srq && !shca_ext(qp)->is_target && qp->service != SHCA_OPCODE_XRC;
	int err;

	/*
	 * No work requests are posted to an XRC target QP or an EE context. An EE context has one
	 * send WQE, for its copy of an RD QP's WQE.
	 */
	if (shca_ext(qp)->is_target) {
		static const struct ib_qp_cap one = { 1, 0, SHCA_MAX_SGE, 0, SHCA_MAX_INLINE };
		static const struct ib_qp_cap none;

		cap = shca_ext(qp)->is_eec ? &one : &none;
		recv_sge = SHCA_MAX_SGE;
		ucontext = NULL;
	}

	qp->recv_wqe = kmalloc(struct_size(qp->recv_wqe, sge, recv_sge), GFP_KERNEL_ACCOUNT);
	if (!qp->recv_wqe)
		return -ENOMEM;

	err = shca_sq_init(&qp->sq, cap, ucontext);
	if (err)
		goto err_wqe;

	err = has_rq ? shca_rq_init(&qp->rq, cap->max_recv_wr, recv_sge, ucontext) : 0;
	if (err)
		goto err_sq;
	return 0;

err_sq:
	shca_sq_destroy(&qp->sq);
err_wqe:
	kfree(qp->recv_wqe);
	return err;
}

static void shca_qp_destroy_queues(struct shca_qp *qp)
{
	shca_rq_destroy(&qp->rq);
	shca_sq_destroy(&qp->sq);
	kfree(qp->recv_wqe);
}

void shca_qp_get_cap(const struct shca_qp *qp, struct ib_qp_cap *cap)
{
	if (shca_ext(qp)->is_target) {
		*cap = (struct ib_qp_cap){};
		return;
	}

	cap->max_send_wr = qp->sq.mask;
	cap->max_send_sge = qp->sq.max_sge;
	cap->max_inline_data = qp->sq.max_inline;
	cap->max_recv_wr = qp->rq.ring.mask;
	cap->max_recv_sge = qp->rq.max_sge;
}

static u8 shca_qp_service_of(enum ib_qp_type type)
{
	switch (type) {
	case IB_QPT_RC:
		return IB_OPCODE_RC;
	case IB_QPT_UC:
		return IB_OPCODE_UC;
	case IB_QPT_XRC_INI:
	case IB_QPT_XRC_TGT:
		return SHCA_OPCODE_XRC;
	case IB_QPT_DRIVER:
		return IB_OPCODE_RD;
	default:
		return IB_OPCODE_UD;
	}
}

static bool shca_qp_needs_ext(const struct shca_qp *qp)
{
	return IS_ENABLED(CONFIG_SHCA_EXTENSIONS) &&
	       (qp->service == SHCA_OPCODE_XRC || qp->service == IB_OPCODE_RD);
}

/* Storage ULPs are recognised as the users of RC QPs whose receive CQ the RDMA core polls. */
static bool shca_qp_is_storage_ulp(const struct ib_qp_init_attr *init)
{
	return init->qp_type == IB_QPT_RC && init->recv_cq->wc &&
	       init->recv_cq->poll_ctx != IB_POLL_DIRECT;
}

static void shca_qp_init_access_ctx(struct shca_qp *qp, bool kernel)
{
	static atomic64_t last_id;

	qp->access_ctx = (struct shca_access_ctx){
		.keys = &qp->transport->keys,
		.pd = qp->ibqp->pd,
		.recv_pd = qp->srq ? qp->srq->ibsrq.pd : qp->ibqp->pd,
		.pager = &qp->pager,
		.id = atomic64_inc_return(&last_id),
		.kernel = kernel,
	};
}

/*
 * Returns the namespace whose datagrams a UD QP takes. A UD QP has no address, so it belongs to its
 * process's namespace. If that is the interface's namespace, the QP moves with the interface. A
 * ULP, or a process in a namespace where the device has no address, takes datagrams for any.
 */
static u32 shca_qp_net_of(struct shca_port *port, const struct shca_qp_origin *origin)
{
	if (!origin->process || !port->ops->has_gid_in)
		return 0;
	if (origin->net == READ_ONCE(port->net))
		return SHCA_NET_OF_PORT;
	return port->ops->has_gid_in(port, origin->net) ? origin->net : 0;
}

struct shca_qp *shca_qp_find(const struct shca_port *port, u32 qpn)
{
	struct shca_transport *transport = port->receiver;

	if (qpn <= SHCA_GSI_QPN)
		return rcu_dereference(transport->mgmt_qps[port->index][qpn]);
	return shca_table_find(&transport->qps, qpn, struct shca_qp);
}

static struct shca_qp __rcu **shca_qp_mgmt_slot(const struct shca_qp *qp)
{
	return &qp->transport->mgmt_qps[qp->port->index][qp->entry.id];
}

static int shca_qp_publish(struct shca_qp *qp, const struct ib_qp_init_attr *init)
{
	if (init->qp_type != IB_QPT_SMI && init->qp_type != IB_QPT_GSI)
		return shca_table_add(&qp->transport->qps, &qp->entry);

	qp->entry.id = init->qp_type == IB_QPT_SMI ? SHCA_SMI_QPN : SHCA_GSI_QPN;
	qp->port = qp->transport->ports[init->port_num - 1];
	return cmpxchg(shca_qp_mgmt_slot(qp), NULL, RCU_INITIALIZER(qp)) ? -EEXIST : 0;
}

static void shca_qp_free(struct rcu_head *rcu)
{
	struct shca_qp *qp = container_of(rcu, struct shca_qp, rcu);

	put_pid(qp->process);
	kfree(qp->ext);
	kmem_cache_free(qp_cache, qp);
}

struct shca_qp *shca_qp_create(struct shca_transport *transport, struct ib_qp *ibqp,
			       struct ib_qp_init_attr *init, const struct shca_qp_origin *origin)
{
	struct shca_qp *qp = kmem_cache_zalloc(qp_cache, GFP_KERNEL);
	int err;

	if (!qp)
		return ERR_PTR(-ENOMEM);

	qp->ibqp = ibqp;
	qp->transport = transport;
	qp->port = transport->ports[0];
	qp->srq = init->srq ? to_shca_srq(init->srq) : NULL;
	qp->send_cq = init->send_cq ? to_shca_cq(init->send_cq) : NULL;
	qp->recv_cq = init->recv_cq ? to_shca_cq(init->recv_cq) : qp->send_cq;
	qp->extensions = origin->extensions;
	qp->service = shca_qp_service_of(init->qp_type);
	qp->reliable = SHCA_SERVICE_BIT(qp->service) & SHCA_RELIABLE;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->storage_ulp = shca_qp_is_storage_ulp(init);
	qp->process = get_pid(origin->process);
	qp->net = qp->service == IB_OPCODE_UD ? shca_qp_net_of(qp->port, origin) : 0;
	qp->attr.mtu = SHCA_MAX_PAYLOAD;

	shca_qp_init_access_ctx(qp, !origin->user);
	mutex_init(&qp->pause_lock);
	shca_events_init(&qp->events, shca_qp_call_event_handler);
	shca_ooo_init(&qp->req.ooo, &transport->ooo_pool);
	shca_ooo_init(&qp->resp.ooo, &transport->ooo_pool);
	shca_qp_task_init(qp);
	shca_transmitter_reset(qp);

	err = shca_qp_needs_ext(qp) ? shca_ext_create(qp, init, origin) : 0;
	err = err ?: shca_qp_create_queues(qp, &init->cap, origin->ucontext);
	if (err)
		goto err_free;

	err = shca_qp_publish(qp, init);
	if (err)
		goto err_queues;

	ibqp->qp_num = qp->entry.id;
	shca_qp_get_cap(qp, &init->cap);
	return qp;

err_queues:
	shca_qp_destroy_queues(qp);
err_free:
	shca_qp_free(&qp->rcu);
	return ERR_PTR(err);
}

void shca_qp_destroy(struct shca_qp *qp)
{
	if (shca_qp_is_mgmt(qp))
		RCU_INIT_POINTER(*shca_qp_mgmt_slot(qp), NULL);
	else
		shca_table_remove(&qp->transport->qps, &qp->entry);
	shca_qp_task_stop(qp);
	shca_qp_set_state(qp, IB_QPS_RESET);
	shca_events_stop(&qp->events);

	shca_qp_destroy_queues(qp);
	shca_peer_put(&qp->transport->peers, qp->peer);
	kfree(qp->alternate);
	kfree(qp->resp.slots);
	kfree(qp->req.read_ends);
	/* An RCU reader that has just found the QP touches only its task, backlog and ext. */
	call_rcu(&qp->rcu, shca_qp_free);
}
