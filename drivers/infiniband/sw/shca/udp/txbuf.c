// SPDX-License-Identifier: GPL-2.0
/*
 * Many kernels zero each page that they allocate, which costs as much as filling it. So each CPU
 * keeps a pool of compound pages, and reuses a page once no skb refers to it.
 */
#include <linux/spinlock.h>	/* first, for PREEMPT_RT */
#include <linux/local_lock.h>

#include "compat/compat.h"
#include "udp/txbuf.h"
#include "wire/headers.h"

#define POOL_PAGES	40	/* a little more than a QP has in flight on a fast path */
#define POOL_ORDER	get_order(SZ_32K)
#define MIN_ORDER	get_order(2 * SHCA_MAX_PAYLOAD)
#define CRC_ALIGN	16

/*
 * The offset of the first payload in a page. On AMD's Zen 3, memcpy() is ten times slower if the
 * destination's offset in its page is 1 to 31 bytes above the source's. Most buffers start at or
 * just after a page boundary, so payloads keep away from there.
 */
#define FIRST_PAYLOAD	448
static_assert(FIRST_PAYLOAD % CRC_ALIGN == 0);

struct txbuf {
	local_lock_t lock;		/* guards the rest */
	struct page *pages[POOL_PAGES];
	struct page *page;		/* the page that is being filled */
	u32 used;
	u32 victim;
};

static DEFINE_PER_CPU(struct txbuf, txbufs) = { .lock = INIT_LOCAL_LOCK(lock) };

static bool shca_txbuf_is_free(struct page *page)
{
	if (page_ref_count(page) != 1)
		return false;
	/* Pairs with the last put_page(): that user's reads are done before we write. */
	smp_acquire__after_ctrl_dep();
	return true;
}

static struct page *shca_txbuf_alloc(void)
{
	const gfp_t gfp = GFP_ATOMIC | __GFP_COMP | __GFP_NOWARN | __GFP_NOMEMALLOC;

	return alloc_pages(gfp, POOL_ORDER) ?: alloc_pages(gfp, MIN_ORDER);
}

/* Returns the first free page of the pool, as the likeliest to be cached, or else a new page. */
static struct page *shca_txbuf_next_page(struct txbuf *buf)
{
	struct page *page;
	int i;

	for (i = 0; i < POOL_PAGES && buf->pages[i]; i++)
		if (shca_txbuf_is_free(buf->pages[i]))
			return buf->pages[i];

	page = shca_txbuf_alloc();
	if (!page)
		return NULL;

	if (i == POOL_PAGES) {
		i = buf->victim++ % POOL_PAGES;
		put_page(buf->pages[i]);
	}
	buf->pages[i] = page;
	return page;
}

static void *shca_txbuf_take(struct txbuf *buf, struct sk_buff *skb, u32 len, u32 aligned_at)
{
	int frags = skb_shinfo(skb)->nr_frags;
	u32 offset = buf->used;

	if (!frags) {
		if (buf->page && shca_txbuf_is_free(buf->page))
			offset = FIRST_PAYLOAD - aligned_at;
		offset += -(offset + aligned_at) % CRC_ALIGN;
	}

	if (!buf->page || offset + len > page_size(buf->page)) {
		buf->page = shca_txbuf_next_page(buf);
		if (!buf->page)
			return NULL;
		offset = FIRST_PAYLOAD - aligned_at;
	}

	if (skb_can_coalesce(skb, frags, buf->page, offset)) {
		skb_frag_size_add(&skb_shinfo(skb)->frags[frags - 1], len);
		skb_len_add(skb, len);
	} else {
		if (frags == MAX_SKB_FRAGS)
			return NULL;
		get_page(buf->page);
		skb_add_rx_frag(skb, frags, buf->page, offset, len, len);
	}

	buf->used = offset + len;
	return page_address(buf->page) + offset;
}

/* The skb's reference to the page keeps the bytes for the caller once the lock is dropped. */
void *shca_txbuf_append(struct sk_buff *skb, u32 len, u32 aligned_at)
{
	void *bytes;

	local_lock_nested_bh(&txbufs.lock);
	bytes = shca_txbuf_take(this_cpu_ptr(&txbufs), skb, len, aligned_at);
	local_unlock_nested_bh(&txbufs.lock);
	return bytes;
}

void shca_txbuf_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct txbuf *buf = per_cpu_ptr(&txbufs, cpu);

		for (int i = 0; i < POOL_PAGES && buf->pages[i]; i++)
			put_page(buf->pages[i]);
	}
}
