/* SPDX-License-Identifier: GPL-2.0 */
/* Helpers shared by the commands for InfiniBand nodes and cables. */
#ifndef INFINIBAND_H
#define INFINIBAND_H

#include "lib/args.h"
#include "lib/netlink.h"

/* The maximum link width (1, 2, 4, 8 or 12) and speed (enum shca_speed) of a port or cable. */
struct abilities {
	int width, speed;		/* -1 if not given */
};

struct cable_settings {
	struct abilities abilities;
	uint64_t rate, delay_us, bits_per_error, fec;
};

#define NO_ABILITIES		((struct abilities){ -1, -1 })
#define NO_CABLE_SETTINGS \
	((struct cable_settings){ NO_ABILITIES, UNCHANGED, UNCHANGED, UNCHANGED, UNCHANGED })
#define CABLE_WORDS		"width, speed, rate, delay, ber or fec"

/*
 * take_ability() parses a width or speed, and take_cable_setting() any of CABLE_WORDS. Both return
 * false, and consume nothing, if the next word is not one of their keywords.
 */
bool take_ability(struct args *args, struct abilities *abilities);
bool take_cable_setting(struct args *args, struct cable_settings *settings);

void put_abilities(struct nlmsghdr *request, const struct abilities *abilities);
void put_cable_settings(struct nlmsghdr *request, const struct cable_settings *settings);

/*
 * take_node_name() parses a node's name, and take_place() NAME[/PORT], into args->device.
 * take_interface() parses an interface name into args->netdev.
 */
const char *take_node_name(struct args *args);
const char *take_place(struct args *args);

const char *take_interface(struct args *args);

/* Returns the NAME of a NAME[/PORT] string. */
const char *node_name(const char *place);

/*
 * Returns NAME/PORT for @object, or NAME if it has no port. The result is not escaped, so pass it
 * through printable() before printing it.
 */
const char *place_of(json_object *object);

/* Prints the link state of an adapter or a cable, without a newline. */
void print_link_state(json_object *object);
void print_cable(json_object *cable);

void print_node(json_object *node);

/* Starts a NODE_ADD request. It first loads the module if needed, as "rdma link add" does. */
struct nlmsghdr *prepare_node(const char *name, enum shca_node_kind kind, uint8_t ports);

/* Like submit(), but ignores EEXIST in a batch file, so that the file can be run again. */
int submit_addition(void);

/* Implements a "show" command that takes an optional name: dumps @command and prints each item. */
int show(struct args *args, enum shca_command command, void (*print)(json_object *item));

#endif
