// SPDX-License-Identifier: GPL-2.0
/*
 * An skb here is linear, or one fragment. Sockets can be created and released, but carry no data.
 */
#include <linux/crc32.h>
#include <net/ip.h>

#include "udp/listener.h"
#include "runtime.h"

/* Sequential reads act as if the skb had fragments of this size, so that fields straddle them. */
#define PIECE	333

struct net init_net;

struct buffer {
	struct sk_buff skb;
	struct skb_shared_info shared;
	u8 *bytes;
};

static struct sk_buff *new_skb(u32 len)
{
	struct buffer *buffer = kzalloc(sizeof(*buffer), GFP_KERNEL);
	struct sk_buff *skb = &buffer->skb;

	buffer->bytes = malloc(len);
	skb->truesize = sizeof(*buffer) + len;
	refcount_set(&skb->users, 1);
	return skb;
}

static u8 *bytes_of(const struct sk_buff *skb)
{
	return container_of(skb, struct buffer, skb)->bytes;
}

struct sk_buff *skb_from(const void *bytes, u32 len)
{
	struct sk_buff *skb = new_skb(ALIGN(len, 8) + 8 + sizeof(struct skb_shared_info));

	skb->head = memcpy(bytes_of(skb), bytes, len);
	skb->data = skb->head;
	skb->len = len;
	skb->ip_summed = CHECKSUM_UNNECESSARY;
	skb->tail = len;
	skb->end = ALIGN(len, 8) + 8;
	memset(skb_shinfo(skb), 0, sizeof(struct skb_shared_info));
	__asan_poison_memory_region(skb->head + len, skb->end - len);
	return skb;
}

struct sk_buff *alloc_skb_with_frags(unsigned long linear, unsigned long len, int order, int *err,
				     gfp_t gfp)
{
	struct sk_buff *skb = new_skb(linear + len);

	skb->head = (u8 *)&container_of(skb, struct buffer, skb)->shared;
	if (linear) {
		skb->data = bytes_of(skb);
		return skb;
	}

	skb_shinfo(skb)->nr_frags = 1;
	skb_shinfo(skb)->frags[0] = (skb_frag_t){
		page_to_netmem(virt_to_page(bytes_of(skb))), len, offset_in_page(bytes_of(skb))
	};
	return skb;
}

void sk_skb_reason_drop(struct sock *sk, struct sk_buff *skb, enum skb_drop_reason reason)
{
	if (skb && refcount_dec_and_test(&skb->users)) {
		free(bytes_of(skb));
		free(skb);
	}
}

int skb_copy_bits(const struct sk_buff *skb, int offset, void *to, int len)
{
	if (offset > (int)skb->len - len)
		return -EFAULT;

	memcpy(to, (skb->data ?: bytes_of(skb)) + offset, len);
	return 0;
}

void skb_prepare_seq_read(struct sk_buff *skb, unsigned int from, unsigned int to,
			  struct skb_seq_state *state)
{
	*state = (struct skb_seq_state){
		.root_skb = skb, .lower_offset = from, .upper_offset = to,
	};
}

unsigned int skb_seq_read(unsigned int done, const u8 **data, struct skb_seq_state *state)
{
	u32 at = state->lower_offset + done;

	/* The kernel's skb_seq_read() cannot go back to an earlier fragment. */
	WARN_ON(at < state->stepped_offset);
	state->stepped_offset = rounddown(at, PIECE);
	*data = state->root_skb->data + at;
	return at < state->upper_offset ? min(state->upper_offset - at, PIECE - at % PIECE) : 0;
}

void skb_abort_seq_read(struct skb_seq_state *state)
{
}

/*
 * A fuzzer cannot guess a CRC. This stub touches both ends of the buffer, for the sanitizer, and
 * returns a constant that makes an ICRC of 0 valid.
 */
__weak u32 crc32_le(u32 crc, const u8 *bytes, size_t len)
{
	if (len) {
		READ_ONCE(bytes[0]);
		READ_ONCE(bytes[len - 1]);
	}
	return ~0;
}

void ip_send_check(struct iphdr *ip)
{
	ip->check = 0;
}

int sock_create_kern(struct net *net, int family, int type, int protocol, struct socket **result)
{
	struct socket *sock = kzalloc(sizeof(*sock), GFP_KERNEL);

	sock->sk = kzalloc(sizeof(*sock->sk), GFP_KERNEL);
	init_waitqueue_head(&sock->wq.wait);
	RCU_INIT_POINTER(sock->sk->sk_wq, &sock->wq);
	*result = sock;
	return 0;
}

void sock_release(struct socket *sock)
{
	free(sock->sk);
	free(sock);
}

struct shca_listener *shca_listener_get(const struct shca_udp_proto *proto, struct net *net,
					int vrf)
{
	return NULL;
}

void shca_listener_put(struct shca_listener *listener)
{
}
