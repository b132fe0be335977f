// SPDX-License-Identifier: GPL-2.0
#include <linux/if_vlan.h>
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/udp.h>

#include "roce/frame.h"

static bool shca_frame_is_ipv4(const struct shca_roce_frame *frame)
{
	return !frame->gid->v1 && ip_hdr(frame->skb)->version == 4;
}

static u32 shca_frame_link_hdr_len(const struct shca_roce_frame *frame)
{
	return frame->gid->vlan_id == SHCA_NO_VLAN ? ETH_HLEN : VLAN_ETH_HLEN;
}

static u32 shca_frame_ip_hdr_len(const struct shca_roce_frame *frame)
{
	return shca_frame_is_ipv4(frame) ? sizeof(struct iphdr) : sizeof(struct ipv6hdr);
}

static u32 shca_frame_ip_payload_len(const struct shca_roce_frame *frame)
{
	return (frame->gid->v1 ? 0 : sizeof(struct udphdr)) + frame->len;
}

static void shca_frame_put_link_hdr(const struct shca_roce_frame *frame, void *to)
{
	u16 type = frame->gid->v1 ? ETH_P_IBOE : shca_frame_is_ipv4(frame) ? ETH_P_IP : ETH_P_IPV6;
	struct vlan_ethhdr hdr = { .h_vlan_proto = htons(type) };

	memcpy(hdr.h_dest, frame->dmac, ETH_ALEN);
	memcpy(hdr.h_source, frame->smac, ETH_ALEN);
	if (frame->gid->vlan_id != SHCA_NO_VLAN) {
		hdr.h_vlan_proto = htons(ETH_P_8021Q);
		hdr.h_vlan_TCI = htons(frame->gid->vlan_id);
		hdr.h_vlan_encapsulated_proto = htons(type);
	}
	memcpy(to, &hdr, shca_frame_link_hdr_len(frame));
}

static void shca_frame_put_ip_hdr(const struct shca_roce_frame *frame, void *to)
{
	if (shca_frame_is_ipv4(frame)) {
		struct iphdr ip = *ip_hdr(frame->skb);

		ip.tot_len = htons(sizeof(ip) + shca_frame_ip_payload_len(frame));
		ip.id = htons(frame->ip_id);
		ip_send_check(&ip);
		memcpy(to, &ip, sizeof(ip));
	} else {
		struct ipv6hdr ip = *ipv6_hdr(frame->skb);

		ip.payload_len = htons(shca_frame_ip_payload_len(frame));
		memcpy(to, &ip, sizeof(ip));
	}
}

/*
 * Writes the UDP header in front of the packet, which is already in place. With offloads the skb
 * has no checksum for this one packet, so it is computed here.
 */
static void shca_frame_put_udp_hdr(const struct shca_roce_frame *frame, struct udphdr *udp)
{
	const struct sk_buff *skb = frame->skb;
	u32 len = shca_frame_ip_payload_len(frame);
	__wsum sum;

	*udp = *udp_hdr(skb);
	udp->len = htons(len);
	if (!udp->check)
		return;

	udp->check = 0;
	sum = csum_partial(udp, len, 0);
	if (shca_frame_is_ipv4(frame))
		udp->check = udp_v4_check(len, ip_hdr(skb)->saddr, ip_hdr(skb)->daddr, sum);
	else
		udp->check = udp_v6_check(len, &ipv6_hdr(skb)->saddr, &ipv6_hdr(skb)->daddr, sum);
	udp->check = udp->check ?: CSUM_MANGLED_0;
}

static void shca_frame_copy(const struct shca_frame *shown, void *to)
{
	const struct shca_roce_frame *frame = container_of(shown, struct shca_roce_frame, shown);
	void *ip = to + shca_frame_link_hdr_len(frame), *bth = to + shown->len - frame->len;

	shca_frame_put_link_hdr(frame, to);
	shca_frame_put_ip_hdr(frame, ip);
	if (skb_copy_bits(frame->skb, frame->offset, bth, frame->len))
		memset(bth, 0, frame->len);
	if (!frame->gid->v1)
		shca_frame_put_udp_hdr(frame, ip + shca_frame_ip_hdr_len(frame));
}

void shca_roce_frame_show(struct shca_roce_frame *frame)
{
	frame->shown.len = shca_frame_link_hdr_len(frame) + shca_frame_ip_hdr_len(frame) +
			   shca_frame_ip_payload_len(frame);
	frame->shown.copy = shca_frame_copy;
	shca_show_frame(&frame->gid->roce->port, frame->gid->net, &frame->shown);
}
