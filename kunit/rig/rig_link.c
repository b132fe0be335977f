// SPDX-License-Identifier: GPL-2.0
/* The link and the clock of a rig. Packets cross as bytes, without an ICRC. */
#include "rig/rig.h"

#define FULL		SZ_1G
#define MAX_JOINED	64
#define MAX_ROUNDS	20000	/* more rounds than this mean a livelock */

static struct rig_packet *build_packet(struct rig_end *end, const struct shca_av *av,
				       const struct shca_hdr *hdr, u32 length)
{
	u32 wire_len = shca_packet_len(hdr->opcode, length);
	struct rig_packet *packet = kzalloc(struct_size(packet, bytes, wire_len), GFP_ATOMIC);

	if (!packet)
		return NULL;

	packet->from = end;
	packet->sgid = av->sgid;
	packet->dgid = av->dgid;
	packet->wire_len = wire_len;
	packet->receives_done = end->recv.cq.ring.index;
	shca_packet_build(packet->bytes, hdr, length);
	if (shca_packet_parse(packet->bytes, wire_len, &packet->hdr, &packet->length))
		KUNIT_FAIL(end->rig->test, "opcode %#x with %u bytes is malformed", hdr->opcode,
			   length);
	return packet;
}

static u8 *payload_of(struct rig_packet *packet)
{
	return packet->bytes + shca_opcodes[packet->hdr.opcode].hdr_len;
}

static struct rig_end *end_of(struct shca_fair_queue *queue)
{
	return container_of(queue, struct rig_end, senders);
}

static u32 queued(struct shca_fair_queue *queue)
{
	const struct rig_end *end = end_of(queue);

	return !end->room && end->refusal == -EAGAIN ? FULL : end->queued;
}

static void notify(struct shca_fair_queue *queue, u32 limit)
{
	end_of(queue)->wake_below = limit;
}

static const struct shca_fair_queue_ops queue_ops = {
	.queued = queued, .notify = notify, .max_limit = SZ_256K,
};

static bool admit(struct rig_end *end, struct shca_path *path, const struct shca_burst *burst)
{
	return shca_fair_queue_admit(&end->senders, &path->sender, burst, queued(&end->senders));
}

static void put_on_wire(struct rig_end *end, struct rig_packet *packet, bool control)
{
	const struct rig *rig = end->rig;

	if (rig->ns_per_byte) {
		end->idle_at = max(end->idle_at, rig->now) + packet->wire_len * rig->ns_per_byte;
		packet->arrives_at = end->idle_at;
		packet->queued = control ? 0 : packet->wire_len;
		end->queued += packet->queued;
	}
	list_add_tail(&packet->node, &end->wire);
	end->room--;
}

static int transmit(struct shca_port *port, struct shca_path *path, const struct shca_av *av,
		    struct shca_burst *burst)
{
	struct rig_end *end = container_of(port, struct rig_end, port);
	bool control = shca_burst_is_control(burst);

	end->offered = burst->packets;
	path->sender.takes_batches = end->rig->takes_batches;
	path->sender.to_shca = !end->rig->like_hardware;

	burst->sent = 0;
	if (!control && !admit(end, path, burst))
		return -EAGAIN;

	for (; burst->sent < burst->packets; burst->sent++) {
		struct rig_packet *packet;
		struct shca_hdr hdr;
		u32 length = shca_burst_packet(burst, burst->sent, &hdr);

		if (!end->room) {
			if (end->refusal == -EAGAIN)
				admit(end, path, burst);
			return end->refusal;
		}

		packet = build_packet(end, av, &hdr, length);
		if (!packet)
			return -ENOBUFS;
		if (length && !burst->payload->read(burst->payload, payload_of(packet), length)) {
			kfree(packet);
			return -EFAULT;
		}

		packet->segment = burst->sent;
		packet->rxe_flush = burst->rxe_flush;
		put_on_wire(end, packet, control);
	}
	return 0;
}

static int join(struct shca_port *port, const union ib_gid *mgid, u32 net)
{
	struct rig_end *end = container_of(port, struct rig_end, port);

	end->groups += !end->join_error;
	return end->join_error;
}

static void leave(struct shca_port *port, const union ib_gid *mgid, u32 net)
{
	container_of(port, struct rig_end, port)->groups--;
}

