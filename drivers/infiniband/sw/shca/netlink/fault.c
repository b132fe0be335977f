// SPDX-License-Identifier: GPL-2.0
#include "diag/inject.h"
#include "netlink/netlink.h"

#define BOTH_WAYS	(BIT(SHCA_TX) | BIT(SHCA_RX))

/* The highest attribute that shca.yaml gives fault-add, and so the last in request->attrs. */
#define LAST_ATTRIBUTE	SHCA_A_NAK

static const struct kind {
	u8 directions;		/* the default directions */
	/* Takes the attributes that pick packets: operations, share, every, limit and seed. */
	bool selects;
	bool takes_directions;
	bool takes_qpn;
	/* The required attribute with the delay, NAK code or status; 0 if none. */
	u16 value;
	/* For a fault that strikes at once and is not stored, the failure that it causes. */
	enum shca_cause cause;
} kinds[SHCA_NUM_INJECTIONS] = {
	[SHCA_INJECT_DROP ... SHCA_INJECT_REORDER] = { BOTH_WAYS, true, true, true },
	[SHCA_INJECT_DELAY]	   = { BOTH_WAYS, true, true, true, SHCA_A_DELAY },
	[SHCA_INJECT_RNR]	   = { BIT(SHCA_RX), true, false, true },
	[SHCA_INJECT_NAK]	   = { BIT(SHCA_RX), true, false, true, SHCA_A_NAK },
	[SHCA_INJECT_COMPLETION]   = { BIT(SHCA_TX), true, true, true, SHCA_A_STATUS },
	[SHCA_INJECT_PORT_DOWN]	   = { BOTH_WAYS },
	[SHCA_INJECT_QP_FATAL]	   = { .takes_qpn = true, .cause = SHCA_CAUSE_QP_FATAL },
	[SHCA_INJECT_CQ_OVERRUN]   = { .takes_qpn = true, .cause = SHCA_CAUSE_CQ_OVERRUN },
	[SHCA_INJECT_DEVICE_FATAL] = { .cause = SHCA_CAUSE_DEVICE_FATAL },
};

static bool shca_nl_fault_takes(const struct kind *kind, int type)
{
	switch (type) {
	case SHCA_A_DEV:
	case SHCA_A_KIND:
		return true;
	case SHCA_A_DIRECTIONS:
		return kind->takes_directions;
	case SHCA_A_QPN:
		return kind->takes_qpn;
	case SHCA_A_OPERATIONS:
	case SHCA_A_SHARE:
	case SHCA_A_EVERY:
	case SHCA_A_LIMIT:
	case SHCA_A_SEED:
		return kind->selects;
	default:
		return type == kind->value;
	}
}

/* Returns the value of @attr, or @otherwise. The policy has checked that it is a u8, u32 or u64. */
static u64 shca_nl_number(const struct nlattr *attr, u64 otherwise)
{
	if (!attr)
		return otherwise;
	if (nla_len(attr) == sizeof(u8))
		return nla_get_u8(attr);
	return nla_len(attr) == sizeof(u32) ? nla_get_u32(attr) : nla_get_u64(attr);
}

static int shca_nl_parse_fault(struct shca_request *request, struct shca_rule *rule)
{
	struct nlattr **attrs = request->attrs;
	const struct kind *kind = &kinds[shca_nl_number(attrs[SHCA_A_KIND], 0)];

	if (!attrs[SHCA_A_KIND] || (kind->value && !attrs[kind->value]))
		return shca_nl_refuse(request, -EINVAL, "the fault lacks its kind or its value");
	for (int type = 1; type <= LAST_ATTRIBUTE; type++)
		if (attrs[type] && !shca_nl_fault_takes(kind, type))
			return shca_nl_refuse(request, -EINVAL, "this fault does not take that");
	if (request->phys && kind->directions != BOTH_WAYS)
		return shca_nl_refuse(request, -EINVAL, "that fault is for a device, not a cable");
	if (attrs[SHCA_A_SHARE] && attrs[SHCA_A_EVERY])
		return shca_nl_refuse(request, -EINVAL, "give a share or a period, not both");

	*rule = (struct shca_rule){
		.kind = kind - kinds,
		.value = kind->value ? shca_nl_number(attrs[kind->value], 0) : 0,
		.directions = shca_nl_number(attrs[SHCA_A_DIRECTIONS], kind->directions),
		.qpn = shca_nl_number(attrs[SHCA_A_QPN], 0),
		.operations = shca_nl_number(attrs[SHCA_A_OPERATIONS], U32_MAX),
		.share = shca_nl_number(attrs[SHCA_A_SHARE], SHCA_SHARE_ALL),
		.every = shca_nl_number(attrs[SHCA_A_EVERY], 0),
		.limit = shca_nl_number(attrs[SHCA_A_LIMIT], 0),
		.seed = shca_nl_number(attrs[SHCA_A_SEED], get_random_u32()),
	};
	if (rule->kind == SHCA_INJECT_DELAY && !rule->value)
		return shca_nl_refuse(request, -ERANGE, "a delay is at least a microsecond");
	if (rule->qpn > SHCA_QPN_MASK || rule->share > SHCA_SHARE_ALL ||
	    rule->value > SHCA_MAX_DELAY)
		return shca_nl_refuse(request, -ERANGE, "the QPN, share or delay is too large");
	return 0;
}

