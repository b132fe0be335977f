// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "lib/args.h"
#include "lib/netlink.h"

/*
 * Explanations of QP failures, by cause and completion status. A NULL status matches any status,
 * and the first match wins.
 */
static const struct {
	const char *cause, *status, *words;
} reasons[] = {
	{ "send", "retry-exc-err",
	  "the peer never answered: it is gone or unreachable, or the QP has its address, QP number, PSN or MTU wrong"
	},
	{ "send", "rnr-retry-exc-err",
	  "the peer had no receive posted, and the RNR retries ran out" },
	{ "send", "rem-access-err",
	  "the peer refused access to its memory: the key, the range or the rights are wrong" },
	{ "send", "rem-inv-req-err",
	  "the peer called a request invalid: its QP does not allow it, its receive buffer is too short, or the two MTUs differ"
	},
	{ "send", "rem-op-err",
	  "the peer could not carry out a request, for a fault of its own, or a VERIFY found other data"
	},
	{ "send", "rem-inv-rd-req-err",
	  "the peer has no RD QP of that number and Q_Key in the domain of its context" },
	{ "send", "inv-eecn-err", "a request named an end-to-end context that does not exist" },
	{ "send", "inv-eec-state-err", "the end-to-end context of a request is not in RTS" },
	{ "send", "loc-rdd-viol-err", "a request named an end-to-end context of another domain" },
	{ "send", "loc-prot-err", "a request named local memory that its key does not cover" },
	{ "send", "loc-len-err", "a request had a length that its kind does not allow" },
	{ "send", "loc-qp-op-err",
	  "a request was malformed, or of a kind that this QP does not take" },
	{ "send", "mw-bind-err", "binding, registering or invalidating memory failed" },
	{ "send", "bad-resp-err",
	  "the peer's answer did not fit the request; the two MTUs may differ" },
	{ "send", NULL, "a send request failed" },
	{ "receive", "loc-len-err", "a message was longer than the receive buffer" },
	{ "receive", "loc-prot-err", "a receive named memory that its key does not cover" },
	{ "receive", "loc-access-err", "the peer's message named a key that does not allow it" },
	{ "receive", NULL, "a receive request failed" },
	{ "peer-access", NULL,
	  "the peer asked for memory that it may not have: the key, the range or the rights are wrong"
	},
	{ "peer-invalid", NULL,
	  "the peer sent an invalid request: one that this QP does not allow, too many READs at once, or packets of another MTU"
	},
	{ "mismatch", NULL, "the peer's VERIFY found other data than it expected" },
	{ "cq-overrun", NULL, "its completion queue overran" },
	{ "srq", NULL, "its shared receive queue had a malformed request" },
	{ "qp-fatal", NULL, "the adapter had a fatal error on this QP" },
	{ "device-fatal", NULL, "the adapter had a fatal error" },
	{ "owner", NULL, "its owner moved it to Error, as a disconnection does" },
};

static const char *in_words(json_object *failure)
{
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		if (!strcmp(reasons[i].cause, string(failure, "cause")) &&
		    (!reasons[i].status || !strcmp(reasons[i].status, string(failure, "status"))))
			return reasons[i].words;
	return "for a reason that this shca is too old to know";
}

static void print_failure(json_object *failure)
{
	printf("    %s %s ago", colored(RED, "failed"),
	       duration(number(failure, "age_ms") * MILLISECOND));
	if (has(failure, "status"))
		printf(" with %s", text(failure, "status"));
	printf("%s: %s\n", number(failure, "injected") ? " (injected)" : "",
	       text(failure, "reason"));
	if (has(failure, "rkey"))
		printf("    memory rkey %#llx address %#llx length %llu\n", number(failure, "rkey"),
		       number(failure, "va"), number(failure, "length"));
}

static void print_progress(json_object *qp)
{
	printf("    psn next %llu", number(qp, "next_psn"));
	if (has(qp, "unacked_psn"))
		printf(" unacked %llu", number(qp, "unacked_psn"));
	if (has(qp, "expected_psn"))
		printf(" expected %llu", number(qp, "expected_psn"));
	if (has(qp, "window"))
		printf(" window %llu rtt %s retries %llu/%llu", number(qp, "window"),
		       has(qp, "round_trip_ns") ? duration(number(qp, "round_trip_ns")) : "unknown",
		       number(qp, "retries"), number(qp, "retry_limit"));
	if (has(qp, "congested_bps"))
		printf(" slowed to %s", bit_rate(number(qp, "congested_bps") / 1000 * 1000));

	printf("\n    packets tx %llu rx %llu resent %llu rnr-sent %llu rnr-received %llu\n",
	       number(qp, "tx_packets"), number(qp, "rx_packets"),
	       number(qp, "retransmitted_packets"), number(qp, "rnr_sent"),
	       number(qp, "rnr_received"));
}

static void print_qp(json_object *qp)
{
	const char *state = string(qp, "state");
	enum color color = !strcmp(state, "RTS") ? GREEN :
			   !strcmp(state, "ERR") || !strcmp(state, "SQE") ? RED : YELLOW;

	printf("%s: qp %llu type %s state %s", colored(CYAN, text(qp, "dev")), number(qp, "qpn"),
	       text(qp, "type"), colored(color, text(qp, "state")));
	if (has(qp, "pid"))
		printf(" owner %s pid %llu", text(qp, "owner"), number(qp, "pid"));
	else
		printf(" owner [%s]", text(qp, "owner"));
	printf(" pkey 0x%04llx", number(qp, "pkey"));
	if (has(qp, "qkey"))
		printf(" qkey 0x%08llx", number(qp, "qkey"));
	printf("\n");

	if (has(qp, "peer_qpn")) {
		printf("   ");
		if (has(qp, "peer"))
			printf(" from %s to %s", text(qp, "address"), text(qp, "peer"));
		if (has(qp, "peer_lid"))
			printf(" %slid %llu", has(qp, "peer") ? "" : "to ", number(qp, "peer_lid"));
		printf(" qp %llu mtu %llu", number(qp, "peer_qpn"), number(qp, "mtu"));
		printf(number(qp, "class") ? " class %llu\n" : "\n", number(qp, "class"));
	}
	if (has(qp, "migration"))
		printf("    alternate path %s\n", text(qp, "migration"));
	print_progress(qp);
	if (has(qp, "failure"))
		print_failure(member(qp, "failure"));
}

int qp_show(struct args *args)
{
	json_object *all, *chosen, *qp;
	uint32_t qpn = 0;

	while (*args->words) {
		if (take_word(args, "qp"))
			qpn = take_qpn(args);
		else
			take_device_once(args, "qp");
	}
	if (args->only_check)
		return OK;

	all = dump(SHCA_CMD_QP_GET, args->device);
	if (!all)
		return FAILED;

	chosen = json_object_new_array();
	for_each(qp, all) {
		json_object *failure = member(qp, "failure");

		if (failure)
			set_string(failure, "reason", in_words(failure));
		if (!qpn || number(qp, "qpn") == qpn)
			json_object_array_add(chosen, json_object_get(qp));
	}
	json_object_put(all);

	if (qpn && !length(chosen)) {
		json_object_put(chosen);
		return complain("there is no QP %u", qpn);
	}
	return print_list(chosen, print_qp);
}
