/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The pacer decides when a QP may send data, in requests and READ responses alike. It applies the
 * congestion control rate, the static rate, and the limits of "shca rate", which the shaper
 * (shaper.h) keeps. With none of those, a QP is never held back.
 */
#ifndef SHCA_TRANSPORT_CC_PACER_H
#define SHCA_TRANSPORT_CC_PACER_H

#include "link/port.h"
#include "transport/cc/dcqcn.h"
#include "transport/cc/shaper.h"

struct shca_qp;

/* A QP sends at most one CNP in this time, however many congestion marks it receives. */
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
	/*
	 * The rate limits of shaper.h delay a QP only after each burst's worth of bytes. This
	 * counts the bytes towards the next such point.
	 */
	u32 quantum_bytes;
};

/* Forgets the congestion state and any wait. The rates that "shca rate" has set stay. */
void shca_pacer_reset(struct shca_pacer *pacer);

/*
 * Sets the QP's own rates unless @rates is NULL, and ends any wait that the old rates caused.
 * Sleeps.
 */
void shca_pacer_restart(struct shca_qp *qp, const struct shca_rates *rates);

/* Returns the rate to which congestion control limits the QP, in bytes a second, or 0. */
u64 shca_pacer_congested_rate(const struct shca_qp *qp);

/* Returns whether congestion control or a rate limit could delay the QP's next burst. */
bool shca_pacer_delays(const struct shca_qp *qp);

static inline bool shca_pacer_applies(const struct shca_qp *qp, const struct shca_av *av)
{
	return av->static_rate || shca_pacer_delays(qp);
}

/*
 * Returns the most packets for one burst. Call this, shca_pacer_allows() and shca_pacer_charge()
 * only if shca_pacer_applies().
 */
u32 shca_pacer_burst_size(const struct shca_qp *qp);

/*
 * Returns whether @burst may go now. If not, the QP runs again when it may. Makes @burst urgent if
 * the QP is below its guaranteed minimum.
 */
bool shca_pacer_allows(struct shca_qp *qp, struct shca_burst *burst);

/*
 * Charges the burst->sent packets that the link took to the QP's rate limits. @err is what the link
 * returned.
 */
void shca_pacer_charge(struct shca_qp *qp, const struct shca_av *av, const struct shca_burst *burst,
		       int err);

/* Sends a CNP to the QP @qpn at @av, from which @burst came marked or backlogged. */
void shca_pacer_send_cnp(struct shca_qp *qp, const struct shca_burst *burst,
			 const struct shca_av *av, u32 qpn);

/* Lowers the rate for a CNP or BECN from the QP @qpn at @av. */
void shca_pacer_slow_down(struct shca_qp *qp, const struct shca_av *av, u32 qpn);

#endif
