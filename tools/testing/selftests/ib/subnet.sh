# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# InfiniBand subnets on one host, as OpenSM and the diagnostic tools see them.

test_link_states() {
	adapters ia ib
	state_is DOWN ia ib
	shows "Physical state: Polling" ibstat ia
	shca cable add ia ib
	state_is INIT ia ib

	# No data passes before both ends are Active.
	activate ia 1
	ibportstate -C ib -D 0 1 lid 2 arm >/dev/null
	not perfquery -C ia -t 100 2 1
	ibportstate -C ib -D 0 1 active >/dev/null
	perfquery -C ia 2 1 >/dev/null

	shca cable delete ia
	state_is DOWN ia ib
}

test_back_to_back() {
	back_to_back
	ib_traffic
	expect_quiet_sm
}

#@ main
test_recipe() {
	once load_core
	recipe ib-subnet
	eventually state_is ACTIVE ia ib
	recipe ib-try
	kill -KILL "$(</run/opensm.pid)"
	eventually not test -e "/proc/$(</run/opensm.pid)/fd/0"
	rm /run/opensm.pid
}

test_tools() {
	local a b s1 s2

	two_switches
	a=$(lid ia) b=$(lid ib) s1=$(switch_lid s1) s2=$(switch_lid s2)
	expect "how many LIDs there are" "$(printf '%s\n' "$a" "$b" "$s1" "$s2" "$(lid ic)" "$(lid id)" |
		sort -u | grep -cvx 0)" -eq 6

	expect "what ibstat says" "$(ibstat ib 1 | grep -cE "State: Active|LinkUp|Rate: 200$|Base lid: $b$|\
SM lid: $a$|Port GUID: $(guid ib)|Link layer: InfiniBand")" -eq 7
	shows "port_lid:\s+$b$" ibv_devinfo -d ib
	shows "active_mtu:\s+4096" ibv_devinfo -d ib
	shows "sm lid $a sm guid $(printf %#x "$(guid ia)"),.* SMINFO_MASTER" sminfo -C ib
	shows "^Guid:\.+$(guid ib)" smpquery -C ia nodeinfo "$b"
	shows "^Guid:\.+$(guid ib)" smpquery -C ia -D nodeinfo 0,1,3,1
	shows "^Guid:\.+$(guid ib)" smpquery -C ia -c nodeinfo "$s1" 0,3,1
	shows "^LocalPort:\.+3" smpquery -C ia nodeinfo "$s2"
	shows "Description:\.+s2$" smpquery -C ia nodedesc "$s2"
	shows "^LinearFdbTop:\.+6" smpquery -C ia switchinfo "$s1"
	shows "^ +0: 0xffff 0x0000" smpquery -C ia pkeys "$b"
	expect "the SA's nodes" "$(saquery -C ib | grep -c '^NodeRecord')" -eq 6
	shows "mtu\.+0x85" saquery -C ib --src-to-dst "$b:$a"

	ibnetdiscover -C ib >/tmp/topology
	expect "the adapters and switches" "$(grep -c ^Ca /tmp/topology) $(grep -c ^Switch /tmp/topology)" = "4 2"
	shows "^\[1\]\s+\"H-$(guid ib | cut -c 3-)\"\[1\].* lid $b 4xHDR" cat /tmp/topology
	iblinkinfo -C ia --switches-only >/tmp/links
	shows "^ +$s1 +3\[.* 4X +53.125 Gbps Active/ +LinkUp\)==> +$s2 +3\[" cat /tmp/links
	expect "the empty ports" "$(grep -c 'Down/ Polling' /tmp/links)" -eq 10
	shows "ports 8 \"s2\" base port 0 lid $s2 " ibswitches -C ia
	shows "^$(printf 0x%04x "$b") 003 " ibroute -C ia "$s1"
	shows "^$(printf 0x%04x "$b") 001 " ibroute -C ia "$s2"
	expect "the route" "$(ibtracert -C ia "$a" "$b" | grep -o '^\[.\] -> [a-z]*' | xargs)" = \
		"[1] -> switch [3] -> switch [1] -> ca"

	ibping -C ib -S &
	eventually ibping -C ia -c 1 -t 200 "$b" >/dev/null
	shows "3 received, 0% packet loss" ibping -C ia -f -c 3 "$b"
	shows " 6 nodes checked, 0 bad nodes" ibqueryerrors -C ia
	expect_quiet_sm
}

