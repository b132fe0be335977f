# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Remote InfiniBand cables.

NATIVE=$SELFTESTS/native.py

# ip_stat NAME: prints that counter of /proc/net/snmp.
ip_stat() {
	nstat -asz "$1" | awk 'NR == 2 { print $2 }'
}

test_mtu_4096_over_1500() {
	local fragments

	fragments=$(ip_stat IpFragCreates)
	remote_pair 1500
	ib_traffic transfer.{every_opcode,lengths_at_mtu_4096} ud.lengths_up_to_the_mtu
	expect "the skbs on the link, against half the packets sent" \
		"$(netdev_stat va tx_packets)" -lt "$(counter ia tx_packets)"

	# As on a real NIC, segment bursts before the link and merge them with GRO after it.
	single_frames
	ethtool -K va gro on
	ethtool -K vb gro on
	traffic ia "$(gid ia)" ib "$(gid ib)" transfer.{every_opcode,lengths_at_mtu_4096}
	expect "the fragments" "$(ip_stat IpFragCreates)" -eq "$fragments"
	expect "the errors" "$(perf_counter PortRcvErrors "$(lid ib)" 1)" -eq 0
	expect_quiet_sm
}

#@ timeout=240
test_verbs() {
	remote_pair 1500
	ib_verbs {transfer,error,ud,uc,atomic,srq}.'*'
}

test_peer_goes_and_returns() {
	local start

	remote_pair
	start=$SECONDS
	nft 'table netdev cut { chain in { type filter hook ingress device vb priority 0; policy drop; }; }'
	eventually state_is DOWN ia ib
	expect "the seconds that it took" $((SECONDS - start)) -le 12
	not shca -j doctor ib >/tmp/findings
	gives 'any(.check == "cable-silent")' cat /tmp/findings
	nft delete table netdev cut
	eventually not state_is DOWN ia
	eventually not state_is DOWN ib

	shca cable delete ib
	eventually state_is DOWN ia
	build "link set ib width 1x speed QDR" "cable add ib remote $A from $B"
	eventually has_come_to_give 'all([.width, .speed] == ["1x", "QDR"])' shca -j cable
	ibportstate -C ib -D 0 1 disable >/dev/null
	eventually state_is DOWN ia
	shca link set ib speed HDR
	eventually not state_is DOWN ia
}

test_switches_over_ipv6() {
	cable 1280
	adapters ia ib
	build "switch add s"{1,2}" ports 4" "cable add ia s1" "cable add ib s2" \
		"cable add s1/"{3,4}" remote $B6 from $A6" "cable add s2/4 remote $A6 from $B6 id 1" \
		"cable add s2/3 remote $A6 from $B6"
	eventually has_come_to_give '.[1:] | map([.id, .peer_port]) == [[0, 3], [1, 4]] and all(.state == "INIT")' \
		shca -j cable show s1
	start_sm ia
	eventually state_is ACTIVE ia ib
	ib_traffic transfer.{every_opcode,lengths_at_mtu_4096}
	expect_quiet_sm
}

# A full qdisc holds the senders back: none fails, and no packet is lost or counted twice.
test_many_senders_on_a_slow_path() {
	local before

	remote_pair
	before=$(port_file ia counters/port_xmit_discards)
	tc qdisc add dev va root tbf rate 100mbit burst 100k limit 2m
	by_lid ib_write_bw -F -q 64 -n 5 -u 19 >/dev/null
	expect_counter ia retransmitted_packets -eq "$(counter ia loss_probe_packets)"
	expect "the discards" "$(port_file ia counters/port_xmit_discards)" -eq "$before"
	expect "the packets that the port sent" "$(port_file ia counters/port_xmit_packets)" -le \
		"$(counter ia tx_packets)"
}

# Traffic from the remote cable waits for a slower cable, while credit grants and packets are lost.
#@ timeout=240
test_credits() {
	local before

	cable 9000
	keep_order vb
	adapters ia ib
	build "switch add s1 ports 2" "cable add ib s1 rate 40mbit" "cable add ia remote $B from $A" \
		"cable add s1 remote $A from $B"
	eventually state_is INIT ia
	SM_CONFIG=$'packet_life_time 0x14\nleaf_head_of_queue_lifetime 0x14' start_sm ia
	eventually state_is ACTIVE ia ib
	before=$(discards)
	ONLY="udp dport 14791 @th,72,8 3" lose 50 va
	NO_GRH=1 flows ia "$(gid ia)" ib "$(gid ib)" 4 write,depth=32,timeout=21{,,,}
	expect "the grants that were lost" "$(lost_at va)" -gt 0
	expect "the wait for credits" "$(port_file ia counters/port_xmit_wait)" -gt 0
	expect "the errors" "$(perf_counter PortRcvErrors "$(switch_lid s1)" 2)" -eq 0
	expect_counter ib out_of_sequence -eq 0
	expect_no_discards_since "$before"

	# Lose more than a whole receive buffer of data.
	nft flush ruleset
	ONLY="udp dport 14791 @th,72,8 2" lose 100 vb
	before=$(counter ia tx_bytes)
	NO_GRH=1 flows ia "$(gid ia)" ib "$(gid ib)" 1 write,depth=1,timeout=20,count=96 &
	eventually counter_is ia tx_bytes -gt $((before + (2 << 20)))
	nft flush ruleset
	wait $!
}

test_slow_and_lossy() {
	remote_pair
	single_frames
	tc qdisc add dev va root netem rate 100mbit loss 2%
	ib_traffic transfer.{every_opcode,lengths_at_mtu_4096}
	sleep 2 | NO_GRH=1 ib_verbs stream.until_told
	expect_counter ia retransmitted_packets -gt 0
}

