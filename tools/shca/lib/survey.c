// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <errno.h>
#include <net/if.h>
#include <string.h>
#include <unistd.h>

#include "lib/args.h"
#include "lib/decode.h"
#include "lib/survey.h"

#define ROCE_PORT	4791
#define MIN_MTU		256
#define MAX_PAYLOAD	4096
#define ECT_0		2

#define TO_MANAGER	0
#define SMALL_ECHO	16

/* The longest headers of a data packet exceed those of a probe by this many bytes. */
#define EXTRA_HEADERS	12

/* How many times to probe before concluding that no answer will come. */
#define TRIES		3
#define COPIES		3

struct prober {
	struct survey *survey;
	struct channel channel;
	uint32_t sequence;		/* sequence number of the last probe sent */
	uint32_t oldest;		/* answers to probes before this one are ignored */
	enum shca_framing framing;	/* of the probes to the connection manager */
	json_object *answer;		/* first answer since "oldest"; an echo takes priority */
};

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static union socket_address socket_address(const struct in6_addr *address, uint16_t port,
					   json_object *gid)
{
	union socket_address result = { .v6 = { AF_INET6, htons(port), 0, *address } };

	if (IN6_IS_ADDR_V4MAPPED(address))
		result.v4 = (struct sockaddr_in){ AF_INET, htons(port), { address->s6_addr32[3] } };
	else
		result.v6.sin6_scope_id = if_nametoindex(string(gid, "netdev"));
	return result;
}

struct in6_addr address_of(json_object *object)
{
	struct in6_addr address = { .s6_addr = { [10] = 0xff, 0xff } };

	if (!inet_pton(AF_INET, string(object, "address"), &address.s6_addr[12]))
		inet_pton(AF_INET6, string(object, "address"), &address);
	return address;
}

int connect_udp(const struct in6_addr *address, uint16_t port, json_object *source)
{
	struct in6_addr own = source ? address_of(source) : in6addr_any;
	union socket_address from = socket_address(&own, 0, source);
	union socket_address to = socket_address(address, port, source);
	int fd = socket(to.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || ((!source || !bind(fd, &from.any, sizeof(from))) &&
		       !connect(fd, &to.any, sizeof(to))))
		return fd;

	close(fd);
	return -1;
}

static bool alike(const struct in6_addr *a, const struct in6_addr *b)
{
	return IN6_IS_ADDR_V4MAPPED(a) == IN6_IS_ADDR_V4MAPPED(b) &&
	       IN6_IS_ADDR_LINKLOCAL(a) == IN6_IS_ADDR_LINKLOCAL(b);
}

/*
 * Returns the source RoCEv2 GID, or NULL. That is survey->from if given. Otherwise it is the
 * address that routing selects, or else the first GID that matches the peer's address in IP version
 * and in being link-local or not.
 */
static json_object *choose_gid(const struct survey *survey)
{
	int fd = connect_udp(&survey->address, ROCE_PORT, NULL);
	union socket_address routed = {};
	socklen_t len = sizeof(routed);
	json_object *gid, *best = NULL;

	if (fd >= 0) {
		getsockname(fd, &routed.any, &len);
		close(fd);
	}
	if (routed.any.sa_family == AF_INET) {
		uint32_t v4 = routed.v4.sin_addr.s_addr;

		routed.v6.sin6_addr = (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), v4 } };
	}

	for_each(gid, member(survey->link, "gids")) {
		struct in6_addr own = address_of(gid);

		if (number(gid, "roce_v1"))
			continue;
		if (IN6_ARE_ADDR_EQUAL(&own, survey->from ?: &routed.v6.sin6_addr))
			return gid;
		if (!best && !survey->from && alike(&own, &survey->address))
			best = gid;
	}
	return best;
}

static void take_answer(const struct nlmsghdr *message, void *data)
{
	json_object *answer = decode(message);
	struct prober *prober = data;

	if (number(answer, "sequence") >= prober->oldest &&
	    (!prober->answer || (has(answer, "mtu") && !has(prober->answer, "mtu")))) {
		json_object_put(prober->answer);
		prober->answer = json_object_get(answer);
	}
	json_object_put(answer);
}

static void forget_answers(struct prober *prober)
{
	json_object_put(prober->answer);
	prober->answer = NULL;
	prober->oldest = prober->sequence + 1;
}

/*
 * Sends one probe, and returns 0 or an errno. EAGAIN and ENOBUFS mean that the link is full, and
 * count as packet loss rather than as errors.
 */
static int send_probe(struct prober *prober, uint32_t len, uint8_t tos, uint64_t *time)
{
	struct survey *survey = prober->survey;
	struct nlmsghdr *request = start_request(&prober->channel, SHCA_CMD_PROBE,
						 string(survey->link, "dev"));
	json_object *replies = json_object_new_array();
	int error;

	mnl_attr_put_u32(request, SHCA_A_GID_INDEX, number(survey->gid, "index"));
	mnl_attr_put(request, SHCA_A_ADDRESS, sizeof(survey->address), &survey->address);
	mnl_attr_put_u32(request, SHCA_A_SEQUENCE, ++prober->sequence);
	mnl_attr_put_u8(request, SHCA_A_TOS, tos);
	if (len != TO_MANAGER)
		mnl_attr_put_u32(request, SHCA_A_LENGTH, len);
	else
		mnl_attr_put_u8(request, SHCA_A_FRAMING, prober->framing);

	error = talk(&prober->channel, replies);
	if (time)
		*time = number(json_object_array_get_idx(replies, 0), "time_ns");
	survey->traits = number(json_object_array_get_idx(replies, 0), "traits");
	json_object_put(replies);
	return error == EAGAIN || error == ENOBUFS ? 0 : error;
}

