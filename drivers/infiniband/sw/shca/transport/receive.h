/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHCA_TRANSPORT_RECEIVE_H
#define SHCA_TRANSPORT_RECEIVE_H

#include "transport/qp.h"

/* For the QP's owner: check that @burst is for this QP, and act on it. */
void shca_qp_receive(struct shca_qp *qp, struct shca_burst *burst);

#endif
