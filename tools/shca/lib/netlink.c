// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "lib/args.h"
#include "lib/decode.h"
#include "lib/netlink.h"

/* The receive buffer is larger than any netlink datagram that the kernel sends. */
#define RECEIVE_SIZE	(128 * 1024)

#define MORE		(-1)

/*
 * Timeout for a reply. Replies are normally immediate, but one can be lost if captured packets have
 * filled the socket buffer.
 */
#define PATIENCE	(10 * SECOND)

uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

static int fail(struct channel *channel, int error, const char *cause)
{
	snprintf(channel->cause, sizeof(channel->cause), "%s", cause ?: strerror(error));
	return error;
}

int channel_open(struct channel *channel, int protocol, unsigned int groups)
{
	int on = 1, error;

	*channel = (struct channel){ .socket = mnl_socket_open2(protocol, SOCK_CLOEXEC) };
	if (!channel->socket || mnl_socket_bind(channel->socket, groups, MNL_SOCKET_AUTOPID)) {
		error = fail(channel, errno, format("cannot open a netlink socket: %m"));
		channel_close(channel);
		return error;
	}

	mnl_socket_setsockopt(channel->socket, NETLINK_CAP_ACK, &on, sizeof(on));
	mnl_socket_setsockopt(channel->socket, NETLINK_EXT_ACK, &on, sizeof(on));
	mnl_socket_setsockopt(channel->socket, NETLINK_NO_ENOBUFS, &on, sizeof(on));
	return 0;
}

void channel_close(struct channel *channel)
{
	if (channel->socket)
		mnl_socket_close(channel->socket);
	channel->socket = NULL;
}

struct nlmsghdr *start_message(struct channel *channel, uint16_t type)
{
	struct nlmsghdr *request;

	memset(channel->space, 0, sizeof(channel->space));
	request = mnl_nlmsg_put_header(channel->space);
	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	request->nlmsg_seq = ++channel->seq;
	return request;
}

static struct nlmsghdr *start_generic(struct channel *channel, uint16_t family, uint8_t command)
{
	struct nlmsghdr *request = start_message(channel, family);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));

	header->cmd = command;
	header->version = SHCA_FAMILY_VERSION;
	return request;
}

struct nlmsghdr *start_request(struct channel *channel, enum shca_command command,
			       const char *device)
{
	struct nlmsghdr *request = start_generic(channel, channel->family, command);

	if (device)
		mnl_attr_put_strz(request, SHCA_A_DEV, device);
	return request;
}

/*
 * Handles NLMSG_ERROR or NLMSG_DONE, which both start with an error code. Returns 0 or a positive
 * errno, and stores the error's text in channel->cause.
 */
static int conclude(struct channel *channel, const struct nlmsghdr *message)
{
	size_t offset = message->nlmsg_type == NLMSG_DONE ? sizeof(int) : sizeof(struct nlmsgerr);
	int error = -*(int *)mnl_nlmsg_get_payload(message);
	const struct nlattr *attr;

	if (error && (message->nlmsg_flags & NLM_F_ACK_TLVS))
		mnl_attr_for_each(attr, message, offset)
			if (mnl_attr_get_type(attr) == NLMSGERR_ATTR_MSG)
				return fail(channel, error, mnl_attr_get_str(attr));

	/*
	 * Generic netlink returns EPERM and EOPNOTSUPP itself, with no extack message, before the
	 * module sees the request.
	 */
	if (channel->family && error == EPERM)
		return fail(channel, error, "not permitted: that needs CAP_NET_ADMIN");
	if (channel->family && error == EOPNOTSUPP)
		return fail(channel, error, "this build of the module leaves that out");
	return error ? fail(channel, error, NULL) : 0;
}

static void take_family(struct channel *channel, const struct nlmsghdr *message)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, message, GENL_HDRLEN)
		if (mnl_attr_get_type(attr) == CTRL_ATTR_FAMILY_ID)
			channel->family = mnl_attr_get_u16(attr);
}

/*
 * Receives one datagram, waiting up to @ns. Returns MORE if the reply to the request is not
 * complete yet, and otherwise 0 or an errno.
 */
