// SPDX-License-Identifier: GPL-2.0
/* Finds the devices that a request is about, and decides who may ask what. */
#include "device.h"
#include "link/probe.h"
#include "netlink/netlink.h"

/* Room for a link with all its GIDs. */
#define DUMP_SIZE	SZ_32K

#define BOOL		NLA_POLICY_MAX(NLA_U8, 1)

static const struct nla_policy policy[SHCA_NUM_ATTRIBUTES] = {
	[SHCA_A_DEV]		= { .type = NLA_NUL_STRING, .len = IB_DEVICE_NAME_MAX - 1 },
	[SHCA_A_BURSTS]		= NLA_POLICY_MAX(NLA_U8, SHCA_DEFAULT),
	[SHCA_A_ANSWERS]	= BOOL,
	[SHCA_A_PKEYS]		= NLA_POLICY_RANGE(NLA_BINARY, 2, 2 * SHCA_PKEY_TABLE_LEN),

	[SHCA_A_GID_INDEX]	= NLA_POLICY_MAX(NLA_U32, SHCA_GID_TABLE_LEN - 1),
	[SHCA_A_ADDRESS]	= NLA_POLICY_EXACT_LEN(sizeof(union ib_gid)),
	[SHCA_A_LENGTH]		= NLA_POLICY_RANGE(NLA_U32, sizeof(struct shca_echo),
						   SHCA_MAX_PAYLOAD),
	[SHCA_A_SEQUENCE]	= { .type = NLA_U32 },
	[SHCA_A_TOS]		= { .type = NLA_U8 },

	[SHCA_A_KIND]		= NLA_POLICY_RANGE(NLA_U8, 1, SHCA_NUM_INJECTIONS - 1),
	[SHCA_A_DIRECTIONS]	= NLA_POLICY_RANGE(NLA_U8, 1, BIT(SHCA_TX) | BIT(SHCA_RX)),
	[SHCA_A_QPN]		= NLA_POLICY_MIN(NLA_U32, 1),
	[SHCA_A_OPERATIONS]	= NLA_POLICY_MIN(NLA_U32, 1),
	[SHCA_A_SHARE]		= NLA_POLICY_MIN(NLA_U32, 1),
	[SHCA_A_EVERY]		= NLA_POLICY_MIN(NLA_U32, 1),
	[SHCA_A_LIMIT]		= NLA_POLICY_MIN(NLA_U64, 1),
	[SHCA_A_SEED]		= { .type = NLA_U32 },
	[SHCA_A_DELAY]		= NLA_POLICY_MIN(NLA_U32, 1),
	[SHCA_A_NAK]		= NLA_POLICY_MAX(NLA_U8, SHCA_NAK_OPERATION - SHCA_NAK),
	[SHCA_A_STATUS]		= NLA_POLICY_RANGE(NLA_U8, 1, IB_WC_GENERAL_ERR),
};

static const struct {
	int (*serve)(struct shca_request *request);
	bool admin;
} commands[] = {
	[SHCA_CMD_LINK_GET]	 = { shca_nl_link_get },
	[SHCA_CMD_LINK_SET]	 = { shca_nl_link_set, true },
	[SHCA_CMD_STAT_GET]	 = { shca_nl_stat_get },
	[SHCA_CMD_QP_GET]	 = { shca_nl_qp_get },
	[SHCA_CMD_PROBE]	 = { shca_nl_probe },
	[SHCA_CMD_CAPTURE_START] = { shca_nl_capture_start, true },
	[SHCA_CMD_FAULT_ADD]	 = { shca_nl_fault_add, true },
	[SHCA_CMD_FAULT_GET]	 = { shca_nl_fault_get },
	[SHCA_CMD_FAULT_CLEAR]	 = { shca_nl_fault_clear, true },
};

static bool is_admin(const struct sk_buff *skb, struct shca_port *port)
{
	struct net *net;
	bool admin;

	scoped_guard(rcu)
		net = maybe_get_net(dev_net(to_roce(port)->ndev));
	if (!net)
		return false;

	admin = netlink_ns_capable(skb, net->user_ns, CAP_NET_ADMIN);
	put_net(net);
	return admin;
}

/* @skb is the caller's message. Releases @dev. */
static int serve(struct shca_request *request, struct shca_dev *dev, const struct sk_buff *skb)
{
	int err;

	request->dev = dev;
	request->port = dev->transport.port;
	request->admin = is_admin(skb, request->port);
	if (commands[request->command].admin && !request->admin)
		err = shca_nl_refuse(request, -EPERM,
				     "that needs CAP_NET_ADMIN over the device's network namespace");
	else
		err = commands[request->command].serve(request);

	ib_device_put(&dev->ibdev);
	return err;
}

