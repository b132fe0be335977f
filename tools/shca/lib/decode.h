/* SPDX-License-Identifier: GPL-2.0 */
/* Conversion of shca's netlink messages to JSON objects, and the names of enum values. */
#ifndef DECODE_H
#define DECODE_H

#include "lib/netlink.h"

#define NUM_STATUSES	22

extern const char * const fault_names[SHCA_NUM_INJECTIONS];
extern const char * const direction_names[4];
extern const char * const speed_names[SHCA_XDR + 1];
extern const char * const width_names[13];		/* indexed by link width */
extern const char * const fec_names[SHCA_FEC_RS544 + 1];
extern const char * const nak_names[4];
extern const char * const status_names[NUM_STATUSES];

/* Returns @message as a JSON object. Unknown attributes from a newer module are skipped. */
json_object *decode(const struct nlmsghdr *message);

#endif
