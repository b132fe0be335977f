/* SPDX-License-Identifier: GPL-2.0 */
/* The checks of "shca doctor". */
#ifndef DOCTOR_H
#define DOCTOR_H

#include "lib/netlink.h"

/*
 * Findings. @link is NULL for one about the host, and @check is a name that scripts can rely
 * on. A note is about what cannot be helped, and leaves the exit status 0. A fix follows each.
 */
void problem(struct json_object *link, const char *check, const char *cause, ...);
void note(struct json_object *link, const char *check, const char *cause, ...);
void fix(const char *command, ...);

/* A word for a fix: the name of the device, or of its interface. */
static inline const char *dev_of(json_object *link)
{
	return quoted(string(link, "dev"));
}

static inline const char *netdev_of(json_object *link)
{
	return has(link, "netdev") ? quoted(string(link, "netdev")) : "INTERFACE";
}

/* The first line of a file, or "". */
const char *first_line(const char *path);

void explain_missing_module(void);
void check_host(json_object *links);
void check_device(json_object *link);
void check_faults(json_object *link, const char *place);
void check_adapter(json_object *link);
void check_cables(const char *device);
void check_traffic(const char *device, json_object *links);
void check_path(json_object *link, const struct in6_addr *address);

#endif
