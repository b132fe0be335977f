# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The distribution's own programs, between two devices on a veth pair.

#@ main
test_rping() {
	pair
	rping_pair "$A" "$B" 10 -S 20000
	rping_pair "$A6" "$B6" 10
	expect "the bytes on the link" "$(netdev_stat va tx_bytes)" -gt 200000
	expect_no_drops ra rb
}

# Two QPs of one device, joined by the connection manager.
test_rping_loopback() {
	pair
	rping_pair "$A" "$A" 10 -S 20000
	expect "the bytes on the link" "$(netdev_stat va tx_bytes)" -lt 20000
}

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

#@ main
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

# exchanges PACKETS TRANSPORT OPTION...: a pingpong whose messages take that many packets.
exchanges() {
	local n a b

	n=$(size 20 50 1000) a=$(counter ra rx_packets) b=$(counter rb rx_packets)
	pingpong "ibv_$2_pingpong" -c -n "$n" "${@:3}"
	expect_counter ra rx_packets -ge $((a + n * $1))
	expect_counter rb rx_packets -ge $((b + n * $1))
}

test_pingpong_options() {
	pair shca 1500
	exchanges 4 rc -N
	exchanges 4 uc
	IP=6 exchanges 4 uc -e
	IP=6 exchanges 1 ud -e -s 1024
	exchanges 4 srq
	IP=6 exchanges 4 srq -e
	expect_no_drops ra rb
}

test_pingpong_paging() {
	local program stalls

	pair shca 1500
	for program in "rc -o" "rc -O" "rc -o -N -e" "srq -o"; do
		stalls=$(counter rb paging_stalls)
		# shellcheck disable=SC2086 # split into words on purpose
		exchanges 4 $program
		expect_counter rb paging_stalls -gt "$stalls"
	done
}

# over_cm BYTES PROGRAM ARGUMENT...: runs a librdmacm example, in which each side must receive
# BYTES.
over_cm() {
	local a b

	a=$(counter ra rx_bytes) b=$(counter rb rx_bytes)
	start_server "${@:2}" -b "$B"
	eventually cm_listening
	run_client "${@:2}" -b "$A" -s "$B"
	expect_counter ra rx_bytes -ge $((a + $1))
	expect_counter rb rx_bytes -ge $((b + $1))
}

test_udaddy() {
	pair
	over_cm $((4 * 10 * 1000)) udaddy -c 4 -C 10 -S 1000
	expect_no_drops ra rb
}

test_ucmatose() {
	pair
	over_cm $((8 * 10 * 10000)) ucmatose -c 8 -C 10 -S 10000
	A=$A6 B=$B6 over_cm $((10 * 10000)) ucmatose -m -C 10 -S 10000
	expect_no_drops ra rb
}

test_rstream() {
	local mode

	pair
	# Skip async mode, which reports an error if the peer's close arrives with the last data.
	for mode in blocking nonblocking; do
		over_cm $((2 * 5 * 100000)) rstream -T "$mode" -T verify -I 2 -C 5 -S 100000
	done
	expect_no_drops ra rb
}

# The sender waits 3 s after it has joined, and then sends each datagram once.
test_mckey() {
	local group=239.1.2.3

	pair
	start_server mckey -m $group -b "$B" -c 2 -C 20 -S 1000
	eventually has_joined vb $group
	run_client mckey -m $group -b "$A" -s -C 20 -S 1000
	expect_counter rb rx_bytes -ge $((20 * 1000))
	not has_joined vb $group
}

# has_joined NETDEV GROUP
has_joined() {
	[[ $(ip maddress show dev "$1") == *" $2"* ]]
}

# qperf cannot choose its source address, so it needs two hosts. It names a peer by its LID
# unless it uses the connection manager, which it does for RC only.
#@ timeout=240
test_qperf() {
	local name receiver before

	two_hosts
	equip va vb
	eventually has_gid ra "$A" && eventually has_gid rb "$B"
	start_server ip netns exec b qperf
	for name in rc_{bw,bi_bw,lat} rc_rdma_{read,write}_{bw,lat} rc_rdma_write_poll_lat \
		rc_{compare_swap,fetch_add}_mr ver_rc_{compare_swap,fetch_add}; do
		receiver=rb
		[[ $name != *read* ]] || receiver=ra
		before=$(counter $receiver rx_packets)
		on a qperf "$B" --use_cm 1 --time 1 "$name"
		expect_counter $receiver rx_packets -ge $((before + 20))
	done
	run_client on a qperf "$B" quit
	expect_no_drops ra rb
}
