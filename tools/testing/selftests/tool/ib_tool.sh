# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The shca tool on InfiniBand.

test_show() {
	one_switch
	shows "^ib: type shca_ib netdev lo state ACTIVE rate 4x HDR mtu 4096 pkeys 0xffff$" shca link
	shows "^    guid $(guid ib) lid $(lid ib) sm-lid $(lid ia) supports 4x HDR$" shca link show ib
	shows "^s1: ports 4$" shca switch
	shows "^s1/2 ib/1: state ACTIVE rate 4x HDR$" shca cable show s1
	gives 'map([.dev, .port, .peer_dev, .peer_port]) == [["ia", 1, "s1", 1], ["ib", 1, "s1", 2]]' \
		shca -j cable
	gives 'map(.type) | sort == ["GSI", "SMI"]' shca -j qp show ib

	coproc NO_GRH=1 ib_verbs stream.until_told
	eventually has_come_to_give "any(.peer_lid == $(lid ib))" shca -j qp show ia
	shows "^    to lid $(lid ib) qp " shca qp show ia
	echo >&"${COPROC[1]}"
	wait "$COPROC_PID"
}

# The cables of these switches do not fit in one netlink dump message.
test_largest_switch() {
	local n

	adapters ia
	{
		printf 'switch add %s ports 254\n' s1 s2 s3 s4
		for n in {1..253}; do
			printf 'cable add s1/%d s2/%d\ncable add s3/%d s4/%d\n' "$n" "$n" "$n" "$n"
		done
		echo "cable add ia s1"
	} | shca -batch -
	gives 'length == 507 and (unique | length) == 507' shca -j cable
	build "switch delete s"{3,4}
	start_sm ia
	eventually state_is ACTIVE ia
	expect "the last port" "$(port_field LinkState "$(switch_lid s1)" 254)" = Active
	expect_quiet_sm
}

test_refusals() {
	local status command message before

	pair
	adapters ia ib ic
	build "switch add s1 ports 2 guid 0x77" "cable add ia s1" "cable add ib s1" "cable add ic remote $B"
	before=$(shca -j cable && shca -j switch && shca -j link)
	while IFS='|' read -r status command message; do
		# shellcheck disable=SC2086 # split into words on purpose
		refuses "$status" "$message" shca $command
	done <<-EOF
		2|switch add s2|expected ports
		2|switch add s2 ports 255|a number of ports from 1 to 254
		2|switch add s/2 ports 2|with no /
		2|switch add s2 ports 2 width 3x|expected 1x, 2x, 4x, 8x or 12x
		1|switch add s1 ports 2|that switch exists
		1|switch add s1 ports 3|has that name
		1|switch add ia ports 3|has that name
		1|switch add s2 ports 3 guid 0x77|has that GUID
		1|switch delete ia|no such switch
		1|switch show ia|no such switch
		1|link add s1 type shca_ib netdev lo|or a switch, has that name
		2|cable add ia|ends early
		2|cable add s1/0 ia|a port from 1 to 254
		2|cable add s1/x ia|the number of a port
		2|cable add ia remote nowhere|an IPv4 or IPv6 address
		2|cable add ia remote $B from $A6|of the peer's family
		1|cable add ia s1|ia to s1: that cable exists
		1|cable add ia ib|has a cable already
		1|cable add s1 s1|no free port
		1|cable add s1/3 ia|no such port
		1|cable add ra ia|no such switch or InfiniBand adapter
		1|cable add ic remote $B|that cable exists
		1|cable add s1 remote $B id 0|has that ID
		1|cable add s1 remote 224.0.0.1|the address of one host
		1|cable delete s1|name the switch's port
		1|link set ia pkeys 0xffff|the subnet manager sets
		1|link set ia answer off|is for RoCE
		1|link set ra speed SDR|is for InfiniBand
		1|probe ia $B|use ibping
		1|fault add s1/1 rnr|for a device, not a cable
		1|fault add s1/9 drop|no such port
	EOF
	refuses 1 "not permitted" as_nobody 0 shca switch add s2 ports 2
	refuses 1 "not permitted" as_nobody 0 shca cable delete ia
	refuses 1 "CAP_NET_ADMIN" as_nobody 0 shca fault add s1/1 drop
	refuses 1 "CAP_NET_ADMIN" as_nobody 0 shca capture s1/1 -w /tmp/never
	expect "the fabric" "$(as_nobody 0 shca -j cable && shca -j switch && shca -j link)" = "$before"
}

test_capture() {
	adapters ia ib
	build "switch add s1 ports 2" "cable add ia s1" "cable add ib s1"
	start_recording ia "$SCRATCH/wire.pcap"
	start_sm ia
	eventually state_is ACTIVE ia ib
	ib_traffic transfer.every_opcode ud.immediate_data
	traffic ia "$(gid ia)" ib "$(gid ib)" ud.immediate_data error.unknown_rkey
	stop_recording

	start_recording s1/2 "$SCRATCH/cable.pcap"
	by_lid ibv_ud_pingpong -n 10 >/dev/null
	stop_recording
}

