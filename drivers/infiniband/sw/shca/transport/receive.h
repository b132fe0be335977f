/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHCA_TRANSPORT_RECEIVE_H
#define SHCA_TRANSPORT_RECEIVE_H

#include "transport/qp.h"

/* Checks that @burst is valid for @qp, and acts on it. For the CPU that runs the QP. */
void shca_qp_receive(struct shca_qp *qp, struct shca_burst *burst);

/* datagram.c */
/* Handles a packet for a UD or management QP. Its P_Key matched the one at @pkey_index. */
void shca_datagram_receive(struct shca_qp *qp, struct shca_burst *burst, u16 pkey_index);

/* Places a datagram. reorder.c calls this, and queues the datagram if it waits for a page fault. */
enum shca_verdict shca_datagram_place(struct shca_qp *qp, struct shca_burst *burst);

#endif
