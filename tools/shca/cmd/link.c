// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <net/if.h>
#include <rdma/rdma_netlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/infiniband.h"

#define MAX_PKEYS	16
#define INFINIBAND	2

static const char * const settings[] = { "off", "on", "default" };
static const char * const types[] = { "shca", "shca_v1", "shca_ib" };

/* Returns the index of the device's link type in types[]. */
static int type_of(json_object *link)
{
	return has(link, "lid") ? INFINIBAND : number(link, "roce_v1");
}

static void set_type(json_object *object, const char *type)
{
	set_string(object, "type", type);
	json_object_object_del(object, "roce_v1");
}

static void print_link(json_object *link)
{
	bool infiniband = has(link, "lid");
	json_object *item;

	printf("%s: type %s", colored(CYAN, printable(place_of(link))), text(link, "type"));
	if (has(link, "netdev"))
		printf(" netdev %s", text(link, "netdev"));
	if (infiniband)
		print_link_state(link);
	else
		printf(" state %s",
		       number(link, "active") ? colored(GREEN, "ACTIVE") : colored(RED, "DOWN"));
	printf(" mtu %llu", number(link, "mtu"));
	if (!infiniband)
		printf(" bursts %s answer %s", settings[number(link, "bursts")],
		       settings[number(link, "answer")]);
	else if (!number(link, "bursts"))
		printf(" bursts off");
	printf(" pkeys");
	for_each(item, member(link, "pkeys"))
		printf("%c0x%04x", item_index ? ',' : ' ', json_object_get_int(item));
	if (has(link, "ecn") && !number(link, "ecn"))
		printf(" ecn off");
	printf("\n");

	if (infiniband)
		print_node(link);
	for_each(item, member(link, "gids"))
		printf("    gid %llu %s %s%s%s\n", number(item, "index"), text(item, "type"),
		       text(item, "address"), infiniband ? "" : " on ", text(item, "netdev"));
}

int link_show(struct args *args)
{
	json_object *links, *link, *gid;

	while (*args->words)
		take_device_once(args, "nothing more");
	if (args->only_check)
		return OK;

	links = dump(SHCA_CMD_LINK_GET, args->device);
	for_each(link, links) {
		set_type(link, types[type_of(link)]);
		if (!has(link, "gids"))
			json_object_object_add(link, "gids", json_object_new_array());
		for_each(gid, member(link, "gids"))
			set_type(gid, has(link, "lid") ? "IB" :
				      number(gid, "roce_v1") ? "RoCEv1" : "RoCEv2");
	}
	return print_list(links, print_link);
}

static int take_pkeys(struct args *args, uint16_t *pkeys)
{
	const char *word = take(args, "P_Keys, with commas between them");
	char *rest = strdupa(word), *item;
	int count = 0;

	while ((item = strsep(&rest, ","))) {
		uint16_t pkey = parse_number(args, item, "a P_Key", 1, UINT16_MAX);

		if (count == MAX_PKEYS)
			reject(args, word, "at most %d P_Keys", MAX_PKEYS);
		if (pkey == 0x8000)
			reject(args, item, "a P_Key whose low 15 bits are not all 0");
		for (int i = 0; i < count; i++)
			if (pkeys[i] == pkey)
				reject(args, word, "each P_Key once");
		pkeys[count++] = pkey;
	}
	return count;
}

