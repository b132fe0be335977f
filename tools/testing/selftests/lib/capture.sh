# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Captures what ra and rb send each other, for tshark to read outside the guest.

# The UD opcodes, and all RC opcodes except atomics and invalidation.
# shellcheck disable=SC2034 # used by the test files
OPCODES=(0{0..9} 0{a..f} 10 11 64 65)

# start_capture [FILTER]
start_capture() {
	single_frames
	ethtool -K va tx off >/dev/null
	ethtool -K vb tx off >/dev/null
	: >/tmp/tcpdump.log
	tcpdump -i vb -Z root -s 9100 -B 65536 -U -w /tmp/wire.pcap "${1:-udp port 4791}" \
		2>/tmp/tcpdump.log &
	eventually grep -q 'listening on' /tmp/tcpdump.log
}

has_captured() {
	(($(tcpdump --count -r /tmp/wire.pcap 2>/dev/null | cut -d ' ' -f 1) >= $1))
}

finish_capture() {
	eventually has_captured $(($(counter ra tx_packets) + $(counter rb tx_packets)))
	stop_jobs
	cp /tmp/wire.pcap "$SCRATCH"
}

# send_every_opcode FROM TO
send_every_opcode() {
	traffic ra "$1" rb "$2" transfer.{every_opcode,psn_wraps,zero_length,inline_data} \
		error.{unknown_rkey,receive_too_short} ud.{lengths_up_to_the_mtu,immediate_data}
}

# expect_none WHAT FILTER
expect_none() {
	local found

	# Stop tshark from guessing that random payloads are ULP traffic. RoCE allows a UDP checksum
	# of 0.
	found=$(tshark -r "$SCRATCH/wire.pcap" -Y "$2" -o{ip,udp}.check_checksum:TRUE \
		-o udp.ignore_ipv6_zero_checksum:TRUE \
		--disable-heuristic={{smcr,smb_direct,rpcrdma,iser,sdp,fc}_infiniband,lnet_ib} \
		--disable-heuristic={eth_over_ib,mellanox_eoib})
	expect "what tshark finds $1" "$found" = ""
}

expect_none_malformed() {
	expect_none "malformed" '_ws.malformed || _ws.expert.severity == error || !infiniband.bth'
}
