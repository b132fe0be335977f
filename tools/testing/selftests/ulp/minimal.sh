# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A module that is built without InfiniBand, the extensions and the diagnostics.

#@ kernel=minimal
test_nvme() {
	pair
	nvme_export "$B"
	nvme_connect "$A" "$B"
	fio_verify 8
	expect_counter rb rx_bytes -gt $((8 << 20))
	expect_no_drops ra rb
	expect_no_nvme_recovery
}

#@ kernel=minimal
test_what_is_left_out() {
	pair
	not grep -E ' shca_(sma|ext_create|inject_add)\b' /proc/kallsyms
	grep -q ' shca_roce_transmit\b' /proc/kallsyms

	not rdma link add ia type shca_ib netdev lo
	dmesg | grep "cannot add ia on lo: this build of shca leaves InfiniBand out"
	refuses 1 "leaves that out" shca switch add s1 ports 2
	refuses 1 "leaves that out" shca fault add ra drop
	refuses 1 "leaves that out" shca capture ra -w /tmp/never
	refuses 1 "no diagnostics" shca link set ra answer on
	shows '^ra: ' shca link
	not provider_test ra "$A" rb "$B" xrc.every_operation >"$SCRATCH/xrc"
	grep "not true: domain (errno 95)" "$SCRATCH/xrc"
	provider_test ra "$A" rb "$B" extra.completions_tell_their_time
}
