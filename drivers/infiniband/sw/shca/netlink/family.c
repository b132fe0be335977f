// SPDX-License-Identifier: GPL-2.0
/* Finds the devices or ports that a request is about, and decides who may ask what. */
#include <linux/bitfield.h>

#include "diag/echo.h"
#include "ib/port/tap.h"
#include "ib/topo/topology.h"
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
	[SHCA_A_DELAY]		= { .type = NLA_U32 },
	[SHCA_A_NAK]		= NLA_POLICY_MAX(NLA_U8, SHCA_NAK_OPERATION - SHCA_NAK),
	[SHCA_A_STATUS]		= NLA_POLICY_RANGE(NLA_U8, 1, IB_WC_GENERAL_ERR),

	[SHCA_A_GUID]		= NLA_POLICY_MIN(NLA_U64, 1),
	[SHCA_A_MAX_WIDTH]	= { .type = NLA_U8 },
	[SHCA_A_MAX_SPEED]	= NLA_POLICY_MAX(NLA_U8, SHCA_XDR),
	[SHCA_A_PORTS]		= NLA_POLICY_RANGE(NLA_U8, 1, SHCA_MAX_PORTS),
	[SHCA_A_PEER_DEV]	= { .type = NLA_NUL_STRING, .len = IB_DEVICE_NAME_MAX - 1 },
	[SHCA_A_PEER]		= NLA_POLICY_EXACT_LEN(sizeof(union ib_gid)),
	[SHCA_A_CABLE_ID]	= { .type = NLA_U32 },

	[SHCA_A_ECN]		= BOOL,
	[SHCA_A_CLASS]		= { .type = NLA_U8 },
	[SHCA_A_RATE_LIMIT]	= { .type = NLA_U64 },
	[SHCA_A_RATE_MIN]	= { .type = NLA_U64 },

	[SHCA_A_NETDEV]		= { .type = NLA_NUL_STRING, .len = IFNAMSIZ - 1 },
	[SHCA_A_NODE_KIND]	= NLA_POLICY_MAX(NLA_U8, SHCA_NODE_ROUTER),
	[SHCA_A_SYSTEM_GUID]	= NLA_POLICY_MIN(NLA_U64, 1),
	[SHCA_A_DESCRIPTION]	= { .type = NLA_NUL_STRING, .len = SHCA_MAX_DESCRIPTION },
	[SHCA_A_PORT_GUIDS]	= { .type = NLA_BINARY },
	[SHCA_A_LIDS]		= { .type = NLA_BINARY },
	[SHCA_A_IN_FABRIC]	= BOOL,
	[SHCA_A_ADAPTIVE]	= BOOL,
	[SHCA_A_BITS_PER_ERROR]	= { .type = NLA_U64 },
	[SHCA_A_FEC]		= NLA_POLICY_MAX(NLA_U8, SHCA_FEC_RS544),
	[SHCA_A_WEIGHT]		= NLA_POLICY_RANGE(NLA_U32, 1, SHCA_MAX_SHARE),
};

/* What a command can be about. */
#define DEVICES		BIT(0)
#define TAPS		BIT(1)
#define PORTS		BIT(2)