static bool note(struct shca_port *port, struct shca_path *path, enum shca_trait trait)
{
	container_of(port, struct rig_end, port)->traits |= BIT(trait);
	return false;
}

const struct shca_link_ops rig_link_ops = {
	.transmit = transmit, .note = note, .join = join, .leave = leave,
};

void rig_open_link(struct rig_end *end)
{
	end->room = U32_MAX;
	shca_fair_queue_drained(&end->senders);
	rig_settle(end->rig);
}

/* Packets that arrive as one burst. */
struct arrival {
	struct shca_burst burst;
	struct shca_payload payload;
	struct rig_packet *packets[MAX_JOINED];
	u32 count;
	u32 offset;
};

static bool read_arrival(struct shca_payload *payload, void *to, u32 len)
{
	struct arrival *arrival = container_of(payload, struct arrival, payload);
	u32 piece = arrival->packets[0]->length;

	for (u32 done = 0, n; done < len; done += n, arrival->offset += n) {
		u32 i = arrival->offset / max(piece, 1U), at = arrival->offset - i * piece;

		if (i >= arrival->count || at >= arrival->packets[i]->length) {
			KUNIT_FAIL(arrival->packets[0]->from->rig->test, "read past a payload");
			return false;
		}
		n = min(len - done, arrival->packets[i]->length - at);
		if (to)
			memcpy(to + done, payload_of(arrival->packets[i]) + at, n);
	}
	return true;
}

static bool arrival_add(struct arrival *arrival, struct rig_packet *packet)
{
	if (!arrival->count)
		arrival->burst = (struct shca_burst){
			.hdr = packet->hdr,
			.packets = 1,
			.length = packet->length,
			.mtu = packet->length,
			.payload = &arrival->payload,
		};
	else if (!packet->from->rig->join || arrival->count == MAX_JOINED ||
		 !shca_burst_join(&arrival->burst, &packet->hdr, packet->length))
		return false;

	arrival->packets[arrival->count++] = packet;
	return true;
}

static void arrive(struct arrival *arrival)
{
	const struct rig_packet *first = arrival->packets[0];
	struct rig_end *to = first->from->peer;
	struct shca_origin origin = {
		.sgid = first->sgid,
		.dgid = first->dgid,
		.congested = first->marked,
		.no_checksum = to->rig->like_hardware,
		.heeds_cnps = to->rig->like_hardware,
		.network_type = first->from->gid.gid_type == IB_GID_TYPE_ROCE ?
				RDMA_NETWORK_ROCE_V1 : RDMA_NETWORK_IPV6,
		.vlan_id = SHCA_NO_VLAN,
		.grh.ibgrh = { .sgid = first->sgid, .dgid = first->dgid },
	};
	bool taken;

	arrival->payload.read = read_arrival;
	arrival->burst.origin = &origin;

	local_bh_disable();
	scoped_guard(rcu)
		taken = to->port.receive(&to->port, &arrival->burst);
	to->expected_at_once = to->qp ? to->qp->resp.psn - first->from->attr.sq_psn : 0;
	local_bh_enable();
	if (!taken)
		shca_drop(&to->port, SHCA_DROP_BACKLOG_FULL, arrival->count);

	arrival->count = 0;
	arrival->offset = 0;
	rig_settle(to->rig);
}

void rig_deliver(struct rig_packet *packet)
{
	struct arrival arrival = {};

	arrival_add(&arrival, packet);
	arrive(&arrival);
}

static u32 free_packets(struct list_head *list)
{
	struct rig_packet *packet, *next;
	u32 count = 0;

	list_for_each_entry_safe(packet, next, list, node) {
		kfree(packet);
		count++;
	}
	INIT_LIST_HEAD(list);
	return count;
}

u32 rig_lose_all(struct rig_end *end)
{
	return free_packets(&end->wire);
}

void rig_carry(struct rig_end *end)
{
	struct rig_packet *packet, *next;
	struct arrival arrival = {};
	struct rig *rig = end->rig;
	LIST_HEAD(done);

	/*
	 * A delayed packet stays on end->wire for the next call, so the later packets overtake it.
	 */
	list_for_each_entry_safe(packet, next, &end->wire, node) {
		enum rig_fate fate = rig->fate ? rig->fate(rig, packet) : RIG_PASS;

		rig->carried++;
		if (fate == RIG_PASS || fate == RIG_DROP)
			list_move(&packet->node, &done);
		if (fate == RIG_DROP || fate == RIG_DELAY)
			continue;

		while (!arrival_add(&arrival, packet)) {
			if (rig->join)
				shca_burst_set_next(&arrival.burst, &packet->hdr);
			arrive(&arrival);
		}
	}
	if (arrival.count)
		arrive(&arrival);
	free_packets(&done);
}

