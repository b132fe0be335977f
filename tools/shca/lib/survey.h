/* SPDX-License-Identifier: GPL-2.0 */
/* What probes can find out about a peer, and the path to it. */
#ifndef SURVEY_H
#define SURVEY_H

#include "lib/netlink.h"

#define SURVEY_DSCP	26

enum peer { SILENT, ROCE, SHCA };

struct survey {
	/* What to do. */
	json_object *link;
	struct in6_addr address;
	const struct in6_addr *from;	/* NULL to choose */
	uint32_t count;
	uint64_t interval;
	uint64_t timeout;
	void (*on_ping)(const struct survey *survey, uint64_t round_trip);	/* 0 if lost */

	/* What came of it. */
	json_object *gid;		/* of the link; NULL if it has none that serves */
	int error;			/* why probes could not be sent */
	enum peer peer;
	uint32_t sent, received;
	uint64_t fastest, slowest, total;

	/* Only of an shca. */
	uint32_t peer_mtu;
	uint32_t path_mtu;		/* up to the port's; 0 if not even 256 gets through */
	bool pkey_matches;
	bool marks_known;
	uint8_t tos_there, tos_back;	/* both left with SURVEY_DSCP and ECT(0) */
};

void run_survey(struct survey *survey);

static inline bool dscp_survives(const struct survey *survey)
{
	return survey->tos_there >> 2 == SURVEY_DSCP && survey->tos_back >> 2 == SURVEY_DSCP;
}

/* A router may turn the mark into "congestion experienced", but not into 0. */
static inline bool ecn_survives(const struct survey *survey)
{
	return (survey->tos_there & 2) && (survey->tos_back & 2);
}

/* Why "error" is set. */
const char *survey_obstacle(const struct survey *survey);

/* A UDP socket that is connected to the address, from @source unless that is NULL. Or -1. */
int connect_udp(const struct in6_addr *address, uint16_t port, json_object *source);

#endif