static const struct command {
	int (*serve)(struct shca_request *request);
	u8 subjects;
	bool admin;
	bool unlocked;
} commands[] = {
	[SHCA_CMD_LINK_GET]	 = { shca_nl_link_get, DEVICES },
	[SHCA_CMD_LINK_SET]	 = { shca_nl_link_set, DEVICES, true },
	[SHCA_CMD_STAT_GET]	 = { shca_nl_stat_get, DEVICES },
	[SHCA_CMD_QP_GET]	 = { shca_nl_qp_get, DEVICES },
	[SHCA_CMD_PROBE]	 = { shca_nl_probe, DEVICES },
	[SHCA_CMD_CAPTURE_START] = { shca_nl_capture_start, DEVICES | TAPS, true },
	[SHCA_CMD_FAULT_ADD]	 = { shca_nl_fault_add, DEVICES | TAPS, true },
	[SHCA_CMD_FAULT_GET]	 = { shca_nl_fault_get, DEVICES | TAPS },
	[SHCA_CMD_FAULT_CLEAR]	 = { shca_nl_fault_clear, DEVICES | TAPS, true },
	[SHCA_CMD_SWITCH_ADD]	 = { shca_nl_node_add, .unlocked = true },
	[SHCA_CMD_SWITCH_DELETE] = { shca_nl_node_delete, .unlocked = true },
	[SHCA_CMD_SWITCH_GET]	 = { shca_nl_node_get, PORTS },
	[SHCA_CMD_CABLE_ADD]	 = { shca_nl_cable_add },
	[SHCA_CMD_CABLE_DELETE]	 = { shca_nl_cable_delete },
	[SHCA_CMD_CABLE_GET]	 = { shca_nl_cable_get, PORTS },
	[SHCA_CMD_RATE_SET]	 = { shca_nl_rate_set, DEVICES, true },
	[SHCA_CMD_RATE_GET]	 = { shca_nl_rate_get, DEVICES },
	[SHCA_CMD_NODE_ADD]	 = { shca_nl_node_add, .unlocked = true },
	[SHCA_CMD_NODE_DELETE]	 = { shca_nl_node_delete, .unlocked = true },
	[SHCA_CMD_NODE_GET]	 = { shca_nl_node_get, PORTS },
	[SHCA_CMD_SWITCH_SET]	 = { shca_nl_switch_set },
	[SHCA_CMD_CABLE_SET]	 = { shca_nl_cable_set },
	[SHCA_CMD_VPORT_ADD]	 = { shca_nl_vport_add, .unlocked = true },
	[SHCA_CMD_VPORT_SET]	 = { shca_nl_vport_set },
	[SHCA_CMD_VPORT_GET]	 = { shca_nl_vport_get, PORTS },
};

static bool is_admin(const struct sk_buff *skb, const struct shca_request *request)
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

/* Only those who may change something get a tap made for them. */
static int find_tap(struct shca_request *request, const struct command *command)
{
	struct shca_tap *tap = shca_tap_get(request->ibport, command->admin);

	request->port = tap ? &tap->port : NULL;
	request->name = tap ? tap->name : NULL;
	return !tap && command->admin ? -ENOMEM : 0;
}

/* @skb is the caller's message. */
static int serve(struct shca_request *request, const struct sk_buff *skb)
{
	const struct command *command = &commands[request->command];

	request->admin = is_admin(skb, request);
	if (command->admin && !request->admin)
		return shca_nl_refuse(request, -EPERM,
				      "that needs CAP_NET_ADMIN over the device's network namespace");
	if (request->ibport && (command->subjects & TAPS))
		return find_tap(request, command) ?: command->serve(request);
	return command->serve(request);
}

/* Releases @device. */
static int serve_device(struct shca_request *request, struct shca_device *device,
			const struct sk_buff *skb)
{
	int err;

	request->device = device;
	request->port = device->dev.transport.ports[0];
	request->name = request->port->name;
	err = serve(request, skb);
	request->device = NULL;
	ib_device_put(&device->dev.ibdev);
	return err;
}

static int serve_port(struct shca_request *request, struct shca_ibport *port,
		      const struct sk_buff *skb)
{
	request->ibport = port;
	request->name = port->node->name;
	return serve(request, skb);
}

static int no_device(struct shca_request *request)
{
	return shca_nl_refuse(request, -ENODEV, "there is no such shca device in this namespace");
}

/* No RDMA device has a slash in its name. */
static bool is_about_fabric(const struct shca_request *request, const char *name)
{
	u8 subjects = commands[request->command].subjects;

	return !(subjects & DEVICES) || ((subjects & TAPS) && strchr(name, '/'));
}

static int change_fabric(struct shca_request *request, const char *name, const struct sk_buff *skb)
{
	struct shca_place place;

	guard(mutex)(&shca_topology_lock);

	if (!commands[request->command].subjects)
		return commands[request->command].serve(request);
	return shca_nl_find_place(request, name, &place) ?: serve_port(request, place.port, skb);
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
	struct shca_device *device;
	u64 cursor = 0;

	if (!info->attrs[SHCA_A_DEV])
		return shca_nl_refuse(&request, -EINVAL, "the request names no device");

	request.name = nla_data(info->attrs[SHCA_A_DEV]);
	if (commands[request.command].unlocked)
		return commands[request.command].serve(&request);
	if (is_about_fabric(&request, request.name))
		return change_fabric(&request, request.name, skb);

	device = shca_device_next(request.net, request.name, &cursor);
	return device ? serve_device(&request, device, skb) : no_device(&request);
}

/* Where a dump goes on. Devices come first, by their cursors, and then the fabric's ports. */
struct progress {
	u64 done;		/* the last subject that is whole */
	u64 subject;		/* the one that "position" is of */
	unsigned long position;
};

#define IN_FABRIC	BIT_ULL(63)
#define NODE_INDEX	GENMASK_ULL(39, 8)

