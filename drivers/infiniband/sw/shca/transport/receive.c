// SPDX-License-Identifier: GPL-2.0
/* The checks that every burst must pass, and putting a connection's bursts in order. */
#include "transport/datagram.h"
#include "transport/receive.h"
#include "transport/state.h"

/* The requester or the responder. */
struct half {
	enum shca_verdict (*receive)(struct shca_qp *qp, struct shca_burst *burst);
	void (*gap)(struct shca_qp *qp);
	struct shca_early *early;
	enum shca_timer timer;
};

static struct half requester(struct shca_qp *qp)
{
	return (struct half){
		shca_requester_receive, shca_requester_gap, &qp->req.early, SHCA_TIMER_RESPONSE_GAP
	};
}

static struct half responder(struct shca_qp *qp)
{
	return (struct half){
		shca_responder_receive, shca_responder_gap, &qp->resp.early, SHCA_TIMER_REQUEST_GAP
	};
}

static void time_gap(struct shca_qp *qp, struct half half)
{
	bool lossy = shca_now(&qp->timers) < half.early->lossy_until;

	shca_timer_start(&qp->timers, half.timer,
			 lossy ? SHCA_LOSSY_GAP_WAIT_NS : SHCA_GAP_WAIT_NS);
}

/* Go on with the early bursts up to the next gap, and give that its time. */
static void catch_up(struct shca_qp *qp, struct half half)
{
	struct shca_held *held;

	while ((held = shca_early_take(half.early))) {
		if (half.receive(qp, &held->burst) == SHCA_EARLY) {
			shca_early_put_back(half.early, held);
			if (!shca_timer_running(&qp->timers, half.timer))
				time_gap(qp, half);
			return;
		}
		shca_held_free(held);
		shca_timer_stop(&qp->timers, half.timer);
	}
}

static void give_up(struct shca_qp *qp, struct half half)
{
	half.early->lossy_until = shca_now(&qp->timers) + SHCA_LOSSY_FOR_NS;
	half.gap(qp);
	catch_up(qp, half);
}

void shca_qp_gap_expired(struct shca_qp *qp, enum shca_timer timer)
{
	give_up(qp, timer == SHCA_TIMER_REQUEST_GAP ? responder(qp) : requester(qp));
}

static void keep(struct shca_qp *qp, struct half half, struct shca_burst *burst)
{
	if (half.early->count == SHCA_MAX_EARLY) {
		give_up(qp, half);
		if (qp->state == IB_QPS_ERR || half.receive(qp, burst) == SHCA_DONE)
			return;
	}

	if (shca_early_keep(half.early, burst))
		shca_count(qp->port, SHCA_RX_EARLY, burst->packets);
	else
		shca_drop(qp->port, SHCA_DROP_AFTER_GAP, burst->packets);
}

static __always_inline void receive_in_order(struct shca_qp *qp, struct half half,
					     struct shca_burst *burst)
{
	if (half.receive(qp, burst) == SHCA_EARLY)
		keep(qp, half, burst);
	if (half.early->count)
		catch_up(qp, half);
}

static void receive_response(struct shca_qp *qp, struct shca_burst *burst)
{
	if (shca_qp_sends(qp))
		receive_in_order(qp, requester(qp), burst);
	else
		shca_drop(qp->port, SHCA_DROP_QP_STATE, burst->packets);
}

static void receive_request(struct shca_qp *qp, struct shca_burst *burst)
{
	/* This stands in for the connection manager's last message, should that be lost. */
	if (qp->state == IB_QPS_RTR && !qp->resp.established) {
		qp->resp.established = true;
		shca_qp_raise(qp, IB_EVENT_COMM_EST);
	}
	receive_in_order(qp, responder(qp), burst);
}

/* The GSI QP belongs to every partition of its port, and partitions mean nothing to QP 0. */
static int match_pkey(const struct shca_qp *qp, u16 pkey)
{
	u16 index = qp->attr.pkey_index;

	if (qp->entry.id == SHCA_SMI_QPN)
		return 0;
	if (qp->entry.id == SHCA_GSI_QPN)
		return shca_port_find_pkey(qp->port, pkey);
	return shca_pkey_match(shca_port_pkey(qp->port, index), pkey) ? index : -ENOENT;
}

static bool from_peer(const struct shca_qp *qp, const struct shca_origin *origin)
{
	if (!shca_is_roce(qp->port))
		return !((origin->route.slid ^ qp->attr.av.dlid) & ~READ_ONCE(qp->port->path_mask));

	return !memcmp(&origin->sgid, &qp->attr.av.dgid, sizeof(origin->sgid)) &&
	       !memcmp(&origin->dgid, &qp->attr.av.sgid, sizeof(origin->dgid)) &&
	       (origin->network_type == RDMA_NETWORK_ROCE_V1) == qp->attr.av.v1;
}

void shca_qp_receive(struct shca_qp *qp, struct shca_burst *burst)
{
	int pkey_index = match_pkey(qp, burst->hdr.pkey);

	qp->stats.rx_packets += burst->packets;
	qp->stats.rx_bytes += burst->length;

	if (shca_opcode_service(burst->hdr.opcode) != qp->service)
		shca_drop(qp->port, SHCA_DROP_WRONG_SERVICE, burst->packets);
	else if (!shca_qp_receives(qp))
		shca_drop(qp->port, SHCA_DROP_QP_STATE, burst->packets);
	else if (pkey_index < 0)
		shca_drop_from(qp->port, SHCA_DROP_BAD_PKEY, burst->packets, burst->origin,
			       burst->hdr.pkey);
	else if (qp->service == IB_OPCODE_UD)
		shca_datagram_receive(qp, burst, pkey_index);
	else if (!from_peer(qp, burst->origin))
		shca_drop_from(qp->port, SHCA_DROP_WRONG_PEER, burst->packets, burst->origin, 0);
	else if (shca_hdr_flags(&burst->hdr) & SHCA_RESPONSE)
		receive_response(qp, burst);
	else
		receive_request(qp, burst);
}
