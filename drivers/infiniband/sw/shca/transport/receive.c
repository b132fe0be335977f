// SPDX-License-Identifier: GPL-2.0
/* The checks that each received burst must pass: service, QP state, P_Key and source. */
#include "transport/ext/ext.h"
#include "transport/migration.h"
#include "transport/receive.h"
#include "transport/reorder.h"
#include "transport/state.h"

static void shca_qp_receive_response(struct shca_qp *qp, struct shca_burst *burst)
{
	if (shca_qp_sends(qp))
		shca_reorder_response(qp, burst);
	else
		shca_drop(qp->port, SHCA_DROP_QP_STATE, burst->packets);
}

static void shca_qp_receive_request(struct shca_qp *qp, struct shca_burst *burst)
{
	/* IB_EVENT_COMM_EST tells the connection manager of a connection whose RTU was lost. */
	if (qp->state == IB_QPS_RTR && !qp->resp.established) {
		qp->resp.established = true;
		shca_qp_raise(qp, IB_EVENT_COMM_EST);
	}

	/*
	 * A request shows that the peer is alive. The responses that our requesters await may be
	 * queued behind the peer's requests, so record this for their timers.
	 */
	if (qp->peer && READ_ONCE(qp->peer->longest_wait))
		shca_peer_heard(qp->peer, shca_now(&qp->timers));
	shca_reorder_request(qp, burst);
}

/*
 * Returns the matching P_Key's index, or -ENOENT. QP 1 is in each partition of its port, and QP 0
 * ignores partitions.
 */
static int shca_qp_match_pkey(const struct shca_qp *qp, u16 pkey)
{
	u16 index = qp->attr.pkey_index;

	if (qp->entry.id == SHCA_SMI_QPN)
		return 0;
	if (qp->entry.id == SHCA_GSI_QPN)
		return shca_port_find_pkey(qp->port, pkey);
	return shca_pkey_match(shca_port_pkey(qp->port, index), pkey) ? index : -ENOENT;
}

static bool shca_qp_from_peer(const struct shca_qp *qp, const struct shca_burst *burst)
{
	const struct shca_origin *origin = burst->origin;

	if (!shca_is_roce(qp->port))
		return shca_av_is_native_source(&qp->attr.av, burst);

	return shca_same_gid(&origin->sgid, &qp->attr.av.dgid) &&
	       shca_same_gid(&origin->dgid, &qp->attr.av.sgid) &&
	       shca_same_scope(&origin->scope, &qp->attr.av.scope) &&
	       (origin->network_type == RDMA_NETWORK_ROCE_V1) == qp->attr.av.v1;
}

static bool shca_qp_is_for_service(const struct shca_qp *qp, const struct shca_hdr *hdr)
{
	const struct shca_ext_ops *ext = shca_ext(qp);

	if (shca_hdr_op(hdr) == SHCA_OP_CNP)
		return hdr->opcode == shca_cnp_opcode(qp->port) &&
		       !(ext->no_requests && ext->no_responses) &&
		       (qp->service != IB_OPCODE_UD || !shca_is_roce(qp->port));
	if (shca_hdr_flags(hdr) & SHCA_RESPONSE ? ext->no_responses : ext->no_requests)
		return false;
	return shca_opcode_service(hdr->opcode) == qp->service;
}

/*
 * Sends a CNP for a CE or FECN mark or for our own backlog, and slows down for a BECN. On RoCE, the
 * FECN and BECN bits of the BTH are ignored.
 */
static void shca_qp_handle_ecn(struct shca_qp *qp, const struct shca_burst *burst,
			       const struct shca_av *av, u32 qpn)
{
	u8 marks = shca_is_roce(qp->port) ? 0 : burst->hdr.fecn_becn;

	if (burst->origin->congested || burst->origin->backlogged || (marks & SHCA_FECN))
		shca_pacer_send_cnp(qp, burst, av, qpn);
	if (burst->origin->backlogged)
		shca_note_trait(qp, SHCA_TRAIT_OUTRUNS_US);
	if (marks & SHCA_BECN)
		shca_pacer_slow_down(qp, av, qpn);
}

/*
 * On InfiniBand a UD QP takes part in congestion control, with the sender of each packet as its
 * peer.
 */
