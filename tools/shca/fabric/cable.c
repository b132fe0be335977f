// SPDX-License-Identifier: GPL-2.0
/* InfiniBand cables. */
#include <stdio.h>

#include "fabric/infiniband.h"

static void print_line(json_object *cable)
{
	print_cable(cable);
	printf("\n");
}

int cable_show(struct args *args)
{
	return show(args, SHCA_CMD_CABLE_GET, print_line);
}

static int add_remote(struct args *args)
{
	struct cable_settings settings = NO_CABLE_SETTINGS;
	struct in6_addr address = take_address(args), from;
	struct nlmsghdr *request;
	bool has_from = false;
	int id = -1;

	while (*args->words) {
		if (take_word(args, "id")) {
			id = take_number(args, "an ID", 0, UINT16_MAX);
		} else if (take_word(args, "from")) {
			from = take_address(args);
			has_from = true;
			if (IN6_IS_ADDR_V4MAPPED(&from) != IN6_IS_ADDR_V4MAPPED(&address))
				reject(args, args->words[-1], "an address of the peer's family");
		} else if (!take_cable_setting(args, &settings)) {
			finish(args, "id, from, " CABLE_WORDS);
		}
	}
	if (args->only_check)
		return OK;

	request = prepare(SHCA_CMD_CABLE_ADD, args->device);
	mnl_attr_put(request, SHCA_A_PEER, sizeof(address), &address);
	if (has_from)
		mnl_attr_put(request, SHCA_A_ADDRESS, sizeof(from), &from);
	if (id >= 0)
		mnl_attr_put_u32(request, SHCA_A_CABLE_ID, id);
	put_cable_settings(request, &settings);
	return submit_addition();
}

int cable_add(struct args *args)
{
	struct cable_settings settings = NO_CABLE_SETTINGS;
	const char *first = take_place(args);
	struct nlmsghdr *request;

	args->changes = true;
	if (take_word(args, "remote"))
		return add_remote(args);

	args->peer = take_place(args);
	args->device = first;
	while (*args->words)
		if (!take_cable_setting(args, &settings))
			finish(args, CABLE_WORDS);
	if (args->only_check)
		return OK;

	request = prepare(SHCA_CMD_CABLE_ADD, first);
	mnl_attr_put_strz(request, SHCA_A_PEER_DEV, args->peer);
	put_cable_settings(request, &settings);
	name_subject(format("%s to %s", first, args->peer));
	return submit_addition();
}

int cable_set(struct args *args)
{
	struct cable_settings settings = NO_CABLE_SETTINGS;

	take_place(args);
	do {
		if (!take_cable_setting(args, &settings))
			reject(args, *args->words, CABLE_WORDS);
	} while (*args->words);
	args->changes = true;
	if (args->only_check)
		return OK;

	put_cable_settings(prepare(SHCA_CMD_CABLE_SET, args->device), &settings);
	return submit();
}

int cable_delete(struct args *args)
{
	take_place(args);
	finish(args, "nothing more");
	args->changes = true;
	if (args->only_check)
		return OK;

	prepare(SHCA_CMD_CABLE_DELETE, args->device);
	return submit();
}