# other_end [VERSION]: native.py, in another namespace, at the far end of ia's cable.
other_end() {
	hosts b
	ip link add va up type veth peer vb netns b
	ip address add 198.51.100.1/24 dev va
	configure b "link set vb up" "address add 198.51.100."{2,3}"/24 dev vb"
	NETDEV=va adapters ia
	shca cable add ia remote 198.51.100.2
	coproc ip netns exec b "$NATIVE" serve 198.51.100.2 198.51.100.1 "$@"
}

counts_are() {
	[[ "$(port_file ia counters/port_rcv_packets) $(port_file ia counters/port_rcv_errors)" == "$1" ]]
}

# expect_counts CASE PACKETS ERRORS: runs that case of native.py, and waits for ia's port to show
# these totals.
expect_counts() {
	echo "$1" >&"${COPROC[1]}"
	read -r _ <&"${COPROC[0]}"
	eventually counts_are "$2 $3"
}

test_bad_datagrams() {
	other_end
	eventually state_is INIT ia
	gives '.[0] | [.speed, .peer_guid, .peer_port] == ["QDR", "0x0000000000000abc", 7]' shca -j cable
	activate ia 1
	ibportstate -C ia -D 0 1 vls 2 >/dev/null
	expect_counts foreign 0 0
	expect_counts mixed 2 0
	expect_counts damaged 3 10
	expect_counter ia drop_bad_icrc -eq 1
	expect_counter ia drop_no_qp -eq 2
	state_is ACTIVE ia
}

test_only_its_peer() {
	other_end
	eventually state_is INIT ia
	activate ia 1

	# The same datagrams, with the right epoch, now come from another address.
	on b nft 'table ip forge { chain out { type filter hook output priority 0;
		udp dport 14791 @th,72,8 2 ip saddr set 198.51.100.3; }; }'
	expect_counts mixed 0 0
	on b nft delete table ip forge
	expect_counts mixed 2 0
}

test_udp_checksum() {
	other_end
	eventually state_is INIT ia
	activate ia 1
	on b ethtool -K vb tx off
	nft 'table netdev spoil { chain in { type filter hook ingress device va priority 0;
		udp dport 14791 @th,72,8 2 @th,48,16 set 0x1234; }; }'
	expect_counts mixed 0 0
	nft delete table netdev spoil
	expect_counts mixed 2 0
}

test_follows_its_interface() {
	two_hosts
	hosts c
	assign a va "$A" "$A6"
	assign b vb "$B" "$B6"
	on a rdma link add ia type shca_ib netdev va
	on b rdma link add ib type shca_ib netdev vb
	on a shca cable add ia remote "$B"
	on b shca cable add ib remote "$A"
	eventually state_is INIT ia ib

	configure a "link set va netns c"
	ip netns delete a
	eventually state_is DOWN ia
	assign c va "$A" "$A6"
	eventually state_is INIT ia ib
}

test_other_version() {
	other_end 2
	eventually has_come_to_give '.[0] | .peer_version == 2 and .state == "DOWN"' shca -j cable
	not shca -j doctor >/tmp/findings
	gives 'any(.check == "cable-version")' cat /tmp/findings
}

before_captured() {
	[[ ! -d $CAPTURES ]] || cp "$CAPTURES/ib-mlx4-rdma-write.pcap" "$SCRATCH"
}

# Replays packets captured from an mlx4 adapter.
test_captured() {
	local file=$SCRATCH/ib-mlx4-rdma-write.pcap

	[[ -e $file ]] || skip "the public captures are not in $CAPTURES"
	other_end
	eventually state_is INIT ia
	activate ia 999
	expect_counts "captured $file" 77 0
	expect_counts "captured_flipped $file" 154 77
}

# Each guest has an adapter and a switch, with the same names as the other's.
#@ guests=2 timeout=180
test_two_guests() {
	local server

	join 1500 shca
	DEV=ib IF=eth0 PEER=$THERE recipe ib-remote
	adapters ia
	build "switch add s1 ports 4" "cable add ia s1" "cable add s1 remote $THERE id 1"
	eventually has_come_to_give 'all(.state == "INIT")' shca -j cable
	meet
	((SIDE)) || start_sm ia
	eventually state_is ACTIVE ia
	expect "the nodes" "$(ibnetdiscover -C ia -l | wc -l)" -eq 4
	if ((SIDE)); then
		start_server ibv_rc_pingpong -d ia -m 4096 -s 100000 -n 20 -c
		eventually listening 18515
		meet
		wait "$server"
		not grep invalid /tmp/server.log
	else
		meet
		ibv_rc_pingpong -d ia -m 4096 -s 100000 -n 20 -c "$THERE"
		expect_quiet_sm
	fi
	expect_counter ia rx_bytes -ge 2000000
	meet
}

# Nothing would repeat a lost packet of a UC message.
test_broken_segmentation() {
	quirky_cable spoil
	remote_adapters
	ib_traffic uc.every_opcode transfer.every_opcode
	expect "the errors" "$(perf_counter PortRcvErrors "$(lid ib)" 1)" -eq 0
}

# The size of what va sends shows whether it segments.
test_bursts_off() {
	local packets bytes

	remote_pair 1500
	shca link set ia bursts off
	shows "^ia: .* bursts off " shca link
	packets=$(netdev_stat va tx_packets) bytes=$(netdev_stat va tx_bytes)
	ib_traffic uc.every_opcode
	expect "the mean size of an skb" \
		$((($(netdev_stat va tx_bytes) - bytes) / ($(netdev_stat va tx_packets) - packets))) -le 1514
}
