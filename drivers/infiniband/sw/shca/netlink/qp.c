// SPDX-License-Identifier: GPL-2.0
#include <linux/pid_namespace.h>
#include <rdma/ib_cache.h>

#include "netlink/netlink.h"

static_assert(SHCA_QPT_EEC == IB_QPT_DRIVER);

static bool shca_nl_is_connected(const struct shca_qp *qp)
{
	const struct shca_av *av = &qp->attr.av;

	return qp->service != IB_OPCODE_UD &&
	       (shca_is_roce(qp->port) ? !rdma_is_zero_gid(&av->dgid) : av->dlid);
}

/*
 * A QP is in the network namespace of its source GID. A QP without one is in the namespace of its
 * process, or if a ULP owns it, in that of the device's interface.
 */
static bool shca_nl_qp_in_netns(const struct shca_verbs_qp *vqp, const struct shca_request *request)
{
	const struct shca_qp *qp = vqp->qp;
	const struct shca_gid *gid = NULL;

	guard(rcu)();

	if (shca_is_roce(qp->port) && shca_nl_is_connected(qp))
		gid = shca_gid_source(to_roce(qp->port), &qp->attr.av);
	if (gid)
		return net_eq(gid->net, request->net);
	return qp->process ? vqp->net == shca_net_id(request->net) :
			     net_eq(dev_net(request->device->ndev), request->net);
}

/* QPs of processes in other PID namespaces are hidden, as in "rdma resource". */
bool shca_nl_sees_qp(const struct shca_request *request, const struct shca_verbs_qp *vqp)
{
	return shca_nl_qp_in_netns(vqp, request) &&
	       (!vqp->qp->process || pid_vnr(vqp->qp->process));
}

static void shca_nl_put_connection(struct shca_message *message, const struct shca_qp *qp)
{
	if (shca_is_roce(qp->port) || qp->attr.av.global) {
		shca_put_gid(message, SHCA_A_ADDRESS, &qp->attr.av.sgid);
		shca_put_gid(message, SHCA_A_PEER, &qp->attr.av.dgid);
	}
	if (!shca_is_roce(qp->port))
		shca_put_u32(message, SHCA_A_PEER_LID, qp->attr.av.dlid);
	shca_put_u32(message, SHCA_A_PEER_QPN, qp->attr.dest_qpn);
	shca_put_u32(message, SHCA_A_MTU, qp->attr.mtu);
	shca_put_u32(message, SHCA_A_EXPECTED_PSN, qp->resp.psn & SHCA_PSN_MASK);
	shca_put_u8(message, SHCA_A_CLASS, qp->attr.av.traffic_class);
	if (qp->migration != IB_MIG_MIGRATED)
		shca_put_u8(message, SHCA_A_MIGRATION, qp->migration);
	if (!shca_qp_reliable(qp))
		return;

	shca_put_u32(message, SHCA_A_ACKED_PSN, qp->req.acked & SHCA_PSN_MASK);
	shca_put_u32(message, SHCA_A_WINDOW, qp->req.cwnd.size);
	if (qp->req.cwnd.srtt)
		shca_put_u64(message, SHCA_A_ROUND_TRIP, qp->req.cwnd.srtt);
	shca_put_u32(message, SHCA_A_RETRIES, min(qp->req.retries, qp->attr.retry_cnt));
	shca_put_u32(message, SHCA_A_RETRY_LIMIT, qp->attr.retry_cnt);
}

static void shca_nl_put_stats(struct shca_message *message, const struct shca_qp_stats *stats)
{
	shca_put_u64(message, SHCA_A_TX_PACKETS, stats->tx_packets);
	shca_put_u64(message, SHCA_A_TX_BYTES, stats->tx_bytes);
	shca_put_u64(message, SHCA_A_RX_PACKETS, stats->rx_packets);
	shca_put_u64(message, SHCA_A_RX_BYTES, stats->rx_bytes);
	shca_put_u64(message, SHCA_A_RETRANSMITTED, stats->retransmitted);
	shca_put_u64(message, SHCA_A_RNR_SENT, stats->rnr_sent);
	shca_put_u64(message, SHCA_A_RNR_RECEIVED, stats->rnr_received);
}

static void shca_nl_put_failure(struct shca_message *message, const struct shca_failure *failure,
				bool admin)
{
	struct nlattr *nest = shca_nest_begin(message, SHCA_A_FAILURE);

	shca_put_u8(message, SHCA_A_CAUSE, failure->cause);
	if (failure->status)
		shca_put_u8(message, SHCA_A_STATUS, failure->status);
	shca_put_u8(message, SHCA_A_INJECTED, failure->injected);
	shca_put_age(message, failure->when);
	if (admin && failure->has_memory) {
		shca_put_u32(message, SHCA_A_RKEY, failure->memory.lkey);
		shca_put_u64(message, SHCA_A_VA, failure->memory.addr);
		shca_put_u32(message, SHCA_A_LENGTH, failure->memory.length);
	}
	shca_nest_end(message, nest);
}

/*
 * Reads the QP without pausing it, so that no user can stall a QP by dumping it. The values may
 * therefore be from different moments.
 */
static int shca_nl_put_qp(const struct shca_request *request, const struct shca_verbs_qp *vqp)
{
	const struct shca_qp *qp = vqp->qp;
	struct shca_message message;

	if (!shca_nl_sees_qp(request, vqp))
		return 0;

	shca_message_begin(&message, request);
	shca_put_u32(&message, SHCA_A_QPN, qp->entry.id);
	shca_put_u8(&message, SHCA_A_QP_TYPE,
		    shca_qp_is_rd(qp) ? SHCA_QPT_RD : vqp->ibqp.qp_type);
	shca_put_u8(&message, SHCA_A_QP_STATE, qp->state);
	if (qp->transport->num_ports > 1)
		shca_put_u8(&message, SHCA_A_PORT, qp->port->index + 1);
	if (qp->process)
		shca_put_u32(&message, SHCA_A_PID, pid_vnr(qp->process));
	shca_put_name(&message, SHCA_A_OWNER, vqp->owner);
	shca_put_u32(&message, SHCA_A_PKEY, shca_port_pkey(qp->port, qp->attr.pkey_index));
	if (request->admin && (qp->service == IB_OPCODE_UD || shca_qp_is_rd(qp)))
		shca_put_u32(&message, SHCA_A_QKEY, qp->attr.qkey);
	shca_put_u32(&message, SHCA_A_NEXT_PSN, qp->req.next_psn & SHCA_PSN_MASK);
	if (shca_nl_is_connected(qp))
		shca_nl_put_connection(&message, qp);
	if (shca_pacer_congested_rate(qp))
		shca_put_u64(&message, SHCA_A_CONGESTED_RATE,
			     shca_pacer_congested_rate(qp) * BITS_PER_BYTE);
	shca_nl_put_stats(&message, &qp->stats);
	if (qp->failure.cause)
		shca_nl_put_failure(&message, &qp->failure, request->admin);
	return shca_message_end(&message);
}

static int shca_nl_qp_get(struct shca_request *request)
{
	struct shca_hca *hca = &request->device->hca;
	const struct shca_verbs_qp *vqp;
	unsigned long index;

	guard(mutex)(&hca->qps_lock);

	xa_for_each_start(&hca->qps, index, vqp, request->dump->position) {
		int err = shca_nl_put_qp(request, vqp);

		if (err) {
			request->dump->position = index;
			return err;
		}
		cond_resched();
	}
	return 0;
}

int shca_nl_qp_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return shca_nl_dump(skb, cb, SHCA_NL_DEVICE, shca_nl_qp_get);
}
