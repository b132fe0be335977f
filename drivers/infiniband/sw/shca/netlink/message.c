// SPDX-License-Identifier: GPL-2.0
#include "netlink/netlink.h"

void shca_message_begin(struct shca_message *message, const struct shca_request *request)
{
	message->skb = request->skb;
	message->hdr = genlmsg_put(request->skb, request->portid, request->seq, &shca_family,
				   NLM_F_MULTI, request->command);
	message->full = !message->hdr;
	shca_put_name(message, SHCA_A_DEV, request->name);
}

int shca_message_end(struct shca_message *message)
{
	if (message->full) {
		genlmsg_cancel(message->skb, message->hdr);
		return -EMSGSIZE;
	}
	genlmsg_end(message->skb, message->hdr);
	return 0;
}

void shca_message_new(struct shca_message *message, u8 command, u32 seq, size_t len, gfp_t gfp)
{
	message->skb = genlmsg_new(len, gfp | __GFP_NOWARN);
	message->hdr = message->skb ? genlmsg_put(message->skb, 0, seq, &shca_family, 0, command) :
				      NULL;
	message->full = !message->hdr;
}

int shca_message_send(struct shca_message *message, struct net *net, u32 portid)
{
	if (message->full) {
		nlmsg_free(message->skb);
		return -ENOMEM;
	}
	genlmsg_end(message->skb, message->hdr);
	return genlmsg_unicast(net, message->skb, portid);
}

void *shca_put_reserve(struct shca_message *message, int type, int len)
{
	struct nlattr *attr = message->full ? NULL : nla_reserve(message->skb, type, len);

	message->full = !attr;
	return attr ? nla_data(attr) : NULL;
}

void shca_put(struct shca_message *message, int type, const void *value, int len)
{
	message->full = message->full || nla_put(message->skb, type, len, value);
}

void shca_put_u64(struct shca_message *message, int type, u64 value)
{
	message->full = message->full || nla_put_u64_64bit(message->skb, type, value, SHCA_A_PAD);
}

void shca_put_name(struct shca_message *message, int type, const char *name)
{
	char copy[IB_DEVICE_NAME_MAX];

	strscpy(copy, name, sizeof(copy));
	shca_put(message, type, copy, strlen(copy) + 1);
}

struct nlattr *shca_nest_begin(struct shca_message *message, int type)
{
	struct nlattr *nest = message->full ? NULL : nla_nest_start(message->skb, type);

	message->full = !nest;
	return nest;
}

void shca_nest_end(struct shca_message *message, struct nlattr *nest)
{
	if (!message->full)
		nla_nest_end(message->skb, nest);
}
