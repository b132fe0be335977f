# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Frames that others made, good and bad, and how the counters and tracepoints report them.

TRACING=/sys/kernel/tracing

test_counter_names() {
	local name listed

	pair
	listed=$(rdma -j statistic show link ra/1 | jq -r '.[0] | keys[]')
	for name in {tx,rx}_{packets,bytes} tx_{bursts,dropped,no_route} retransmitted_packets \
		{local_ack_timeout,packet_seq,implied_nak_seq,rnr_nak_retry,retry_exceeded}_err \
		out_of_{sequence,buffer} duplicate_request rnr_nak_received rx_early_packets \
		drop_bad_{ip,length,version,opcode,icrc,pkey,qkey} drop_wrong_{service,peer} \
		drop_{short,no_qp,qp_state,stale_response,backlog_full,socket_full}; do
		[[ $'\n'$listed$'\n' == *$'\n'$name$'\n'* ]] || fail "there is no counter $name"
	done
	expect "what has counted with no traffic" "$(counters ra | awk '$2')" = ""
}

before_faulty() {
	$FRAMES faulty "$SCRATCH" "$MAC_B" "$A" "$B" "$A6" "$B6" >"$SCRATCH/frames"
}

test_faulty() {
	local frame reason changes

	pair
	while read -r frame reason; do
		drop "$frame"
		expect "the effect of $frame" "${changes#rx_packets+1 }" = "$reason+1 "
	done <"$SCRATCH/frames"
	expect_counter rb drop_bad_icrc -eq 2
	expect_counter rb tx_packets -eq 0
	rping_pair "$A" "$B" 3
}

before_captured() {
	prepare_captured 2
}

test_captured() {
	replay_captured shca
}

test_tracepoints() {
	local event

	pair
	: >$TRACING/trace
	echo 1 >$TRACING/events/shca/enable
	traffic ra "$A" rb "$B" transfer.every_opcode ud.wrong_qkey_is_dropped
	echo 0 >$TRACING/events/shca/enable
	for event in shca_{tx,rx,drop,qp_state}; do
		grep -m 1 " $event: " $TRACING/trace || fail "$event did not fire"
	done
}

standard_counter() {
	echo "$(<"/sys/class/infiniband/$1/ports/1/counters/$2")"
}

test_standard_counters() {
	pair
	shca fault add ra corrupt dir tx count 3
	traffic ra "$A" rb "$B" transfer.one_mebibyte
	expect "the words sent" "$(standard_counter ra port_xmit_data)" -eq $(($(counter ra tx_bytes) / 4))
	expect "the words received" "$(standard_counter rb port_rcv_data)" -ge $((1 << 18))
	expect "the packets sent" "$(standard_counter ra port_xmit_packets)" -eq "$(counter ra tx_packets)"
	expect "the packets received" "$(standard_counter rb port_rcv_packets)" -eq "$(counter rb rx_packets)"
	expect "the errors" "$(standard_counter rb port_rcv_errors)" -eq 3
	cat /sys/class/infiniband/ra/ports/1/counters/* >/dev/null
}
