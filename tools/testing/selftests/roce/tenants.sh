# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Two tenants with the same addresses, each on its own VLAN of ra's and rb's interfaces. Also tests
# that no user can hold up the others.

# tenant NAME VLAN: creates that namespace, with VLAN interfaces named va and vb.
tenant() {
	hosts "$1"
	ip link add link trunk_a netns "$1" name va type vlan id "$2"
	ip link add link trunk_b netns "$1" name vb type vlan id "$2"
	inside "$1" route_over_cable
	configure "$1" "link set "{lo,va,vb}" up" "$(cable_routes | grep -v ::)"
	eventually has_gids "$2"
}

has_gids() {
	local gid

	format_gid "$A"
	(($(cat /sys/class/infiniband/ra/ports/1/gids/{0..15} | grep -c "$gid") == $1)) || return
	format_gid "$B"
	(($(cat /sys/class/infiniband/rb/ports/1/gids/{0..15} | grep -c "$gid") == $1))
}

two_tenants() {
	once load_core
	ip -batch - <<-EOF
		link add trunk_a address $MAC_A up type veth peer trunk_b address $MAC_B
		link set trunk_b up
	EOF
	rdma link add ra type shca netdev trunk_a
	rdma link add rb type shca netdev trunk_b
	tenant first 1
	tenant second 2
}

test_deleted_interface_has_no_stand_in() {
	local before

	two_tenants
	on first flows ra "$A" rb "$B" 60 write >/tmp/flows.log &
	eventually counter_is rb rx_bytes -gt 500000
	before=$(sent_by second va)
	configure first "link delete va"
	not wait $!
	expect "the bytes that left by the other VLAN" "$(sent_by second va)" -lt $((before + 1000))
	ip link delete trunk_a
}

test_packets_stay_in_their_vlan() {
	two_tenants
	configure second "address add 239.1.2.1/32 dev vb autojoin"
	on first verbs_test ra "$A" rb "$B" 'tenant.*_vlan'
	expect_counter rb drop_wrong_peer -gt 0
	expect_counter rb drop_no_qp -eq 1
	ip link delete trunk_a
}

test_group_follows_its_interface() {
	hosts a b c
	wire a va b vb
	equip va vb
	eventually has_gid ra "$A"
	eventually has_gid rb "$B"
	MEANWHILE="ip -n b link set vb netns c && ip -n c link set vb up && ip -n c address add $B/24 dev vb" \
		verbs_test ra "$A" rb "$B" tenant.group_outlasts_a_change
}

# The packets for an address that no longer answers ARP wait for three seconds.
test_dead_neighbour_holds_up_no_other() {
	local dead=192.0.2.3 rates

	two_hosts
	equip va vb
	configure b "address add $dead/24 dev vb"
	eventually has_gid rb $dead
	eventually reaches a $dead
	MEANWHILE="ip -n b address delete $dead/24 dev vb && ip -n a neighbour flush to $dead" \
		verbs_test ra "$A" rb $dead tenant.burst_to_a_peer_that_goes
	rates=$(run_flows 1 write,depth=4,timeout=18{,,,})
	[[ " $rates " != *" 0 "* ]] || fail "the rates are $rates"
}

# callers FUNCTION COMMAND...: prints the programs and threads that call that kernel function while
# the command runs.
callers() {
	local tracing=/sys/kernel/tracing

	mountpoint -q $tracing || mount -t tracefs none $tracing
	echo "p:called $1" >$tracing/kprobe_events
	: >$tracing/trace
	echo 1 >$tracing/events/kprobes/called/enable
	"${@:2}" >&2
	echo 0 >$tracing/events/kprobes/called/enable
	awk '/ called: / { sub(/-[0-9]+$/, "", $1); print $1 }' $tracing/trace | sort -u
	: >$tracing/kprobe_events
}

verbs_that_wait_for_others() {
	provider_test ra "$A" rb "$B" 'extra.*' xrc.every_operation rd.write_read_add_and_verify
}

# An expedited RCU grace period interrupts every CPU, so no verb may start one.
#@ kernel=debian
test_no_verb_expedites_rcu() {
	local names

	pair
	names=$(callers synchronize_rcu_expedited verbs_that_wait_for_others)
	[[ $names != *_test* ]] || fail "it was called by: $names"
}

remove_interface() {
	ip link delete va
	eventually not exists ra
}

# Abandoning QPs can take a second, and ip must not hold the RTNL for that long.
#@ kernel=debian
test_qps_are_abandoned_by_a_worker() {
	local names

	pair
	names=$(callers shca_hca_abandon_qps remove_interface)
	[[ $names == kworker* ]] || fail "it was called by: $names"
}
