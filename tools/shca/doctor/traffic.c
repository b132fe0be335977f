// SPDX-License-Identifier: GPL-2.0
/* Checks for recent packet drops and RNR NAK storms, based on the counters. */
#include <string.h>
#include <time.h>

#include "lib/args.h"
#include "doctor/doctor.h"

#define RECENT_MS	60000

/* A QP is in an RNR storm if it sends or receives STORM_NAKS RNR NAKs within STORM_NS. */
#define STORM_NAKS	10
#define STORM_NS	(500 * MILLISECOND)

/* Returns the peer's IP address or GID from @key, or else its LID, or else "". */
static const char *peer_in(json_object *object, const char *key)
{
	if (!has(object, key) && has(object, "peer_lid"))
		return format("LID %llu", number(object, "peer_lid"));
	return text(object, key);
}

static const char *last_drop(json_object *counter)
{
	const char *peer = peer_in(counter, "address");

	return format("%llu so far, the last %s ago%s%s", number(counter, "value"),
		      duration(number(counter, "age_ms") * MILLISECOND),
		      *peer ? " from " : "", peer);
}

static void explain_pkey(json_object *link, json_object *counter)
{
	unsigned int wanted = number(counter, "pkey") | 0x8000;
	const char *table = "";
	bool listed = false;
	json_object *pkey;

	for_each(pkey, member(link, "pkeys")) {
		listed |= (unsigned int)json_object_get_int(pkey) == wanted;
		table = format("%s%#x,", table, json_object_get_int(pkey));
	}

	problem(link, "pkey-mismatch",
		"Packets with the P_Key 0x%04llx are dropped, as their QP is in another partition (%s).",
		number(counter, "pkey"), last_drop(counter));
	if (listed)
		fix("shca qp show %s  # and give both QPs the same P_Key", dev_of(link));
	else if (has(link, "lid"))
		fix("editor /etc/opensm/partitions.conf  # and put both ports in one partition");
	else
		fix("shca link set %s pkeys %s%#x  # and give the QP that index", dev_of(link),
		    table, wanted);
}

static void explain_infiniband(json_object *link, json_object *counter)
{
	const char *name = string(counter, "name");

	if (!strcmp(name, "drop_wrong_peer") || !strcmp(name, "drop_wrong_address")) {
		problem(link, "wrong-lid",
			"Packets are dropped, as their LID or GID is not that of this port, or of their QP's peer (%s).",
			last_drop(counter));
		fix("shca qp show %s  # and compare with ibstat at both ends", dev_of(link));
	}
}

static void explain(json_object *link, json_object *counter)
{
	const char *with_qkey = format(" with the Q_Key 0x%08llx", number(counter, "qkey"));
	const char *name = string(counter, "name");

	if (!strcmp(name, "drop_bad_pkey")) {
		explain_pkey(link, counter);
	} else if (!strcmp(name, "drop_bad_qkey")) {
		problem(link, "qkey-mismatch",
			"Datagrams%s are dropped, as their QP has another Q_Key (%s).",
			has(counter, "qkey") ? with_qkey : "", last_drop(counter));
		fix("shca qp show %s  # as root; have the sender use that QP's qkey", dev_of(link));
	} else if (has(link, "lid")) {
		explain_infiniband(link, counter);
	} else if (!strcmp(name, "drop_bad_icrc")) {
		problem(link, "bad-icrc",
			"Packets fail their ICRC (%s). It covers addresses and ports, so NAT on the way does this.",
			last_drop(counter));
		fix("iptables -t nat -I POSTROUTING -p udp --dport 4791 -j ACCEPT  # at the NAT");
	} else if (!strcmp(name, "drop_wrong_peer")) {
		problem(link, "wrong-gid",
			"Packets are dropped, as their QP is connected between other addresses (%s). One end may use the wrong GID index.",
			last_drop(counter));
		fix("shca link show %s  # and pass the index of the address that the peer uses",
		    dev_of(link));
	} else if (!strcmp(name, "tx_too_big")) {
		problem(link, "qp-mtu",
			"Packets are not sent, as their QP's MTU does not fit the route (%s).",
			last_drop(counter));
		fix("ip link set %s mtu 9000  # or give the QP an MTU of at most %llu",
		    netdev_of(link), number(link, "mtu"));
	}
}

static json_object *find(json_object *list, json_object *like, const char *key)
{
	json_object *item;

	for_each(item, list)
		if (!strcmp(string(item, "dev"), string(like, "dev")) &&
		    number(item, key) == number(like, key))
			return item;
	return NULL;
}

static void check_storm(json_object *before, json_object *qp, const char *key)
{
	bool ours = !strcmp(key, "rnr_sent");
	uint64_t naks = number(qp, key);

	/*
	 * Most QPs have too few RNR NAKs in total to be in a storm, so do not search the earlier
	 * sample for those QPs.
	 */
	if (naks >= STORM_NAKS)
		naks -= number(find(before, qp, "qpn"), key);
	if (naks < STORM_NAKS || (int64_t)naks < 0)
		return;

	problem(qp, "rnr-storm",
		"QP %llu of %s %s %llu RNR NAKs a second: %s does not post receives in time.",
		number(qp, "qpn"), text(qp, "owner"), ours ? "sends" : "gets",
		(unsigned long long)(naks * SECOND / STORM_NS),
		ours ? "it" : format("its peer at %s", peer_in(qp, "peer")));
	fix("shca qp show %s qp %llu  # post more receives, or raise min_rnr_timer",
	    dev_of(qp), number(qp, "qpn"));
}

void check_traffic(const char *device, json_object *links)
{
	json_object *stats = try_dump(SHCA_CMD_STAT_GET, device);
	json_object *before = try_dump(SHCA_CMD_QP_GET, device), *after, *each, *counter;

	for_each(each, stats)
		for_each(counter, member(each, "counters"))
			if (has(counter, "age_ms") && number(counter, "age_ms") < RECENT_MS)
				explain(find(links, each, "") ?: each, counter);

	nanosleep(&(struct timespec){ .tv_nsec = STORM_NS }, NULL);
	after = try_dump(SHCA_CMD_QP_GET, device);
	for_each(each, after) {
		check_storm(before, each, "rnr_sent");
		check_storm(before, each, "rnr_received");
	}

	json_object_put(stats);
	json_object_put(before);
	json_object_put(after);
}