static void shca_nl_refresh(struct shca_request *request)
{
	if (request->device)
		shca_device_refresh(request->device);
	else if (IS_ENABLED(CONFIG_SHCA_IB))
		shca_link_refresh(request->phys);
}

static int shca_nl_fault_add(struct shca_request *request)
{
	struct shca_rule rule;
	int err = shca_nl_parse_fault(request, &rule);

	if (err)
		return err;

	if (kinds[rule.kind].cause) {
		if (!shca_hca_inject_failure(&request->device->hca, rule.qpn,
					     kinds[rule.kind].cause))
			return shca_nl_refuse(request, -ENOENT,
					      "there is no such QP, or it is the connection manager's");
		shca_count(request->port, SHCA_INJECTED_ERRORS, 1);
		return 0;
	}

	for (int i = 0; !err && shca_nl_port(request, i); i++)
		err = shca_inject_add(shca_nl_port(request, i), &rule);
	if (err == -ENOSPC)
		return shca_nl_refuse(request, err,
				      "the device has its " __stringify(SHCA_MAX_RULES) " faults");
	shca_nl_refresh(request);
	return err;
}

int shca_nl_fault_add_doit(struct sk_buff *skb, struct genl_info *info)
{
	return shca_nl_do(skb, info, SHCA_NL_DEVICE_OR_TAP, shca_nl_fault_add);
}

static int shca_nl_fault_clear(struct shca_request *request)
{
	for (int i = 0; shca_nl_port(request, i); i++)
		shca_inject_clear(shca_nl_port(request, i));
	shca_nl_refresh(request);
	return 0;
}

int shca_nl_fault_clear_doit(struct sk_buff *skb, struct genl_info *info)
{
	return shca_nl_do(skb, info, SHCA_NL_DEVICE_OR_TAP, shca_nl_fault_clear);
}

static void shca_nl_put_selection(struct shca_message *message, const struct shca_rule *rule)
{
	if (rule->qpn)
		shca_put_u32(message, SHCA_A_QPN, rule->qpn);
	if (rule->operations != U32_MAX)
		shca_put_u32(message, SHCA_A_OPERATIONS, rule->operations);
	if (rule->limit)
		shca_put_u64(message, SHCA_A_LIMIT, rule->limit);

	if (rule->every) {
		shca_put_u32(message, SHCA_A_EVERY, rule->every);
	} else if (rule->share < SHCA_SHARE_ALL) {
		shca_put_u32(message, SHCA_A_SHARE, rule->share);
		shca_put_u32(message, SHCA_A_SEED, rule->seed);
	}
}

static int shca_nl_put_rule(struct shca_request *request, const struct shca_port *port,
			    const struct shca_rule *rule)
{
	const struct kind *kind = &kinds[rule->kind];
	struct shca_message message;

	shca_message_begin(&message, request);
	shca_put_port(&message, request, port);
	shca_put_u8(&message, SHCA_A_KIND, rule->kind);
	if (kind->value == SHCA_A_DELAY)
		shca_put_u32(&message, kind->value, rule->value);
	else if (kind->value)
		shca_put_u8(&message, kind->value, rule->value);
	if (kind->takes_directions)
		shca_put_u8(&message, SHCA_A_DIRECTIONS, rule->directions);
	shca_nl_put_selection(&message, rule);
	shca_put_u64(&message, SHCA_A_HITS, rule->hits);
	return shca_message_end(&message);
}

static int shca_nl_fault_get(struct shca_request *request)
{
	unsigned long *at = &request->dump->position;
	struct shca_port *port;
	struct shca_rule rule;

	while ((port = shca_nl_port(request, *at / SHCA_MAX_RULES))) {
		if (!shca_inject_get(port, *at % SHCA_MAX_RULES, &rule)) {
			*at = round_up(*at + 1, SHCA_MAX_RULES);
			continue;
		}
		if (shca_nl_put_rule(request, port, &rule))
			return -EMSGSIZE;
		++*at;
	}
	return 0;
}

int shca_nl_fault_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return shca_nl_dump(skb, cb, SHCA_NL_DEVICE_OR_TAP, shca_nl_fault_get);
}