# With no subnet manager nothing else is sent, and a port's queries to itself stay inside it.
test_counters() {
	adapters ia ib
	shca cable add ia ib
	activate ia 1
	activate ib 2

	# Each datagram has 8 + 12 + 8 + 1024 + 4 bytes.
	by_lid ibv_ud_pingpong -s 1024 -n 100 >/dev/null
	expect "the packets" "$(perf_counter PortXmitPkts 1 1) $(perf_counter PortRcvPkts 1 1)" = "100 100"
	expect "the words" "$(perf_counter PortXmitData 1 1)" -eq 26400
	expect "the words in sysfs" "$(port_file ib counters/port_rcv_data)" -eq 26400
	perfquery -C ia -R 1 1
	expect "the cleared words" "$(perf_counter PortRcvData 1 1)" -eq 0
	expect "the words in 64 bits" "$(perf_counter PortRcvData -x 1 1)" -eq 26400
}

test_errors() {
	local s1 all

	one_switch
	s1=$(switch_lid s1)
	all=$(($(perf_counter PortRcvPkts "$s1" 1) + $(perf_counter PortRcvPkts "$s1" 2)))
	expect "the packets of all ports" "$(perf_counter PortUnicastRcvPkts -x -a "$s1")" -gt "$all"

	not smpquery -C ia -t 50 nodeinfo 77 2>/dev/null
	not ibqueryerrors -C ia >/tmp/errors
	shows "port 1: \[PortRcvSwitchRelayErrors == [1-9]" cat /tmp/errors
}

link_is() {
	has_come_to_give "map(.state, .width, .speed) == [$1]" shca -j cable show ib
}

test_port_state() {
	local s1

	one_switch
	s1=$(switch_lid s1)
	watch_events ib
	ibportstate -C ia "$s1" 2 disable >/dev/null
	expect_event PORT_ERR
	expect "the switch's port" "$(port_field PhysLinkState "$s1" 2)" = Disabled
	shows "Physical state: Polling" ibstat ib

	# OpenSM learns of these changes only through trap 128.
	ibportstate -C ia "$s1" 2 enable >/dev/null
	expect_event PORT_ACTIVE
	ibportstate -C ia "$s1" 2 width 1 espeed 1 >/dev/null
	link_is '"ACTIVE", "4x", "HDR"'
	ibportstate -C ia "$s1" 2 reset >/dev/null
	eventually link_is '"ACTIVE", "1x", "FDR"'
	expect "the rate" "$(port_file ib rate)" = "14 Gb/sec (1X FDR)"
	ibportstate -C ia "$s1" 2 width 3 speed 3 espeed 30 reset >/dev/null
	eventually link_is '"ACTIVE", "4x", "DDR"'
	expect "the times down" "$(perf_counter LinkDownedCounter "$s1" 2)" -eq 3
	not ibportstate -C ia "$s1" 2 width 8 &>/dev/null
	ib_traffic

	# The SMP's response must leave before the reset takes its link down.
	ibportstate -C ia "$(lid ib)" 1 reset >/dev/null
	expect_event PORT_ERR
	eventually state_is ACTIVE ib
	shows "num:128 " cat "$SM_LOG"
}

test_widths_and_speeds() {
	local each width speed rate

	adapters ia ib
	build "link set ia width 12x speed XDR" "cable add ia ib"
	link_is '"INIT", "4x", "HDR"'
	for each in "1x SDR 2.5" "2x QDR 20" "8x EDR 200" "4x NDR 400"; do
		read -r width speed rate <<<"$each"
		shca link set ib width "$width" speed "$speed"
		expect "the rate" "$(port_file ia rate)" = "$rate Gb/sec (${width^^} $speed)"
	done
	shca link set ib width 12x speed XDR
	link_is '"INIT", "12x", "XDR"'
	shows "^LinkSpeedExtActive2:\.+212.5 Gbps" smpquery -C ia -D portinfo 0,1

	ibportstate -C ia -D 0 1 width 1 >/dev/null
	ibportstate -C ib -D 0 1 width 2 reset >/dev/null
	link_is '"DOWN", null, null'
	shca link set ia width 12x
	link_is '"INIT", "4x", "XDR"'
}

