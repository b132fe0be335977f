/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands for InfiniBand nodes and cables share. */
#ifndef INFINIBAND_H
#define INFINIBAND_H

#include "lib/args.h"
#include "lib/netlink.h"

/* The most that a port or a cable supports: lanes, and enum shca_speed. */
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

/* These two return false if the next word names none. */
bool take_ability(struct args *args, struct abilities *abilities);
bool take_cable_setting(struct args *args, struct cable_settings *settings);

void put_abilities(struct nlmsghdr *request, const struct abilities *abilities);
void put_cable_settings(struct nlmsghdr *request, const struct cable_settings *settings);

/* These set args->device: to the name for a new node, or to NAME[/PORT]. */
const char *take_node_name(struct args *args);
const char *take_place(struct args *args);

const char *take_interface(struct args *args);

/* Only a node's name, with no port. */
const char *node_name(const char *place);

/* NAME/PORT, or only the name if @object has no port. Not yet printable. */
const char *place_of(json_object *object);

/* Of an adapter or a cable, with no line end. */
void print_link_state(json_object *object);
void print_cable(json_object *cable);

void print_node(json_object *node);

/* Loads the module if need be, as "rdma link add" does. */
struct nlmsghdr *prepare_node(const char *name, enum shca_node_kind kind, uint8_t ports);

/* So that a batch file can be run again, what it adds may be there already. */
int submit_addition(void);

/* For a command that takes at most a name, and lists what the kernel says. */
int show(struct args *args, enum shca_command command, void (*print)(json_object *item));

#endif
