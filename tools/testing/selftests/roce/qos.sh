# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Rates, priorities and flow labels. A slow host can only make a rate lower, so the tests check
# limits from above, and shares of what was sent. How close they come is for make bench.

# holds CONDITION FLOWS_ARGUMENT...: the awk condition must be true of the rates of the last phase.
holds() {
	local rates

	rates=$(run_flows "${@:2}")
	awk "END { exit !($1) }" <<<"$rates" || fail "the rates of ${*:2} are not $1: $rates"
}

SMALL=size=8192,depth=32,timeout=18

# shellcheck disable=SC2016 # for awk
test_limits() {
	pair
	shca rate set ra class 106 limit 4mbit
	holds '$1 > 0 && $1 < 2.5 && $2 > 0 && $2 < 2.5 && $3 > 0 && $4 > 0 && $3 + $4 < 5' 1.5 \
		{write,read},limit=2mbit,$SMALL {write,send},class=104,$SMALL

	shca rate set ra limit 3mbit
	holds '$1 > 0 && $2 > 0 && $1 + $2 < 3.75' 1.5 write,$SMALL{,}

	# The limit applies to loopback traffic too.
	expect "the rate" "$(flows ra "$A" ra "$A" 1 read,$SMALL | cut -d . -f 1)" -le 3
}

# shellcheck disable=SC2016
test_minimum() {
	pair
	shca rate set ra limit 10mbit
	holds '$1 > $2 + $3 + $4 + $5 && $2 * $3 * $4 * $5 > 0' 0.5,2 write,min=7mbit,$SMALL write,$SMALL{,,,}

	# A class's minimum must hold too, when the interface is the bottleneck. The other flows
	# share the rest.
	shca rate set ra limit none
	shca rate set ra class 32 min 14mbit
	tc qdisc add dev va root tbf rate 20mbit burst 30k limit 2m
	holds '$1 > $2 + $3 + $4 && $2 * $3 * $4 > 0' 1,2 write,class=32,size=8192,depth=64,timeout=18 \
		write,timeout=18{,,}
}

# Loopback may be faster than the lowest static rate, which is 2.5 Gb/s.
test_static_rate() {
	pair
	expect "the rate" "$(flows ra "$A" ra "$A" 1 write,static=2,size=400000 | cut -d . -f 1)" -le 2550
}

# Each small message waits once for the qdisc, and not also for a quantum of every other QP.
# shellcheck disable=SC2016
test_small_messages_get_through() {
	pair
	tc qdisc add dev va root tbf rate 50mbit burst 50k limit 2m
	holds '$1 / 64 > 0.1 * ($2 + $3 + $4 + $5 + $6 + $7 + $8 + $9) / 65536' 0.5,1.5 \
		send,size=64,depth=1,timeout=18 write,depth=4,timeout=18{,,,,,,,}
}

band_packets() {
	tc -s -j qdisc show dev va handle "$1" | jq -e '.[0].packets'
}

test_paused_priority_holds_back_only_its_own() {
	local paused

	pair
	keep_order vb
	tc -batch - <<-EOF
		qdisc add dev va root handle 1: prio bands 2 priomap 0 0 0 1 0 0 0 0 0 0 0 0 0 0 0 0
		qdisc add dev va parent 1:1 handle 10: pfifo
		qdisc add dev va parent 1:2 handle 20: tbf rate 8bit burst 70k limit 2m
	EOF
	run_flows 0.1 write,sl=3,timeout=22 &
	paused=$!
	eventually has_come_to_give '.[0].backlog > 0' tc -s -j qdisc show dev va handle 20:

	run_flows 0.5 write,sl=2,timeout=17
	expect "the packets of service level 2" "$(band_packets 10:)" -ge 256
	kill -0 $paused

	tc qdisc change dev va handle 20: tbf rate 1gbit burst 70k limit 2m
	wait $paused
	expect_counter ra tx_dropped -eq 0
	expect_counter rb out_of_sequence -eq 0
}

test_headers() {
	pair
	ip -batch - <<-EOF
		link add va.7 link va up type vlan id 7 egress-qos-map 2:5
		link add vb.7 link vb up type vlan id 7
		address add fe80::a/64 dev va.7
		address add fe80::b/64 dev vb.7
	EOF
	eventually has_gid ra fe80::a
	eventually has_gid rb fe80::b
	start_capture "udp or vlan"
	run_flows 0.001 write,size=8,depth=1,class=106{,,,,,,,}
	flows ra fe80::a rb fe80::b 0.001 write,size=8,depth=1,class=106,sl=5{,,,,,,,}
	finish_capture
}

# kinds FILTER FIELD...: prints the distinct values of those fields in the captured WRITEs.
kinds() {
	local fields=("${@:2}")

	tshark -r "$SCRATCH/wire.pcap" -Y "infiniband.bth.opcode == 10 && $1" -T fields "${fields[@]/#/-e}" |
		sort -u
}

after_headers() {
	expect "the DS field" "$(kinds ip ip.dsfield.{dscp,ecn})" = $'26\t2'
	expect "the same on IPv6, and the VLAN's priority" \
		"$(kinds ipv6 ipv6.tclass.{dscp,ecn} vlan.priority)" = $'26\t2\t5'

	# Source ports and flow labels are hashes of 14 and 20 bits, so a few may collide.
	expect "the source ports" "$(kinds ip udp.srcport | wc -l)" -ge 6
	expect "the flow labels" "$(kinds ipv6 ipv6.flow | wc -l)" -ge 6
}

test_settings() {
	local rate='none, or a rate from 100kbit to 1000gbit, in kbit, mbit or gbit'

	pair
	make_mistake none
	shca -batch - <<-EOF
		rate set ra limit 2.5gbit
		rate set ra class 106 min 100kbit
		rate set ra qp $QP_A limit 10Mbit
		rate set ra qp $QP_A min 1.25mbit
	EOF
	expect "the rates" "$(shca rate)" = \
		"ra: limit 2.5gbit"$'\n'"ra: class 104 min 100kbit"$'\n'"ra: qp $QP_A limit 10mbit min 1.25mbit"

	refuses 1 "the minimum would be above the limit" shca rate set ra qp "$QP_A" limit 1mbit
	refuses 1 "there is no such QP" shca rate set rb qp "$QP_A" limit 1mbit
	refuses 1 "there is no such QP" shca rate set ra qp 1 limit 1mbit
	refuses 2 "$rate" shca rate set ra limit 99kbit
	refuses 2 "$rate" shca rate set ra limit 100
	refuses 2 "$rate" shca rate set ra limit
	refuses 2 "first qp or class" shca rate set ra min 1mbit
	refuses 2 "a traffic class from 0 to 255" shca rate set ra class 256 min 1mbit
	refuses 2 "not above the limit" shca rate set ra class 0 min 2mbit limit 1mbit
	install "$(command -v shca)" /tmp/shca
	refuses 1 CAP_NET_ADMIN as_nobody 0 /tmp/shca rate set ra limit none
	gives "map([.qpn, .class, .limit_bps, .min_bps]) ==
		[[null, null, 2.5e9, null], [null, 104, null, 1e5], [$QP_A, null, 1e7, 1.25e6]]" shca -j rate

	end_mistake
	shca rate set ra limit none
	shca rate set ra class 104 min none
	gives '. == []' shca -j rate

	DEV=rb recipe rates
	gives 'map(.class) == [null, 32, 104]' shca -j rate show rb
}
