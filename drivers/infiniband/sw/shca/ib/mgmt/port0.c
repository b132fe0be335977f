// SPDX-License-Identifier: GPL-2.0
/*
 * QP 0, QP 1 and directed routes for nodes with no RDMA device, such as switches. For a device, the
 * RDMA core does this.
 */
#include <rdma/ib_sa.h>

#include "ib/mgmt/agents.h"
#include "ib/node.h"
#include "wire/directed.h"

union mad {
	struct ib_mad_hdr hdr;
	struct ib_smp smp;
	struct ib_pma_mad pma;
	struct ib_sa_mad sa;
	struct shca_congestion_mad congestion;
};

int shca_port0_send(struct shca_end_port *end, struct shca_burst *burst)
{
	return shca_forward(shca_port0_of(end->phys), end->phys, burst);
}

static void shca_port0_send_by_lid(struct shca_end_port *end, const struct ib_smp *smp, u16 dlid)
{
	struct shca_own_mad mad;

	shca_smp_init(&mad, smp, READ_ONCE(end->address.lid), dlid);
	if (dlid < SHCA_FIRST_MLID)
		end->phys->node->ops->send(end, &mad.burst);
}

static void shca_port0_take_step(struct shca_phys_port *in, const struct ib_smp *smp,
				 struct shca_dr_step step)
{
	struct shca_node *node = in->node;
	struct shca_own_mad mad;

	if (step.kind == SHCA_DR_LID) {
		shca_port0_send_by_lid(in->end, smp, step.to);
	} else if (step.kind == SHCA_DR_PORT && step.to && step.to <= node->num_ports &&
		   node->ports[step.to].end == in->end) {
		shca_smp_init(&mad, smp, SHCA_PERMISSIVE_LID, SHCA_PERMISSIVE_LID);
		shca_forward(shca_port0_of(in), &node->ports[step.to], &mad.burst);
	} else {
		shca_phys_port_count(in, SHCA_VL15_DROPPED, 1);
	}
}

static void shca_port0_serve_directed(struct shca_phys_port *in, struct ib_smp *smp, u16 slid)
{
	struct shca_dr_step step = shca_directed_step(smp, in->num);

	if (step.kind == SHCA_DR_AGENT) {
		if (shca_sma(in, smp, slid) != SHCA_MAD_ANSWERED)
			return;
		if (smp->dr_dlid == IB_LID_PERMISSIVE)
			step = shca_directed_step(smp, 0);
		else
			step = (struct shca_dr_step){ SHCA_DR_LID, slid };
	} else if (!shca_is_switch(in->node)) {
		step.kind = SHCA_DR_DISCARD;
	}
	shca_port0_take_step(in, smp, step);
}

static void shca_port0_serve_smp(struct shca_phys_port *in, struct ib_smp *smp, u16 slid)
{
	if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		shca_port0_serve_directed(in, smp, slid);
	else if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED &&
		 shca_sma(in, smp, slid) == SHCA_MAD_ANSWERED)
		shca_port0_send_by_lid(in->end, smp, slid);
}

static void shca_port0_answer_gmp(struct shca_end_port *end, const struct shca_burst *request,
				  u16 pkey, const union mad *answer)
{
	const struct shca_origin *from = request->origin;
	struct shca_local_route route = from->route;
	struct shca_own_mad mad;

	swap(route.slid, route.dlid);
	shca_gmp_init(&mad, answer, &route, pkey, request->hdr.src_qpn);
	mad.origin.sgid = from->dgid;
	mad.origin.dgid = from->sgid;
	mad.origin.grh = from->grh;
	swap(mad.origin.grh.ibgrh.sgid, mad.origin.grh.ibgrh.dgid);
	end->phys->node->ops->send(end, &mad.burst);
}

static int shca_port0_ask_agent(struct shca_phys_port *in, union mad *mad, u16 slid)
{
	const struct shca_node_ops *ops = in->node->ops;

	if (mad->hdr.mgmt_class == IB_MGMT_CLASS_PERF_MGMT)
		return shca_pma(in, &mad->pma);
	if (mad->hdr.mgmt_class == IB_MGMT_CLASS_CONG_MGMT)
		return shca_cca(in, &mad->congestion);
	if (shca_is_get_or_set(mad->hdr.method))
		return shca_answer_mad(mad, SHCA_MAD_UNSUPPORTED);

	if (ops->answered && mad->hdr.mgmt_class == IB_MGMT_CLASS_SUBN_ADM &&
	    mad->hdr.method == IB_MGMT_METHOD_GET_RESP &&
	    slid == READ_ONCE(in->end->address.sm_lid))
		ops->answered(in->end, &mad->sa);
	return SHCA_MAD_CONSUMED;
}

static void shca_port0_serve_gmp(struct shca_phys_port *in, const struct shca_burst *burst,
				 union mad *mad)
{
	const struct shca_local_route *route = &burst->origin->route;
	struct shca_port *port = &in->end->port;
	int pkey_index = shca_port_find_pkey(port, burst->hdr.pkey);

	if (pkey_index < 0 || burst->hdr.qkey != IB_QP1_QKEY) {
		shca_drop(port, pkey_index < 0 ? SHCA_DROP_BAD_PKEY : SHCA_DROP_BAD_QKEY, 1);
		shca_trap_bad_key(in, pkey_index < 0 ? SHCA_TRAP_PKEY : SHCA_TRAP_QKEY, burst);
	} else if (route->dlid < SHCA_FIRST_MLID && route->slid < SHCA_FIRST_MLID &&
		   shca_port0_ask_agent(in, mad, route->slid) == SHCA_MAD_ANSWERED) {
		shca_port0_answer_gmp(in->end, burst, shca_port_pkey(port, pkey_index), mad);
	}
}

int shca_port0_serve(struct shca_phys_port *in, struct shca_burst *burst)
{
	const struct shca_local_route *route = &burst->origin->route;
	union mad mad;

	if (burst->corrupt) {
		if (!shca_is_adapter(in->node))
			shca_phys_port_count(in, SHCA_RCV_ERRORS, burst->packets);
		return 0;
	}
	if ((route->dlid != SHCA_PERMISSIVE_LID && !shca_end_has_lid(in->end, route->dlid)) ||
	    burst->hdr.opcode != IB_OPCODE_UD_SEND_ONLY || burst->length != sizeof(mad) ||
	    !burst->payload->read(burst->payload, &mad, sizeof(mad)))
		return 0;

	if (burst->hdr.dest_qpn == SHCA_SMI_QPN)
		shca_port0_serve_smp(in, &mad.smp, route->slid);
	else if (burst->hdr.dest_qpn == SHCA_GSI_QPN)
		shca_port0_serve_gmp(in, burst, &mad);
	return 0;
}

static struct shca_phys_port *shca_host_route(struct shca_phys_port *in, struct shca_burst *burst)
{
	return burst->hdr.dest_qpn <= SHCA_GSI_QPN ? shca_port0_of(in) : NULL;
}

static void shca_host_destroy(struct shca_node *node)
{
	shca_node_stop(node);
	shca_node_destroy(node);
	kfree(node);
}

static const struct shca_node_ops host_ops = {
	.kind = SHCA_NODE_HOST,
	.route = shca_host_route,
	.serve = shca_port0_serve,
	.send = shca_port0_send,
	.destroy = shca_host_destroy,
};

struct shca_node *shca_host_create(const char *name, u8 num_ports)
{
	struct shca_node *node = kzalloc(sizeof(*node), GFP_KERNEL);

	if (node && !shca_node_init(node, name, &host_ops, NULL, num_ports))
		return node;

	kfree(node);
	return NULL;
}
