// SPDX-License-Identifier: GPL-2.0
#include "link/datapath.h"
#include "transport/qp.h"

#include <trace/events/shca.h>

/* The payload limit of a message's last burst, a little above SHCA_BURST_BYTES. */
#define LAST_BURST_BYTES	SZ_64K

/*
 * The wait after the link refuses a burst doubles with each refusal. A link that has nothing queued
 * and still refuses for 50 ms counts as dead, and the refused packets count as lost.
 */
#define FIRST_BACKOFF_NS	(50 * NSEC_PER_USEC)
#define MAX_REFUSALS		10

/*
 * A QP counts as streaming for this many bursts after a long one, since a stream has short bursts
 * too: the tail of a message, or the SEND that follows a WRITE.
 */
#define STREAM_MEMORY		4

/* The steering rule assumes that one IPI hands over this many single posts of an application. */
#define POSTS_PER_IPI		4

void shca_count_repeated(struct shca_qp *qp, u32 packets)
{
	shca_count(qp->port, SHCA_RETRANSMITTED, packets);
	qp->stats.retransmitted += packets;
	if (qp->port->ops->retransmitting)
		qp->port->ops->retransmitting(&qp->tx.path);
}

bool shca_note_trait(struct shca_qp *qp, enum shca_trait trait)
{
	return qp->port->ops->note && qp->port->ops->note(qp->port, &qp->tx.path, trait);
}

void shca_transmitter_reset(struct shca_qp *qp)
{
	struct shca_transmitter *tx = &qp->tx;

	shca_path_reset(qp->port, &tx->path);
	shca_pacer_reset(&tx->pacer);
	tx->burst_limit = U16_MAX;
	tx->refusals = 0;
}

u32 shca_burst_size(const struct shca_qp *qp, u8 opcode, u32 done, u32 packets)
{
	u8 first = shca_opcode_at(opcode, SHCA_FIRST);
	unsigned int mtu_shift = __ffs(qp->attr.mtu);
	u32 size = SHCA_BURST_BYTES >> mtu_shift;

	/*
	 * The segments of a GSO skb have one size, except the last. So a First packet with a longer
	 * header than a Middle packet goes in a separate skb with one other packet, and the burst
	 * can have two more packets.
	 */
	if (!done && shca_opcodes[first].hdr_len > shca_middle_hdr_len(opcode))
		size += 2;
	if (packets - done <= max(size, LAST_BURST_BYTES >> mtu_shift))
		size = packets - done;
	if (size > 1 && shca_pacer_applies(qp, &qp->attr.av))
		size = min(size, shca_pacer_burst_size(qp));
	if (qp->tx.path.sender.quantum)
		size = min_t(u32, size, qp->tx.path.sender.quantum >> mtu_shift);
	return min(size, qp->tx.burst_limit);
}

void shca_burst_init(struct shca_burst *burst, const struct shca_qp *qp, u8 opcode, u32 psn)
{
	*burst = (struct shca_burst){
		.hdr.opcode = opcode,
		.hdr.pkey = shca_port_pkey(qp->port, qp->attr.pkey_index),
		.hdr.migreq_clear = qp->migration != IB_MIG_MIGRATED,
		.hdr.dest_qpn = qp->attr.dest_qpn,
		.hdr.src_qpn = qp->entry.id,
		.hdr.number = qp->attr.dest_qpn,
		.hdr.psn = psn,
		.packets = 1,
		.mtu = qp->attr.mtu,
	};
}

void shca_burst_slice(struct shca_burst *burst, u32 length, u32 first_packet, u32 packets)
{
	u32 left = length - first_packet * burst->mtu;

	burst->packets = packets;
	burst->length = min(left, packets * burst->mtu);
	burst->hdr.opcode = shca_opcode_at(burst->hdr.opcode,
					   (first_packet ? 0 : SHCA_FIRST) |
					   (burst->length == left ? SHCA_LAST : 0));
}

static int shca_tx_back_off(struct shca_qp *qp, struct shca_burst *burst, bool alive)
{
	struct shca_transmitter *tx = &qp->tx;

	if (burst->length || burst->batch)
		tx->burst_limit = max((burst->packets - burst->sent) / 2, 1U);

	if (alive)
		tx->refusals = min(tx->refusals, MAX_REFUSALS - 1);
	if (tx->refusals == MAX_REFUSALS) {
		burst->sent = burst->packets;
		return 0;
	}
	shca_timer_start(&qp->timers, SHCA_TIMER_BACKOFF, FIRST_BACKOFF_NS << tx->refusals++);
	return -EAGAIN;
}

/*
 * Returns whether @burst can make the QP count as streaming, so that its work is steered to other
 * CPUs. Unreliable QPs are not steered: only doing the receive work on the same CPU keeps their
 * sender from outrunning the receiver. Nor are a storage ULP's batches, whose two ends have a CPU
 * each already.
 */
static bool shca_tx_may_stream(const struct shca_qp *qp, const struct shca_burst *burst)
{
	return burst->length >= SHCA_STEERING_BYTES && shca_qp_reliable(qp) &&
	       !(qp->storage_ulp && burst->batch);
}

/*
 * An application's single posts gather while the neighbour wakes up, and so share its IPI. A
 * storage ULP's gather on one CPU too: see shca_doorbell_ring().
 */
static u32 shca_tx_bursts_per_ipi(const struct shca_qp *qp, const struct shca_burst *burst)
{
	return burst->packets == 1 && !qp->storage_ulp ? POSTS_PER_IPI : 1;
}

/* @start is when the link began to send @burst, or 0 if the burst is not timed. */
static void shca_tx_note_data(struct shca_qp *qp, const struct shca_burst *burst, u64 start)
{
	struct shca_transmitter *tx = &qp->tx;

	tx->replied_last = shca_hdr_flags(&burst->hdr) & SHCA_RESPONSE;

	if (start)
		shca_meter_add(&tx->meter, shca_now(&qp->timers) - start, burst->length,
			       shca_tx_bursts_per_ipi(qp, burst));

	if (shca_tx_may_stream(qp, burst) && shca_steering_pays(&tx->meter)) {
		tx->streams = STREAM_MEMORY;
		shca_steering_note_sending(shca_qp_cpus(qp));
	} else if (tx->streams) {
		tx->streams--;
	}
}

int shca_transmit(struct shca_qp *qp, const struct shca_av *av, struct shca_burst *burst)
{
	bool data = shca_hdr_flags(&burst->hdr) & SHCA_HAS_DATA;
	bool paced = data && shca_pacer_applies(qp, av);
	struct shca_transmitter *tx = &qp->tx;
	u64 start;
	int err;

	burst->sent = 0;
	if (shca_timer_running(&qp->timers, SHCA_TIMER_BACKOFF))
		return -EAGAIN;

	if (paced && !shca_pacer_allows(qp, burst))
		return -EAGAIN;

	trace_shca_tx(qp->port, burst);
	start = data && shca_meter_is_due(&tx->meter) ? shca_now(&qp->timers) : 0;
	err = shca_port_transmit(qp->port, &tx->path, av, burst);
	qp->stats.tx_packets += burst->sent;
	qp->stats.tx_bytes += shca_burst_bytes_sent(burst);
	if (paced)
		shca_pacer_charge(qp, av, burst, err);
	if (burst->sent)
		tx->refusals = 0;
	if (burst->sent && data)
		shca_tx_note_data(qp, burst, start);

	if (err == -ENOBUFS || err == -EBUSY)
		return shca_tx_back_off(qp, burst, err == -EBUSY);
	if (burst->sent == tx->burst_limit)
		tx->burst_limit++;
	return err;
}
