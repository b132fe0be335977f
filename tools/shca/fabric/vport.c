// SPDX-License-Identifier: GPL-2.0
/* Virtual ports: additional RDMA devices that share an adapter's cable. */
#include <stdio.h>
#include <string.h>

#include "fabric/infiniband.h"

struct share {
	uint64_t weight, limit;
};

static void print_vport(json_object *vport)
{
	printf("%s:", colored(CYAN, text(vport, "dev")));
	if (has(vport, "peer_dev"))
		printf(" parent %s/%llu", text(vport, "peer_dev"), number(vport, "peer_port"));
	else
		printf(" port %llu", number(vport, "port"));
	printf(" weight %llu\n", number(vport, "weight"));
	print_node(vport);
}

int vport_show(struct args *args)
{
	return show(args, SHCA_CMD_VPORT_GET, print_vport);
}

static bool take_share(struct args *args, struct share *share)
{
	if (take_word(args, "weight"))
		share->weight = take_number(args, "a weight", 1, SHCA_MAX_SHARE);
	else if (take_word(args, "limit"))
		share->limit = take_rate(args);
	else
		return false;
	return true;
}

static void put_weight(struct nlmsghdr *request, const struct share *share)
{
	if (share->weight != UNCHANGED)
		mnl_attr_put_u32(request, SHCA_A_WEIGHT, share->weight);
}

/* Sets a virtual port's rate limit, which is the same device limit that "rate set" changes. */
static int set_limit(const char *place, const struct share *share)
{
	if (share->limit == UNCHANGED)
		return OK;

	mnl_attr_put_u64(prepare(SHCA_CMD_RATE_SET, node_name(place)), SHCA_A_RATE_LIMIT,
			 share->limit);
	return submit();
}

int vport_add(struct args *args)
{
	struct share share = { UNCHANGED, UNCHANGED };
	const char *name = take_node_name(args);
	struct nlmsghdr *request;
	uint64_t guid = 0;

	if (strchr(name, '%'))
		reject(args, name, "a name with no %%");
	while (*args->words || !args->peer) {
		if (take_word(args, "parent"))
			args->peer = take_place(args);
		else if (take_word(args, "guid"))
			guid = take_number(args, "a GUID", 1, UINT64_MAX);
		else if (!take_share(args, &share))
			reject(args, *args->words, "parent%s",
			       *args->words ? ", guid, weight or limit" : "");
	}
	args->device = name;
	args->changes = true;
	args->adds_node = true;
	if (args->only_check)
		return OK;

	request = prepare(SHCA_CMD_VPORT_ADD, name);
	mnl_attr_put_strz(request, SHCA_A_PEER_DEV, args->peer);
	if (guid)
		mnl_attr_put_u64(request, SHCA_A_GUID, guid);
	put_weight(request, &share);
	name_subject(format("%s on %s", name, args->peer));
	return submit_addition() ?: set_limit(name, &share);
}

int vport_set(struct args *args)
{
	struct share share = { UNCHANGED, UNCHANGED };

	take_place(args);
	do {
		if (!take_share(args, &share))
			reject(args, *args->words, "weight or limit");
	} while (*args->words);
	args->changes = true;
	if (args->only_check)
		return OK;

	put_weight(prepare(SHCA_CMD_VPORT_SET, args->device), &share);
	return submit() ?: set_limit(args->device, &share);
}

int vport_delete(struct args *args)
{
	json_object *vports;
	bool is_virtual;

	take_node_name(args);
	finish(args, "nothing more");
	args->changes = true;
	if (args->only_check)
		return OK;

	vports = dump(SHCA_CMD_VPORT_GET, args->device);
	if (!vports)
		return FAILED;

	is_virtual = has(item_at(vports, 0), "peer_dev");
	json_object_put(vports);
	if (!is_virtual)
		return complain("%s: that is no virtual port", printable(args->device));

	prepare(SHCA_CMD_NODE_DELETE, args->device);
	return submit();
}
