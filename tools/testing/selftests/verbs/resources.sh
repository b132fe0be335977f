# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What "rdma resource show" says of the objects that progs/robustness/hold.c makes.

# expect_listed COUNT WORDS...: exactly COUNT lines of $listing must contain every WORDS argument.
expect_listed() {
	local line words found=0

	while read -r line; do
		for words in "${@:2}"; do
			[[ " $line " == *" $words "* ]] || continue 2
		done
		found=$((found + 1))
	done <<<"$listing"
	((found == $1)) || fail "$found lines, not $1, have: ${*:2}"$'\n'"$listing"
}

# list KIND: one line for each object.
list() {
	listing=$(rdma -dd resource show "$1" | sed -z 's/\n\s\+/ /g; s/  */ /g')
}

test_every_object() {
	local listing pid rc_a rc_b uc ud kind

	pair
	coproc verbs_test ra "$A" rb "$B" hold.objects
	local holder=$! results=${COPROC[0]} input=${COPROC[1]}
	read -r pid rc_a rc_b uc ud <&"$results"
	[[ $pid != '#' ]] || fail "$rc_a $rc_b $uc $ud"

	for kind in ctx pd; do
		list "$kind"
		expect_listed 1 "dev ra" "pid $pid comm verbs_test"
		expect_listed 1 "dev rb" "pid $pid comm verbs_test"
	done

	list qp
	expect_listed 4 "pid $pid"
	expect_listed 2 "lqpn 1 type GSI"
	expect_listed 1 "link ra/1 lqpn $rc_a rqpn $rc_b type RC state SQD" "drv_sq_depth 127" \
		"drv_sq_used 2" "drv_acked_psn $((0xabcdef + 6))" "drv_next_psn $((0xabcdef + 6))"
	expect_listed 1 "link rb/1 lqpn $rc_b rqpn $rc_a type RC state RTS" "drv_rq_used 5" \
		"drv_expected_psn $((0xabcdef + 6))" "drv_msn 3"
	expect_listed 1 "lqpn $uc" "type UC state RESET"
	expect_listed 1 "lqpn $ud type UD state INIT"

	list cq
	expect_listed 4 "pid $pid" "cqe 510" "drv_overrun 0"
	expect_listed 1 "pid $pid" "dev rb" "drv_armed 1"

	list mr
	expect_listed 2 "pid $pid" "mrlen $((512 << 10))" "drv_kind pinned" "drv_windows 0"
	expect_listed 1 "pid $pid" "mrlen $((12 << 10))" "drv_kind on-demand" "drv_windows 1"

	list srq
	expect_listed 1 "dev rb" "type BASIC lqpn $ud" "pid $pid"
	# Linux 6.1 does not ask the driver about SRQs.
	[[ $KERNEL == oldstable ]] || expect_listed 1 "pid $pid" "drv_depth 31" "drv_limit 9"

	exec {input}>&-
	wait "$holder"
	for kind in ctx pd qp cq mr srq; do
		list "$kind"
		expect_listed 0 "pid $pid"
	done
}
