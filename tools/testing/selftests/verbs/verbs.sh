# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The cases of progs/verbs/, over each kind of path.

RC_AND_UD=({transfer,error,flush,cq,ud,argument}.'*')
OTHERS=({uc,srq,atomic,multicast,state,extended}.'*')
[[ -v NO_FLUSH ]] || OTHERS+=('placement.*')

#@ timeout=240 main
test_veth() {
	pair
	verbs_test ra "$A" rb "$B" "${RC_AND_UD[@]}"
	expect_counter rb drop_bad_icrc -eq 0
	# For each of these counters, one of the cases raises it.
	expect_counter ra rnr_nak_received -gt 0
	expect_counter ra rnr_nak_retry_err -eq 3
	expect_counter ra retry_exceeded_err -eq 1
	expect_counter ra local_ack_timeout_err -ge 3
	expect_counter ra retransmitted_packets -gt 0
	expect_counter rb out_of_buffer -gt 0
	expect_counter rb drop_no_qp -gt 0
	expect_counter rb drop_bad_qkey -eq 1
}

#@ timeout=240
test_loopback() {
	pair
	verbs_test ra "$A" ra "$A" "${RC_AND_UD[@]}"
	expect "the bytes on the link" "$(netdev_stat va tx_bytes)" -lt 20000
}

#@ timeout=240
test_others_veth() {
	pair
	verbs_test ra "$A" rb "$B" "${OTHERS[@]}"
	expect_counter rb drop_bad_icrc -eq 0
	# Some cases exit with QPs still attached to groups, which the driver must then leave.
	expect "the groups left on vb" "$(ip maddr show dev vb | awk '/239\./')" = ""
}

#@ timeout=240
test_others_loopback() {
	pair
	verbs_test ra "$A" ra "$A" "${OTHERS[@]}"
}

test_multicast_ipv6() {
	pair
	verbs_test ra "$A6" rb "$B6" 'multicast.*'
	verbs_test ra "$A6" ra "$A6" multicast.{each_member_gets_one_copy,sender_may_be_a_member}
	expect "the groups left" "$(ip maddr show | awk '/ff05::77/')" = ""
}

test_loss() {
	local end period

	pair
	keep_order vb
	echo 0 >/sys/module/shca/parameters/bursts
	for end in va:19 vb:17; do
		period=${end#*:} end=${end%:*}
		nft -f - <<-EOF
			table netdev loss_$end {
				chain loss {
					type filter hook ingress device $end priority 0
					udp dport 4791 numgen inc mod $period 5 drop
				}
			}
		EOF
	done
	verbs_test ra "$A" rb "$B" 'loss.*'
}

test_ipv6() {
	pair
	verbs_test ra "$A6" rb "$B6" 'transfer.*' 'ud.*'
	verbs_test ra "$A6" ra "$A6" 'ud.*'
}

test_without_bursts() {
	pair
	echo 0 >/sys/module/shca/parameters/bursts
	verbs_test ra "$A" rb "$B" 'transfer.*'
	expect "the frames on the link, against the packets sent" \
		"$(netdev_stat va tx_packets)" -ge "$(counter ra tx_packets)"
}

test_bursts_are_the_default() {
	pair
	traffic ra "$A" rb "$B" transfer.lengths_at_mtu_1024
	expect "the skbs on the link, against a quarter of the packets sent" \
		"$(netdev_stat va tx_packets)" -lt $(($(counter ra tx_packets) / 4))
	expect_counter ra tx_bursts -gt 0
}

test_batches() {
	pair
	verbs_test ra "$A" rb "$B" 'batch.*'
	expect_counter rb drop_bad_icrc -eq 0
	expect_counter rb drop_bad_length -eq 0
}

#@ kernel=unchecked memory=6G timeout=300
test_huge() {
	pair
	verbs_test ra "$A" rb "$B" 'huge.*'
	verbs_test ra "$A" ra "$A" 'huge.*'
}

#@ kernel=oldstable
test_flush_is_not_offered() {
	pair
	verbs_test ra "$A" rb "$B" 'no_flush.*'
}
