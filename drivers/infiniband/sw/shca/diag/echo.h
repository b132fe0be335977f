/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ping for RDMA. Probes are datagrams from a QP number that no QP has. One kind asks a
 * peer's connection manager for its class's details, which any peer answers. The other
 * is an echo request to the same number, which only shca does.
 */
#ifndef SHCA_DIAG_ECHO_H
#define SHCA_DIAG_ECHO_H

#include <linux/ratelimit.h>

#include "link/port.h"

#define SHCA_ECHO_QKEY	0x73686361	/* "shca" */

/* The start of the payload. Zeroes follow, and an answer has as many as its request. */
struct shca_echo {
	u8 kind;
#define SHCA_ECHO_REQUEST	1
#define SHCA_ECHO_ANSWER	2
	u8 tos;			/* that both leave with */
	u8 tos_seen;		/* this and the next two are the answer's */
	u8 pkey_matches;
	__be32 mtu;
	__be32 cookie;
	__be32 sequence;
} __packed;

/* The echo settings of a RoCE port. */
struct shca_echo_port {
	bool answers;				/* may change at any time */
	struct ratelimit_state answer_limit;
	struct ratelimit_state send_limit;	/* for users without privilege */
};

struct shca_probe {
	struct shca_av av;
	u32 cookie;
	u32 sequence;
	u32 length;		/* of an echo request, or 0 to ask the connection manager */
};

struct shca_answer {
	const union ib_gid *from;
	u32 sequence;
	const struct shca_echo *echo;	/* NULL if it is the connection manager's */
	u8 tos;
};

void shca_echo_port_init(struct shca_echo_port *state);

/* From process context. Fails if the probe is known not to have left. */
int shca_probe_send(struct shca_port *port, const struct shca_probe *probe);

/* For what arrives at SHCA_PROBE_QPN. */
void shca_probe_receive(struct shca_port *port, struct shca_echo_port *state,
			struct shca_burst *burst);

#endif
