# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# rdma-core's own Python suite, on one device.

# run_suite TYPE ARGUMENT...: the arguments are options and globs for run_pyverbs.py.
run_suite() {
	pair "$1"
	reserve_huge_pages 16
	"$SELFTESTS/run_pyverbs.py" ra "$(gid_index ra "$A")" "${@:2}"
	reserve_huge_pages 0
}

test_sample() {
	run_suite shca 'mr.MW*' 'odp.*.odp_rc_*' 'qpex.*flush*' 'rdmacm.*async_multicast*' 'srq.*'
	expect_counter ra paging_stalls -gt 0
}

#@ timeout=300
test_all() {
	run_suite shca
	expect_counter ra paging_stalls -gt 0
	expect_no_drops ra
}

# With test_all, this shows that shca passes whatever rdma_rxe does.
#@ timeout=300
test_rxe_passes_nothing_more() {
	run_suite rxe --rival
}
