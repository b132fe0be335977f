/* SPDX-License-Identifier: GPL-2.0 */
/* Multicast groups, by number. */
#ifndef MULTICAST_H
#define MULTICAST_H

#include "lib/end.h"

#define MULTICAST_QPN 0xffffff

union ibv_gid group_gid(int number);
int attach(struct ibv_qp *qp, int group);
int detach(struct ibv_qp *qp, int group);
void open_datagram_end(struct end *end, int side);
void send_to_group(int group, uint32_t length);		/* from a */

#endif
