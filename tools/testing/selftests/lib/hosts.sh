# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Network namespaces that stand for hosts, and the proof that RDMA flows between them.

# The bytes that transfer.every_opcode sends to the responder, and reads from it.
SENT_BYTES=89016 READ_BYTES=22254

# hosts NAME...
hosts() {
	local host

	load_core
	for host; do
		ip netns add "$host"
		on "$host" sysctl -qw net.ipv6.conf.default.accept_dad=0
	done
}

# The RDMA netns mode can change only once all other namespaces are gone, and they are freed in the
# background.
set_mode() {
	eventually rdma system set netns "$1" 2>/dev/null
}

# on HOST PROGRAM ARGUMENT...
on() {
	ip netns exec "$@"
}

# inside HOST FUNCTION ARGUMENT...: like on, for the functions of this library.
inside() {
	# shellcheck disable=SC2016 # for the inner shell
	on "$1" bash -euo pipefail -c 'source "$0" && "$@"' "${BASH_SOURCE%/*}/../lib.sh" "${@:2}"
}

# configure HOST COMMAND...: each is a command of ip.
configure() {
	ip -n "$1" -batch - < <(printf '%s\n' "${@:2}")
}

# wire HOST NETDEV HOST NETDEV: a veth pair.
wire() {
	configure "$1" "link add $2 up address $MAC_A type veth peer $4 netns $3 address $MAC_B"
	configure "$3" "link set $4 up"
}

# two_hosts: a and b, joined by va and vb, which have no addresses yet.
two_hosts() {
	hosts a b
	wire a va b vb
}

# assign HOST NETDEV IPV4 IPV6
assign() {
	configure "$1" "link set $2 up" "address replace $3/24 dev $2" "address replace $4/64 dev $2"
}

# attach HOST DEVICE NETDEV
attach() {
	on "$1" rdma link add "$2" type shca netdev "$3"
}

# equip NETDEV NETDEV: ra with $A and $A6 on the first, in a, and rb with $B and $B6 on the second.
equip() {
	assign a "$1" "$A" "$A6"
	assign b "$2" "$B" "$B6"
	attach a ra "$1"
	attach b rb "$2"
}

# socat_cable tun|tap: ra on ta in a, and rb on tb in b.
socat_cable() {
	local end=TUN,tun-type=$1,iff-no-pi,tun-name relay

	hosts a b
	modprobe tun
	: >/tmp/relay.log
	socat -d -d -lf /tmp/relay.log "$end=ta" "$end=tb" &
	relay=$!
	eventually grep -q "starting data transfer" /tmp/relay.log
	# socat would give up on writing to an interface that is still down.
	kill -STOP $relay
	ip link set ta netns a
	ip link set tb netns b
	equip ta tb
	kill -CONT $relay
}

# reaches HOST PING_ARGUMENT...
reaches() {
	on "$1" ping -c 1 -W 0.3 "${@:2}" &>/dev/null
}

# sent_by HOST NETDEV: prints the bytes that the interface has sent.
sent_by() {
	on "$1" cat "/sys/class/net/$2/statistics/tx_bytes"
}

# carries DEVICE ADDRESS DEVICE ADDRESS: runs each RC operation, and UD both ways, and compares the
# data.
carries() {
	local requester responder

	eventually has_gid "$1" "$2"
	eventually has_gid "$3" "$4"
	requester=$(counter "$1" rx_bytes) responder=$(counter "$3" rx_bytes)
	traffic "$@" transfer.every_opcode ud.reply_to_the_sender
	expect_counter "$1" rx_bytes -ge $((requester + READ_BYTES))
	expect_counter "$3" rx_bytes -ge $((responder + SENT_BYTES))
}

# rping_server HOST ADDRESS ARGUMENT...: starts the server in the background and waits until it
# listens.
rping_server() {
	if [[ ${3-} == -C ]]; then
		inside "$1" counted_rping -s -a "$2" -S 10000 -V "${@:3}" &
	else
		ip netns exec "$1" rping -s -a "$2" -S 10000 -V "${@:3}" &
	fi
	eventually cm_listening "$1"
}

# connects HOST ADDRESS HOST ADDRESS: runs rping through the RDMA CM, and compares the data.
connects() {
	local server

	rping_server "$3" "$4" -C 3
	server=$!
	inside "$1" rping_client "$2" "$4" 3 -S 10000
	wait $server
}

# expect_rdma: ra in a and rb in b work together, over IPv4 and IPv6.
expect_rdma() {
	eventually reaches a "$B6"
	carries ra "$A" rb "$B"
	carries ra "$A6" rb "$B6"
	connects a "$A" b "$B"
	connects a "$A6" b "$B6"
	expect_no_drops ra rb
}

# expect_rdma_through HOST NETDEV: like expect_rdma, and ra's traffic must leave through NETDEV.
expect_rdma_through() {
	local before

	before=$(sent_by "$@")
	expect_rdma
	expect "the bytes that $2 sent" "$(sent_by "$@")" -ge $((before + 2 * SENT_BYTES))
}

# start_stream FROM TO: one connection from a to b, which compares its data until it is stopped.
start_stream() {
	eventually reaches a "$2"
	eventually has_gid ra "$1"
	eventually has_gid rb "$2"
	rping_server b "$2"
	stream=($!)
	ip netns exec a rping -c -I "$1" -a "$2" -S 10000 -V &
	stream+=($!)
	expect_stream
}

# expect_stream: ten more pings come back. rping ends at the first that differs.
expect_stream() {
	eventually counter_is rb rx_bytes -ge $(($(counter rb rx_bytes) + 10 * 10000))
	kill -0 "${stream[1]}" || fail "rping has ended"
}

stop_stream() {
	kill "${stream[@]}" 2>/dev/null || true
	wait "${stream[@]}" || true
}