int link_set(struct args *args)
{
	int bursts = -1, answer = -1, ecn = -1, num_pkeys = 0;
	struct abilities abilities = NO_ABILITIES;
	uint16_t pkeys[MAX_PKEYS];
	struct nlmsghdr *request;

	take_device(args);
	do {
		if (take_word(args, "bursts"))
			bursts = take_choice(args, settings, ARRAY_SIZE(settings));
		else if (take_word(args, "answer"))
			answer = take_choice(args, settings, SHCA_DEFAULT);
		else if (take_word(args, "ecn"))
			ecn = take_choice(args, settings, SHCA_DEFAULT);
		else if (take_word(args, "pkeys"))
			num_pkeys = take_pkeys(args, pkeys);
		else if (!take_ability(args, &abilities))
			reject(args, *args->words, "bursts, answer, ecn, pkeys, width or speed");
	} while (*args->words);
	args->changes = true;
	if (args->only_check)
		return OK;

	request = prepare(SHCA_CMD_LINK_SET, args->device);
	if (bursts >= 0)
		mnl_attr_put_u8(request, SHCA_A_BURSTS, bursts);
	if (answer >= 0)
		mnl_attr_put_u8(request, SHCA_A_ANSWERS, answer);
	if (ecn >= 0)
		mnl_attr_put_u8(request, SHCA_A_ECN, ecn);
	if (num_pkeys)
		mnl_attr_put(request, SHCA_A_PKEYS, num_pkeys * sizeof(*pkeys), pkeys);
	put_abilities(request, &abilities);
	return submit();
}

static bool is_there(const char *device, int type, const char *netdev, size_t ports)
{
	json_object *links = try_dump(SHCA_CMD_LINK_GET, device), *link;
	bool same = false;

	for_each(link, links)
		same = type_of(link) == type && length(links) == ports &&
		       if_nametoindex(string(link, "netdev")) == if_nametoindex(netdev);
	json_object_put(links);
	return same;
}

/* Explains a failed RDMA_NLDEV_CMD_NEWLINK, for which the RDMA core returns only an errno. */
static const char *refusal(int error)
{
	switch (error) {
	case EPROTONOSUPPORT:
		return "it is neither Ethernet nor, except for RoCEv1, an IP tunnel";
	case EMSGSIZE:
		return "its MTU is below 352";
	case EEXIST:
		return "it has a device already";
	case EADDRINUSE:
		return "something else has UDP port 4791";
	case ENOTUNIQ:
		return "another RDMA device, or a switch, has that name";
	case ENODEV:
		return "there is no such interface";
	case EPERM:
		return "that needs CAP_NET_ADMIN";
	case EINVAL:
		return "the module did not load; \"shca doctor\" says why";
	default:
		return strerror(error);
	}
}

int link_add(struct args *args)
{
	struct nlmsghdr *request;
	struct channel channel;
	int type = 0, error;
	size_t ports = 1;

	if (strchr(take_device(args), '%') || strchr(args->device, '/'))
		reject(args, args->device, "a name with no %% or /");
	while (*args->words || !args->netdev) {
		if (take_word(args, "type"))
			type = take_choice(args, types, ARRAY_SIZE(types));
		else if (take_word(args, "netdev"))
			take_interface(args);
		else if (take_word(args, "ports"))
			ports = take_number(args, "a number of ports", 1, 2);
		else
			reject(args, *args->words, "type, netdev or ports");
	}
	if (ports > 1 && type != INFINIBAND)
		reject(args, types[type], "type shca_ib, with two ports");
	args->changes = true;
	if (args->only_check || is_there(args->device, type, args->netdev, ports))
		return OK;

	/* RDMA_NLDEV_CMD_NEWLINK cannot carry a port count, so use shca's own netlink family. */
	if (ports > 1) {
		request = prepare_node(args->device, SHCA_NODE_DEVICE, ports);
		mnl_attr_put_strz(request, SHCA_A_NETDEV, args->netdev);
		return submit();
	}

	if (channel_open(&channel, NETLINK_RDMA, 0))
		return complain("%s", channel.cause);

	request = start_message(&channel, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_NEWLINK));
	mnl_attr_put_strz(request, RDMA_NLDEV_ATTR_DEV_NAME, args->device);
	mnl_attr_put_strz(request, RDMA_NLDEV_ATTR_LINK_TYPE, types[type]);
	mnl_attr_put_strz(request, RDMA_NLDEV_ATTR_NDEV_NAME, args->netdev);
	error = talk(&channel, NULL);
	channel_close(&channel);
	return error ? complain("cannot add %s on %s: %s", printable(args->device),
				printable(args->netdev), refusal(error)) : OK;
}