# fields FILTER FIELD: prints the field's distinct values in the matching packets.
fields() {
	tshark -r "$SCRATCH/wire.pcap" -Y "$1" -T fields -e "$2" | sort -un | xargs
}

after_capture() {
	"$SELFTESTS/native.py" check "$SCRATCH/wire.pcap"
	"$SELFTESTS/native.py" check "$SCRATCH/cable.pcap"
	expect "the datagrams on the cable" "$(tshark -r "$SCRATCH/cable.pcap" -Y '!infiniband.mad' | wc -l)" -eq 20
	expect_none "malformed" '_ws.malformed || !infiniband.lrh'
	expect "the RC opcodes" "$(fields 'infiniband.bth.opcode < 18' infiniband.bth.opcode)" = "$(seq -s ' ' 0 17)"
	expect "the opcodes with a GRH" "$(fields 'infiniband.grh && infiniband.deth' infiniband.bth.opcode)" = 101
	expect "the QP of PortInfo" "$(fields infiniband.portinfo.lid infiniband.bth.destqp)" = 0x000000
}

test_faults() {
	local s1

	one_switch
	s1=$(switch_lid s1)
	build "fault add s1/2 drop every 7 count 5 opcode write,send" "fault add s1/1 corrupt count 2 dir rx opcode write" \
		"fault add ib/1 reorder every 5 count 5" "fault add ia duplicate every 3 count 3 dir tx"
	ib_traffic transfer.{every_opcode,lengths_at_mtu_1024}
	gives 'map([.dev, .hits]) == [["ia", 3], ["ib/1", 5], ["s1/1", 2], ["s1/2", 5]]' shca -j fault
	expect_counter ib drop_bad_icrc -ge 1
	expect "the errors" "$(perf_counter PortRcvErrors "$(lid ib)" 1)" -eq "$(counter ib drop_bad_icrc)"

	shca fault add s1/2 port-down
	state_is DOWN ib
	shca fault clear s1/2
	eventually state_is ACTIVE ib
	shca fault add ib port-down
	expect "the switch's port" "$(port_field LinkState "$s1" 2)" = Down
	shca fault clear ib
	eventually state_is ACTIVE ib

	# Deleting a switch must free the packets that a fault is still delaying.
	shca fault add s1/1 delay 10s
	not smpquery -C ia -t 20 nodeinfo "$s1" 2>/dev/null
	shca switch delete s1
}

# finds CHECK...: shca doctor must report exactly those problems, each with a fix.
finds() {
	not shca -j doctor >/tmp/findings
	gives "(map(.check) | unique | join(\" \")) == \"$*\" and all(.fix != null)" cat /tmp/findings
}

test_doctor() {
	adapters ia ib
	finds no-cable
	shca cable add ia ib
	finds no-subnet-manager
	ibportstate -C ia -D 0 1 disable >/dev/null
	finds port-disabled
	shca link set ia speed HDR
	shca fault add ib port-down
	finds fault-injected link-down
	shca fault clear ib
	start_sm ia
	eventually state_is ACTIVE ia ib
	shows "No problem found" shca doctor
	shca fault add ib/1 drop 1%
	finds fault-injected
}

test_udev_rule() {
	pair
	adapters ia
	install -D -t /run/udev/rules.d "${BASH_SOURCE%/testing/*}/shca/76-shca.rules"
	shows "rdma-load-modules@infiniband" udevadm test /sys/class/infiniband/ia
	[[ $(udevadm test /sys/class/infiniband/ra 2>&1) != *@infiniband* ]]
	rm -r /run/udev
}

# Files that users have written must go on working, so never change this one.
FABRIC="switch add s1 ports 8 width 4x speed EDR guid 0x1001
switch add s2 ports 8
link add ia type shca_ib netdev lo
link add ib type shca_ib netdev va
link set ib width 1x
cable add ia s1
cable add s2/8 ib
cable add s1/7 s2/7
cable add s1 remote 192.0.2.9 id 3
"

expect_fabric() {
	eventually has_come_to_give 'map([.dev, .port, .peer_dev // .peer, .width, .speed]) == [
		["s1", 1, "ia", "4x", "EDR"], ["s1", 2, "192.0.2.9", null, null], ["s1", 7, "s2", "4x", "EDR"],
		["s2", 8, "ib", "1x", "HDR"]]' shca -j cable
}

test_configuration() {
	once load_core
	printf %s "$FABRIC" >/tmp/conf
	shca -watch -batch /tmp/conf &
	eventually has_come_to_give 'length == 3' shca -j cable
	for _ in 1 2; do
		cable
		expect_fabric
		ip link delete va
		eventually not exists ib
	done
	stop_jobs

	rmmod shca
	cable
	refuses 2 '^shca: -:10: found "s3/1", expected a device that exists' \
		shca -batch - <<<"${FABRIC}cable add s1 s3/1"
	[[ ! -e /sys/module/shca ]]
	shca -batch /tmp/conf
	shca -batch /tmp/conf
	expect_fabric
}
