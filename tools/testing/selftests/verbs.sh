# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The cases of verbs/, over each kind of path.

#@ timeout=240
test_veth() {
	pair
	verbs_test ra "$A" rb "$B"
	expect_counter rb drop_bad_icrc -eq 0
	# Each of these has a case that causes it.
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
	verbs_test ra "$A" ra "$A"
	expect "the bytes on the link" "$(netdev_stat va tx_bytes)" -lt 20000
}

#@ full=debug
test_ipv6() {
	pair
	verbs_test ra "$A6" rb "$B6" 'transfer.*' 'ud.*'
	verbs_test ra "$A6" ra "$A6" 'ud.*'
}

#@ full=debug
test_without_bursts() {
	pair
	echo 0 >/sys/module/shca/parameters/bursts
	verbs_test ra "$A" rb "$B" 'transfer.*'
	expect "the frames on the link, against the packets sent" \
		"$(netdev_stat va tx_packets)" -ge "$(counter ra tx_packets)"
}

#@ full=debug
test_bursts_are_the_default() {
	pair
	traffic ra "$A" rb "$B" transfer.lengths_at_mtu_1024
	expect "the skbs on the link, against a quarter of the packets sent" \
		"$(netdev_stat va tx_packets)" -lt $(($(counter ra tx_packets) / 4))
	expect_counter ra tx_bursts -gt 0
}

#@ kernel=stock memory=6G timeout=300 full=any
test_huge() {
	pair
	verbs_test ra "$A" rb "$B" 'huge.*'
	verbs_test ra "$A" ra "$A" 'huge.*'
}
