# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Devices in network namespaces, and users without privileges.

# tenant N: the hosts aN and bN, with the devices raN and rbN. All tenants have the same addresses.
tenant() {
	hosts "a$1" "b$1"
	wire "a$1" va "b$1" vb
	assign "a$1" va "$A" "$A6"
	assign "b$1" vb "$B" "$B6"
	attach "a$1" "ra$1" va
	attach "b$1" "rb$1" vb
}

# received_by N: prints rbN's rx_bytes. It uses rdma, since a shared device has sysfs counters only
# in the initial namespace.
received_by() {
	inside "b$1" counters "rb$1" | awk '$1 == "rx_bytes" { print $2 }'
}

# tenants_connect FROM TO: the two servers listen at once, on the same address and port.
tenants_connect() {
	local n idle before servers=()

	for n in 1 2; do
		eventually reaches a$n "$2"
		rping_server b$n "$2" -C 3
		servers[n]=$!
	done
	for n in 1 2; do
		idle=$((3 - n))
		before=$(received_by $idle)
		inside a$n rping_client "$1" "$2" 3 -S 10000
		wait "${servers[n]}"
		# Allow less than one ping, since the other tenant's last connection may still be
		# closing.
		expect "what rb$idle received" "$(received_by $idle)" -lt $((before + 10000))
	done
}

expect_tenants_apart() {
	local n

	tenants_connect "$A" "$B"
	tenants_connect "$A6" "$B6"
	for n in 1 2; do
		expect "what rb$n received" "$(received_by $n)" -ge 60000
	done
}

test_shared() {
	tenant 1
	tenant 2
	[[ $(rdma system) == *"netns shared"* ]]
	expect_tenants_apart
	carries ra1 "$A" rb1 "$B"
	carries ra2 "$A" rb2 "$B"
	expect_no_drops r{a,b}{1,2}
}

test_exclusive() {
	local host

	load_core
	set_mode exclusive
	tenant 1
	tenant 2
	for host in {a,b}{1,2}; do
		rdma dev set "r$host" netns "$host"
		expect "the devices in $host" "$(on "$host" ls /sys/class/infiniband)" = "r$host"
	done
	expect "the devices outside" "$(ls /sys/class/infiniband)" = ""
	expect_tenants_apart

	# The RDMA core moves the devices of a deleted namespace to the initial one.
	ip -all netns delete
	set_mode shared
	eventually no_devices
}

no_devices() {
	[[ -z $(ls /sys/class/infiniband) ]]
}

# The programs are outside the namespace, which would otherwise last as long as they do.
test_namespace_deleted_in_use() {
	two_hosts
	equip va vb
	rdma link add outside type shca netdev lo
	watch_events ra
	eventually reaches a "$B"
	ib_write_bw -d rb -x "$(gid_index rb "$B")" -F -b -t 16 -D 600 &>/dev/null &
	eventually listening 18515
	ib_write_bw -d ra -x "$(gid_index ra "$A")" -F -b -t 16 -D 600 127.0.0.1 &>/dev/null &
	eventually counter_is ra rx_bytes -gt 1000000

	ip netns delete a
	expect_event DEVICE_FATAL
	eventually not exists ra
	eventually not exists rb
	eventually not port_is_open b
	stop_jobs
	carries outside 127.0.0.1 outside 127.0.0.1
}

# The device outlives the namespace of one of its GIDs, in which an idle QP last found its route.
test_namespace_deleted_when_idle() {
	local server

	hosts a b outer
	wire outer va b vb
	configure outer "link add va.5 link va netns a type vlan id 5"
	configure b "link add vb.5 link vb type vlan id 5"
	attach outer ra va
	attach b rb vb
	assign a va.5 "$A" "$A6"
	assign b vb.5 "$B" "$B6"
	eventually reaches a "$B6"
	# The server answers once, and leaves the client waiting for a second answer.
	ibv_ud_pingpong -d rb -g "$(gid_index rb "$B6")" -e -n 1 >/dev/null &
	server=$!
	eventually listening 18515
	ibv_ud_pingpong -d ra -g "$(gid_index ra "$A6")" -e -n 2 127.0.0.1 &>/dev/null &
	wait $server
	eventually has_sent ra 2
	kill -0 $!

	ip netns delete a
	eventually not has_gid ra "$A6"
	# Namespaces are dismantled in order, so once c is gone, a is gone too.
	hosts c
	configure c "link add last type veth peer witness netns 1"
	ip netns delete c
	eventually not test -e /sys/class/net/witness
	stop_jobs
	carries ra fe80::ff:fe00:a rb fe80::ff:fe00:b
}

test_interface_moves() {
	hosts a b first
	wire first va b vb
	assign first va "$A" "$A6"
	assign b vb "$B" "$B6"
	attach first ra va
	attach b rb vb
	eventually reaches first "$B"
	carries ra "$A" rb "$B"

	configure first "link set va netns a"
	eventually not port_is_open first
	ip netns delete first
	assign a va "$A" "$A6"
	expect_rdma_through a va
}

test_unprivileged() {
	local printed

	pair
	install "$(command -v verbs_test)" /tmp/verbs_test
	as_nobody $((8 << 20)) /tmp/verbs_test ra "$A" rb "$B" transfer.every_opcode >/tmp/log ||
		fail "$(</tmp/log)"
	expect_counter rb rx_bytes -ge "$SENT_BYTES"

	printed=$(not as_nobody $((8 << 20)) timeout 20 ibv_rc_pingpong -d ra -s $((9 << 20)) 2>&1)
	expect "what registering more gives" "$printed" = "Couldn't register MR"
	not as_nobody 0 rdma link delete ra
	exists ra
}
