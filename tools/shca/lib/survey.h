/* SPDX-License-Identifier: GPL-2.0 */
/* A survey probes a RoCEv2 peer for reachability, RTT, path MTU, DSCP, ECN and P_Key match. */
#ifndef SURVEY_H
#define SURVEY_H

#include "lib/netlink.h"

/* Returns the member "address" of @object, with an IPv4 address mapped to IPv6. */
struct in6_addr address_of(struct json_object *object);

#define SURVEY_DSCP	26

enum peer { SILENT, ROCE, SHCA };
enum verdict { NOT_SEEN, YES, NO };

struct survey {
	/* Inputs, set by the caller. Times are in nanoseconds. */
	json_object *link;
	struct in6_addr address;
	const struct in6_addr *from;	/* source address, or NULL to choose one */
	uint32_t count;
	uint64_t interval;
	uint64_t timeout;
	/* Called after each ping, unless NULL. @round_trip is 0 if the ping was lost. */
	void (*on_ping)(const struct survey *survey, uint64_t round_trip);

	/* Results, set by run_survey(). */
	json_object *gid;		/* source GID; NULL if the device has no suitable one */
	int error;			/* errno if probes could not be sent */
	enum peer peer;
	uint32_t sent, received;
	uint64_t fastest, slowest, total;
	enum verdict checksums;		/* whether a packet with a UDP checksum arrives */
	enum verdict bursts;		/* whether the segments of a GSO skb do */
	uint32_t traits;		/* the driver's, with a bit for each enum shca_trait */

	/* Results that are valid only if the peer is an shca. */
	uint32_t peer_mtu;
	uint32_t path_mtu;		/* at most the local port's MTU; 0 if even 256 fails */
	bool pkey_matches;
	bool marks_known;
	/* TOS as it reached the peer and as it came back; sent as SURVEY_DSCP with ECT(0). */
	uint8_t tos_there, tos_back;
};

void run_survey(struct survey *survey);

static inline bool dscp_survives(const struct survey *survey)
{
	return survey->tos_there >> 2 == SURVEY_DSCP && survey->tos_back >> 2 == SURVEY_DSCP;
}

/* Returns true if ECN survived both ways. A router may change ECT(0) to CE, but not clear it. */
static inline bool ecn_survives(const struct survey *survey)
{
	return (survey->tos_there & 2) && (survey->tos_back & 2);
}

/* Returns a message that explains survey->error. */
const char *survey_obstacle(const struct survey *survey);

/* Returns a UDP socket connected to @address, or -1. It is bound to the GID @source, if given. */
int connect_udp(const struct in6_addr *address, uint16_t port, json_object *source);

#endif