static int receive(struct channel *channel, uint64_t ns, json_object *replies)
{
	struct pollfd poller = { .fd = mnl_socket_get_fd(channel->socket), .events = POLLIN };
	const struct timespec timeout = { ns / SECOND, ns % SECOND };
	static struct nlmsghdr buffer[RECEIVE_SIZE / sizeof(struct nlmsghdr)];
	const struct nlmsghdr *message = buffer;
	int len = ppoll(&poller, 1, &timeout, NULL);

	if (len > 0)
		len = mnl_socket_recvfrom(channel->socket, buffer, sizeof(buffer));
	if (len <= 0)
		return fail(channel, len ? errno : ETIMEDOUT, NULL);

	for (; mnl_nlmsg_ok(message, len); message = mnl_nlmsg_next(message, &len)) {
		if (!message->nlmsg_seq && channel->on_event)
			channel->on_event(message, channel->data);
		else if (message->nlmsg_seq != channel->seq)
			continue;
		else if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE)
			return conclude(channel, message);
		else if (message->nlmsg_type == GENL_ID_CTRL && !channel->family)
			take_family(channel, message);
		else if (replies)
			json_object_array_add(replies, decode(message));
	}
	return MORE;
}

int talk(struct channel *channel, json_object *replies)
{
	int result;

	if (mnl_socket_sendto(channel->socket, &channel->request, channel->request.nlmsg_len) < 0)
		return fail(channel, errno, NULL);

	do
		result = receive(channel, PATIENCE, replies);
	while (result == MORE || result == EINTR);
	return result;
}

int listen_for(struct channel *channel, uint64_t ns)
{
	int result = receive(channel, ns, NULL);

	return result == MORE ? 0 : result;
}

int channel_open_shca(struct channel *channel)
{
	int error = channel_open(channel, NETLINK_GENERIC, 0);

	if (error)
		return error;

	mnl_attr_put_strz(start_generic(channel, GENL_ID_CTRL, CTRL_CMD_GETFAMILY),
			  CTRL_ATTR_FAMILY_NAME, SHCA_FAMILY_NAME);
	error = talk(channel, NULL);
	if (error)
		channel_close(channel);
	if (error == ENOENT)
		fail(channel, error, "the module is not loaded; \"shca doctor\" says why");
	return error;
}

static struct channel shared;
static const char *subject;

/*
 * Reopens the channel for each request, because the module may have been reloaded since the last
 * one, which changes its generic netlink family ID.
 */
struct nlmsghdr *prepare(enum shca_command command, const char *device)
{
	channel_close(&shared);
	channel_open_shca(&shared);
	subject = device;
	return start_request(&shared, command, device);
}

int complain_of_request(void)
{
	if (subject && shared.socket)
		return complain("%s: %s", printable(subject), shared.cause);
	return complain("%s", shared.cause);
}

void name_subject(const char *name)
{
	subject = name;
}

int try_submit(void)
{
	return shared.socket ? talk(&shared, NULL) : ENOTCONN;
}

int submit_unless(int harmless)
{
	int error = try_submit();

	return !error || error == harmless ? OK : complain_of_request();
}

int submit(void)
{
	return submit_unless(0);
}

static json_object *collect(struct nlmsghdr *request)
{
	json_object *replies = json_object_new_array();

	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	if (shared.socket && !talk(&shared, replies))
		return replies;

	json_object_put(replies);
	return NULL;
}

json_object *try_dump(enum shca_command command, const char *device)
{
	return collect(prepare(command, device));
}

json_object *try_dump_switches(const char *name)
{
	struct nlmsghdr *request = prepare(SHCA_CMD_NODE_GET, name);

	mnl_attr_put_u8(request, SHCA_A_NODE_KIND, SHCA_NODE_SWITCH);
	return collect(request);
}

json_object *dump(enum shca_command command, const char *device)
{
	json_object *replies = try_dump(command, device);

	if (!replies)
		complain_of_request();
	return replies;
}

bool exists(const char *name)
{
	json_object *list = try_dump(SHCA_CMD_LINK_GET, name) ?: try_dump(SHCA_CMD_CABLE_GET, name);

	json_object_put(list);
	return list;
}