static int start_dump(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct progress) > sizeof(cb->ctx));
	cb->min_dump_alloc = DUMP_SIZE;
	return 0;
}

static void turn_to(struct progress *progress, u64 subject)
{
	if (subject != progress->subject)
		progress->position = 0;
	progress->subject = subject;
}

static int dump_devices(struct shca_request *request, const char *name, struct netlink_callback *cb)
{
	struct progress *progress = (struct progress *)cb->ctx;
	struct shca_device *device;
	u64 cursor = progress->done;

	while ((device = shca_device_next(request->net, name, &cursor))) {
		int err;

		turn_to(progress, cursor);
		err = serve_device(request, device, cb->skb);
		if (err)
			return err;
		progress->done = cursor;
	}
	return name && !progress->subject ? no_device(request) : 0;
}

/* @only is one of its ports, or NULL. */
static int dump_node(struct shca_request *request, struct shca_node *node,
		     const struct shca_ibport *only, struct netlink_callback *cb)
{
	struct progress *progress = (struct progress *)cb->ctx;

	for (int num = 1; num <= node->num_ports; num++) {
		u64 subject = IN_FABRIC | FIELD_PREP(NODE_INDEX, node->index) | num;
		int err;

		if (subject <= progress->done || (only && only->num != num))
			continue;

		turn_to(progress, subject);
		err = serve_port(request, &node->ports[num], cb->skb);
		if (err)
			return err;
		progress->done = subject;
	}
	return 0;
}

static int dump_fabric(struct shca_request *request, const char *name, struct netlink_callback *cb)
{
	u64 done = ((struct progress *)cb->ctx)->done;
	unsigned long index = done & IN_FABRIC ? FIELD_GET(NODE_INDEX, done) : 0;
	struct shca_place place;
	struct shca_node *node;
	int err = 0;

	guard(mutex)(&shca_topology_lock);

	request->whole = !name;
	if (name)
		return shca_nl_find_place(request, name, &place) ?:
		       dump_node(request, place.node, place.port, cb);

	for (; !err && (node = shca_topology_next(request->net, &index)); index++)
		err = dump_node(request, node, NULL, cb);
	return err;
}

static int dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct nlattr *attr = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, SHCA_A_DEV);
	const char *name = attr ? nla_data(attr) : NULL;
	struct shca_request request = {
		.net = sock_net(skb->sk),
		.extack = cb->extack,
		.portid = NETLINK_CB(cb->skb).portid,
		.seq = cb->nlh->nlmsg_seq,
		.command = ((struct genlmsghdr *)nlmsg_data(cb->nlh))->cmd,
		.skb = skb,
		.position = &((struct progress *)cb->ctx)->position,
	};
	u8 subjects = commands[request.command].subjects;
	int err = 0;

	if (name)
		subjects = is_about_fabric(&request, name) ? PORTS : DEVICES;
	if (subjects & DEVICES)
		err = dump_devices(&request, name, cb);
	if (!err && (subjects & ~DEVICES))
		err = dump_fabric(&request, name, cb);
	return err == -EMSGSIZE && skb->len ? skb->len : err;
}

#define DO(command)	{ .cmd = SHCA_CMD_##command, .doit = doit }
#define ROOT(command)	{ .cmd = SHCA_CMD_##command, .doit = doit, .flags = GENL_ADMIN_PERM }
#define DUMP(command)	{ .cmd = SHCA_CMD_##command, .start = start_dump, .dumpit = dumpit }

static const struct genl_ops ops[] = {
	DUMP(LINK_GET), DO(LINK_SET), DUMP(STAT_GET), DUMP(QP_GET), DO(PROBE), DO(CAPTURE_START),
	{ .cmd = SHCA_CMD_CAPTURE_STOP, .doit = shca_nl_capture_stop },
	DO(FAULT_ADD), DUMP(FAULT_GET), DO(FAULT_CLEAR),
	ROOT(SWITCH_ADD), ROOT(SWITCH_DELETE), DUMP(SWITCH_GET),
	ROOT(CABLE_ADD), ROOT(CABLE_DELETE), DUMP(CABLE_GET),
	DO(RATE_SET), DUMP(RATE_GET),
	ROOT(NODE_ADD), ROOT(NODE_DELETE), DUMP(NODE_GET), ROOT(SWITCH_SET), ROOT(CABLE_SET),
	ROOT(VPORT_ADD), ROOT(VPORT_SET), DUMP(VPORT_GET),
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
