/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHCA_DEVICE_RXE_GUARD_H
#define SHCA_DEVICE_RXE_GUARD_H

/* Fails if rdma_rxe is loaded, and otherwise keeps it from loading. */
int shca_rxe_guard_init(void);
void shca_rxe_guard_exit(void);

#endif
