/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHCA_TRANSPORT_RECEIVE_H
#define SHCA_TRANSPORT_RECEIVE_H

#include "transport/qp.h"

/* For the QP's owner: check that @burst is for this QP, and act on it. */
void shca_qp_receive(struct shca_qp *qp, struct shca_burst *burst);

/* datagram.c */
/* A packet for a UD or management QP, which matched the P_Key at @pkey_index. */
void shca_datagram_receive(struct shca_qp *qp, struct shca_burst *burst, u16 pkey_index);

/* For order.c, which holds the datagrams that wait for a page fault. */
enum shca_verdict shca_datagram_place(struct shca_qp *qp, struct shca_burst *burst);

#endif