test_management_key() {
	local b

	SM_CONFIG=$'m_key 0x1234\nm_key_protection_level 2\nm_key_lease_period 600' one_switch
	b=$(lid ib)
	not smpquery -C ia -t 50 portinfo "$b" 2>/dev/null
	not smpquery -C ia -t 50 -y 0x1235 nodeinfo "$(switch_lid s1)" 2>/dev/null
	expect "the violations" "$(port_field MkeyViolations -y 0x1234 "$b")" -ge 1
	expect "the key" "$(port_field Mkey -K -y 0x1234 "$b")" = 0x0000000000001234
	ib_traffic
	eventually grep -q 'num:256' "$SM_LOG"
}

# has_pkey DEVICE KEY
has_pkey() {
	grep -qx "$2" "/sys/class/infiniband/$1/ports/1/pkeys"/*
}

# talks FROM TO: succeeds if UD datagrams pass in the partition at P_Key index 1.
talks() {
	local server status=0

	start_server timeout 5 ib_send_lat -c UD -F -n 5 -d "$2" --pkey_index 1
	eventually listening 18515
	timeout 5 ib_send_lat -c UD -F -n 5 -d "$1" --pkey_index 1 127.0.0.1 &>/dev/null || status=1
	wait "$server" || true
	return $status
}

test_partitions() {
	adapters ia ib ic id
	printf 'Default=0x7fff : ALL=full;\nred=0x1 : %s=full, %s=limited, %s=limited;\nblue=0x2 : %s=full;\n' \
		"$(guid ia)" "$(guid ib)" "$(guid ic)" "$(guid id)" >/tmp/partitions.conf
	build "switch add s1 ports 4" "cable add i"{a,b,c,d}" s1"
	start_sm ia --Pconfig /tmp/partitions.conf --part_enforce off
	eventually state_is ACTIVE ia ib ic id
	eventually has_pkey ia 0x8001
	eventually has_pkey ib 0x0001

	talks ia ib
	not talks ic ib
	not talks id ia
	expect "the violations at ib" "$(port_field PkeyViolations "$(lid ib)")" -eq 1
	shows "bad_pkey_cntr:\s+0x1$" ibv_devinfo -v -d ia
	not shca -j doctor ib >/tmp/findings
	gives "any(.check == \"pkey-mismatch\" and (.cause | test(\"from LID $(lid ic)\")))" cat /tmp/findings
	eventually grep -q 'num:257' "$SM_LOG"
	ib_traffic ud.wrong_qkey_is_dropped
	eventually grep -q 'num:258' "$SM_LOG"
}

test_lmc_and_prefix() {
	local b

	SM_CONFIG="subnet_prefix 0xfec0000000000007" one_switch --lmc 2
	b=$(lid ib)
	expect "the LMC" "$(port_file ib lid_mask_count)" -eq 2
	shows "^Guid:\.+$(guid ib)" smpquery -C ia nodeinfo $((b + 3))
	expect "the packets" "$(perf_counter PortRcvPkts $((b + 2)) 1)" -gt 0
	eventually grep -q ^fec0:0000:0000:0007: /sys/class/infiniband/ib/ports/1/gids/0
	shows "subnet_prefix fec0:0000:0000:0007 " rdma link show ib/1
	traffic ia "$(gid ia)" ib "$(gid ib)" transfer.every_opcode ud.reply_to_the_sender
	expect_quiet_sm
}

is_known_as_manager() {
	[[ $(saquery -C ia -s) =~ EndPortLid\.+$(lid "$1")$'\n' ]]
}

describes() {
	[[ $(saquery -C ia "$(lid ib)") == *"$1"* ]]
}

test_trap_144_and_reregistration() {
	one_switch
	echo -n "a new name" >/sys/class/infiniband/ib/node_desc
	eventually describes "a new name"

	# Holding the issm file open sets the port's IsSM capability.
	exec {issm}</dev/infiniband/issm1
	eventually is_known_as_manager ib
	exec {issm}<&-

	stop_sm
	watch_events ib
	start_sm ia
	expect_event CLIENT_REREGISTER
}

# port_to SWITCH LID: prints the switch's output port for that LID.
port_to() {
	ibroute -C ia -n "$(switch_lid "$1")" "$2" "$2" | awk '/^0x/ { print $2 + 0 }'
}

#@ cpus=4 timeout=240
test_reroute() {
	local port before

	two_switches
	shca cable add s1/4 s2/4
	eventually has_come_to_give '.[0].state == "ACTIVE"' shca -j cable show s1/4
	port=$(port_to s1 "$(lid ib)")

	coproc NO_GRH=1 ib_verbs stream.until_told
	eventually counter_is ib rx_bytes -gt 2000000
	shca cable delete "s1/$port"
	before=$(counter ib rx_bytes)
	eventually counter_is ib rx_bytes -gt $((before + 2000000))
	echo >&"${COPROC[1]}"
	wait "$COPROC_PID"
	expect "the port that is now in use" "$(port_to s1 "$(lid ib)")" -eq $((7 - port))
	expect_counter ia retransmitted_packets -gt 0
}

# Three switches form a ring, and their LFTs send packets for ib around it forever.
test_forwarding_loop() {
	local n b

	adapters ia ib
	build "switch add s"{1,2,3}" ports 4" "cable add s1/1 s2/2" "cable add s2/1 s3/2" \
		"cable add s3/1 s1/2" "cable add ia s1/3" "cable add ib s1/4"
	start_sm ia
	eventually state_is ACTIVE ia ib
	b=$(lid ib)
	for n in 1 2 3; do
		ibroute -C ia "$(switch_lid "s$n")"
	done | sed "s/^$(printf 0x%04x "$b") .../$(printf 0x%04x "$b") 001/" >/tmp/tables
	stop_sm
	start_sm ia --routing_engine file --lfts_file /tmp/tables
	expect "the port for ib" "$(port_to s1 "$b")" -eq 1

	perfquery -C ia -R "$(switch_lid s1)" 1
	not smpquery -C ia -t 50 nodeinfo "$b" 2>/dev/null
	expect "the discards" "$(perf_counter PortXmitDiscards "$(switch_lid s1)" 1)" -ge 1

	# Repeat with injected faults, since tapped packets take another code path.
	build "fault add s"{1,2,3}"/1 duplicate count 20"
	not smpquery -C ia -t 50 nodeinfo "$b" 2>/dev/null
	gives 'all(.hits == 20)' shca -j fault
}

test_guids() {
	local first

	adapters ia ib
	first="$(guid ia) $(guid ib)"
	expect "the second GUID" "$(guid ib)" != "$(guid ia)"
	rmmod shca
	adapters ib ia
	expect "the GUIDs of the same names" "$(guid ia) $(guid ib)" = "$first"
}

# Removes an adapter before its switch, and a switch before its adapters, with an SM and IPoIB up.
test_removal() {
	two_switches
	ipoib_pair
	ping -q -f -I "$(ipoib_of ia)" "$B" &>/dev/null &
	rdma link delete ic
	shca switch delete s2
	state_is DOWN ib id
	gives 'map([.dev, .peer_dev]) == [["ia", "s1"]]' shca -j cable
	rmmod shca
	expect "the parents left" "$(find /sys/devices -maxdepth 1 -name 'shca.*')" = ""
}

# Without an SM, the RDMA core would wait 12 s for each multicast group that IPoIB leaves.
test_removal_without_a_manager() {
	local start

	back_to_back
	ipoib_pair
	stop_sm
	start=$SECONDS
	rdma link delete ib
	rdma link delete ia
	expect "the seconds that it took" $((SECONDS - start)) -lt 10
}

test_namespace_goes() {
	two_hosts
	assign a va "$A" "$A6"
	on a rdma link add ia type shca_ib netdev va
	printf '%s\n' "switch add s1 ports 2" "cable add ia s1" "cable add s1 remote $B" | on a shca -batch -
	gives '. == []' shca -j switch
	refuses 1 "no such switch" shca switch delete s1
	ip netns delete a
	eventually not exists ia
	eventually not test -e /sys/class/net/va
}
