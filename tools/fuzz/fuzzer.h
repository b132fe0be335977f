/* SPDX-License-Identifier: GPL-2.0 */
/* What the fuzzers of the driver share. An input is a byte for the set-up, and then records. */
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

/* False at the end. A record that the input cuts off is as long as what is there. */
bool next_record(struct input *input, struct record *record);

/* Each fuzzer has these two. */
void fuzz(struct kunit *test, u8 setup, struct input *input);
void make_seeds(void);

/* For make_seeds(). A record is added to the seed that was last started. */
void start_seed(u8 setup);
void add_record(u8 kind, u16 argument, const void *bytes, u16 len);

/*
 * victim.c. An end of whose memory only two ranges have keys, one of them for reading only.
 * The sanitizer watches the rest.
 */
#define OPEN_AT		8192
#define OPEN_LEN	3001
#define READABLE_AT	16384
#define READABLE_LEN	701

struct victim {
	struct rig_end *end;		/* its "key" is that of the open range */
	u32 readable_key;
	u32 foreign_key;		/* of another PD */
	u32 window_key;
};

#define NUM_SETUPS	14
#define POSTING_SETUPS	10	/* the first, to which a program can post */

/* The set-up picks the type of QP, and whether it has an SRQ. Its peer is as usual. */
struct victim open_victim(struct kunit *test, u8 setup);
void close_victim(struct victim *victim);

#endif
