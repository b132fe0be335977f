# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The distribution's own programs, between two devices on a veth pair.

#@ full=debug
test_rping() {
	pair
	rping_pair "$A" "$B" 10 -S 20000
	rping_pair "$A6" "$B6" 10
	expect "the bytes on the link" "$(netdev_stat va tx_bytes)" -gt 200000
	expect_no_drops ra rb
}

# Two QPs of one device, joined by the connection manager.
#@ full=debug
test_rping_loopback() {
	pair
	rping_pair "$A" "$A" 10 -S 20000
	expect "the bytes on the link" "$(netdev_stat va tx_bytes)" -lt 20000
}

#@ full=debug
test_pingpong() {
	local n

	n=$(size 20 100 2000)
	pair shca 1500
	pingpong ibv_rc_pingpong -c -n "$n" -s 10000
	IP=6 pingpong ibv_rc_pingpong -c -e -n "$n"
	pingpong ibv_ud_pingpong -c -n "$n" -s 1024
	expect_counter rb rx_packets -ge $((n * 15))
	expect_no_drops ra rb
}

#@ full=debug
test_perftest() {
	local n verb

	n=$(size 20 200 5000)
	pair
	for verb in send write read; do
		perftest "ib_${verb}_bw" -n "$n" -q 2
	done
	perftest ib_send_lat -n "$n"
	expect_counter rb rx_bytes -ge $((n * 4 * 65536))
	expect_counter ra rx_bytes -ge $((n * 2 * 65536))
	expect_no_drops ra rb
}
