// SPDX-License-Identifier: GPL-2.0
/* InfiniBand switches and cables. */
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decode.h"
#include "fabric.h"

bool take_ability(struct args *args, struct abilities *abilities)
{
	if (take_word(args, "width"))
		abilities->width = take_choice(args, width_names, ARRAY_SIZE(width_names));
	else if (take_word(args, "speed"))
		abilities->speed = take_choice(args, speed_names, ARRAY_SIZE(speed_names));
	else
		return false;
	return true;
}

void put_abilities(struct nlmsghdr *request, const struct abilities *abilities)
{
	if (abilities->width >= 0)
		mnl_attr_put_u8(request, SHCA_A_MAX_WIDTH, abilities->width);
	if (abilities->speed >= 0)
		mnl_attr_put_u8(request, SHCA_A_MAX_SPEED, abilities->speed);
}

void print_link_state(json_object *object)
{
	const char *state = string(object, "state");

	printf(" state %s", colored(!strcmp(state, "ACTIVE") ? GREEN :
				    !strcmp(state, "DOWN") ? RED : YELLOW, text(object, "state")));
	if (has(object, "width"))
		printf(" rate %s %s", text(object, "width"), text(object, "speed"));
	else
		printf(" physical %s", text(object, "phys_state"));
}

void print_node(json_object *node)
{
	printf("    guid %s lid %llu sm-lid %llu supports %s %s\n", text(node, "guid"),
	       number(node, "lid"), number(node, "sm_lid"), text(node, "max_width"),
	       text(node, "max_speed"));
}

const char *node_name(const char *place)
{
	return format("%.*s", (int)strcspn(place, "/"), place);
}

/* So that a file can be run again, what it adds may be there already. */
static int submit_addition(void)
{
	return submit_unless(output.file ? EEXIST : 0);
}

static void print_switch(json_object *object)
{
	printf("%s: ports %llu\n", colored(CYAN, text(object, "dev")), number(object, "ports"));
	print_node(object);
}

static int show(struct args *args, enum shca_command command, void (*print)(json_object *item))
{
	while (*args->words)
		take_device_once(args, "nothing more");
	return args->only_check ? OK : print_list(dump(command, args->device), print);
}

int switch_show(struct args *args)
{
	return show(args, SHCA_CMD_SWITCH_GET, print_switch);
}

/* "rdma link add" has the kernel do this. If it fails, the request says so. */
static void load_module(void)
{
	static char * const argv[] = { "modprobe", "--quiet", "shca", NULL };
	pid_t pid;

	if (access("/sys/module/shca", F_OK) &&
	    !posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ))
		waitpid(pid, NULL, 0);
}

int switch_add(struct args *args)
{
	struct abilities abilities = { -1, -1 };
	struct nlmsghdr *request;
	uint64_t ports = 0, guid = 0;

	if (strchr(take_device(args), '/') || strlen(args->device) > SHCA_MAX_SWITCH_NAME)
		reject(args, args->device, "a name of at most %d bytes, with no /",
		       SHCA_MAX_SWITCH_NAME);
	while (*args->words || !ports) {
		if (take_word(args, "ports"))
			ports = take_number(args, "a number of ports", 1, SHCA_MAX_PORTS);
		else if (take_word(args, "guid"))
			guid = take_number(args, "a GUID", 1, UINT64_MAX);
		else if (!take_ability(args, &abilities))
			reject(args, *args->words, "ports%s",
			       *args->words ? ", width, speed or guid" : "");
	}
	args->changes = true;
	args->adds_switch = true;
	if (args->only_check)
		return OK;

	load_module();
	request = prepare(SHCA_CMD_SWITCH_ADD, args->device);
	mnl_attr_put_u8(request, SHCA_A_PORTS, ports);
	if (guid)
		mnl_attr_put_u64(request, SHCA_A_GUID, guid);
	put_abilities(request, &abilities);
	return submit_addition();
}

static int delete(struct args *args, enum shca_command command)
{
	finish(args, "nothing more");
	args->changes = true;
	if (args->only_check)
		return OK;

	prepare(command, args->device);
	return submit();
}

int switch_delete(struct args *args)
{
	take_device(args);
	return delete(args, SHCA_CMD_SWITCH_DELETE);
}

/* In the words that "cable add" takes. */
static void print_cable(json_object *cable)
{
	printf("%s ", colored(CYAN, format("%s/%llu", text(cable, "dev"), number(cable, "port"))));
	if (has(cable, "peer_dev"))
		printf("%s", colored(CYAN, format("%s/%llu", text(cable, "peer_dev"),
						  number(cable, "peer_port"))));
	else
		printf("remote %s id %llu%s%s", text(cable, "peer"), number(cable, "id"),
		       has(cable, "address") ? " from " : "", text(cable, "address"));

	printf(":");
	print_link_state(cable);
	if (has(cable, "peer_guid"))
		printf(" peer %s/%llu", text(cable, "peer_guid"), number(cable, "peer_port"));
	else if (has(cable, "peer_version"))
		printf(" peer speaks version %llu", number(cable, "peer_version"));
	else if (has(cable, "peer"))
		printf(" peer silent");
	printf("\n");
}

int cable_show(struct args *args)
{
	return show(args, SHCA_CMD_CABLE_GET, print_cable);
}

static const char *take_place(struct args *args)
{
	const char *place = take_device(args), *slash = strchr(place, '/');

	if (slash == place)
		reject(args, place, "the name of a switch or an adapter before the /");
	if (slash && (slash[1 + strspn(slash + 1, "0123456789")] || !slash[1]))
		reject(args, place, "the number of a port after the /");
	if (slash)
		parse_number(args, slash + 1, "a port", 1, SHCA_MAX_PORTS);
	return place;
}

static int add_remote(struct args *args)
{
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
		} else {
			finish(args, "id or from");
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
	return submit_addition();
}

int cable_add(struct args *args)
{
	const char *first = take_place(args);

	args->changes = true;
	if (take_word(args, "remote"))
		return add_remote(args);

	args->peer = take_place(args);
	args->device = first;
	finish(args, "nothing more");
	if (args->only_check)
		return OK;

	mnl_attr_put_strz(prepare(SHCA_CMD_CABLE_ADD, first), SHCA_A_PEER_DEV, args->peer);
	name_subject(format("%s to %s", first, args->peer));
	return submit_addition();
}

int cable_delete(struct args *args)
{
	take_place(args);
	return delete(args, SHCA_CMD_CABLE_DELETE);
}
