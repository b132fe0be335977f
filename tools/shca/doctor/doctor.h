/* SPDX-License-Identifier: GPL-2.0 */
/* The checks of "shca doctor". */
#ifndef DOCTOR_H
#define DOCTOR_H

#include "lib/netlink.h"

/*
 * problem() and note() record a finding, and each must be followed by a call to fix(). @link is
 * NULL for a finding about the host. @check is a stable name for scripts. A note describes a
 * limitation rather than a mistake, and leaves the exit status 0.
 */
void problem(struct json_object *link, const char *check, const char *cause, ...);
void note(struct json_object *link, const char *check, const char *cause, ...);
void fix(const char *command, ...);

/* dev_of() and netdev_of() return the device or interface name, shell-quoted for fix(). */
static inline const char *dev_of(json_object *link)
{
	return quoted(string(link, "dev"));
}

static inline const char *netdev_of(json_object *link)
{
	return has(link, "netdev") ? quoted(string(link, "netdev")) : "INTERFACE";
}

/* Returns the first line of a file, or "" if it cannot be read. */
const char *first_line(const char *path);

/* Returns whether the interface has spoilt bursts, and still segments them itself. */
bool offload_is_broken(json_object *link);
void report_lost_bursts(json_object *link);

void explain_missing_module(void);
void check_host(json_object *links);
void check_device(json_object *link);
void check_faults(json_object *link, const char *place);
void check_adapter(json_object *link);
void check_cables(const char *device);
void check_traffic(const char *device, json_object *links);
void check_path(json_object *link, const struct in6_addr *address);

#endif
