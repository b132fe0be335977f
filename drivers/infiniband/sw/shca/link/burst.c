// SPDX-License-Identifier: GPL-2.0
#include <linux/skbuff.h>

#include "link/burst.h"

u32 shca_burst_packet(const struct shca_burst *burst, u32 i, struct shca_hdr *hdr)
{
	bool last = i == burst->packets - 1;
	unsigned int ends = (i ? 0 : SHCA_FIRST) | (last ? SHCA_LAST : 0);

	*hdr = burst->hdr;
	hdr->psn += i;
	if (burst->batch)
		return burst->batch->describe(burst->batch, i, hdr);

	hdr->opcode = shca_opcode_at(hdr->opcode, shca_hdr_flags(hdr) & ends);
	hdr->solicited &= last;
	hdr->ack_req &= last;
	return last ? burst->length - i * burst->mtu : burst->mtu;
}

u32 shca_burst_bytes_sent(const struct shca_burst *burst)
{
	struct shca_hdr hdr;
	u32 bytes = 0;

	if (burst->sent == burst->packets)
		return burst->length;

	for (u32 i = 0; i < burst->sent; i++)
		bytes += shca_burst_packet(burst, i, &hdr);
	return bytes;
}

static bool shca_burst_same_destination(const struct shca_hdr *a, const struct shca_hdr *b)
{
	return a->dest_qpn == b->dest_qpn && a->pkey == b->pkey && a->number == b->number &&
	       a->qkey == b->qkey && a->src_qpn == b->src_qpn;
}

bool shca_burst_join(struct shca_burst *burst, const struct shca_hdr *hdr, u32 payload_len)
{
	const struct shca_opcode_info *head = &shca_opcodes[burst->hdr.opcode];
	const struct shca_opcode_info *next = &shca_opcodes[hdr->opcode];

	/* Two opcodes have the same operation and service if their Middle opcodes match. */
	if ((head->flags & SHCA_LAST) || (next->flags & SHCA_FIRST) || head->at[0] != next->at[0])
		return false;
	if (next->hdr_len != shca_middle_hdr_len(hdr->opcode) ||
	    !shca_burst_same_destination(hdr, &burst->hdr) ||
	    hdr->psn != ((burst->hdr.psn + burst->packets) & SHCA_PSN_MASK))
		return false;
	if (!payload_len || payload_len > burst->mtu ||
	    burst->length != burst->packets * burst->mtu)
		return false;

	burst->hdr.opcode = shca_opcode_at(hdr->opcode, head->flags | next->flags);
	burst->hdr.solicited = hdr->solicited;
	burst->hdr.ack_req |= hdr->ack_req;
	burst->packets++;
	burst->length += payload_len;
	return true;
}

void shca_burst_cut(struct shca_burst *burst, u32 packets)
{
	if (packets >= burst->packets)
		return;

	burst->hdr.opcode = shca_opcode_at(burst->hdr.opcode,
					   shca_hdr_flags(&burst->hdr) & SHCA_FIRST);
	burst->hdr.solicited = false;
	burst->hdr.ack_req = false;
	burst->packets = packets;
	burst->length = packets * burst->mtu;
}

bool shca_burst_skip(struct shca_burst *burst, u32 packets)
{
	u32 len = packets * burst->mtu;

	burst->hdr.opcode = shca_opcode_at(burst->hdr.opcode,
					   shca_hdr_flags(&burst->hdr) & SHCA_LAST);
	burst->hdr.psn += packets;
	burst->packets -= packets;
	burst->length -= len;
	return burst->payload->read(burst->payload, NULL, len);
}

static bool shca_bytes_read(struct shca_payload *payload, void *to, u32 len)
{
	struct shca_bytes *from = container_of(payload, struct shca_bytes, payload);
	u32 n = min(len, from->left);

	if (to)
		memcpy_and_pad(to, len, from->bytes, n, 0);
	from->bytes += n;
	from->left -= n;
	return true;
}

struct shca_payload *shca_bytes_init(struct shca_bytes *payload, const void *bytes, u32 len)
{
	*payload = (struct shca_bytes){
		.payload.read = shca_bytes_read, .bytes = bytes, .left = len,
	};
	return &payload->payload;
}

static bool shca_watched_payload_read(struct shca_payload *payload, void *to, u32 len)
{
	struct shca_watched_payload *watched = container_of(payload, typeof(*watched), payload);

	watched->left -= len;
	watched->failed |= !watched->inner->read(watched->inner, to, len);
	return !watched->failed;
}

void shca_payload_watch(struct shca_watched_payload *watched, struct shca_burst *burst)
{
	*watched = (struct shca_watched_payload){
		.payload.read = shca_watched_payload_read, .inner = burst->payload,
				.left = burst->length,
	};
	burst->payload = &watched->payload;
}

