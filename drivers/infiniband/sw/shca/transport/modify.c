// SPDX-License-Identifier: GPL-2.0
/* Querying and modifying a QP. A modify pauses the QP, checks everything, and commits last. */
#include "transport/complete.h"
#include "transport/ext/ext.h"
#include "transport/migration.h"
#include "transport/req/doorbell.h"
#include "transport/state.h"

#define QP_ACCESS	(IB_ACCESS_LOCAL_WRITE | SHCA_REMOTE_ACCESS)

#define MAX_TIME_CODE	31
#define MAX_RETRIES	7

static bool shca_modify_values_ok(const struct shca_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	u8 num_ports = qp->transport->num_ports;
	const struct {
		int bit;
		const char *name;
		u32 value, min, max;
	} ranges[] = {
		{ IB_QP_STATE, "qp_state", attr->qp_state, IB_QPS_RESET, IB_QPS_ERR },
		{ IB_QP_PORT, "port_num", attr->port_num, 1, num_ports },
		{ IB_QP_PKEY_INDEX, "pkey_index", attr->pkey_index, 0, SHCA_PKEY_TABLE_LEN - 1 },
		{ IB_QP_PATH_MTU, "path_mtu", attr->path_mtu, IB_MTU_256, IB_MTU_4096 },
		{ IB_QP_DEST_QPN, "dest_qp_num", attr->dest_qp_num, 0, SHCA_QPN_MASK },
		{ IB_QP_TIMEOUT, "timeout", attr->timeout, 0, MAX_TIME_CODE },
		{ IB_QP_MIN_RNR_TIMER, "min_rnr_timer", attr->min_rnr_timer, 0, MAX_TIME_CODE },
		{ IB_QP_RETRY_CNT, "retry_cnt", attr->retry_cnt, 0, MAX_RETRIES },
		{ IB_QP_RNR_RETRY, "rnr_retry", attr->rnr_retry, 0, MAX_RETRIES },
		{ IB_QP_MAX_QP_RD_ATOMIC, "max_rd_atomic", attr->max_rd_atomic,
		  0, SHCA_MAX_RD_ATOMIC },
		{ IB_QP_MAX_DEST_RD_ATOMIC, "max_dest_rd_atomic", attr->max_dest_rd_atomic,
		  0, SHCA_MAX_RD_ATOMIC },
		{ IB_QP_PATH_MIG_STATE, "path_mig_state", attr->path_mig_state,
		  IB_MIG_MIGRATED, IB_MIG_ARMED },
		{ IB_QP_ALT_PATH, "alt_port_num", attr->alt_port_num, 1, num_ports },
		{ IB_QP_ALT_PATH, "alt_pkey_index", attr->alt_pkey_index,
		  0, SHCA_PKEY_TABLE_LEN - 1 },
		{ IB_QP_ALT_PATH, "alt_timeout", attr->alt_timeout, 0, MAX_TIME_CODE },
		{ IB_QP_RATE_LIMIT, "rate_limit", attr->rate_limit ?: U32_MAX, SHCA_MIN_RATE_LIMIT,
		  U32_MAX },
	};

	for (int i = 0; i < ARRAY_SIZE(ranges); i++)
		if ((mask & ranges[i].bit) &&
		    shca_check_range(qp->ibqp->device, ranges[i].name, ranges[i].value,
				     ranges[i].min, ranges[i].max))
			return false;
	return true;
}

