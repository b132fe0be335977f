// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_mad.h>

#include "transport/complete.h"
#include "transport/payload.h"
#include "transport/receive.h"
#include "transport/reorder.h"

/* A UD receive buffer gets the 40 bytes of the GRH first, and then the payload. */
static enum shca_placed shca_ud_place(struct shca_qp *qp, struct shca_burst *burst)
{
	const union rdma_network_hdr *grh = &burst->origin->grh;
	const struct shca_recv_wqe *wqe = qp->recv_wqe;
	struct shca_cursor cursor;

	shca_cursor_init_recv(&cursor, &qp->access_ctx, wqe->sge, wqe->num_sge, 0);
	if (shca_cursor_write(&cursor, grh, sizeof(*grh)))
		return shca_place(&cursor, burst, NULL);

	shca_cursor_close(&cursor);
	return shca_not_placed(&cursor);
}

/* RoCE has no SL. ConnectX reports the kind of packet in wc->sl instead, and UCX relies on that. */
static u8 shca_ud_packet_kind(const struct shca_origin *origin)
{
	switch (origin->network_type) {
	case RDMA_NETWORK_IPV4:
		return 2;
	case RDMA_NETWORK_IPV6:
		return 1;
	default:
		return 0;
	}
}

static void shca_ud_set_roce_fields(const struct shca_qp *qp, const struct shca_origin *origin,
				    struct ib_wc *wc)
{
	wc->wc_flags = IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE;
	wc->network_hdr_type = origin->network_type;

	/*
	 * Kernel QPs get an SL of 0, because the RDMA core builds the address of a response from
	 * wc->sl.
	 */
	wc->sl = qp->access_ctx.kernel ? 0 : shca_ud_packet_kind(origin);

	if (origin->vlan_id != SHCA_NO_VLAN) {
		wc->wc_flags |= IB_WC_WITH_VLAN;
		wc->vlan_id = origin->vlan_id;
	}
}

static void shca_ud_complete(struct shca_qp *qp, const struct shca_burst *burst, u16 pkey_index)
{
	const struct shca_origin *origin = burst->origin;
	struct ib_wc wc = {
		.byte_len = sizeof(origin->grh) + burst->length,
		.src_qp = burst->hdr.src_qpn,
		.pkey_index = pkey_index,
	};

	if (shca_is_roce(qp->port))
		shca_ud_set_roce_fields(qp, origin, &wc);
	else if (origin->route.global)
		wc.wc_flags = IB_WC_GRH;
	shca_complete_recv(qp, burst, &wc);
}

static enum shca_verdict shca_ud_wait_for_page(struct shca_qp *qp, const struct shca_burst *burst)
{
	shca_count(qp->port, SHCA_PAGING_STALLS, 1);
	if (burst->was_queued && shca_ooo_may_wait_for_page(&qp->resp.ooo))
		return SHCA_DEFERRED;

	shca_drop(qp->port, SHCA_DROP_BACKLOG_FULL, 1);
	return SHCA_DONE;
}

static enum shca_verdict shca_ud_receive(struct shca_qp *qp, struct shca_burst *burst,
					 u16 pkey_index)
{
	struct shca_recv_wqe *wqe = qp->recv_wqe;

	if (!shca_take_recv_for(qp, &burst->hdr)) {
		shca_drop(qp->port, SHCA_OUT_OF_BUFFER, 1);
		return SHCA_DONE;
	}

	if (!wqe->status && sizeof(burst->origin->grh) + burst->length > wqe->length) {
		/*
		 * Anyone can send to a kernel QP, so an oversized datagram must not take it to
		 * Error.
		 */
		if (qp->access_ctx.kernel) {
			shca_drop(qp->port, SHCA_DROP_BAD_LENGTH, 1);
			return SHCA_DONE;
		}
		wqe->status = IB_WC_LOC_LEN_ERR;
	}

	if (!wqe->status) {
		enum shca_placed placed = shca_ud_place(qp, burst);

		if (placed == SHCA_PLACE_STALLED)
			return shca_ud_wait_for_page(qp, burst);
		if (placed == SHCA_PLACED)
			shca_ud_complete(qp, burst, pkey_index);
		if (placed != SHCA_PLACE_REFUSED)
			return SHCA_DONE;
		wqe->status = IB_WC_LOC_PROT_ERR;
	}
	shca_fail_by_recv(qp);
	return SHCA_DONE;
}

enum shca_verdict shca_datagram_place(struct shca_qp *qp, struct shca_burst *burst)
{
	if (!shca_ooo_must_queue_first(&qp->resp.ooo, burst))
		return shca_ud_receive(qp, burst, qp->attr.pkey_index);

	/*
	 * The out-of-order queue sorts by PSN. A datagram's own PSN means nothing, so datagrams are
	 * numbered in order of arrival.
	 */
	burst->hdr.psn = qp->resp.ack_end++;
	return SHCA_DEFERRED;
}

/*
 * Drops malformed MADs before the RDMA core sees them. The core would fill up a short MAD with the
 * rest of an earlier one, and might send that back. It would also log each MAD of another version.
 */
static noinline void shca_ud_receive_mad(struct shca_qp *qp, struct shca_burst *burst,
					 u16 pkey_index)
{
	struct shca_burst checked = *burst;
	struct shca_bytes payload;
	struct ib_mad mad;

	if (burst->length != sizeof(mad)) {
		shca_drop_from(qp->port, SHCA_DROP_BAD_LENGTH, 1, burst->origin, 0);
		return;
	}
	if (!burst->payload->read(burst->payload, &mad, sizeof(mad)))
		return;
	if (mad.mad_hdr.base_version != IB_MGMT_BASE_VERSION) {
		shca_drop_from(qp->port, SHCA_DROP_BAD_VERSION, 1, burst->origin, 0);
		return;
	}

	checked.payload = shca_bytes_init(&payload, &mad, sizeof(mad));
	shca_ud_receive(qp, &checked, pkey_index);
}

void shca_datagram_receive(struct shca_qp *qp, struct shca_burst *burst, u16 pkey_index)
{
	if (shca_gid_is_multicast(&burst->origin->dgid) &&
	    burst->hdr.dest_qpn != SHCA_MULTICAST_QPN)
		shca_drop(qp->port, SHCA_DROP_NO_QP, 1);
	else if (burst->hdr.qkey != qp->attr.qkey && qp->entry.id != SHCA_SMI_QPN)
		shca_drop_for_key(qp->port, SHCA_DROP_BAD_QKEY, burst);
	else if (shca_qp_is_mgmt(qp))
		shca_ud_receive_mad(qp, burst, pkey_index);
	else
		shca_reorder_request(qp, burst);
}
