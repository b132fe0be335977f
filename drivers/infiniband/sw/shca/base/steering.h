/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A CPU that sends a stream would also have to receive it where the peer is on this host, and
 * whatever else its interface brings it. So while it sends, its neighbour takes the data
 * that arrives, and hands back the sending that those lead to.
 *
 * These are hints: each task is right on any CPU. All but the first need bottom halves off.
 */
#ifndef SHCA_BASE_STEERING_H
#define SHCA_BASE_STEERING_H

#include <linux/cpumask.h>
#include <linux/sizes.h>

/* A shorter burst is dealt with sooner than another CPU is woken, so it makes no stream. */
#define SHCA_STEERING_BYTES	SZ_16K

/* These give a CPU's number, or SHCA_THIS_CPU. @allowed has the CPUs of whoever the work is for. */
int shca_neighbour_cpu(const struct cpumask *allowed);
int shca_steering_rx_cpu(void);
int shca_steering_tx_cpu(const struct cpumask *allowed);

void shca_steering_note_sending(const struct cpumask *allowed);

#endif
