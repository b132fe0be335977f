/* SPDX-License-Identifier: GPL-2.0 */
/* Talking to the kernel. */
#ifndef NETLINK_H
#define NETLINK_H

#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <rdma/shca_netlink.h>

#include "lib/print.h"

struct channel {
	struct mnl_socket *socket;
	uint16_t family;		/* of shca, on a generic channel */
	uint32_t seq;
	char cause[256];		/* of the last failure */

	/* Gets the messages that answer no request. */
	void (*on_event)(const struct nlmsghdr *message, void *data);
	void *data;

	/* The request that is being written. */
	union {
		struct nlmsghdr request;
		char space[4096];
	};
};

/* Functions that return an int return 0 or an errno, and leave words for that in "cause". */
int channel_open(struct channel *channel, int protocol, unsigned int groups);

/* ENOENT if the module is not loaded. */
int channel_open_shca(struct channel *channel);
void channel_close(struct channel *channel);

struct nlmsghdr *start_message(struct channel *channel, uint16_t type);
struct nlmsghdr *start_request(struct channel *channel, enum shca_command command,
			       const char *device);

/* Sends the request, and adds each reply to the array @replies unless that is NULL. */
int talk(struct channel *channel, json_object *replies);

/* Takes what has come, after waiting for up to @ns. ETIMEDOUT if nothing did, or EINTR. */
int listen_for(struct channel *channel, uint64_t ns);

uint64_t now(void);

/* These use a channel that they share, and complain themselves. */

/* An array, or NULL. @device may be NULL. */
json_object *dump(enum shca_command command, const char *device);

/* Start a request, add attributes, and submit it, which returns the exit status. */
struct nlmsghdr *prepare(enum shca_command command, const char *device);
int submit(void);

/* As submit(), but the errno @harmless is no failure. */
int submit_unless(int harmless);

/* As submit(), in two steps. The first returns an errno. */
int try_submit(void);
int complain_of_request(void);

/* What a complaint about the prepared request starts with, in place of the device. */
void name_subject(const char *name);

/* For when failure is an answer too: as dump(), in silence. */
json_object *try_dump(enum shca_command command, const char *device);
json_object *try_dump_switches(const char *name);

/* Is there such a device, switch or port? */
bool exists(const char *name);

#endif
