// SPDX-License-Identifier: GPL-2.0
#include <linux/bitfield.h>
#include <linux/random.h>

#include "ib/node.h"

static const struct code {
	u16 block_bits;
	u8 corrects;
} codes[] = {
	[SHCA_FEC_NONE]		= { 66, 0 },
	[SHCA_FEC_FIRECODE]	= { 2112, 1 },
	[SHCA_FEC_RS]		= { 5280, 7 },
	[SHCA_FEC_RS544]	= { 5440, 15 },
};

/*
 * Returns the number of bits to the next bit error, drawn from an exponential distribution with
 * @mean. Von Neumann's method needs no logarithm: a random fraction is accepted if it starts a
 * falling run of odd length.
 */
static u64 shca_errors_bits_to_next_error(u64 mean)
{
	for (u64 whole = 0; ; whole += mean) {
		u64 fraction = get_random_u64(), last = fraction, next;
		bool odd = true;

		for (; (next = get_random_u64()) < last; last = next)
			odd = !odd;
		if (odd)
			return whole + mul_u64_u64_shr(mean, fraction, 64);
	}
}

/* Counts the @errors in one FEC block. Returns false if they are too many to correct. */
static bool shca_errors_correct(struct shca_phys_port *in, const struct code *code, u32 errors)
{
	if (errors <= code->corrects) {
		shca_phys_port_count(in, SHCA_CORRECTED_BLOCKS, 1);
		shca_phys_port_count(in, SHCA_CORRECTED_SYMBOLS, errors);
		return true;
	}

	shca_phys_port_count(in, SHCA_UNCORRECTABLE_BLOCKS, !!code->corrects);
	shca_phys_port_count(in, SHCA_SYMBOL_ERRORS, 1);
	return false;
}

static bool shca_errors_survives(struct shca_phys_port *in, u32 bytes, u64 mean)
{
	const struct code *code = &codes[READ_ONCE(in->cable.fec)];
	u32 bits = roundup(bytes * BITS_PER_BYTE, code->block_bits);
	u64 at = shca_errors_bits_to_next_error(mean);
	bool whole = true;

	while (at < bits) {
		u32 end = roundup((u32)at + 1, code->block_bits), errors = 0;

		for (; at < end; at += shca_errors_bits_to_next_error(mean))
			errors++;
		whole &= shca_errors_correct(in, code, errors);
	}
	return whole;
}

/*
 * Counts a good or @bad packet in @excess. Returns true, and resets @excess, when bad packets have
 * outnumbered good ones by more than @threshold.
 */
static bool shca_errors_is_too_many(atomic_t *excess, bool bad, u8 threshold)
{
	if (!bad) {
		atomic_dec_if_positive(excess);
		return false;
	}
	if (atomic_inc_return(excess) <= threshold)
		return false;

	atomic_set(excess, 0);
	return true;
}

bool shca_errors_packet_survives(struct shca_phys_port *in, u32 bytes)
{
	u8 threshold = FIELD_GET(SHCA_HIGH, READ_ONCE(in->errors.thresholds));
	u64 mean = READ_ONCE(in->cable.bits_per_error);
	bool whole = !mean || shca_errors_survives(in, bytes, mean);

	if (shca_errors_is_too_many(&in->errors.bad_packets, !whole, threshold)) {
		shca_phys_port_count(in, SHCA_INTEGRITY_ERRORS, 1);
		shca_phys_port_count(in, SHCA_LINK_RECOVERIES, 1);
		spin_lock(&shca_fabric_lock);
		shca_trap_port_errors(in, SHCA_TRAP_INTEGRITY);
		shca_link_restart(in);
		spin_unlock(&shca_fabric_lock);
	}
	return whole;
}

void shca_errors_note_buffer(struct shca_phys_port *in, bool overrun)
{
	if (!shca_errors_is_too_many(&in->errors.overruns, overrun,
				     READ_ONCE(in->errors.thresholds) & SHCA_LOW))
		return;

	shca_phys_port_count(in, SHCA_OVERRUN_ERRORS, 1);
	spin_lock(&shca_fabric_lock);
	shca_trap_port_errors(in, SHCA_TRAP_OVERRUN);
	spin_unlock(&shca_fabric_lock);
}