bool shca_payload_finish(struct shca_watched_payload *watched)
{
	if (watched->left && !watched->failed)
		shca_watched_payload_read(&watched->payload, NULL, watched->left);
	return !watched->failed;
}

static bool shca_skb_payload_next_segment(struct shca_skb_payload *from)
{
	from->offset += from->gap;
	from->left = from->seg_len;
	if (from->offset < from->skb->len)
		return true;
	if (!from->skb->next)
		return false;

	from->offset -= from->skb->len;
	from->skb = from->skb->next;
	return true;
}

static bool shca_skb_payload_read(struct shca_payload *payload, void *to, u32 len)
{
	struct shca_skb_payload *from = container_of(payload, struct shca_skb_payload, payload);

	for (u32 done = 0, n; done < len; done += n) {
		if (!from->left && (!from->seg_len || !shca_skb_payload_next_segment(from)))
			return false;
		n = min(len - done, from->left);
		if (to && skb_copy_bits(from->skb, from->offset, to + done, n))
			return false;
		from->offset += n;
		from->left -= n;
	}
	return true;
}

void shca_skb_payload_init(struct shca_skb_payload *payload, struct sk_buff *skb, u32 offset,
			   u32 seg_len, u32 gap)
{
	*payload = (struct shca_skb_payload){
		.payload.read = shca_skb_payload_read,
		.skb = skb,
		.offset = offset,
		.left = seg_len,
		.seg_len = seg_len,
		.gap = gap,
	};
}

static bool shca_burst_fill_skb(struct sk_buff *skb, struct shca_payload *payload)
{
	if (skb_headlen(skb))
		return payload->read(payload, skb->data, skb->len);

	for (int i = 0; i < skb_shinfo(skb)->nr_frags; i++) {
		const skb_frag_t *frag = &skb_shinfo(skb)->frags[i];

		if (!payload->read(payload, skb_frag_address(frag), skb_frag_size(frag)))
			return false;
	}
	return true;
}

static struct sk_buff *shca_burst_copy_to_skb(struct shca_payload *payload, u32 len)
{
	/*
	 * A short payload goes in the skb's linear part, because a page may be 64 KiB and would
	 * count in full against a queue's limit.
	 */
	u32 linear = len <= PAGE_SIZE / 4 ? len : 0;
	struct sk_buff *skb;
	int err;

	skb = alloc_skb_with_frags(linear, len - linear, PAGE_ALLOC_COSTLY_ORDER, &err,
				   GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return NULL;

	__skb_put(skb, linear);
	skb->data_len = len - linear;
	skb->len = len;
	if (shca_burst_fill_skb(skb, payload))
		return skb;

	consume_skb(skb);
	return NULL;
}

/*
 * Returns whether a held burst may refer to the skb of @burst. It would be charged for the whole
 * skb, so a small part of a GRO skb is copied instead. So is a burst that spans several skbs.
 */
static bool shca_burst_can_keep_skb(const struct shca_burst *burst)
{
	const struct shca_skb_payload *data;
	u32 end;

	if (burst->payload->read != shca_skb_payload_read)
		return false;

	data = container_of(burst->payload, struct shca_skb_payload, payload);
	end = data->offset + burst->length + (burst->packets - !!data->left) * data->gap;
	return end <= data->skb->len &&
	       (!skb_is_gso(data->skb) || burst->length >= data->skb->len / 4);
}

struct shca_held *shca_burst_hold(struct shca_burst *burst)
{
	struct shca_held *held = kmalloc(sizeof(*held), GFP_ATOMIC | __GFP_NOWARN);

	if (!held)
		return NULL;

	if (!burst->length) {
		shca_skb_payload_init(&held->data, NULL, 0, 0, 0);
	} else if (shca_burst_can_keep_skb(burst)) {
		held->data = *container_of(burst->payload, struct shca_skb_payload, payload);
		skb_get(held->data.skb);
	} else {
		shca_skb_payload_init(&held->data,
				      shca_burst_copy_to_skb(burst->payload, burst->length), 0,
				      burst->length, 0);
		if (!held->data.skb) {
			kfree(held);
			return NULL;
		}
	}

	held->origin = burst->origin ? *burst->origin : (struct shca_origin){};
	held->burst = *burst;
	held->burst.origin = &held->origin;
	held->burst.payload = &held->data.payload;
	held->cost = sizeof(*held) + (held->data.skb ? held->data.skb->truesize : 0);
	return held;
}

void shca_held_free(struct shca_held *held)
{
	consume_skb(held->data.skb);
	kfree(held);
}

void shca_held_free_all(struct list_head *list)
{
	struct shca_held *held, *next;

	list_for_each_entry_safe(held, next, list, node)
		shca_held_free(held);
	INIT_LIST_HEAD(list);
}
