/* SPDX-License-Identifier: GPL-2.0 */
/* Netlink requests to the kernel. */
#ifndef NETLINK_H
#define NETLINK_H

#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <rdma/shca_netlink.h>

#include "lib/print.h"

struct channel {
	struct mnl_socket *socket;
	uint16_t family;		/* shca's generic netlink family ID, or 0 */
	uint32_t seq;
	char cause[256];		/* error message of the last failure */

	/* Called for each notification, that is, each message that is not a reply. */
	void (*on_event)(const struct nlmsghdr *message, void *data);
	void *data;

	/* The request that is being written. */
	union {
		struct nlmsghdr request;
		char space[4096];
	};
};

/*
 * The functions that take a channel and return an int return 0 or an errno. On failure they leave
 * an error message in channel->cause.
 */
int channel_open(struct channel *channel, int protocol, unsigned int groups);

/* Opens a channel to shca's generic netlink family. Returns ENOENT if the module is not loaded. */
int channel_open_shca(struct channel *channel);
void channel_close(struct channel *channel);

struct nlmsghdr *start_message(struct channel *channel, uint16_t type);
struct nlmsghdr *start_request(struct channel *channel, enum shca_command command,
			       const char *device);

/* Sends the request, and adds each reply to the array @replies unless that is NULL. */
int talk(struct channel *channel, json_object *replies);

/*
 * Waits up to @ns for one datagram, and processes it. Returns ETIMEDOUT if none arrived, or EINTR
 * after a signal.
 */
int listen_for(struct channel *channel, uint64_t ns);

uint64_t now(void);

/* The functions below share one channel. dump() and submit() print their own error messages. */

/* Returns the replies to a dump as a JSON array, or NULL on failure. @device may be NULL. */
json_object *dump(enum shca_command command, const char *device);

/*
 * prepare() starts a request, to which the caller adds attributes. submit() sends it and returns
 * the exit status, OK or FAILED.
 */
struct nlmsghdr *prepare(enum shca_command command, const char *device);
int submit(void);

/* Like submit(), but treats the errno @harmless as success. */
int submit_unless(int harmless);

/*
 * The two halves of submit(): try_submit() sends the request and returns 0 or an errno, and
 * complain_of_request() prints the error and returns FAILED.
 */
int try_submit(void);
int complain_of_request(void);

/* Makes error messages about the prepared request start with @name instead of the device. */
void name_subject(const char *name);

/* Like dump(), but prints no error, for callers that expect failure. */
json_object *try_dump(enum shca_command command, const char *device);
json_object *try_dump_switches(const char *name);

/* Returns true if a device, switch or port called @name exists. */
bool exists(const char *name);

#endif
