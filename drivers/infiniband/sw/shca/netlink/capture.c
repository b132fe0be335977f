// SPDX-License-Identifier: GPL-2.0
/*
 * Packet capture. The socket's receive buffer is the only queue, and a frame that does not fit is
 * lost and counted.
 */
#include "netlink/netlink.h"

int shca_nl_watch(struct shca_request *request, const struct shca_watch_ops *watch_ops, u32 *cookie)
{
	int err = shca_watch(request->port, NETLINK_CB(request->message).sk, request->portid,
			     watch_ops, cookie);

	if (err == -EBUSY)
		return shca_nl_refuse(request, err, "this socket captures or probes already");
	if (err == -EUSERS)
		return shca_nl_refuse(request, err, "too many others do that on this device");
	return err;
}

static int shca_nl_socket_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;

	if (event == NETLINK_URELEASE && socket->protocol == NETLINK_GENERIC)
		shca_watch_forget(socket->net, socket->portid);
	return NOTIFY_DONE;
}

static struct notifier_block socket_notifier = { .notifier_call = shca_nl_socket_event };

int shca_nl_watchers_init(void)
{
	return netlink_register_notifier(&socket_notifier);
}

void shca_nl_watchers_exit(void)
{
	shca_watch_module_exit();
	netlink_unregister_notifier(&socket_notifier);
}

static bool shca_nl_send_frame(const struct shca_watcher *watcher, const struct shca_frame *frame)
{
	u32 len = frame->len;
	struct shca_message message;
	void *data;

	shca_message_new(&message, SHCA_CMD_FRAME, 0,
			 nla_total_size_64bit(sizeof(u64)) + nla_total_size(len), GFP_ATOMIC);
	shca_put_u64(&message, SHCA_A_TIME, ktime_get_real_ns());

	/* A netlink attribute's length has 16 bits, which a peer's datagram can exceed. */
	message.full |= nla_attr_size(len) > U16_MAX;
	data = shca_put_reserve(&message, SHCA_A_DATA, len);
	if (data)
		frame->copy(frame, data);
	return !shca_message_send(&message, watcher->net, watcher->owner);
}

static const struct shca_watch_ops capture_ops = { .frame = shca_nl_send_frame };

static int shca_nl_capture_start(struct shca_request *request)
{
	u32 cookie;

	if (shca_nl_port(request, 1))
		return shca_nl_refuse(request, -EINVAL, "it has two ports: name one, as in NAME/1");
	return shca_nl_watch(request, &capture_ops, &cookie);
}

int shca_nl_capture_start_doit(struct sk_buff *skb, struct genl_info *info)
{
	return shca_nl_do(skb, info, SHCA_NL_DEVICE_OR_TAP, shca_nl_capture_start);
}

int shca_nl_capture_stop_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct shca_message reply;
	u64 lost;

	if (shca_watch_stop(genl_info_net(info), info->snd_portid, &lost))
		return shca_nl_refuse(info, -ENOENT, "this socket has no capture");

	shca_message_new(&reply, SHCA_CMD_CAPTURE_STOP, info->snd_seq,
			 nla_total_size_64bit(sizeof(lost)), GFP_KERNEL);
	shca_put_u64(&reply, SHCA_A_LOST, lost);
	return shca_message_send(&reply, genl_info_net(info), info->snd_portid);
}
