/* SPDX-License-Identifier: GPL-2.0 */
/* Shared by the driver's fuzzers. An input is one set-up byte, followed by records. */
#ifndef FUZZ_FUZZER_H
#define FUZZ_FUZZER_H

#include "rig/rig.h"
#include "runtime/runtime.h"

struct input {
	const u8 *bytes;
	size_t left;
};

struct record {
	u8 kind;
	u16 argument;
	u16 len;
	const u8 *bytes;
};

/* Reads the next record, or returns false at the end. A truncated record keeps the bytes it has. */
bool next_record(struct input *input, struct record *record);

/* Each fuzzer defines these two functions. */
void fuzz(struct kunit *test, u8 setup, struct input *input);
void make_seeds(void);

/* Helpers for make_seeds(). add_record() appends to the seed that was last started. */
void start_seed(u8 setup);
void add_record(u8 kind, u16 argument, const void *bytes, u16 len);

/*
 * A victim (victim.c) is the rig end that a fuzzer feeds. It has keys for only two ranges of its
 * memory, one of them read-only. AddressSanitizer reports any access to the rest.
 */
#define OPEN_AT		8192
#define OPEN_LEN	3001
#define READABLE_AT	16384
#define READABLE_LEN	701

struct victim {
	struct rig_end *end;		/* end->key covers the writable range */
	u32 readable_key;
	u32 foreign_key;		/* key of an MR in another PD */
	u32 window_key;
};

#define NUM_SETUPS	14
#define POSTING_SETUPS	10	/* set-ups below this number can post sends */

/* @setup picks the victim's QP type and whether it has an SRQ. Its peer is an ordinary rig end. */
struct victim open_victim(struct kunit *test, u8 setup);
void close_victim(struct victim *victim);

#endif
