# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Paths from va to vb that lose, reorder, delay and queue. All carry single frames.

# shellcheck disable=SC2034 # used by the test files

# Wraps nft so that forget_rules knows to flush. Rules outlive their interface, and would apply
# again with the next chain of that name.
nft() {
	: >/tmp/has-rules
	command nft "$@"
}

forget_rules() {
	[[ -e /tmp/has-rules ]] || return 0
	nft flush ruleset
	rm /tmp/has-rules
}

# lose PERCENT NETDEV...: drops that share of the incoming packets, or of those that match the nft
# expression ONLY. A PERCENT of 0 costs as much CPU time as any other.
lose() {
	local end

	for end in "${@:2}"; do
		nft -f - <<-EOF
			table netdev loss_$end
			delete table netdev loss_$end
			table netdev loss_$end {
				chain loss {
					type filter hook ingress device $end priority 0
					${ONLY:-meta protocol ip} numgen random mod 100 offset 1 <= $1 counter drop
				}
			}
		EOF
	done
}

# lost_at NETDEV
lost_at() {
	nft list table netdev "loss_$1" | grep -oP 'counter packets \K\d+'
}

# lossy_cable PERCENT
lossy_cable() {
	cable 1500
	single_frames
	lose "$1" va vb
}

# quirky_cable QUIRK: see progs/path/relay.c, which runs until va or vb is deleted.
quirky_cable() {
	once load_core
	once route_over_cable
	modprobe tun
	ip -batch - <<-EOF
		tuntap add va mode tap
		tuntap add vb mode tap
		link set va address $MAC_A txqueuelen 10000 up
		link set vb address $MAC_B txqueuelen 10000 up
		$(cable_routes)
	EOF
	relay va vb "$1" &>/dev/null &
	disown
	eventually grep -q 1 /sys/class/net/vb/carrier
}

# reordering_cable PERCENT
reordering_cable() {
	quirky_cable "reorder=$1"
}

open_router() {
	ip netns add router
	on router sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
}

# Connects va and vb through the namespace "router", whose interfaces to_a and to_b pose as the far
# ends. Unlike a local qdisc, a queue there puts no backpressure on the sender.
routed_cable() {
	once load_core
	once route_over_cable
	[[ -e /run/netns/router ]] || open_router
	ip -batch - <<-EOF
		link add va address $MAC_A mtu 9000 up type veth peer to_a address $MAC_B mtu 9000 netns router
		link add vb address $MAC_B mtu 9000 up type veth peer to_b address $MAC_A mtu 9000 netns router
		$(cable_routes)
	EOF
	configure router "link set to_a up" "link set to_b up" \
		"route add $A dev to_a" "route add $A6 dev to_a" \
		"route add $B dev to_b" "route add $B6 dev to_b" \
		"neighbour add "{"$A","$A6"}" dev to_a lladdr $MAC_A" \
		"neighbour add "{"$B","$B6"}" dev to_b lladdr $MAC_B"
	single_frames
}

# A path with an RTT of 20 ms at 200 Mb/s, and a queue of one bandwidth-delay product.
long_cable() {
	routed_cable
	tc -n router -batch - <<-EOF
		qdisc add dev to_a root netem delay 10ms rate 200mbit limit 180
		qdisc add dev to_b root netem delay 10ms rate 200mbit limit 180
	EOF
}

MARKING_QUEUE="red limit 500k min 30k max 200k avpkt 4200 burst 10 probability 0.3 bandwidth 100mbit ecn"
DROPPING_QUEUE="bfifo limit 500k"

# queued_cable QDISC [MEGABITS]: with that queue before a link of 100 Mb/s, each way.
queued_cable() {
	local end

	routed_cable
	for end in to_a to_b; do
		tc -n router -batch - <<-EOF
			qdisc add dev $end root handle 1: tbf rate ${2:-100}mbit burst 50k limit 1
			qdisc add dev $end parent 1: handle 2: $1
		EOF
	done
}

# queue_stat NETDEV NAME: packets, drops or marked.
queue_stat() {
	tc -n router -s -j qdisc show dev "$1" handle 2: | jq -e ".[0].$2"
}

# run_flows SECONDS[,SECONDS]... FLOW...: runs flows from ra to rb; see progs/path/flows.c.
run_flows() {
	local rates

	rates=$(flows ra "$A" rb "$B" "$@") || fail "$rates"
	echo "$rates"
}

# start_flows DEVICE ADDRESS DEVICE ADDRESS: starts flows in the background, with its PID in
# $program.
start_flows() {
	local before

	before=$(counter "$3" rx_bytes)
	flows "$@" 3600 {write,read,send},depth=4,timeout=17 &>/tmp/flows.log &
	program=$!
	eventually counter_is "$3" rx_bytes -gt $((before + 500000))
}

# Kills the flows program. It may have failed already, but not because of wrong data.
end_flows() {
	kill -KILL "$program" 2>/dev/null || true
	wait "$program" 2>/dev/null || true
	[[ $(</tmp/flows.log) != *memcmp* ]] || fail "$(</tmp/flows.log)"
}

# goes_on DEVICE: checks that the flows program still runs and that DEVICE still receives its data.
goes_on() {
	eventually counter_is "$1" rx_bytes -gt $(($(counter "$1" rx_bytes) + 500000))
	kill -0 "$program" || fail "$(</tmp/flows.log)"
}

# keep_order END: a veth reorders what two CPUs send, unless one CPU receives it all.
keep_order() {
	echo 1 >"/sys/class/net/$1/queues/rx-0/rps_cpus"
}
