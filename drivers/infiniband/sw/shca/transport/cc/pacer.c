// SPDX-License-Identifier: GPL-2.0
#include "transport/qp.h"

/* A paced burst carries what the rate allows in this time. */
#define BURST_NS		NSEC_PER_MSEC
#define CREDIT_NS		(2 * BURST_NS)

/*
 * The RTT and the rate, in bytes a second, that DCQCN assumes for a QP that has no measurement of
 * its own.
 */
#define ASSUMED_RTT_NS		(16 * NSEC_PER_MSEC)
#define ASSUMED_RATE		1250000000

/* A DCQCN period must be several bursts long, so that a new rate takes effect within it. */
#define PERIOD_SLACK_NS		(5 * BURST_NS)

#define BYTES_PER_MEGABIT	125000ULL

void shca_pacer_reset(struct shca_pacer *pacer)
{
	memset(pacer, 0, offsetof(struct shca_pacer, paced_until));
	pacer->paced_until = 0;
	pacer->permit = (struct shca_permit){ .min_due_at = SHCA_NEVER };
}

void shca_pacer_restart(struct shca_qp *qp, const struct shca_rates *rates)
{
	struct shca_pacer *pacer = &qp->tx.pacer;

	shca_qp_pause(qp);
	if (rates)
		pacer->share = (struct shca_share){ .rates = *rates };
	pacer->permit = (struct shca_permit){ .min_due_at = SHCA_NEVER };
	shca_qp_resume(qp, SHCA_QP_WORK);
}

/* QP 0 and QP 1 are exempt from shared limits: MADs are few, and nothing connects without them. */
static bool shca_pacer_is_shaped(const struct shca_qp *qp)
{
	return (READ_ONCE(qp->transport->shaper.users) && !shca_qp_is_mgmt(qp)) ||
	       shca_rates_are_set(&qp->tx.pacer.share.rates);
}

static bool shca_pacer_is_throttled(const struct shca_qp *qp)
{
	return READ_ONCE(qp->port->throttling) && !shca_qp_is_mgmt(qp);
}

u64 shca_pacer_congested_rate(const struct shca_qp *qp)
{
	if (shca_is_roce(qp->port))
		return qp->tx.pacer.dcqcn.rate;
	return shca_pacer_is_throttled(qp) ? qp->tx.pacer.throttled_rate : 0;
}

bool shca_pacer_delays(const struct shca_qp *qp)
{
	return (shca_is_roce(qp->port) ? qp->tx.pacer.dcqcn.rate : shca_pacer_is_throttled(qp)) ||
	       shca_pacer_is_shaped(qp) || qp->attr.rate_limit;
}

/* Returns the limit that the user has set in the AV or by modify_qp, in bytes a second, or 0. */
static u64 shca_pacer_static_rate(const struct shca_qp *qp, const struct shca_av *av)
{
	return min_not_zero(max(ib_rate_to_mbps(av->static_rate), 0) * BYTES_PER_MEGABIT,
			    qp->attr.rate_limit * (BYTES_PER_MEGABIT / 1000));
}

static u64 shca_pacer_shaped_rate(const struct shca_qp *qp, const struct shca_av *av)
{
	if (!shca_pacer_is_shaped(qp))
		return 0;
	return shca_shaper_lowest(&qp->transport->shaper, &qp->tx.pacer.share, av->traffic_class);
}

static u32 shca_pacer_burst_bytes(u64 rate)
{
	return clamp_t(u64, div_u64(rate, NSEC_PER_SEC / BURST_NS), 1, SZ_128K);
}

u32 shca_pacer_burst_size(const struct shca_qp *qp)
{
	u64 rate = min_not_zero(shca_pacer_static_rate(qp, &qp->attr.av),
				shca_pacer_congested_rate(qp));

	rate = min_not_zero(rate, shca_pacer_shaped_rate(qp, &qp->attr.av));
	return rate ? DIV_ROUND_UP(shca_pacer_burst_bytes(rate), qp->attr.mtu) : U32_MAX;
}

static struct shca_dcqcn_path shca_pacer_path_of(const struct shca_qp *qp)
{
	const struct shca_requester *req = &qp->req;
	struct shca_dcqcn_path path = {
		.period = (req->cwnd.srtt ?: ASSUMED_RTT_NS) + PERIOD_SLACK_NS,
		.first_rate = ASSUMED_RATE,
		.mtu = qp->attr.mtu,
	};

	if (req->acked != req->next_psn && req->cwnd.srtt)
		path.first_rate = div64_u64((u64)req->cwnd.size * path.mtu * NSEC_PER_SEC,
					    req->cwnd.srtt);
	return path;
}

bool shca_pacer_allows(struct shca_qp *qp, struct shca_burst *burst)
{
	struct shca_pacer *pacer = &qp->tx.pacer;
	u64 now = shca_now(&qp->timers), at = max(pacer->paced_until, pacer->permit.ready_at);

	if (shca_is_roce(qp->port))
		pacer->dcqcn.binding |= pacer->paced_until > now;
	else if (shca_pacer_congested_rate(qp))
		at = max(at, pacer->throttle.ready_at);

	if (at > now) {
		shca_timer_by(&qp->timers, SHCA_TIMER_PACE, at);
		return false;
	}

	burst->urgent |= pacer->permit.min_due_at <= now;
	return true;
}

