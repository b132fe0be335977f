// SPDX-License-Identifier: GPL-2.0
/* Finds the devices or ports that a request is about, and decides who may ask what. */
#include "netlink/netlink.h"

/* A dump's skb must have room for a link with all its GIDs. */
#define DUMP_SIZE	SZ_32K

struct genl_family shca_family __ro_after_init = {
	.name = SHCA_FAMILY_NAME,
	.version = SHCA_FAMILY_VERSION,
	.SHCA_GENL_OPS = shca_nl_ops,
	.netnsok = true,
	.parallel_ops = true,
	.module = THIS_MODULE,
};

static bool shca_nl_needs_admin(u8 command)
{
	for (int i = 0; i < ARRAY_SIZE(shca_nl_ops); i++)
		if (shca_nl_ops[i].cmd == command)
			return shca_nl_ops[i].flags & GENL_UNS_ADMIN_PERM;
	return false;
}

static bool shca_nl_is_admin(const struct sk_buff *skb, const struct shca_request *request)
{
	const struct shca_device *device = request->device;
	struct net *net;
	bool admin;

	scoped_guard(rcu)
		net = maybe_get_net(device ? dev_net(device->ndev) : request->net);
	if (!net)
		return false;

	admin = netlink_ns_capable(skb, net->user_ns, CAP_NET_ADMIN);
	put_net(net);
	return admin;
}

/*
 * Generic netlink has checked CAP_NET_ADMIN only over the caller's own network namespace, but the
 * device may be in another.
 */
int shca_nl_authorize(struct shca_request *request)
{
	request->admin = shca_nl_is_admin(request->message, request);
	if (shca_nl_needs_admin(request->command) && !request->admin)
		return shca_nl_refuse(request, -EPERM,
				      "that needs CAP_NET_ADMIN over the device's network namespace");
	return 0;
}

/* Serves the request for @device, and drops the reference to it. */
static int shca_nl_serve_device(struct shca_request *request, struct shca_device *device)
{
	int err;

	request->device = device;
	request->port = device->hca.transport.ports[0];
	request->name = request->port->name;
	err = shca_nl_authorize(request) ?: request->serve(request);
	request->device = NULL;
	ib_device_put(&device->hca.ibdev);
	return err;
}

static int shca_nl_no_device(struct shca_request *request)
{
	return shca_nl_refuse(request, -ENODEV, "there is no such shca device in this namespace");
}

/* A name with a slash is an InfiniBand port, since no RDMA device has a slash in its name. */
static bool shca_nl_is_about_fabric(const struct shca_request *request, const char *name)
{
	return IS_ENABLED(CONFIG_SHCA_IB) &&
	       (request->subject == SHCA_NL_PORT || request->subject == SHCA_NL_TOPOLOGY ||
		(request->subject == SHCA_NL_DEVICE_OR_TAP && strchr(name, '/')));
}

int shca_nl_do(struct sk_buff *skb, struct genl_info *info, enum shca_nl_subject subject,
	       int (*serve)(struct shca_request *request))
{
	struct shca_request request = {
		.serve = serve,
		.subject = subject,
		.message = skb,
		.net = genl_info_net(info),
		.attrs = info->attrs,
		.extack = info->extack,
		.portid = info->snd_portid,
		.seq = info->snd_seq,
		.command = info->genlhdr->cmd,
	};
	struct shca_device *device;
	u64 cursor = 0;

	if (!info->attrs[SHCA_A_DEV])
		return shca_nl_refuse(&request, -EINVAL, "the request names no device");

	request.name = nla_data(info->attrs[SHCA_A_DEV]);
	if (subject == SHCA_NL_NAME)
		return serve(&request);
	if (shca_nl_is_about_fabric(&request, request.name))
		return shca_nl_do_in_fabric(&request);

	device = shca_device_next(request.net, request.name, &cursor);
	return device ? shca_nl_serve_device(&request, device) : shca_nl_no_device(&request);
}

int shca_nl_dump_start(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct shca_dump_state) > sizeof(cb->ctx));
	cb->min_dump_alloc = DUMP_SIZE;
	return 0;
}

static int shca_nl_dump_devices(struct shca_request *request, const char *name)
{
	struct shca_dump_state *dump = request->dump;
	struct shca_device *device;
	u64 cursor = dump->done;

	while ((device = shca_device_next(request->net, name, &cursor))) {
		int err;

		shca_dump_move_to(dump, cursor);
		err = shca_nl_serve_device(request, device);
		if (err)
			return err;
		dump->done = cursor;
	}
	return name && !dump->subject ? shca_nl_no_device(request) : 0;
}

int shca_nl_dump(struct sk_buff *skb, struct netlink_callback *cb, enum shca_nl_subject subject,
		 int (*serve)(struct shca_request *request))
{
	const struct nlattr *attr = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, SHCA_A_DEV);
	const char *name = attr ? nla_data(attr) : NULL;
	struct shca_request request = {
		.serve = serve,
		.subject = subject,
		.message = cb->skb,
		.net = sock_net(skb->sk),
		.extack = cb->extack,
		.portid = NETLINK_CB(cb->skb).portid,
		.seq = cb->nlh->nlmsg_seq,
		.command = ((struct genlmsghdr *)nlmsg_data(cb->nlh))->cmd,
		.nlh = cb->nlh,
		.skb = skb,
		.dump = (struct shca_dump_state *)cb->ctx,
	};
	bool fabric = shca_nl_is_about_fabric(&request, name ?: "/");
	int err = 0;

	if (!fabric || (!name && subject != SHCA_NL_PORT))
		err = shca_nl_dump_devices(&request, name);
	if (!err && fabric)
		err = shca_nl_dump_fabric(&request, name);
	return err == -EMSGSIZE && skb->len ? skb->len : err;
}

int __init shca_netlink_init(void)
{
	int err = IS_ENABLED(CONFIG_SHCA_DIAG) ? shca_nl_watchers_init() : 0;

	if (err)
		return err;

	/*
	 * Count the entries of shca_nl_ops[] that are in use. Commands that this build leaves out
	 * leave empty entries at its end.
	 */
	for (int i = 0; i < ARRAY_SIZE(shca_nl_ops); i++)
		shca_family.SHCA_GENL_N_OPS += !!shca_nl_ops[i].cmd;

	err = genl_register_family(&shca_family);
	if (err && IS_ENABLED(CONFIG_SHCA_DIAG))
		shca_nl_watchers_exit();
	return err;
}

void shca_netlink_exit(void)
{
	genl_unregister_family(&shca_family);
	if (IS_ENABLED(CONFIG_SHCA_DIAG))
		shca_nl_watchers_exit();
}
