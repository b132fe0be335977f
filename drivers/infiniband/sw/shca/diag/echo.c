// SPDX-License-Identifier: GPL-2.0
#include <net/dsfield.h>
#include <net/inet_ecn.h>
#include <rdma/ib_mad.h>

#include "diag/echo.h"
#include "diag/watch.h"
#include "link/datapath.h"

#define ECHOES_PER_TENTH	100

static void shca_echo_init_limit(struct ratelimit_state *limit)
{
	ratelimit_state_init(limit, HZ / 10, ECHOES_PER_TENTH);
	ratelimit_set_flags(limit, RATELIMIT_MSG_ON_RELEASE);
}

void shca_echo_port_init(struct shca_echo_port *state)
{
	state->answers = true;
	shca_echo_init_limit(&state->answer_limit);
	shca_echo_init_limit(&state->send_limit);
}

static int shca_echo_send(struct shca_port *port, const struct shca_av *av,
			  const struct shca_echo *echo, u32 length)
{
	struct shca_bytes bytes;
	struct shca_burst burst = {
		.hdr.opcode = IB_OPCODE_UD_SEND_ONLY,
		.hdr.pkey = shca_port_pkey(port, 0),
		.hdr.dest_qpn = SHCA_PROBE_QPN,
		.hdr.src_qpn = SHCA_PROBE_QPN,
		.hdr.qkey = SHCA_ECHO_QKEY,
		.packets = 1,
		.length = length,
		.mtu = length,
		.payload = shca_bytes_init(&bytes, echo, sizeof(*echo)),
	};

	return shca_port_transmit_once(port, av, &burst);
}

int shca_probe_send(struct shca_port *port, const struct shca_probe *probe)
{
	const struct shca_echo echo = {
		.kind = SHCA_ECHO_REQUEST,
		.tos = probe->av.traffic_class | probe->av.ecn,
		.cookie = cpu_to_be32(probe->cookie),
		.sequence = cpu_to_be32(probe->sequence),
	};

	return shca_echo_send(port, &probe->av, &echo, probe->length);
}

static u8 shca_echo_tos_of(const struct shca_origin *origin)
{
	if (origin->network_type == RDMA_NETWORK_IPV4)
		return origin->grh.roce4grh.tos;
	return ipv6_get_dsfield((const struct ipv6hdr *)&origin->grh.ibgrh);
}

static void shca_echo_answer_request(struct shca_port *port, struct shca_echo_port *state,
				     const struct shca_burst *burst, struct shca_echo *echo)
{
	const struct shca_origin *origin = burst->origin;
	struct shca_av av = shca_av_back_to(origin);

	if (!READ_ONCE(state->answers) || !__ratelimit(&state->answer_limit)) {
		shca_drop(port, SHCA_PROBES_IGNORED, 1);
		return;
	}

	echo->kind = SHCA_ECHO_ANSWER;
	echo->tos_seen = shca_echo_tos_of(origin);
	echo->pkey_matches = shca_port_find_pkey(port, burst->hdr.pkey) >= 0;
	echo->mtu = cpu_to_be32(shca_port_mtu(port));
	shca_count(port, SHCA_PROBES_ANSWERED, 1);
	av.traffic_class = echo->tos & ~INET_ECN_MASK;
	av.ecn = echo->tos & INET_ECN_MASK;
	shca_echo_send(port, &av, echo, burst->length);
}

/*
 * A MAD's transaction ID has the offset of an echo's cookie and sequence, so one parser reads both.
 */
static_assert(offsetof(struct ib_mad_hdr, tid) == offsetof(struct shca_echo, cookie));

static bool shca_echo_handle(struct shca_port *port, struct shca_echo_port *state,
			     struct shca_burst *burst)
{
	const struct shca_origin *origin = burst->origin;
	struct shca_answer answer = { .from = &origin->sgid };
	union {
		struct shca_echo echo;
		struct ib_mad_hdr mad;
	} head;

	if (burst->hdr.opcode != IB_OPCODE_UD_SEND_ONLY || burst->length < sizeof(head.echo) ||
	    !shca_origin_is_unicast_v2(origin) ||
	    !burst->payload->read(burst->payload, &head, sizeof(head.echo)))
		return false;

	if (burst->hdr.qkey != SHCA_ECHO_QKEY) {
		if (head.mad.method != IB_MGMT_METHOD_GET_RESP)
			return false;
	} else if (head.echo.kind == SHCA_ECHO_ANSWER) {
		answer.echo = &head.echo;
	} else if (head.echo.kind == SHCA_ECHO_REQUEST) {
		shca_echo_answer_request(port, state, burst, &head.echo);
		return true;
	} else {
		return false;
	}

	answer.sequence = be32_to_cpu(head.echo.sequence);
	answer.tos = shca_echo_tos_of(origin);
	return shca_show_answer(port, be32_to_cpu(head.echo.cookie), &answer);
}

void shca_probe_receive(struct shca_port *port, struct shca_echo_port *state,
			struct shca_burst *burst)
{
	if (!shca_echo_handle(port, state, burst))
		shca_drop(port, SHCA_DROP_NO_QP, burst->packets);
}
