// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_mad.h>

#include "link/datapath.h"
#include "roce/roce.h"
#include "roce/trial.h"

#define CM_CLASS_VERSION	2

/* A burst in which each packet is a MAD with this header, and zeroes after it. */
struct mads {
	struct shca_payload payload;
	struct ib_mad_hdr hdr;
};

static bool shca_trial_read_mad(struct shca_payload *payload, void *to, u32 len)
{
	const struct mads *mads = container_of(payload, struct mads, payload);

	if (to)
		memcpy_and_pad(to, len, &mads->hdr, sizeof(mads->hdr), 0);
	return true;
}

/* The first segment of a trial of GSO goes to a QP that does not answer. */
static u32 shca_trial_describe_segment(const struct shca_batch *batch, u32 i, struct shca_hdr *hdr)
{
	if (!i)
		hdr->dest_qpn = SHCA_TRIAL_QPN;
	return IB_MGMT_MAD_SIZE;
}

static const struct shca_batch segments = { .describe = shca_trial_describe_segment };

static int shca_trial_send_mad(struct shca_port *port, const struct shca_trial *trial, u32 dest_qpn,
			       const struct ib_mad_hdr *hdr)
{
	struct mads mads = { .payload.read = shca_trial_read_mad, .hdr = *hdr };
	u32 packets = trial->framing == SHCA_FRAMING_GSO ? 2 : 1;
	struct shca_burst burst = {
		.hdr.opcode = IB_OPCODE_UD_SEND_ONLY,
		.hdr.pkey = trial->pkey,
		.hdr.dest_qpn = dest_qpn,
		.hdr.src_qpn = trial->src_qpn,
		.hdr.qkey = IB_QP1_QKEY,
		.packets = packets,
		.length = packets * IB_MGMT_MAD_SIZE,
		.mtu = IB_MGMT_MAD_SIZE,
		.payload = &mads.payload,
		.batch = packets > 1 ? &segments : NULL,
		.framing = trial->framing,
		.urgent = trial->src_qpn != SHCA_PROBE_QPN,
	};
	int err = shca_port_transmit_once(port, trial->av, &burst);

	if (!err && trial->src_qpn != SHCA_PROBE_QPN)
		shca_count(port, SHCA_TRIAL_PACKETS, packets);
	return err;
}

int shca_trial_send(struct shca_port *port, const struct shca_trial *trial)
{
	const struct ib_mad_hdr hdr = {
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_CM,
		.class_version = CM_CLASS_VERSION,
		.method = IB_MGMT_METHOD_GET,
		.tid = cpu_to_be64(trial->tid),
		.attr_id = IB_MGMT_CLASSPORTINFO_ATTR_ID,
	};

	return shca_trial_send_mad(port, trial, SHCA_GSI_QPN, &hdr);
}

/*
 * Answers as the MAD layer would, but without waiting for its worker, and without using up a fault
 * that was meant for a program's packets.
 */
static void shca_trial_answer(struct shca_port *port, const struct shca_burst *burst,
			      struct ib_mad_hdr *hdr, u16 pkey)
{
	const struct shca_av av = shca_av_back_to(burst->origin);
	const struct shca_trial answer = {
		.av = &av, .src_qpn = SHCA_GSI_QPN, .pkey = pkey, .framing = SHCA_FRAMING_PLAIN,
	};

	hdr->method = IB_MGMT_METHOD_GET_RESP;
	hdr->status = cpu_to_be16(IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	hdr->class_specific = cpu_to_be16(SHCA_ANSWER_OF_SHCA |
					  (READ_ONCE(port->ecn) ? SHCA_ANSWER_SENDS_CNPS : 0));
	shca_trial_send_mad(port, &answer, SHCA_TRIAL_QPN, hdr);
}

bool shca_trial_receive(struct shca_port *port, struct shca_burst *burst)
{
	int pkey_index = shca_port_find_pkey(port, burst->hdr.pkey);
	struct ib_mad_hdr hdr;

	if (pkey_index < 0 || burst->hdr.qkey != IB_QP1_QKEY || burst->length != IB_MGMT_MAD_SIZE ||
	    !shca_origin_is_unicast_v2(burst->origin) ||
	    (burst->hdr.dest_qpn == SHCA_GSI_QPN && !shca_roce_answers_at_once(to_roce(port))) ||
	    !burst->payload->read(burst->payload, &hdr, sizeof(hdr)))
		return false;

	if (burst->hdr.dest_qpn == SHCA_GSI_QPN && hdr.method == IB_MGMT_METHOD_GET)
		shca_trial_answer(port, burst, &hdr, shca_port_pkey(port, pkey_index));
	else if (burst->hdr.dest_qpn == SHCA_TRIAL_QPN && hdr.method == IB_MGMT_METHOD_GET_RESP)
		shca_roce_peer_answered(to_roce(port), burst->origin, be64_to_cpu(hdr.tid),
					be16_to_cpu(hdr.class_specific));
	return true;
}
