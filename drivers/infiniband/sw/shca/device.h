/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHCA_DEVICE_H
#define SHCA_DEVICE_H

/* Offers "rdma link add ... type shca" and "type shca_v1". */
int shca_devices_init(void);

/* Withdraws them, and removes every device. */
void shca_devices_exit(void);

#endif
