/* SPDX-License-Identifier: GPL-2.0 */
/*
 * CPU steering for streams, which are runs of large bursts. Without it, a CPU that sends a stream
 * would also have to receive that stream when the peer is on this host, and whatever else its
 * interface delivers. So while a slow CPU sends, it steers arriving data to a neighbour, which is
 * another CPU of its NUMA node. The neighbour steers the resulting transmit work back.
 *
 * Steering is only a hint: each task is correct on any CPU. The shca_steering_*() functions need
 * bottom halves off.
 */
#ifndef SHCA_BASE_STEERING_H
#define SHCA_BASE_STEERING_H

#include <linux/cpumask.h>
#include <linux/sizes.h>

/* A burst shorter than this takes less time to handle than an IPI does, so it is not steered. */
#define SHCA_STEERING_BYTES	SZ_16K

/*
 * These three return a CPU number, or SHCA_THIS_CPU. @allowed is the CPU affinity of the process
 * that the work is for.
 */
int shca_neighbour_cpu(const struct cpumask *allowed);
int shca_steering_rx_cpu(void);
int shca_steering_tx_cpu(const struct cpumask *allowed);

/*
 * Adds a burst of at least SHCA_STEERING_BYTES, which took @ns to send, to a stream's smoothed cost
 * in *@ns_per_kib. Returns whether that stream is slow enough to gain from a second CPU.
 */
bool shca_steering_pays(u16 *ns_per_kib, u64 ns, u32 bytes);
void shca_steering_note_sending(const struct cpumask *allowed);

#endif