/*
 * Charges @bytes to the rates that "shca rate" sets. The QP waits for those rates only after each
 * burst's worth of bytes, not after each message. So a QP with small messages gets its share of the
 * bandwidth, and seldom waits.
 */
static void shca_pacer_charge_shaper(struct shca_qp *qp, const struct shca_av *av, u32 bytes,
				     u64 now)
{
	struct shca_pacer *pacer = &qp->tx.pacer;
	u32 quantum = max(shca_pacer_burst_bytes(shca_pacer_shaped_rate(qp, av)), SHCA_MAX_PAYLOAD);
	struct shca_permit permit;

	permit = shca_shaper_charge(&qp->transport->shaper, &pacer->share, av->traffic_class, bytes,
				    now);
	pacer->permit.min_due_at = permit.min_due_at;
	pacer->quantum_bytes += bytes;
	if (pacer->quantum_bytes >= quantum) {
		pacer->quantum_bytes %= quantum;
		pacer->permit.ready_at = permit.ready_at;
	}
}

void shca_pacer_charge(struct shca_qp *qp, const struct shca_av *av, const struct shca_burst *burst,
		       int err)
{
	struct shca_pacer *pacer = &qp->tx.pacer;
	u64 now = shca_now(&qp->timers), rate = shca_pacer_static_rate(qp, av);
	u32 bytes = min(burst->length, burst->sent * burst->mtu) +
		    burst->sent * (sizeof(struct shca_bth) + SHCA_ICRC_LEN);

	if (!shca_is_roce(qp->port)) {
		if (shca_pacer_is_throttled(qp))
			pacer->throttled_rate = qp->port->ops->charge(qp->port, &pacer->throttle,
								      av->sl, bytes, now);
	} else if (pacer->dcqcn.rate) {
		const struct shca_dcqcn_path path = shca_pacer_path_of(qp);

		shca_dcqcn_recover(&pacer->dcqcn, &path, now);
		pacer->dcqcn.bytes += bytes;
		rate = min_not_zero(rate, pacer->dcqcn.rate);
	}

	if (rate)
		shca_charge_time(&pacer->paced_until, bytes, rate, now, CREDIT_NS);
	if (bytes && shca_pacer_is_shaped(qp))
		shca_pacer_charge_shaper(qp, av, bytes, now);

	/*
	 * A QP that waits for a full link must run again when it falls below its guaranteed minimum
	 * rate, because its bursts are marked urgent from then on.
	 */
	if (err == -EAGAIN && !burst->urgent && pacer->permit.min_due_at != SHCA_NEVER)
		shca_timer_by(&qp->timers, SHCA_TIMER_PACE, pacer->permit.min_due_at);
}

void shca_pacer_send_cnp(struct shca_qp *qp, const struct shca_burst *burst,
			 const struct shca_av *av, u32 qpn)
{
	struct shca_pacer *pacer = &qp->tx.pacer;
	u64 now = shca_now(&qp->timers);
	struct shca_burst cnp;

	if (!READ_ONCE(qp->port->ecn) || now < pacer->notified_at + SHCA_CNP_INTERVAL_NS)
		return;

	/*
	 * This QP's cwnd decides how many READ responses come, so a congestion mark on one ends
	 * this QP's slow start.
	 */
	if (shca_hdr_op(&burst->hdr) == SHCA_OP_READ_RESPONSE)
		shca_cwnd_marked(&qp->req.cwnd);

	shca_burst_init(&cnp, qp, shca_cnp_opcode(qp->port), 0);
	cnp.hdr.dest_qpn = qpn;
	if (!shca_transmit(qp, av, &cnp)) {
		shca_count(qp->port, SHCA_CNP_SENT, 1);
		pacer->notified_at = now;
	}
}

/* A CNP that the link has drawn with a mark of its own is no sign of congestion. */
static bool shca_pacer_heeds_cnp(struct shca_qp *qp)
{
	if (!shca_is_roce(qp->port))
		return shca_pacer_is_throttled(qp);
	return !shca_note_trait(qp, SHCA_TRAIT_SENDS_CNPS) && READ_ONCE(qp->port->ecn);
}

void shca_pacer_slow_down(struct shca_qp *qp, const struct shca_av *av, u32 qpn)
{
	const struct shca_flow flow = { av, qp->entry.id, qpn, qp->service };
	const struct shca_dcqcn_path path = shca_pacer_path_of(qp);

	if (!shca_pacer_heeds_cnp(qp)) {
		shca_count(qp->port, SHCA_CNP_IGNORED, 1);
		return;
	}

	shca_count(qp->port, SHCA_CNP_HANDLED, 1);
	if (shca_is_roce(qp->port))
		shca_dcqcn_cut(&qp->tx.pacer.dcqcn, &path, shca_now(&qp->timers));
	else
		qp->port->ops->throttle(qp->port, &qp->tx.pacer.throttle, &flow,
					shca_now(&qp->timers));
	shca_cwnd_marked(&qp->req.cwnd);
}
