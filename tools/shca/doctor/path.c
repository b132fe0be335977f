// SPDX-License-Identifier: GPL-2.0
/* Checks of the network path to one RoCEv2 peer. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "lib/args.h"
#include "doctor/doctor.h"
#include "lib/survey.h"

#define ROCE_PORT	4791
#define UNUSED_PORT	33434	/* traceroute's first UDP port */
#define KNOCK_MS	1000

/* Largest RoCE header overhead, in bytes. An RDMA MTU needs an interface MTU this much larger. */
#define HEADERS		96

#define OPEN_PORT(chain)	"iptables -I " chain " -p udp --dport 4791 -j ACCEPT"

/*
 * Sends an empty UDP datagram to the peer's @port. Returns the errno from send() or from an ICMP
 * error, or 0 if there is none.
 */
static int knock(const struct survey *survey, uint16_t port)
{
	struct pollfd poller = { connect_udp(&survey->address, port, survey->gid), POLLIN };
	socklen_t len = sizeof(int);
	int error = 0;

	if (poller.fd < 0)
		return 0;

	if (send(poller.fd, "", 0, 0) < 0)
		error = errno;
	else if (poll(&poller, 1, KNOCK_MS) > 0)
		getsockopt(poller.fd, SOL_SOCKET, SO_ERROR, &error, &len);
	close(poller.fd);
	return error;
}

/*
 * Diagnoses a peer that does not answer probes. A live host answers a closed UDP port with ICMP
 * port unreachable (ECONNREFUSED), unless a firewall drops the packet.
 */
static void explain_silence(const struct survey *survey, const char *peer)
{
	int other = knock(survey, UNUSED_PORT), roce = knock(survey, ROCE_PORT);

	if (roce == ECONNREFUSED) {
		problem(survey->link, "no-peer-device",
			"%s says that UDP port 4791 is closed: it has no RoCEv2 device there, or its firewall rejects the port.",
			peer);
		fix("rdma link add r0 type shca netdev INTERFACE  # on the peer");
	} else if (other == ECONNREFUSED) {
		problem(survey->link, "firewall",
			"%s is up, but RoCE gets no answer: a firewall at either end or between drops UDP port 4791. NAT looks the same; \"shca doctor\" on the peer tells them apart.",
			peer);
		fix(OPEN_PORT("INPUT") "  # on both hosts; or: ufw allow 4791/udp");
	} else {
		problem(survey->link, "unreachable",
			"%s answers nothing: it is down, there is no route to it or back, or a firewall drops UDP port 4791 among others.",
			peer);
		fix("ping %s && " OPEN_PORT("INPUT") "  # the latter on both hosts", peer);
	}
}

static void explain_obstacle(const struct survey *survey, const char *peer)
{
	const char *cause = format("Nothing can be sent to %s: %s.", peer, survey_obstacle(survey));
	json_object *link = survey->link;

	if (survey->error == EPERM) {
		problem(link, "firewall", "%s", cause);
		fix(OPEN_PORT("OUTPUT"));
	} else if (survey->error == EADDRNOTAVAIL) {
		problem(link, "no-address", "%s", cause);
		fix("ip address add ADDRESS/PREFIX dev %s", netdev_of(link));
	} else {
		problem(link, "no-route", "%s", cause);
		fix("ip route add %s via GATEWAY dev %s", peer, netdev_of(link));
	}
}

static void judge_path(const struct survey *survey, const char *peer)
{
	json_object *link = survey->link;
	uint32_t mtu = number(link, "mtu");
	uint32_t fitting = survey->path_mtu == 1024 ? 1500 : (survey->path_mtu ?: 256) + HEADERS;

	if (survey->path_mtu < mtu) {
		problem(link, "path-mtu",
			"The port's MTU is %u, but %s %s carries only %u: small messages pass, and large ones stall.",
			mtu, survey->peer_mtu <= survey->path_mtu ? "the port of" : "the path to",
			peer, survey->path_mtu);
		fix("ip link set %s mtu %u  # or raise the MTU along the path to %u",
		    netdev_of(link), fitting, mtu + HEADERS);
	}
	if (!survey->pkey_matches) {
		problem(link, "pkey-mismatch", "%s has no P_Key that matches this port's first.",
			peer);
		fix("shca link set DEVICE pkeys 0xffff  # on both hosts");
	}
}

void check_path(json_object *link, const struct in6_addr *address)
{
	struct survey survey = {
		.link = link,
		.address = *address,
		.count = 10,
		.interval = 10 * MILLISECOND,
		.timeout = SECOND,
	};
	const char *peer;

	run_survey(&survey);
	peer = address_text(address);
	if (survey.error)
		explain_obstacle(&survey, peer);
	else if (survey.peer == SILENT)
		explain_silence(&survey, peer);
	else if (survey.peer == SHCA)
		judge_path(&survey, peer);

	if (survey.bursts == NO && number(link, "bursts") && !offload_is_broken(link))
		report_lost_bursts(link);

	if (survey.received < survey.sent) {
		problem(link, "loss",
			"%u of %u probes to %s were lost, and RDMA slows down badly under loss.",
			survey.sent - survey.received, survey.sent, peer);
		fix("ip -s link show %s  # and on each hop, to find the one that drops",
		    netdev_of(link));
	}
}
