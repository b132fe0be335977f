/* SPDX-License-Identifier: GPL-2.0 */
/*
 * When a QP may send data, requests and READ responses alike: at the rate that congestion
 * leaves it, at its static rate, and as the shaper allows. Without those it costs nothing.
 */
#ifndef SHCA_TRANSPORT_CC_PACER_H
#define SHCA_TRANSPORT_CC_PACER_H

#include "link/port.h"
#include "transport/cc/dcqcn.h"
#include "transport/cc/shaper.h"

struct shca_qp;

/* Marks that come within this time share a CNP. */
#define SHCA_CNP_INTERVAL_NS	(50 * NSEC_PER_USEC)

struct shca_pacer {
	union {
		struct shca_dcqcn dcqcn;	/* on RoCE */
		struct {			/* on InfiniBand */
			struct shca_throttle throttle;
			u64 throttled_rate;
		};
	};
	u64 paced_until;
	u64 notified_at;

	struct shca_share share;
	struct shca_permit permit;
	u32 quantum_bytes;	/* sent since it last waited for the shaper */
};

/* The QP's own rates stay. */
void shca_pacer_reset(struct shca_pacer *pacer);

/* From process context. Sets them unless @rates is NULL, and ends the wait that old ones set. */
void shca_pacer_restart(struct shca_qp *qp, const struct shca_rates *rates);

/* What congestion holds it to, in bytes a second, or 0. */
u64 shca_pacer_congested_rate(const struct shca_qp *qp);

/* Could the next burst have to wait for long? */
bool shca_pacer_delays(const struct shca_qp *qp);

static inline bool shca_pacer_applies(const struct shca_qp *qp, const struct shca_av *av)
{
	return av->static_rate || shca_pacer_delays(qp);
}

/* The rest, up to the CNPs, is only for when it applies. */
u32 shca_pacer_burst_size(const struct shca_qp *qp);

/* If not, the QP gets a turn when it does. Makes @burst urgent if the QP is owed its minimum. */
bool shca_pacer_allows(struct shca_qp *qp, struct shca_burst *burst);

/* The link took burst->sent packets, and said @err. */
void shca_pacer_charge(struct shca_qp *qp, const struct shca_av *av, const struct shca_burst *burst,
		       int err);

/* @burst came marked CE, or FECN, from the QP @qpn at @av. */
void shca_pacer_send_cnp(struct shca_qp *qp, const struct shca_burst *burst,
			 const struct shca_av *av, u32 qpn);

/* A CNP, or a BECN, came from the QP @qpn at @av. */
void shca_pacer_slow_down(struct shca_qp *qp, const struct shca_av *av, u32 qpn);

#endif
