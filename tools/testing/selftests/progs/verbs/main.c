// SPDX-License-Identifier: GPL-2.0
/* verbs_test: what any provider must pass. */
#include "lib/harness.h"

static const struct topic topics[] = {
	{ "transfer", transfer_cases },
	{ "error", error_cases },
	{ "flush", flush_cases },
	{ "cq", cq_cases },
	{ "ud", ud_cases },
	{ "argument", argument_cases },
	{ "uc", uc_cases },
	{ "srq", srq_cases },
	{ "atomic", atomic_cases },
	{ "placement", placement_cases },
	{ "multicast", multicast_cases },
	{ "state", state_cases },
	{ "extended", extended_cases },
	{ "window", window_cases },
	{ "paging", paging_cases },
	/* These topics run only if named. Each one's file says what it needs. */
	{ "region", region_cases, true },
	{ "huge_page", huge_page_cases, true },
	{ "disk", disk_cases, true },
	{ "stall", stall_cases, true },
	{ "pmem", pmem_cases, true },
	{ "no_flush", no_flush_cases, true },
	{ "injected", injected_cases, true },
	{ "mistake", mistake_cases, true },
	{ "loss", loss_cases, true },
	{ "count", count_cases, true },
	{ "size", size_cases, true },
	{ "depth", depth_cases, true },
	{ "memlock", memlock_cases, true },
	{ "hold", hold_cases, true },
	{ "peer", peer_cases, true },
	{ "huge", huge_cases, true },
	{ "stream", stream_cases, true },
	{ "batch", batch_cases, true },
	{ "hostile", hostile_cases, true },
	{ "intruder", intruder_cases, true },
	{ "load", load_cases, true },
	{ "scarce", scarce_cases, true },
	{ "migration", migration_cases, true },
	{ "router", router_cases, true },
	{ "polling", polling_cases, true },
	{ "tenant", tenant_cases, true },
	{ "stock", stock_cases, true },
	{}
};

int main(int argc, char **argv)
{
	return run_topics(topics, argc, argv);
}
