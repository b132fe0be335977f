# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The exercises of Documentation/exercises.rst, and what they are meant to show.

open_lab() {
	once load_core
	cd "$(mktemp -d)" || return
	recipe lab

	# The recipes start their flows at once, so wrap manage to record the discard counts as soon
	# as the first SM is up.
	eval "lab_$(declare -f manage)"
	# shellcheck disable=SC2317 # the recipes call it
	manage() {
		lab_manage "$@"
		[[ -e at_start ]] || discards >at_start
	}
}

# measure: records the load of each cable over two seconds, for load and loads.
measure() {
	shca -j fabric show interval 2s >loads
}

# load HOST: prints the rate at which HOST sent, in kbit/s.
load() {
	jq -e --arg host "$1" '.cables[] | if .dev == $host then .tx_bps elif .peer_dev == $host then .rx_bps
		else empty end / 1000 | floor' loads
}

# loads FILTER: the jq filter must be true of the measured list of cables.
loads() {
	gives ".cables | $1" cat loads
}

# verified FROM TO [CASE...]: runs those cases and transfer.every_opcode, by LID.
verified() {
	NO_GRH=1 traffic "$1" "$(gid "$1")" "$2" "$(gid "$2")" "${@:3}" transfer.every_opcode
}

# cables_in FILE: lists the cables of a topology file, naming nodes by their descriptions if the
# file has them.
cables_in() {
	awk -F '"' '/^(Switch|Ca)/ { node = NF > 3 ? $4 : $2 }
		/^\[/ { split($1 $3, ports, /[][]/); match($0, /[0-9]+x[A-Z]+$/)
			print node, ports[2], $4, ports[4], substr($0, RSTART) }' "$1" | sort
}

# nodes_in FILE: prints each node's record in the output of ibnetdiscover as one line. They are
# sorted, because ibnetdiscover lists nodes in the order in which their answers arrive.
nodes_in() {
	grep -v '^#' "$1" | awk -v RS= '{ gsub("\n", " "); print }' | sort
}

tree() {
	open_lab
	ENGINE=$1 recipe lab-tree
	SM_LOG=h1.log expect_quiet_sm
	shows "$1 tables configured on all switches" cat h1.log
	gives '.cables | length == 1296 and all(.state == "ACTIVE")' shca -j fabric
	verified h1 h648
	expect "the ends of cables" "$(cables_in found.net | wc -l)" -eq 2592
	diff <(cables_in tree.net) <(cables_in found.net)
	free -m
}

#@ memory=3G timeout=400
test_tree_ftree() {
	tree ftree
	clean

	# The rebuilt fabric must match the original in every GUID and LID.
	shca fabric up found.net hosts h1
	ibnetdiscover -C h1 >again.net
	expect "the nodes" "$(nodes_in again.net | wc -l)" -eq $((648 + 54))
	diff <(nodes_in found.net) <(nodes_in again.net)
	clean
}

#@ memory=3G timeout=400
test_tree_updn() {
	tree updn
	clean
}

#@ memory=3G timeout=400
test_tree_minhop() {
	tree minhop
	clean
}

#@ timeout=240
test_partitions() {
	local host n=1

	open_lab
	recipe lab-partitions >printed
	expect "the pairs that do not talk" "$(grep -c 'do not talk' printed)" -eq 2
	shows "PortXmitConstraintErrors:\.+[1-9]" perfquery -C h1 "$(switch_lid s1)" 2

	for host in h1 h2 h3; do
		DEV=$host recipe lab-child
		ip netns add $host
		ip link set $host-red netns $host
		configure $host "address add 198.51.100.$((n++))/24 dev $host-red" "link set $host-red up"
	done
	eventually reaches h2 198.51.100.1
	eventually reaches h3 198.51.100.1
	not reaches h2 198.51.100.3
	rmmod ib_ipoib
	clean
}

#@ timeout=240
test_lanes() {
	open_lab
	recipe lab-lanes
	measure
	echo "$(load h1) and $(load h2) kbit/s"
	expect "100 times the ratio" $((100 * $(load h1) / $(load h2))) -ge 270
	expect "100 times the ratio" $((100 * $(load h1) / $(load h2))) -le 330
	shows "^ports: in +1, out +3: \| 0\| 1\| 0\| 1\|" smpquery -C h1 sl2vl "$(switch_lid s1)" 3
	shows "^WEIGHT: \|0xC0\|0x40\|" smpquery -C h1 vlarb "$(switch_lid s1)" 3
	clean
}

#@ timeout=300
test_incast() {
	local host

	open_lab
	recipe lab-incast
	measure
	expect_no_discards_since "$(<at_start)"
	for host in h{1..8}; do
		expect "the load of $host" "$(load "$host")" -gt 0
		expect "the wait of $host" "$(port_file "$host" counters/port_xmit_wait)" -gt 0
	done
	expect_counter h9 out_of_sequence -eq 0
	expect_counter h9 drop_backlog_full -eq 0
	expect "the errors" "$(port_file h9 counters/port_rcv_errors)" -eq 0
	clean
}

#@ timeout=240
test_congestion() {
	open_lab
	recipe lab-congestion
	expect_counter h3 np_ecn_marked_roce_packets -gt 0
	expect_counter h1 rp_cnp_handled -gt 0
	eventually has_come_to_give 'any(.congested_bps > 0)' shca -j qp show h1
	shows "^Threshold:\.+0x0f$" ibccquery -C h1 SwitchCongestionSetting "$(switch_lid s1)"
	shows "^LogEventsCounter:\.+[1-9]" ibccquery -C h1 CongestionLog "$(switch_lid s1)"
	shows "^CCTI_Limit:\.+31$" ibccquery -C h1 CongestionControlTable "$(lid h1)"
	shows "^CCTI_Timer:\.+20000$" ibccquery -C h1 CACongestionSetting "$(lid h1)"

	# Congestion control slows UD traffic too.
	start_server ib_send_bw -d h3 -c UD -s 2048 -n 1000000 -e
	eventually listening 18515
	ib_send_bw -d h2 -c UD -s 2048 -n 1000000 -e -F 127.0.0.1 >/dev/null &
	eventually has_come_to_give 'any(.type == "UD" and .congested_bps > 0)' shca -j qp show h2
	SM_LOG=h1.log expect_quiet_sm
	clean
}

RING='map(select(.dev + .peer_dev | test("^s.s.$"))) | length == 7 and'

#@ timeout=300
test_deadlock() {
	open_lab
	ENGINE=minhop recipe lab-ring
	measure
	loads "$RING"' all(.tx_bps + .rx_bps < 100000 and .tx_wait_percent + .rx_wait_percent > 90)'
	# Skip the hosts' cables, since an adapter empties a VL that has been stalled for 10 s.
	expect_no_discards_since "$(<at_start)" '^s.-s. '
	shows "^Guid" smpquery -C h1 nodeinfo "$(lid h3)"

	recipe lab-lifetime

	# Stop the flows, or the queries below would queue behind them.
	# shellcheck disable=SC2046 # split into words on purpose
	kill -KILL $(jobs -p)
	eventually perfquery -C h1 "$(switch_lid s1)" 1 &>/dev/null
	shows "Sw(LifetimeLimit|HOQLifetimeLimit)Discards:\.+[1-9]" \
		perfquery -C h1 -D "$(switch_lid s1)" 255
	clean
}

no_deadlock() {
	local host

	open_lab
	ENGINE=$1 recipe lab-ring
	shows "$1 tables configured on all switches" cat h1.log
	measure
	expect_no_discards_since "$(<at_start)"
	for host in h{1..7}; do
		expect "the load of $host" "$(load "$host")" -gt 1000
	done
	clean
}

#@ timeout=240
test_dfsssp() {
	no_deadlock dfsssp
}

#@ timeout=240
test_lash() {
	no_deadlock lash
}

#@ timeout=240
test_failover() {
	local before

	open_lab
	recipe lab-standby
	shows "sm lid $(lid h1) .*MASTER" sminfo -C h3
	coproc NO_GRH=1 verbs_test h2 "$(gid h2)" h3 "$(gid h3)" stream.until_told
	eventually counter_is h2 rx_bytes -gt 500000
	recipe lab-failover
	shows "sm lid $(lid h2) .*MASTER" sminfo -C h3
	before=$(counter h2 rx_bytes)
	eventually counter_is h2 rx_bytes -gt $((before + 500000))
	echo >&"${COPROC[1]}"
	wait "$COPROC_PID"
	expect_no_discards_since "$(<at_start)"
	gives 'map(select(.type == "RC") | .state) == ["RTR"]' shca -j qp show h1
	clean
}

#@ timeout=240
test_migration() {
	local source=$PWD

	open_lab
	SOURCE=$source recipe lab-migration
	shows "^all data arrived" cat migrate.log
	clean
}

#@ timeout=240
test_adaptive() {
	local static

	open_lab
	recipe lab-collision
	measure
	static=$(($(load h1) + $(load h2)))
	recipe lab-adaptive
	measure
	echo "$static and then $(load h1) + $(load h2) kbit/s"
	expect "the rate of both" $(($(load h1) + $(load h2))) -ge $((static * 3 / 2))

	# Flows that start and stop make adaptive routing move the others.
	NO_GRH=1 flows h1 "$(gid h1)" h3 "$(gid h3)" 2,2,2 {write,send,read},timeout=20{,\,phases=1}
	clean
}

#@ timeout=240
test_router() {
	open_lab
	recipe lab-router
	ROUTERS="$(next_hop a b) $(next_hop b a)" traffic a "$(gid a)" b "$(gid b)" \
		transfer.{every_opcode,lengths_at_mtu_4096} router.'*'
	shows "^r: ports 2" shca router
	SM_LOG=a.log expect_quiet_sm
	SM_LOG=b.log expect_quiet_sm
	clean
}

#@ timeout=240
test_vports() {
	open_lab
	recipe lab-vports >printed
	expect "the ways that are closed" "$(grep -cE '^(not|nor) in' printed)" -eq 2
	expect "the LIDs" "$(for each in h1 h2 red blue; do lid $each; done | sort -u | wc -l)" -eq 4
	shows '^Switch.*"h1-sw1"' ibnetdiscover -C h2
	clean
	eventually not exists red
}

#@ timeout=240
test_errors() {
	open_lab
	recipe lab-errors >printed
	shows "^PortFECCorrectableBlockCtr:\.+[1-9]" cat printed
	shows "^PortFECUncorrectableBlockCtr:\.+0$" cat printed
	shows "^SymbolErrorCounter:\.+[1-9]" cat printed
	shows "^PortRcvErrors:\.+[1-9]" cat printed
	expect "the times that it retrained" "$(port_file h2 counters/link_error_recovery)" -gt 0
	clean
}