static noinline void shca_qp_handle_datagram_ecn(struct shca_qp *qp, const struct shca_burst *burst)
{
	const struct shca_origin *origin = burst->origin;
	const struct shca_av back = {
		.sgid = origin->dgid,
		.dgid = origin->sgid,
		.hop_limit = U8_MAX,
		.dlid = origin->route.slid,
		.path_bits = origin->route.dlid & burst->lmc_mask,
		.global = origin->route.global,
		.sl = origin->route.sl,
		.port_index = qp->port->index,
	};

	/* A CNP does not name the QP that sent it. */
	if (shca_hdr_op(&burst->hdr) == SHCA_OP_CNP)
		shca_pacer_slow_down(qp, &back, 0);
	else
		shca_qp_handle_ecn(qp, burst, &back, burst->hdr.src_qpn);
}

static void shca_qp_receive_datagram(struct shca_qp *qp, struct shca_burst *burst, u16 pkey_index)
{
	bool cnp = shca_hdr_op(&burst->hdr) == SHCA_OP_CNP;

	/*
	 * A CNP has no Q_Key to check. Multicast is left out, since each member would answer the
	 * same mark.
	 */
	if (unlikely(cnp || burst->hdr.fecn_becn) && !shca_is_roce(qp->port) &&
	    !shca_qp_is_mgmt(qp) && (cnp || burst->hdr.qkey == qp->attr.qkey) &&
	    burst->hdr.dest_qpn != SHCA_MULTICAST_QPN)
		shca_qp_handle_datagram_ecn(qp, burst);
	if (!cnp)
		shca_datagram_receive(qp, burst, pkey_index);
}

static void shca_qp_receive_from_peer(struct shca_qp *qp, struct shca_burst *burst)
{
	if (unlikely(shca_hdr_op(&burst->hdr) == SHCA_OP_CNP)) {
		shca_pacer_slow_down(qp, &qp->attr.av, qp->attr.dest_qpn);
		return;
	}

	if (unlikely(burst->origin->congested || burst->origin->backlogged || burst->hdr.fecn_becn))
		shca_qp_handle_ecn(qp, burst, &qp->attr.av, qp->attr.dest_qpn);
	if (unlikely(qp->migration == IB_MIG_REARM) && burst->hdr.migreq_clear)
		qp->migration = IB_MIG_ARMED;

	if (shca_hdr_flags(&burst->hdr) & SHCA_RESPONSE)
		shca_qp_receive_response(qp, burst);
	else
		shca_qp_receive_request(qp, burst);
}

static void shca_qp_drop_wrong_peer(struct shca_qp *qp, const struct shca_burst *burst)
{
	shca_drop_from(qp->port, SHCA_DROP_WRONG_PEER, burst->packets, burst->origin, 0);

	/* The peer may have migrated to a path that is not our alternate. Report that once. */
	if (shca_qp_is_armed(qp) && !burst->hdr.migreq_clear && !qp->alternate->mismatched) {
		qp->alternate->mismatched = true;
		shca_qp_raise(qp, IB_EVENT_PATH_MIG_ERR);
	}
}

void shca_qp_receive(struct shca_qp *qp, struct shca_burst *burst)
{
	int pkey_index;

	if (shca_qp_is_armed(qp))
		shca_migration_follow(qp, burst);

	pkey_index = shca_qp_match_pkey(qp, burst->hdr.pkey);
	qp->stats.rx_packets += burst->packets;
	qp->stats.rx_bytes += burst->length;

	if (!shca_qp_is_for_service(qp, &burst->hdr))
		shca_drop(qp->port, SHCA_DROP_WRONG_SERVICE, burst->packets);
	else if (!shca_qp_receives(qp))
		shca_drop(qp->port, SHCA_DROP_QP_STATE, burst->packets);
	else if (burst->port_index != qp->port->index ||
		 (qp->net && !shca_arrived_in(qp->port, burst->origin, qp->net)))
		shca_qp_drop_wrong_peer(qp, burst);
	else if (pkey_index < 0)
		shca_drop_for_key(qp->port, SHCA_DROP_BAD_PKEY, burst);
	else if (qp->service == IB_OPCODE_UD)
		shca_qp_receive_datagram(qp, burst, pkey_index);
	else if (!shca_qp_from_peer(qp, burst))
		shca_qp_drop_wrong_peer(qp, burst);
	else
		shca_qp_receive_from_peer(qp, burst);
}
