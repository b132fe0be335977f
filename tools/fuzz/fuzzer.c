// SPDX-License-Identifier: GPL-2.0
/* With SEEDS=FOLDER in its environment, a fuzzer writes its seeds there and ends. */
#include <linux/unaligned.h>

#include "fuzzer.h"
#include "libfuzzer.h"

#define RECORD_HDR_LEN	5

static int seed_fd = -1;

bool next_record(struct input *input, struct record *record)
{
	if (input->left < RECORD_HDR_LEN)
		return false;

	input->left -= RECORD_HDR_LEN;
	*record = (struct record){
		.kind = input->bytes[0],
		.argument = get_unaligned_le16(input->bytes + 1),
		.len = min_t(size_t, get_unaligned_le16(input->bytes + 3), input->left),
		.bytes = input->bytes + RECORD_HDR_LEN,
	};
	input->left -= record->len;
	input->bytes = record->bytes + record->len;
	return true;
}

static void add_bytes(const void *bytes, size_t len)
{
	WARN_ON(write(seed_fd, bytes, len) != len);
}

void start_seed(u8 setup)
{
	static int count;
	char path[256];

	snprintf(path, sizeof(path), "%s/seed-%d", getenv("SEEDS"), count++);
	close(seed_fd);
	seed_fd = creat(path, 0644);
	add_bytes(&setup, 1);
}

void add_record(u8 kind, u16 argument, const void *bytes, u16 len)
{
	u8 hdr[RECORD_HDR_LEN] = { kind, argument, argument >> 8, len, len >> 8 };

	add_bytes(hdr, sizeof(hdr));
	add_bytes(bytes ?: hdr, len);
}

int before_inputs(int *argc, char ***argv)
{
	if (getenv("SEEDS")) {
		make_seeds();
		exit(0);
	}
	return 0;
}

int try_input(const u8 *bytes, size_t len)
{
	struct kunit *test = run_begin();

	if (len)
		fuzz(test, bytes[0], &(struct input){ bytes + 1, len - 1 });
	run_end(test);
	return 0;
}