/*
 * Waits up to @ns for an answer that has the member @key, and returns true if one came. With a NULL
 * @key it waits for the whole time.
 */
static bool await(struct prober *prober, uint64_t ns, const char *key)
{
	for (uint64_t time = now(), end = time + ns; time < end; time = now()) {
		if (key && has(prober->answer, key))
			return true;
		listen_for(&prober->channel, end - time);
	}
	return key && has(prober->answer, key);
}

static void identify(struct prober *prober)
{
	struct survey *survey = prober->survey;

	for (int try = 0; try < TRIES && survey->peer != SHCA; try++) {
		survey->error = send_probe(prober, SMALL_ECHO, 0, NULL) ?:
				send_probe(prober, TO_MANAGER, 0, NULL);
		if (survey->error)
			return;

		/*
		 * Any RoCE peer answers the probe to its connection manager, but only an shca
		 * answers the echo request, with "mtu". The echo request was sent first, so once
		 * any answer has come, wait only briefly for the echo.
		 */
		if (await(prober, survey->timeout, "sequence"))
			survey->peer = await(prober, survey->timeout / 10, "mtu") ? SHCA : ROCE;
	}
	survey->peer_mtu = number(prober->answer, "mtu");
	survey->pkey_matches = number(prober->answer, "pkey_matches");
}

static void ping(struct prober *prober)
{
	struct survey *survey = prober->survey;
	uint32_t len = survey->peer == SHCA ? SMALL_ECHO : TO_MANAGER;
	uint64_t sent, round_trip = 0;

	forget_answers(prober);
	survey->error = send_probe(prober, len, 0, &sent);
	if (survey->error)
		return;

	survey->sent++;
	if (await(prober, survey->timeout, "sequence")) {
		round_trip = number(prober->answer, "time_ns") - sent;
		if (!survey->received++ || round_trip < survey->fastest)
			survey->fastest = round_trip;
		if (round_trip > survey->slowest)
			survey->slowest = round_trip;
		survey->total += round_trip;
	}
	if (survey->on_ping)
		survey->on_ping(survey, round_trip);
}

/*
 * Returns true if a probe with @len and @tos is answered. It sends several copies and retries, so
 * that ordinary packet loss is not mistaken for a blocked path.
 */
static bool gets_through(struct prober *prober, uint32_t len, uint8_t tos)
{
	const struct survey *survey = prober->survey;
	int tries = survey->received < survey->sent || len == TO_MANAGER ? 3 * TRIES : TRIES;

	forget_answers(prober);
	while (tries--) {
		for (int copy = 0; copy < COPIES; copy++)
			if (send_probe(prober, len, tos, NULL))
				return false;
		if (await(prober, survey->timeout / 10 + 4 * survey->slowest, "sequence"))
			return true;
	}
	return false;
}

static void measure_path(struct prober *prober)
{
	struct survey *survey = prober->survey;

	for (uint32_t mtu = number(survey->link, "mtu"); mtu >= MIN_MTU; mtu /= 2) {
		if (gets_through(prober, mtu < MAX_PAYLOAD ? mtu + EXTRA_HEADERS : mtu, 0)) {
			survey->path_mtu = mtu;
			break;
		}
	}

	survey->marks_known = gets_through(prober, SMALL_ECHO, SURVEY_DSCP << 2 | ECT_0);
	survey->tos_there = number(prober->answer, "tos");
	survey->tos_back = number(prober->answer, "tos_back");
}

static enum verdict try_framing(struct prober *prober, enum shca_framing framing)
{
	prober->framing = framing;
	return gets_through(prober, TO_MANAGER, 0) ? YES : NO;
}

/* Each framing adds one thing to the last, so it is tried only if that got through. */
static void try_framings(struct prober *prober)
{
	struct survey *survey = prober->survey;

	if (try_framing(prober, SHCA_FRAMING_PLAIN) == YES)
		survey->checksums = try_framing(prober, SHCA_FRAMING_CHECKSUMS);
	if (survey->checksums == YES)
		survey->bursts = try_framing(prober, SHCA_FRAMING_GSO);
}

void run_survey(struct survey *survey)
{
	struct prober prober = { .survey = survey };

	survey->gid = choose_gid(survey);
	survey->error = !survey->gid ? EADDRNOTAVAIL : !number(survey->link, "active") ? ENETDOWN :
			channel_open_shca(&prober.channel);
	if (survey->error)
		return;

	prober.channel.on_event = take_answer;
	prober.channel.data = &prober;
	identify(&prober);
	while (!survey->error && survey->peer != SILENT && survey->sent < survey->count) {
		if (survey->sent)
			await(&prober, survey->interval, NULL);
		ping(&prober);
	}
	if (!survey->error && survey->peer == SHCA)
		measure_path(&prober);
	if (!survey->error && (survey->peer == ROCE || survey->pkey_matches))
		try_framings(&prober);

	forget_answers(&prober);
	channel_close(&prober.channel);
}

const char *survey_obstacle(const struct survey *survey)
{
	switch (survey->error) {
	case EADDRNOTAVAIL:
		if (!survey->from)
			return "the device has no address of that kind";
		return format("the device has no RoCEv2 GID %s", address_text(survey->from));
	case ENETDOWN:
		return "the port is down";
	case ENETUNREACH:
		return "there is no route through the device's interface";
	case EPERM:
		return "this host's firewall drops UDP port 4791 on the way out";
	case EINVAL:
		return "a multicast group cannot be probed";
	case EBUSY:
		return "users without privilege may send 1,000 probes a second from a device";
	default:
		return strerror(survey->error);
	}
}
