/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The packets of "shca probe", a ping for RDMA. Probes are UD SENDs from SHCA_PROBE_QPN, which no
 * QP has. One kind is the trial of roce/trial.h, which any peer answers. The other is an echo
 * request to SHCA_PROBE_QPN, which only shca answers.
 */
#ifndef SHCA_DIAG_ECHO_H
#define SHCA_DIAG_ECHO_H

#include <linux/ratelimit.h>

#include "link/port.h"

#define SHCA_ECHO_QKEY	0x73686361	/* "shca" in ASCII */

/* The start of an echo's payload. Zeroes follow, and an answer is as long as its request. */
struct shca_echo {
	u8 kind;
#define SHCA_ECHO_REQUEST	1
#define SHCA_ECHO_ANSWER	2
	u8 tos;			/* the ToS byte to send request and answer with */
	/* The ToS byte that the request arrived with. Only an answer sets this and the next two. */
	u8 tos_seen;
	u8 pkey_matches;
	__be32 mtu;
	__be32 cookie;
	__be32 sequence;
} __packed;

/* The echo settings of a RoCE port. */
struct shca_echo_port {
	/* Whether the port answers echo requests. This can change at any time. */
	bool answers;
	struct ratelimit_state answer_limit;
	/* Limits the probes of users without CAP_NET_ADMIN. */
	struct ratelimit_state send_limit;
};

struct shca_probe {
	struct shca_av av;
	u32 cookie;
	u32 sequence;
	u32 length;		/* bytes of an echo request, or 0 to ask the connection manager */
};

struct shca_answer {
	const union ib_gid *from;
	u32 sequence;
	const struct shca_echo *echo;	/* NULL if the connection manager answered */
	u8 tos;
};

void shca_echo_port_init(struct shca_echo_port *state);

/* Sends an echo request, as shca_port_transmit_once() does. */
int shca_probe_send(struct shca_port *port, const struct shca_probe *probe);

/* Handles a burst that has arrived for SHCA_PROBE_QPN. */
void shca_probe_receive(struct shca_port *port, struct shca_echo_port *state,
			struct shca_burst *burst);

#endif