static int shca_modify_merge_attr(const struct shca_qp *qp, struct shca_qp_attr *to,
				  const struct ib_qp_attr *from, int mask)
{
	if (mask & IB_QP_DEST_QPN)
		to->dest_qpn = from->dest_qp_num;
	if (mask & IB_QP_QKEY)
		to->qkey = from->qkey;
	if (mask & IB_QP_ACCESS_FLAGS)
		to->access = from->qp_access_flags & QP_ACCESS;
	if (mask & IB_QP_PATH_MTU)
		to->mtu = ib_mtu_enum_to_int(from->path_mtu);
	if (mask & IB_QP_PKEY_INDEX)
		to->pkey_index = from->pkey_index;
	if (mask & IB_QP_TIMEOUT)
		to->timeout = from->timeout;
	if (mask & IB_QP_RETRY_CNT)
		to->retry_cnt = from->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		to->rnr_retry = from->rnr_retry;
	if (mask & IB_QP_MIN_RNR_TIMER)
		to->min_rnr_timer = from->min_rnr_timer;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		to->max_rd_atomic = from->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		to->max_dest_rd_atomic = from->max_dest_rd_atomic;
	if (mask & IB_QP_RATE_LIMIT)
		to->rate_limit = from->rate_limit;
	if (mask & IB_QP_STATE)
		to->notify_drained = (mask & IB_QP_EN_SQD_ASYNC_NOTIFY) &&
				     from->en_sqd_async_notify;

	return mask & IB_QP_AV ? shca_av_init(qp->ibqp->device, qp->port, &to->av, &from->ah_attr) :
	       0;
}

static int shca_modify_check_transition(const struct shca_qp *qp, const struct ib_qp_attr *attr,
					int mask, enum ib_qp_state next)
{
	if ((mask & IB_QP_CUR_STATE) && attr->cur_qp_state != qp->state)
		return shca_qp_refuse(qp, -EINVAL, "the state is %d, not cur_qp_state", qp->state);
	if (qp->draining && (next == IB_QPS_SQD || next == IB_QPS_RTS))
		return shca_qp_refuse(qp, -EINVAL, "the send queue is still draining");
	if (mask == IB_QP_RATE_LIMIT)
		return 0;
	if (ib_modify_qp_is_ok(qp->state, next, shca_ext(qp)->checked_as ?: qp->ibqp->qp_type,
			       mask & ~(IB_QP_RATE_LIMIT | shca_ext(qp)->mask_ignored)))
		return 0;
	return shca_qp_refuse(qp, -EINVAL, "attribute mask %#x cannot take state %d to %d", mask,
			      qp->state, next);
}

/*
 * Makes @qp share the struct shca_peer for @av. This is not undone, so no step of modify_qp that
 * can fail may come after it.
 */
static int shca_modify_change_peer(struct shca_qp *qp, const struct shca_av *av)
{
	struct shca_peer *peer = shca_peer_get(&qp->transport->peers, av);

	if (!peer)
		return -ENOMEM;

	shca_peer_put(&qp->transport->peers, qp->peer);
	qp->peer = peer;
	return 0;
}

static int shca_qp_modify_paused(struct shca_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	enum ib_qp_state next = mask & IB_QP_STATE ? attr->qp_state : qp->state;
	struct shca_qp_attr merged = qp->attr;
	struct shca_alternate alternate;
	int err;

	err = shca_modify_check_transition(qp, attr, mask, next) ?:
	      shca_modify_merge_attr(qp, &merged, attr, mask) ?:
	      shca_migration_prepare(qp, attr, mask, &alternate) ?:
	      shca_replies_reserve(&qp->resp, merged.max_dest_rd_atomic);
	if (!err && next == IB_QPS_RTS && shca_qp_reliable(qp))
		err = shca_requester_reserve(&qp->req);
	if (!err && (mask & IB_QP_AV) && shca_qp_reliable(qp))
		err = shca_modify_change_peer(qp, &merged.av);
	if (err)
		return err;

	qp->attr = merged;
	qp->access_ctx.remote_access = merged.access;
	if (mask & IB_QP_RATE_LIMIT)
		qp->tx.pacer.paced_until = 0;
	if (mask & IB_QP_PORT)
		shca_qp_set_port(qp, qp->transport->ports[attr->port_num - 1]);
	if (qp->state == IB_QPS_INIT && next == IB_QPS_RTR)
		shca_responder_start(qp, mask & IB_QP_RQ_PSN ? attr->rq_psn & SHCA_PSN_MASK : 0);
	if (qp->state == IB_QPS_RTR && next == IB_QPS_RTS)
		shca_requester_start(qp, attr->sq_psn & SHCA_PSN_MASK);
	shca_migration_commit(qp, attr, mask, &alternate);

	if (qp->state == IB_QPS_SQE && next == IB_QPS_RTS) {
		/*
		 * Flush only the WQEs that are there now, since the user could go on posting for
		 * ever.
		 */
		u32 end = shca_sq_head(&qp->sq);

		while (shca_flush(qp) && (s32)(end - qp->sq.tail) > 0)
			cond_resched();
		/* The flush may have overrun the CQ. */
		if (qp->state == IB_QPS_ERR)
			return 0;
		shca_requester_start(qp, qp->req.sent_psn);
	}

	if (next == IB_QPS_ERR && qp->state != IB_QPS_SQE)
		shca_qp_record_failure(qp, SHCA_CAUSE_OWNER, 0, NULL);
	shca_qp_set_state(qp, next);
	return 0;
}

