/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands for InfiniBand adapters, switches and cables share. */
#ifndef FABRIC_H
#define FABRIC_H

#include "args.h"
#include "netlink.h"

/* The most that a port supports. What is -1 is left as it is. */
struct abilities {
	int width, speed;
};

/* False if the next word is neither "width" nor "speed". */
bool take_ability(struct args *args, struct abilities *abilities);
void put_abilities(struct nlmsghdr *request, const struct abilities *abilities);

/* Of an adapter or a cable, with no line end. */
void print_link_state(json_object *object);
void print_node(json_object *node);

/* Only a switch's or an adapter's name, with no port. */
const char *node_name(const char *place);

#endif
