// SPDX-License-Identifier: GPL-2.0
/*
 * Many kernels zero each page that they hand out, which costs as much as filling
 * it. So each CPU keeps some chunks, and reuses one once no skb refers to it.
 */
#include "udp/txbuf.h"
#include "wire/headers.h"

#define CHUNKS		40	/* a little more than a QP has in flight on a quick path */
#define CHUNK_ORDER	get_order(SZ_32K)
#define MIN_ORDER	get_order(2 * SHCA_MAX_PAYLOAD)
#define CRC_ALIGN	16

struct txbuf {
	struct page *chunks[CHUNKS];
	struct page *chunk;		/* the one being filled */
	u32 used;
	u32 victim;
};

static DEFINE_PER_CPU(struct txbuf, txbufs);

static bool is_free(struct page *chunk)
{
	if (page_ref_count(chunk) != 1)
		return false;
	/* Pairs with the last put_page(): its reads are done before we write. */
	smp_acquire__after_ctrl_dep();
	return true;
}

static struct page *alloc_chunk(void)
{
	const gfp_t gfp = GFP_ATOMIC | __GFP_COMP | __GFP_NOWARN | __GFP_NOMEMALLOC;

	return alloc_pages(gfp, CHUNK_ORDER) ?: alloc_pages(gfp, MIN_ORDER);
}

/* The lowest free chunk, as the likeliest to be in the cache, or else a new one. */
static struct page *next_chunk(struct txbuf *buf)
{
	struct page *chunk;
	int i;

	for (i = 0; i < CHUNKS && buf->chunks[i]; i++)
		if (is_free(buf->chunks[i]))
			return buf->chunks[i];

	chunk = alloc_chunk();
	if (!chunk)
		return NULL;

	if (i == CHUNKS) {
		i = buf->victim++ % CHUNKS;
		put_page(buf->chunks[i]);
	}
	buf->chunks[i] = chunk;
	return chunk;
}

void *shca_txbuf_append(struct sk_buff *skb, u32 len, u32 aligned_at)
{
	struct txbuf *buf = this_cpu_ptr(&txbufs);
	int frags = skb_shinfo(skb)->nr_frags;
	u32 offset = buf->used;

	if (!frags) {
		if (buf->chunk && is_free(buf->chunk))
			offset = 0;
		offset += -(offset + aligned_at) % CRC_ALIGN;
	}

	if (!buf->chunk || offset + len > page_size(buf->chunk)) {
		buf->chunk = next_chunk(buf);
		if (!buf->chunk)
			return NULL;
		offset = -aligned_at % CRC_ALIGN;
	}

	if (skb_can_coalesce(skb, frags, buf->chunk, offset)) {
		skb_frag_size_add(&skb_shinfo(skb)->frags[frags - 1], len);
		skb_len_add(skb, len);
	} else {
		if (frags == MAX_SKB_FRAGS)
			return NULL;
		get_page(buf->chunk);
		skb_add_rx_frag(skb, frags, buf->chunk, offset, len, len);
	}

	buf->used = offset + len;
	return page_address(buf->chunk) + offset;
}

void shca_txbuf_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct txbuf *buf = per_cpu_ptr(&txbufs, cpu);

		for (int i = 0; i < CHUNKS && buf->chunks[i]; i++)
			put_page(buf->chunks[i]);
	}
}