enum rig_fate rig_one_mishap(struct rig *rig, const struct rig_packet *packet)
{
	const struct rig_mishap *mishap = rig->script;

	return rig->carried == mishap->victim ? mishap->fate : RIG_PASS;
}

void rig_run(struct rig_end *end)
{
	for (int round = 0; !list_empty(&end->wire) || !list_empty(&end->peer->wire); round++) {
		KUNIT_ASSERT_LT(end->rig->test, round, MAX_ROUNDS);
		rig_carry(end);
		rig_carry(end->peer);
	}
}

static struct shca_qp *sooner(struct shca_qp *due, struct shca_qp *qp, u64 *limit)
{
	u64 time = hrtimer_get_expires(&qp->timers.hrtimer);

	if (!qp->timers.wakeup || time > *limit)
		return due;

	*limit = time;
	return qp;
}

/* Advances the clock to the first timer due by @limit, and fires it. Returns false if none is. */
static bool tick(struct rig *rig, u64 limit)
{
	struct shca_qp *due = NULL;
	struct rig_qp *other;

	for (struct rig_end *end = rig->ends; end < rig->ends + 2; end++) {
		if (!end->paused)
			due = sooner(due, end->qp, &limit);
		list_for_each_entry(other, &end->others, node)
			if (other->peer || rig_is_rd(other->ibqp.qp))
				due = sooner(due, other->ibqp.qp, &limit);
	}
	if (!due)
		return false;

	rig->now = max(rig->now, limit);
	shca_task_run(&due->task, SHCA_QP_TIMER);
	rig_settle(rig);
	return true;
}

bool rig_tick(struct rig_end *end)
{
	return tick(end->rig, U64_MAX);
}

static u64 next_arrival(const struct rig_end *end)
{
	return list_empty(&end->wire) ? U64_MAX :
	       list_first_entry(&end->wire, struct rig_packet, node)->arrives_at;
}

bool rig_step(struct rig_end *end)
{
	struct rig *rig = end->rig;
	struct rig_packet *packet;

	if (next_arrival(end->peer) < next_arrival(end))
		end = end->peer;
	if (tick(rig, next_arrival(end)))
		return true;
	if (list_empty(&end->wire))
		return false;

	packet = list_first_entry(&end->wire, struct rig_packet, node);
	list_del(&packet->node);
	rig->now = max(rig->now, packet->arrives_at);
	end->queued -= packet->queued;
	if (end->queued < end->wake_below) {
		end->wake_below = 0;
		shca_fair_queue_drained(&end->senders);
		rig_settle(rig);
	}
	if (!rig->cut)
		rig_deliver(packet);
	kfree(packet);
	return true;
}

void rig_wait(struct rig_end *end, u64 ns)
{
	u64 until = end->rig->now + ns;

	for (int round = 0; tick(end->rig, until); round++)
		KUNIT_ASSERT_LT(end->rig->test, round, MAX_ROUNDS);
	end->rig->now = until;
}

u64 rig_wait_for_packet(struct rig_end *end)
{
	u64 start = end->rig->now;

	for (int round = 0; list_empty(&end->wire) && rig_tick(end); round++)
		KUNIT_ASSERT_LT(end->rig->test, round, MAX_ROUNDS);
	return end->rig->now - start;
}

void rig_finish(struct rig_end *end)
{
	int round = 0;

	do {
		KUNIT_ASSERT_LT(end->rig->test, round++, MAX_ROUNDS);
		rig_run(end);
	} while (rig_tick(end));
}

static u32 first_psn(const struct rig_end *from, u8 opcode)
{
	u8 operation = opcode & 0x1f;
	bool response = operation >= OP_DATA_FIRST && operation <= OP_ATOMIC_ACK;

	return response ? from->peer->attr.sq_psn : from->attr.sq_psn;
}

