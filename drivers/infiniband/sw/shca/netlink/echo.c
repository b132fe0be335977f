// SPDX-License-Identifier: GPL-2.0
#include <net/inet_ecn.h>

#include "diag/echo.h"
#include "netlink/netlink.h"
#include "roce/peer.h"
#include "roce/trial.h"

#define MESSAGE_LEN	128

static void shca_nl_send_answer(const struct shca_watcher *watcher,
				const struct shca_answer *answer)
{
	struct shca_message message;

	shca_message_new(&message, SHCA_CMD_ANSWER, 0, MESSAGE_LEN, GFP_ATOMIC);
	shca_put_u64(&message, SHCA_A_TIME, ktime_get_ns());
	shca_put_u32(&message, SHCA_A_SEQUENCE, answer->sequence);
	shca_put_gid(&message, SHCA_A_ADDRESS, answer->from);
	if (answer->echo) {
		shca_put_u32(&message, SHCA_A_MTU, be32_to_cpu(answer->echo->mtu));
		shca_put_u8(&message, SHCA_A_PKEY_MATCHES, !!answer->echo->pkey_matches);
		shca_put_u8(&message, SHCA_A_TOS, answer->echo->tos_seen);
		shca_put_u8(&message, SHCA_A_TOS_BACK, answer->tos);
	}
	shca_message_send(&message, watcher->net, watcher->owner);
}

static const struct shca_watch_ops prober_ops = { .answer = shca_nl_send_answer };

static bool shca_nl_set_source(struct shca_av *av, const struct shca_request *request, u32 index)
{
	const struct shca_gid *gid;

	guard(rcu)();

	gid = rcu_dereference(to_roce(request->port)->gids[index]);
	if (!gid || gid->v1 || !net_eq(gid->net, request->net))
		return false;

	av->sgid = gid->gid;
	av->scope = shca_gid_scope(gid);
	av->sgid_index = index;
	return true;
}

/* A probe with a framing counts as traffic, so that the port learns what the prober does. */
static int shca_nl_send_probe(struct shca_port *port, const struct shca_probe *probe,
			      enum shca_framing framing)
{
	const struct shca_trial trial = {
		.av = &probe->av,
		.src_qpn = SHCA_PROBE_QPN,
		.pkey = shca_port_pkey(port, 0),
		.tid = (u64)probe->cookie << 32 | probe->sequence,
		.framing = framing,
	};
	int err;

	local_bh_disable();
	rcu_read_lock();
	err = probe->length ? shca_probe_send(port, probe) : shca_trial_send(port, &trial);
	if (!err && framing)
		shca_roce_peer_try(to_roce(port), &probe->av, trial.pkey);
	rcu_read_unlock();
	local_bh_enable();
	return err;
}

static int shca_nl_probe(struct shca_request *request)
{
	struct nlattr **attrs = request->attrs;
	u8 tos = attrs[SHCA_A_TOS] ? nla_get_u8(attrs[SHCA_A_TOS]) : 0;
	struct shca_probe probe = {
		.av.traffic_class = tos & ~INET_ECN_MASK,
		.av.ecn = tos & INET_ECN_MASK,
		.sequence = attrs[SHCA_A_SEQUENCE] ? nla_get_u32(attrs[SHCA_A_SEQUENCE]) : 0,
		.length = attrs[SHCA_A_LENGTH] ? nla_get_u32(attrs[SHCA_A_LENGTH]) : 0,
	};
	struct shca_message reply;
	u64 time;
	int err;

	if (!shca_is_roce(request->port))
		return shca_nl_refuse(request, -EOPNOTSUPP, "probes are for RoCE; use ibping");
	if (!attrs[SHCA_A_GID_INDEX] || !attrs[SHCA_A_ADDRESS])
		return shca_nl_refuse(request, -EINVAL, "a probe needs a GID index and an address");
	if (!shca_nl_set_source(&probe.av, request, nla_get_u32(attrs[SHCA_A_GID_INDEX])))
		return shca_nl_refuse(request, -EADDRNOTAVAIL, "that index has no RoCEv2 GID");

	nla_memcpy(&probe.av.dgid, attrs[SHCA_A_ADDRESS], sizeof(probe.av.dgid));
	if (shca_gid_is_multicast(&probe.av.dgid))
		return shca_nl_refuse(request, -EINVAL, "a multicast group cannot be probed");
	if (shca_gid_is_ipv4(&probe.av.dgid) != shca_gid_is_ipv4(&probe.av.sgid))
		return shca_nl_refuse(request, -EINVAL, "that GID is of the other IP version");

	if (!request->admin && !__ratelimit(&to_roce(request->port)->echo.send_limit))
		return shca_nl_refuse(request, -EBUSY,
				      "users without privilege may send 1,000 probes a second");

	err = shca_nl_watch(request, &prober_ops, &probe.cookie);
	if (err)
		return err;

	time = ktime_get_ns();
	err = shca_nl_send_probe(request->port, &probe,
				 attrs[SHCA_A_FRAMING] ? nla_get_u8(attrs[SHCA_A_FRAMING]) : 0);
	if (err)
		return err;

	shca_message_new(&reply, SHCA_CMD_PROBE, request->seq, MESSAGE_LEN, GFP_KERNEL);
	shca_put_u64(&reply, SHCA_A_TIME, time);
	shca_put_u32(&reply, SHCA_A_TRAITS,
		     shca_roce_peer_traits_of(to_roce(request->port), &probe.av));
	return shca_message_send(&reply, request->net, request->portid);
}

int shca_nl_probe_doit(struct sk_buff *skb, struct genl_info *info)
{
	return shca_nl_do(skb, info, SHCA_NL_DEVICE, shca_nl_probe);
}
