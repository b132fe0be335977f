/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each case runs in a process of its own. A failed check ends that process, and the kernel frees
 * whatever the case created.
 */
#ifndef HARNESS_H
#define HARNESS_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <infiniband/verbs.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

struct test_case {
	const char *name;
	void (*run)(void);
};

#define CASE(function) { #function, function }

extern const struct test_case argument_cases[], atomic_cases[], count_cases[], cq_cases[],
	depth_cases[], disk_cases[], error_cases[], extended_cases[], flush_cases[], hold_cases[],
	huge_cases[], injected_cases[], loss_cases[], memlock_cases[], mistake_cases[],
	multicast_cases[], no_flush_cases[], paging_cases[], peer_cases[], placement_cases[],
	pmem_cases[], region_cases[], size_cases[], srq_cases[], stall_cases[], state_cases[],
	hostile_cases[], intruder_cases[], load_cases[], scarce_cases[], stream_cases[],
	batch_cases[], transfer_cases[], uc_cases[], ud_cases[], window_cases[], migration_cases[],
	router_cases[], stock_cases[], polling_cases[], tenant_cases[], huge_page_cases[];

struct topic {
	const char *name;
	const struct test_case *cases;
	bool only_if_named;
};

/* The body of main(). @topics ends with an empty entry. */
int run_topics(const struct topic *topics, int argc, char **argv);

/* The devices and GIDs named on the command line. The two devices may be the same. */
extern struct ibv_device *devices[2];
extern union ibv_gid gids[2];

/*
 * The LIDs of the two ports, or 0 on RoCE. With NO_GRH in the environment, InfiniBand addresses by
 * LID alone. ROUTERS in the environment replaces the LIDs with those of router ports: it lists the
 * first device's next hop (lids[1]), and then the second's (lids[0]).
 */
extern uint16_t lids[2];

/*
 * False with NO_FLUSH in the environment, for a kernel or library too old for the FLUSH operation.
 */
extern bool has_flush;

/* Sets the variables above from four words: DEVICE ADDRESS DEVICE ADDRESS. */
void find_devices(char **words);

union ibv_gid parse_gid(const char *address);

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define EQUAL(value, expected) check_equal(value, expected, #value, __FILE__, __LINE__)
/* For verbs that return an object, or NULL with errno set. */
#define REFUSED(call, error) check_equal((call) ? 0 : errno, error, #call, __FILE__, __LINE__)

void check(bool holds, const char *text, const char *file, int line);
void check_equal(long long value, long long expected, const char *text, const char *file, int line);

/* Names the step of a loop, for the message of a check that fails in it. */
void describe(const char *format, ...);

#endif
