# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# An interface changes under a connection: programs get the event, and the connection goes on.

# Packets sent during an outage are dropped, so allow these counters.
export EXCEPT='tx_dropped|tx_no_route|tx_too_big'

# stream_and_watch [MTU]
stream_and_watch() {
	two_hosts
	configure a "link set va mtu ${1:-1500}"
	configure b "link set vb mtu ${1:-1500}"
	equip va vb
	start_stream "$A" "$B"
	watch_events ra
}

# Prints the ACK timeouts of both devices, since either may be the one waiting for an ACK.
timeouts() {
	echo $(($(counter ra local_ack_timeout_err) + $(counter rb local_ack_timeout_err)))
}

has_timed_out_since() {
	(($(timeouts) > $1))
}

# outage HOST BREAK EVENT MEND EVENT: runs the ip command BREAK, and MEND after an ACK timeout. Each
# must cause its event.
outage() {
	local before

	before=$(timeouts)
	configure "$1" "$2"
	expect_event "$3"
	eventually has_timed_out_since "$before"
	configure "$1" "$4"
	expect_event "$5"
	expect_stream
}

test_address() {
	stream_and_watch
	configure a "address add 198.51.100.1/24 dev va"
	expect_event GID_CHANGE
	expect_stream
	outage a "address delete $A/24 dev va" GID_CHANGE "address add $A/24 dev va" GID_CHANGE
	stop_stream

	start_stream "$A6" "$B6"
	outage a "address delete $A6/64 dev va" GID_CHANGE "address add $A6/64 dev va" GID_CHANGE
	expect_no_drops ra rb
}

test_mac() {
	stream_and_watch
	on a sysctl -qw net.ipv4.conf.va.arp_notify=1
	configure a "link set va address 02:00:00:00:00:0c"
	expect_event GID_CHANGE
	eventually has_gid ra fe80::ff:fe00:c
	expect_stream
	expect_no_drops ra rb
}

test_carrier() {
	stream_and_watch
	outage b "link set vb down" PORT_ERR "link set vb up" PORT_ACTIVE
	outage a "link set va down" PORT_ERR "link set va up" PORT_ACTIVE
	port_shows ra state PORT_ACTIVE
	expect_no_drops ra rb
}

test_mtu() {
	stream_and_watch 9000
	outage a "link set va mtu 1500" PORT_ACTIVE "link set va mtu 9000" PORT_ACTIVE
	outage a "link set va mtu 351" PORT_ERR "link set va mtu 9000" PORT_ACTIVE
	port_shows ra active_mtu 4096
	expect_no_drops ra rb
}

has_given_up() {
	counter_is ra retry_exceeded_err -gt 0 || counter_is rb retry_exceeded_err -gt 0
}

# A QP keeps its path MTU, so only a new connection can use a link that stays smaller.
test_mtu_stays_small() {
	stream_and_watch 9000
	configure a "link set va mtu 1500"
	configure b "link set vb mtu 1500"
	expect_event PORT_ACTIVE
	port_shows ra active_mtu 1024
	eventually has_given_up
	expect "the packets that were too big" \
		$(($(counter ra tx_too_big) + $(counter rb tx_too_big))) -gt 0
	stop_stream
	connects a "$A" b "$B"
}

test_names() {
	stream_and_watch
	# Linux 6.1 cannot rename an interface that is up.
	if [[ $KERNEL != oldstable ]]; then
		configure a "link set va name renamed"
		expect_stream
		[[ $(on a rdma link show ra/1) == *"netdev renamed"* ]]
	fi
	rdma dev set ra name other
	expect_stream
	expect "the events" "$(cat /tmp/events)" = ""
	stop_stream
	carries other "$A" rb "$B"
	expect_no_drops other rb
}
