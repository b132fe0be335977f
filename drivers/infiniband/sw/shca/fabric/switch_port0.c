// SPDX-License-Identifier: GPL-2.0
/* What the RDMA core does for an adapter: QP 0 and QP 1, and directed routes. */
#include "fabric/agents.h"
#include "fabric/forward.h"
#include "fabric/switch.h"
#include "wire/directed.h"

union mad {
	struct ib_mad_hdr hdr;
	struct ib_smp smp;
	struct ib_pma_mad pma;
};

static void send_by_lid(struct shca_node *node, const struct ib_smp *smp, u16 dlid)
{
	struct shca_own_mad mad;

	shca_smp_init(&mad, smp, READ_ONCE(node->address.lid), dlid);
	if (dlid < SHCA_FIRST_MLID)
		node->ops->send(node, &mad.burst);
}

static void take_step(struct shca_ibport *in, const struct ib_smp *smp, struct shca_step step)
{
	struct shca_node *node = in->node;
	struct shca_own_mad mad;

	if (step.kind == SHCA_STEP_LID) {
		send_by_lid(node, smp, step.to);
	} else if (step.kind == SHCA_STEP_PORT && step.to && step.to <= node->num_ports) {
		shca_smp_init(&mad, smp, SHCA_PERMISSIVE_LID, SHCA_PERMISSIVE_LID);
		shca_forward(&node->ports[step.to], &mad.burst);
	} else {
		shca_ibport_count(in, SHCA_VL15_DROPPED, 1);
	}
}

static void serve_directed(struct shca_ibport *in, struct ib_smp *smp, u16 slid)
{
	struct shca_step step = shca_directed_step(smp, in->num);

	if (step.kind == SHCA_STEP_AGENT) {
		if (shca_sma(in, smp) != SHCA_MAD_ANSWERED)
			return;
		if (smp->dr_dlid == IB_LID_PERMISSIVE)
			step = shca_directed_step(smp, 0);
		else
			step = (struct shca_step){ SHCA_STEP_LID, slid };
	}
	take_step(in, smp, step);
}

static void serve_smp(struct shca_ibport *in, struct ib_smp *smp, u16 slid)
{
	if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		serve_directed(in, smp, slid);
	else if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED &&
		 shca_sma(in, smp) == SHCA_MAD_ANSWERED)
		send_by_lid(in->node, smp, slid);
}

static void answer_gmp(struct shca_node *node, const struct shca_burst *request, u16 pkey,
		       const union mad *answer)
{
	const struct shca_origin *from = request->origin;
	struct shca_own_mad mad;

	shca_smp_init(&mad, answer, from->route.dlid, from->route.slid);
	mad.burst.hdr.pkey = pkey;
	mad.burst.hdr.dest_qpn = request->hdr.src_qpn;
	mad.burst.hdr.src_qpn = SHCA_GSI_QPN;
	mad.burst.hdr.qkey = IB_QP1_QKEY;
	mad.origin.route.vl = 0;
	mad.origin.route.sl = from->route.sl;
	mad.origin.route.global = from->route.global;
	mad.origin.sgid = from->dgid;
	mad.origin.dgid = from->sgid;
	mad.origin.grh = from->grh;
	swap(mad.origin.grh.ibgrh.sgid, mad.origin.grh.ibgrh.dgid);
	node->ops->send(node, &mad.burst);
}

static void serve_gmp(struct shca_node *node, const struct shca_burst *burst, union mad *mad)
{
	int pkey_index = shca_port_find_pkey(&node->port, burst->hdr.pkey);
	const struct shca_local_route *route = &burst->origin->route;
	int result;

	if (pkey_index < 0 || burst->hdr.qkey != IB_QP1_QKEY) {
		shca_drop(&node->port, pkey_index < 0 ? SHCA_DROP_BAD_PKEY : SHCA_DROP_BAD_QKEY, 1);
		return;
	}
	if (route->dlid >= SHCA_FIRST_MLID || route->slid >= SHCA_FIRST_MLID ||
	    !shca_is_get_or_set(mad->hdr.method))
		return;

	result = mad->hdr.mgmt_class == IB_MGMT_CLASS_PERF_MGMT ?
		 shca_pma(node, &mad->pma) : shca_answer_mad(mad, SHCA_MAD_UNSUPPORTED);
	if (result == SHCA_MAD_ANSWERED)
		answer_gmp(node, burst, shca_port_pkey(&node->port, pkey_index), mad);
}

void shca_switch_manage(struct shca_ibport *in, struct shca_burst *burst)
{
	union mad mad;

	if (burst->corrupt) {
		shca_ibport_count(in, SHCA_RCV_ERRORS, burst->packets);
		return;
	}
	if (burst->hdr.opcode != IB_OPCODE_UD_SEND_ONLY || burst->length != sizeof(mad) ||
	    !burst->payload->read(burst->payload, &mad, sizeof(mad)))
		return;

	if (burst->hdr.dest_qpn == SHCA_SMI_QPN)
		serve_smp(in, &mad.smp, burst->origin->route.slid);
	else if (burst->hdr.dest_qpn == SHCA_GSI_QPN)
		serve_gmp(in->node, burst, &mad);
}
