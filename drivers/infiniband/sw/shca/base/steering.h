/* SPDX-License-Identifier: GPL-2.0 */
/*
 * CPU steering gives a QP a second CPU, the neighbour, by one rule: a QP that has more work than
 * its CPU can do at once is steered if sending a burst takes longer than handing one over.
 * Handing over costs an IPI, and moving the payload to the neighbour's cache.
 *
 * A CPU that posts hands the sending over. A CPU that sends a stream, which is a run of long
 * bursts, hands over the data that arrives meanwhile, and the neighbour hands the resulting
 * transmit work back.
 *
 * Steering is only a hint: each task is correct on any CPU.
 */
#ifndef SHCA_BASE_STEERING_H
#define SHCA_BASE_STEERING_H

#include <linux/cpumask.h>
#include <linux/sizes.h>

/* A burst shorter than this is no part of a stream. */
#define SHCA_STEERING_BYTES	SZ_16K

enum shca_steering {
	SHCA_STEER_NEVER,
	SHCA_STEER_IF_IT_PAYS,
	SHCA_STEER_ALWAYS,
};

extern unsigned int shca_steering;

/**
 * struct shca_meter - tells whether steering pays for one QP, by timing some of its bursts
 * @untimed: the bursts since the last that was timed
 * @votes: rises with each timed burst for which steering would pay, and falls with each other. So
 *	a burst that an interrupt has delayed decides nothing. Posters read it with no lock.
 */
struct shca_meter {
	u8 untimed;
	u8 votes;
};

/* Counts a burst, and returns whether to time it for shca_meter_add(). */
bool shca_meter_is_due(struct shca_meter *meter);

/* @per_ipi is how many such bursts one IPI would hand over. */
void shca_meter_add(struct shca_meter *meter, u64 ns, u32 bytes, u32 per_ipi);
bool shca_steering_pays(const struct shca_meter *meter);

/*
 * These three return a CPU number, or SHCA_THIS_CPU. @allowed is the CPU affinity of the process
 * that the work is for. The last two need bottom halves off.
 */
int shca_neighbour_cpu(const struct cpumask *allowed);
int shca_steering_rx_cpu(void);
int shca_steering_tx_cpu(const struct cpumask *allowed);

/* Records that this CPU is sending a steered stream. Needs bottom halves off. */
void shca_steering_note_sending(const struct cpumask *allowed);

#endif