u32 rig_psn(const struct rig_packet *packet)
{
	return (packet->hdr.psn - first_psn(packet->from, packet->hdr.opcode)) & 0xffffff;
}

struct rig_packet *rig_forge(struct rig_end *end, u32 length, const struct shca_hdr *hdr)
{
	struct shca_hdr full = *hdr;
	struct rig_packet *packet;

	full.psn += first_psn(end, hdr->opcode);
	full.pkey = hdr->pkey ?: 0xffff;
	full.dest_qpn = hdr->dest_qpn ?: end->attr.dest_qp_num;
	full.va += RIG_IOVA;
	full.rkey = hdr->rkey ?: end->peer->key;
	full.qkey = hdr->qkey ?: RIG_QKEY;

	packet = build_packet(end, &end->ah.av, &full, length);
	KUNIT_ASSERT_NOT_NULL(end->rig->test, packet);
	memcpy(payload_of(packet), end->memory, length);
	list_add(&packet->node, &end->rig->taken);
	return packet;
}

struct rig_packet *rig_take(const char *at, struct rig_end *end)
{
	struct rig_packet *packet = list_first_entry_or_null(&end->wire, struct rig_packet, node);

	KUNIT_ASSERT_NOT_NULL_MSG(end->rig->test, packet, "%s: no packet was sent", at);
	list_move(&packet->node, &end->rig->taken);
	return packet;
}

struct rig_packet *rig_expect_packet(const char *at, struct rig_end *end, u8 opcode, u32 psn,
				     u32 length)
{
	struct rig_packet *packet = rig_take(at, end);
	struct kunit *test = end->rig->test;

	KUNIT_ASSERT_EQ_MSG(test, packet->hdr.opcode, opcode, "%s", at);
	KUNIT_EXPECT_EQ_MSG(test, rig_psn(packet), psn, "%s", at);
	KUNIT_EXPECT_EQ_MSG(test, packet->length, length, "%s", at);
	KUNIT_EXPECT_EQ_MSG(test, rig_is_rd(end->qp) ? packet->hdr.number : packet->hdr.dest_qpn,
			    end->attr.dest_qp_num, "%s", at);
	return packet;
}

struct rig_packet *rig_expect_answer(const char *at, struct rig_end *end, u8 syndrome, u32 psn,
				     u32 msn)
{
	struct rig_packet *packet = rig_expect_packet(at, end, end->qp->service | OP_ACK, psn, 0);
	u8 mask = syndrome ? 0xff : 0xe0;	/* an ACK may carry any credit code */

	KUNIT_EXPECT_EQ_MSG(end->rig->test, packet->hdr.syndrome & mask, syndrome, "%s", at);
	KUNIT_EXPECT_EQ_MSG(end->rig->test, packet->hdr.msn, msn, "%s", at);
	return packet;
}

void rig_expect_silence(const char *at, struct rig_end *end)
{
	struct rig_packet *packet = list_first_entry_or_null(&end->wire, struct rig_packet, node);

	if (packet)
		KUNIT_FAIL(end->rig->test, "%s: opcode %#x was sent, with PSN %u and syndrome %#x",
			   at, packet->hdr.opcode, rig_psn(packet), packet->hdr.syndrome);
}

static u64 fake_now(const struct shca_clock *clock)
{
	return container_of(clock, struct rig, clock)->now;
}

/* The hrtimer is never started. It only keeps the time for tick(). */
static void never_wake(struct hrtimer *hrtimer, u64 time, u64 slack)
{
	hrtimer_set_expires(hrtimer, time);
}

void rig_link_init(struct rig *rig)
{
	rig->clock = (struct shca_clock){ .now = fake_now, .wake_at = never_wake };
	rig->now = NSEC_PER_SEC;
	INIT_LIST_HEAD(&rig->taken);

	for (int i = 0; i < 2; i++) {
		INIT_LIST_HEAD(&rig->ends[i].wire);
		rig->ends[i].room = U32_MAX;
		rig->ends[i].refusal = -EAGAIN;
		shca_fair_queue_init(&rig->ends[i].senders, &queue_ops, &rig->clock);
	}
}

void rig_link_destroy(struct rig *rig)
{
	free_packets(&rig->taken);
	for (int i = 0; i < 2; i++) {
		shca_fair_queue_destroy(&rig->ends[i].senders);
		rig_lose_all(&rig->ends[i]);
	}
}