int shca_qp_modify(struct shca_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	bool paces = qp->extensions & SHCA_EXT_RATE_LIMIT;
	int err;

	if (mask & ~(IB_QP_ATTR_STANDARD_BITS | (paces ? IB_QP_RATE_LIMIT : 0)))
		return shca_qp_refuse(qp, -EOPNOTSUPP, "mask %#x has unsupported attributes", mask);
	if (mask & IB_QP_CAP)
		return shca_qp_refuse(qp, -EINVAL, "a QP cannot be resized");
	if (!shca_modify_values_ok(qp, attr, mask))
		return -EINVAL;

	shca_doorbell_sync(qp);
	shca_qp_pause(qp);
	err = shca_qp_modify_paused(qp, attr, mask);
	shca_qp_resume(qp, SHCA_QP_WORK);

	/* After this, storage targets free the CM ID that their event handler uses. */
	if ((mask & IB_QP_STATE) &&
	    (attr->qp_state == IB_QPS_ERR || attr->qp_state == IB_QPS_RESET))
		shca_events_flush(&qp->events);
	return err;
}

static void shca_qp_read_attr(const struct shca_qp *qp, struct ib_qp_attr *attr)
{
	*attr = (struct ib_qp_attr){
		.qp_state = qp->state,
		.cur_qp_state = qp->state,
		.path_mtu = ib_mtu_int_to_enum(qp->attr.mtu),
		.qkey = qp->attr.qkey,
		.rq_psn = qp->resp.psn & SHCA_PSN_MASK,
		.sq_psn = qp->req.sent_psn & SHCA_PSN_MASK,
		.dest_qp_num = qp->attr.dest_qpn,
		.qp_access_flags = qp->attr.access,
		.pkey_index = qp->attr.pkey_index,
		.en_sqd_async_notify = qp->attr.notify_drained,
		.sq_draining = qp->draining,
		.max_rd_atomic = qp->attr.max_rd_atomic,
		.max_dest_rd_atomic = qp->attr.max_dest_rd_atomic,
		.min_rnr_timer = qp->attr.min_rnr_timer,
		.port_num = qp->port->index + 1,
		.timeout = qp->attr.timeout,
		.retry_cnt = qp->attr.retry_cnt,
		.rnr_retry = qp->attr.rnr_retry,
		.rate_limit = qp->attr.rate_limit,
	};
	shca_av_query(qp->port, &qp->attr.av, &attr->ah_attr);
	shca_migration_query(qp, attr);
	shca_qp_get_cap(qp, &attr->cap);
}

/*
 * Any user can query through "rdma resource", so this does not pause the QP. It excludes only
 * modify_qp.
 */
void shca_qp_query(struct shca_qp *qp, struct ib_qp_attr *attr)
{
	guard(mutex)(&qp->pause_lock);

	/* The PSNs and the state may change meanwhile. */
	data_race((shca_qp_read_attr(qp, attr), 0));
}