static int no_device(struct shca_request *request)
{
	return shca_nl_refuse(request, -ENODEV, "there is no such shca device in this namespace");
}

static int doit(struct sk_buff *skb, struct genl_info *info)
{
	struct shca_request request = {
		.net = genl_info_net(info),
		.attrs = info->attrs,
		.extack = info->extack,
		.sk = NETLINK_CB(skb).sk,
		.portid = info->snd_portid,
		.seq = info->snd_seq,
		.command = info->genlhdr->cmd,
	};
	struct shca_dev *dev;
	u64 cursor = 0;

	if (!info->attrs[SHCA_A_DEV])
		return shca_nl_refuse(&request, -EINVAL, "the request names no device");

	dev = shca_device_next(request.net, nla_data(info->attrs[SHCA_A_DEV]), &cursor);
	return dev ? serve(&request, dev, skb) : no_device(&request);
}

/* Where a dump goes on. */
struct progress {
	u64 done;		/* the cursor, past the last device that is whole */
	u64 current_device;	/* the cursor past the one that "position" is of */
	unsigned long position;
};

static int start_dump(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct progress) > sizeof(cb->ctx));
	cb->min_dump_alloc = DUMP_SIZE;
	return 0;
}

static int dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct nlattr *name = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, SHCA_A_DEV);
	struct progress *progress = (struct progress *)cb->ctx;
	struct shca_request request = {
		.net = sock_net(skb->sk),
		.extack = cb->extack,
		.portid = NETLINK_CB(cb->skb).portid,
		.seq = cb->nlh->nlmsg_seq,
		.command = ((struct genlmsghdr *)nlmsg_data(cb->nlh))->cmd,
		.skb = skb,
		.position = &progress->position,
	};
	u64 cursor = progress->done;
	struct shca_dev *dev;

	while ((dev = shca_device_next(request.net, name ? nla_data(name) : NULL, &cursor))) {
		int err;

		if (cursor != progress->current_device)
			progress->position = 0;
		progress->current_device = cursor;

		err = serve(&request, dev, cb->skb);
		if (err)
			return err == -EMSGSIZE && skb->len ? skb->len : err;
		progress->done = cursor;
	}
	return name && !progress->current_device ? no_device(&request) : 0;
}

#define DO(command)	{ .cmd = SHCA_CMD_##command, .doit = doit }
#define DUMP(command)	{ .cmd = SHCA_CMD_##command, .start = start_dump, .dumpit = dumpit }

static const struct genl_ops ops[] = {
	DUMP(LINK_GET), DO(LINK_SET), DUMP(STAT_GET), DUMP(QP_GET), DO(PROBE), DO(CAPTURE_START),
	{ .cmd = SHCA_CMD_CAPTURE_STOP, .doit = shca_nl_capture_stop },
	DO(FAULT_ADD), DUMP(FAULT_GET), DO(FAULT_CLEAR),
};

struct genl_family shca_family __ro_after_init = {
	.name = SHCA_GENL_NAME,
	.version = SHCA_GENL_VERSION,
	.maxattr = SHCA_NUM_ATTRIBUTES - 1,
	.policy = policy,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
	.netnsok = true,
	.parallel_ops = true,
	.module = THIS_MODULE,
};

int shca_nl_watch(struct shca_request *request, const struct shca_watch_ops *watch_ops, u32 *cookie)
{
	int err = shca_watch(request->port, request->sk, request->portid, watch_ops, cookie);

	if (err == -EBUSY)
		return shca_nl_refuse(request, err, "this socket captures or probes already");
	if (err == -EUSERS)
		return shca_nl_refuse(request, err, "too many others do that on this device");
	return err;
}

static int socket_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;

	if (event == NETLINK_URELEASE && socket->protocol == NETLINK_GENERIC)
		shca_watch_forget(socket->net, socket->portid);
	return NOTIFY_DONE;
}

static struct notifier_block socket_notifier = { .notifier_call = socket_event };

int __init shca_netlink_init(void)
{
	int err = netlink_register_notifier(&socket_notifier);

	if (err)
		return err;

	err = genl_register_family(&shca_family);
	if (err)
		netlink_unregister_notifier(&socket_notifier);
	return err;
}

void shca_netlink_exit(void)
{
	genl_unregister_family(&shca_family);
	shca_watch_module_exit();
	netlink_unregister_notifier(&socket_notifier);
}
