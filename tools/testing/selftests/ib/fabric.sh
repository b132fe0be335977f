# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Topology files, and the nodes and cables that they are made of.

# Users keep such files, so never change DISCOVERED or SIMULATED.
DISCOVERED='#
# Topology file: generated on Mon Dec 28 10:00:00 2026
#
# Initiated from node 0a1b2c0300aa0010 port 0a1b2c0300aa0011

Non-Chassis Nodes

vendid=0x2c9
devid=0xd2f0
sysimgguid=0xa1b2c0300bb00f0
switchguid=0xa1b2c0300bb00f0(a1b2c0300bb00f0)
Switch	41 "S-0a1b2c0300bb00f0"		# "MF0;top "A":Q/U1" enhanced port 0 lid 9 lmc 0
[1]	"H-0a1b2c0300aa0010"[1](a1b2c0300aa0011) 		# "node1 HCA-1" lid 21 4xEDR
[2][ext 5]	"H-0a1b2c0300aa0010"[2](a1b2c0300aa0012) 		# "node1 HCA-1" lid 22 1xFDR10
[7]	"H-0a1b2c0300cc00e0"[1](a1b2c0300cc00e0) 		# "Some Adapter" lid 23 2xHDR
[41]	"H-0a1b2c0300dd00e0"[1](a1b2c0300dd00e0) 		# "Some Adapter" lid 24 4xHDR

vendid=0x2c9
devid=0x1017
sysimgguid=0xa1b2c0300aa0013
caguid=0xa1b2c0300aa0010
Ca	2 "H-0a1b2c0300aa0010"		# "node1 HCA-1"
[1](a1b2c0300aa0011) 	"S-0a1b2c0300bb00f0"[1]		# lid 21 lmc 0 "MF0;top "A":Q/U1" lid 9 4xEDR
[2](a1b2c0300aa0012) 	"S-0a1b2c0300bb00f0"[2][ext 5]		# lid 22 lmc 0 "MF0;top "A":Q/U1" lid 9 1xFDR10

caguid=0xa1b2c0300cc00e0
Ca	1 "H-0a1b2c0300cc00e0"		# "Some Adapter"
[1](a1b2c0300cc00e0) 	"S-0a1b2c0300bb00f0"[7]		# lid 23 lmc 0 "MF0;top "A":Q/U1" lid 9 2xHDR

caguid=0xa1b2c0300dd00e0
Ca	1 "H-0a1b2c0300dd00e0"		# "Some Adapter"
[1](a1b2c0300dd00e0) 	"S-0a1b2c0300bb00f0"[41]		# lid 24 lmc 0 "MF0;top "A":Q/U1" lid 9 4xHDR
'
SIMULATED='Switch 8 "Core"
[1] "One"[2] w=1
[3] "Core"[4] s=4 e=2

hcaguids=0x7000
Hca 2 "One"
[2] "Core"[1]
speed=2
Hca 1 "Two"
[1] "Core"[8]
'

# Prints what the tool shows of the fabric, without traffic counts.
listing() {
	shca fabric show interval 1ms
}

expect_nothing_left() {
	expect "what is left" "$(listing)" = ""
}

test_discovered() {
	local top=MF0-top--A--Q-U1

	once load_core
	shows "^devices node1-HCA-1 H-0a1b2c0300cc00e0$" shca fabric up - <<<"$DISCOVERED"
	diff - <(listing) <<-EOF
		$top: switch ports 41 guid 0x0a1b2c0300bb00f0 lid 9 "MF0;top "A":Q/U1"
		node1-HCA-1: device ports 2 guid 0x0a1b2c0300aa0010 lid 21 "node1 HCA-1"
		H-0a1b2c0300cc00e0: device ports 1 guid 0x0a1b2c0300cc00e0 lid 23 "Some Adapter"
		H-0a1b2c0300dd00e0: host ports 1 guid 0x0a1b2c0300dd00e0 lid 24 "Some Adapter"
		$top/1 node1-HCA-1/1: state INIT rate 4x EDR
		$top/2 node1-HCA-1/2 width 1x speed QDR: state INIT rate 1x QDR
		$top/7 H-0a1b2c0300cc00e0/1: state INIT rate 2x HDR
		$top/41 H-0a1b2c0300dd00e0/1: state INIT rate 4x HDR
	EOF
	shows "^node1-HCA-1/2: type shca_ib netdev lo state INIT rate 1x QDR" shca link

	# OpenSM keeps the LIDs that it finds.
	start_sm H-0a1b2c0300cc00e0
	ibnetdiscover -C node1-HCA-1 >/tmp/found
	diff <(grep '^\[' <<<"$DISCOVERED" | sed 's/FDR10/QDR/; s/.ext 5.//' | sort) <(grep '^\[' /tmp/found | sort)
	shows "^sysimgguid=0xa1b2c0300aa0013$" cat /tmp/found
	shows "^PortRcvPkts:\.+[1-9]" perfquery -C node1-HCA-1 24 1
	expect_quiet_sm
	stop_sm

	shca switch add mine ports 2
	shca fabric down
	gives '[.nodes[].dev] == ["mine"]' shca -j fabric
}

test_simulated() {
	shca fabric up - hosts Two delay 1ms <<<"$SIMULATED"
	diff - <(listing) <<-EOF
		Core: switch ports 8 guid 0x0000000000200000 lid 0 "Core"
		One: host ports 2 guid 0x0000000000007000 lid 0 "One"
		Two: device ports 1 guid 0x0000000000007003 lid 0 "Two"
		Core/1 One/2 delay 1ms: state INIT rate 1x SDR
		Core/3 Core/4 delay 1ms: state INIT rate 4x EDR
		Core/8 Two/1 delay 1ms: state INIT rate 4x DDR
	EOF
}

test_spellings() {
	local plain change

	shca fabric up - <<<"$DISCOVERED"
	plain=$(listing)
	for change in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/$/ # a "note"/; 3i# Switch 1 "x"' 's/\t/  /g; s/^/ /' \
		's/^\[/\n[ /; s/=/ = /; s/"\[/" [/' 's/0x[0-9a-f]*/\U&/; /^\[/s/a1b2c[0-9a-f]*/\U&/g'; do
		shca fabric down
		sed "$change" <<<"$DISCOVERED" | shca fabric up -
		expect "the fabric after $change" "$(listing)" = "$plain"
	done
	shca fabric down
	printf %s "${DISCOVERED%$'\n'}" | tr '\n' '\r' | shca fabric up -
	expect "the fabric with no LF" "$(listing)" = "$plain"
}

test_wrong_files() {
	local text message

	modprobe shca
	while IFS='|' read -r text message; do
		printf %b "$text" >/tmp/net
		refuses 2 "^shca: (/tmp/net:)?$message" shca fabric up /tmp/net
	done <<-'EOF'
		|1: the file has no node
		# nothing\nSwich 4 "s"|2: found "Swich 4 "s"", expected Switch, Ca
		Switch 255 "s"|1: found "255 "s"", expected a number of ports from 1 to 254
		Switch 4 "s|1: the name has no closing quote
		Switch 4 "s" big|1: found "big", expected a comment
		[1] "s"[1]|1: a port comes before the first node
		Switch 4 "s"\r\n[5] "s"[1]|2: found .*expected a port from 1 to 4
		Switch 4 "s"\n[1] "s"[2|2: the line ends early, expected ]
		Switch 4 "s"\n[1] "h"[1]|2: there is no node "h"
		Switch 4 "s"\n[1] "h"[2]\nCa 1 "h"|2: "h" has no port 2: line 3 gives it 1
		Switch 4 "s"\n[1] "s"[1]|2: the cable has both its ends in one port
		Switch 4 "s"\n[1] "s"[2]\n[1] "s"[3]|3: that port is listed in line 2 already
		Switch 4 "s"\n[1] "h"\n[2] "h"\nCa 1 "h"|3: line 2 gives port 1 of "h" another cable
		Switch 4 "s"\n[1] "h"\nCa 1 "h"\n[1] "s"[2]|2: line 4 gives port 1 of "h" another cable
		Switch 4 "s"\nCa 1 "s"|2: line 1 has a node "s" already
		caguid=5\nCa 1 "a"\ncaguid=5\nCa 1 "b"|4: the node GUID 0x5 belongs to "a" of line 2
		Ca 2 "a"\n[1](7) "a"[2]\n[2](7) "a"[1]|3: the port GUID 0x7 belongs to "a"
		caguid=0x11112222333344445|1: found .*expected a GUID
		Switch 4 "s"\n[1] "s"[2] w=32|2: found "32", expected a set of widths
		Switch 4 "s"\n[1] "s"[2] # "s" lid 0 3xHDR|2: a link has 1, 2, 4, 8 or 12 lanes
		include "other"|1: ibsim's include, module, do and aliases are not supported
		S\0w\0|cannot read /tmp/net: it has NUL bytes
	EOF
	seq -f 'Ca 1 "h%g"' 49152 >/tmp/net
	refuses 2 ":49152: a fabric has at most 49151 nodes" shca fabric up /tmp/net
	refuses 2 "larger than 64 MiB" shca fabric up /dev/zero
	refuses 2 "cannot read /tmp/none: No such file" shca fabric up /tmp/none
	refuses 2 'found "Core", expected all, none, or the name of a host' \
		shca fabric up - hosts One,Core <<<"$SIMULATED"
	expect_nothing_left
}

test_nothing_is_left_behind() {
	local before

	shca switch add Two ports 2
	before=$(listing)
	refuses 1 "^shca: -:9: Two: a device or another node has that name" shca fabric up - <<<"$SIMULATED"
	refuses 1 "^shca: -:6: One: there is no such interface" shca fabric up - netdev none <<<"$SIMULATED"
	refuses 1 "not permitted" as_nobody 0 shca fabric up - <<<"$SIMULATED"
	expect "the fabric" "$(listing)" = "$before"
	not exists One
}

test_interrupted() {
	local builder

	shca fabric generate fat-tree 2000 >/tmp/net
	shca fabric up /tmp/net &
	builder=$!
	eventually exists h1
	kill $builder
	not wait $builder
	expect_nothing_left

	shca fabric generate fat-tree 100 >/tmp/net
	shows "Adding nodes and cables: [0-9]+ of 332 " script -qec "shca fabric up /tmp/net" /dev/null
}

# shape HOSTS SWITCHES CABLES ENGINE WORD...: generates a fabric from the words, checks its counts,
# and routes it with ENGINE.
shape() {
	shca fabric generate "${@:5}" >/tmp/net
	gives "[.hosts, .switches, .cables] == [$1, $2, $3]" shca -j fabric up /tmp/net hosts "h1,h$1"
	start_sm h1 --routing_engine "$4"
	shows "$4 tables configured on all switches" cat "$SM_LOG"
	NO_GRH=1 traffic h1 "$(gid h1)" "h$1" "$(gid "h$1")" transfer.every_opcode
	expect_quiet_sm
	stop_sm
	shca fabric down
}

#@ timeout=240
test_generators() {
	once load_core
	shape 15 20 47 ftree fat-tree 15 radix 4
	shape 24 24 96 dor torus 4x3x2
	shape 6 3 9 minhop ring 3 hosts 2 width 1x speed QDR
	shape 504 2 506 minhop ring 2 hosts 252
	refuses 2 "at most 16 hosts, or a larger radix" shca fabric generate fat-tree 17 radix 4
	refuses 2 "an even number of ports" shca fabric generate fat-tree 17 radix 5
	refuses 2 "up to three sizes" shca fabric generate torus 2x2x2x2
	refuses 2 "at most 49151 nodes" shca fabric generate torus 100x100x100
}

test_drawing() {
	one_switch
	build "switch add 'a\"b' ports 2" "cable add s1 'a\"b'" "fault add s1/3 port-down" "cable set ib rate 10mbit"
	coproc NO_GRH=1 ib_verbs stream.until_told
	eventually counter_is ib rx_bytes -gt 100000
	shca fabric show draw /tmp/fabric.svg interval 1s
	shows 'stroke="red" stroke-dasharray' cat /tmp/fabric.svg
	shows '>[0-9.]+[km]bit</text>' cat /tmp/fabric.svg
	shows '>a&quot;b</text>' cat /tmp/fabric.svg
	shows '^ib/1 s1/2 rate 10mbit: state ACTIVE rate 4x HDR tx ' shca fabric show interval 1s
	PATH=/none refuses 1 "install graphviz" "$(type -p shca)" fabric show draw /tmp/fabric.svg
	echo >&"${COPROC[1]}"
	wait "$COPROC_PID"
}

test_configuration() {
	once load_core
	echo "$SIMULATED" >/tmp/net
	printf '%s\n' "fabric up /tmp/net netdev va" "cable set Two rate 1gbit" "fabric set adaptive on" \
		"vport add v parent Two limit 5mbit" "router add r" "cable add r Core/7" >/tmp/conf
	shca -watch -batch /tmp/conf &
	cable
	eventually has_come_to_give '.[0].state == "INIT"' shca -j cable show r
	stop_jobs
	shca -batch /tmp/conf
	gives '.[0].adaptive' shca -j switch show Core
	gives '.[0] | .limit_bps == 1e9 and .peer_dev == "Two-sw1"' shca -j cable show Core/8
	shows "^v: limit 5mbit$" shca rate
	shca router delete r
}

test_refusals() {
	local status command message before

	one_switch
	build "link add two type shca_ib netdev lo ports 2" "vport add v parent ib" "router add r"
	stop_sm
	before=$(shca fabric | sed 's/: state.*//' && shca vport | grep weight)
	while IFS='|' read -r status command message; do
		# shellcheck disable=SC2086 # split into words on purpose
		refuses "$status" "$message" shca $command
	done <<-EOF
		2|cable set ia|expected width, speed, rate, delay, ber or fec
		2|cable set ia rate 5|a rate from 100kbit
		2|cable set ia delay 2s|a time from 1us to 1s
		2|cable set ia ber 0.5|from 1e-15 to 1e-2
		2|cable set ia ber nan|from 1e-15 to 1e-2
		2|cable set ia fec turbo|none, firecode, rs or rs544
		1|cable set s1/4 rate 1gbit|has no cable
		1|cable set two rate 1gbit|several ports
		1|cable delete v|inside an adapter
		1|cable add ib-sw1/9 s1|only at port 1
		1|switch delete ib-sw1|built into an adapter
		1|switch set ia adaptive on|no such switch
		2|link add x netdev lo ports 2|type shca_ib, with two ports
		2|router add q ports 1|from 2 to 254
		1|router delete s1|no such router
		1|router show s1|no router
		2|vport add w|expected parent
		2|vport add w parent ib weight 0|a weight from 1 to 1000
		1|vport add w parent v|no virtual port
		1|vport add w parent s1/1|must be an RDMA device
		1|vport add ia parent ib|has that name
		1|vport set ia weight 2|no virtual port
		1|vport delete ib|no virtual port
		2|fabric show draw x.txt|ends in .svg
	EOF
	for command in "cable set ia delay 1ms" "vport add w parent ia" "switch set s1 adaptive on" "router delete r"; do
		# shellcheck disable=SC2086 # split into words on purpose
		refuses 1 "not permitted" as_nobody 0 shca $command
	done
	expect "the fabric" "$(shca fabric | sed 's/: state.*//' && shca vport | grep weight)" = "$before"
}

two_ports() {
	once load_core
	build "link add i"{a,b}" type shca_ib netdev lo ports 2" "switch add s1 ports 4" \
		"cable add "{ia/1,ib/1,ia/2,ib/2}" s1"
	start_sm ia
	eventually has_come_to_give 'all(.state == "ACTIVE")' shca -j link
}

#@ timeout=240
test_two_ports() {
	two_ports
	by_lid ibv_rc_pingpong -i 2 -n 10 -c >/dev/null
	expect "the packets at port 2" "$(</sys/class/infiniband/ib/ports/2/hw_counters/rx_bytes)" -gt 40000
	expect_quiet_sm
	stop_sm
	NO_GRH=1 ib_verbs migration.'*'
}

# Runs the SM on ib. Adding the first virtual port briefly takes ia's link down, and only a trap can
# report that.
managed_by_ib() {
	adapters ia ib
	build "switch add s1 ports 4" "cable add ia s1" "cable add ib s1"
	start_sm ib
}

# rates SECONDS DEVICE...: runs a flow from each device to ib at once, and prints each rate in
# kbit/s.
rates() {
	local device

	for device in "${@:2}"; do
		: >"/tmp/$device"
		NO_GRH=1 flows "$device" "$(gid "$device")" ib "$(gid ib)" "2,$1,2" write,timeout=20 >"/tmp/$device" &
	done
	for device in "${@:2}"; do
		eventually awk 'END { exit NR < 3 }' "/tmp/$device"
		awk 'NR == 2 { printf "%d ", $1 * 1000 }' "/tmp/$device"
	done
}

#@ timeout=240
test_vport_shares() {
	local a b

	managed_by_ib
	build "cable set ia rate 40mbit" "vport add va parent ia weight 3"
	# A new switch cannot send a trap until the SM has set its SM LID.
	eventually state_is ACTIVE ia va
	build "vport add vb parent ia"
	eventually state_is ACTIVE ia va vb
	read -r a b < <(rates 4 va vb && echo)
	expect "ten times the ratio of $a to $b" $((10 * a / b)) -ge 25
	expect "ten times the ratio of $a to $b" $((10 * a / b)) -le 35

	shca vport set va limit 4mbit
	read -r a b < <(rates 4 va vb && echo)
	expect "the limited rate" "$a" -le 4400
	expect "the other" "$b" -gt $((3 * a))
}

test_vport_in_a_container() {
	set_mode exclusive
	managed_by_ib
	build "vport add v parent ia"
	eventually state_is ACTIVE ia v
	ip netns add box
	rdma dev set v netns box
	expect "what the container sees" "$(on box ibv_devinfo -l | xargs)" = "1 HCA found: v"
	start_server ibv_rc_pingpong -d ib -n 10 -c
	eventually listening 18515
	ip link add va up type veth peer vb netns box
	ip address add "$A/24" dev va
	configure box "link set vb up" "address add $B/24 dev vb"
	run_client on box ibv_rc_pingpong -d v -n 10 -c "$A"
	ip netns delete box
	eventually exists v
	shca vport delete v
	gives 'map(.dev) == ["ia"]' shca -j vport
	set_mode shared
}

# A VL with weight 0 never sends. Neither a QP nor the removal of its device may wait for that VL.
#@ timeout=300 waits
test_stalled_lane() {
	SM_CONFIG=$'qos TRUE\nqos_ca_vlarb_low 0:0\nqos_ca_vlarb_high 0:0' one_switch
	NO_GRH=1 not flows ia "$(gid ia)" ib "$(gid ib)" 600 write &>/dev/null
	expect_counter ia retry_exceeded_err -eq 1

	NO_GRH=1 flows ia "$(gid ia)" ib "$(gid ib)" 600 write,size=64,depth=1000,timeout=20 &>/dev/null &
	sleep 2
	for _ in {1..10}; do
		not perfquery -C ia -t 10 "$(lid ib)" &>/dev/null
	done
	rdma link delete ia
}

# Removes objects of each kind while queues are full and cables hold packets.
#@ timeout=240 waits
test_removal_under_load() {
	local round

	once load_core
	for ((round = 0; round < $(size 2 3 20); round++)); do
		shca fabric generate ring 3 hosts 2 | shca fabric up - hosts all rate 10mbit delay 5ms
		build "vport add v parent h1" "fabric set adaptive on" "router add r" "cable delete h6" \
			"cable add r s3/2"
		start_sm h2
		eventually state_is ACTIVE v h3 h5
		NO_GRH=1 flows v "$(gid v)" h5 "$(gid h5)" 600 write read &>/dev/null &
		NO_GRH=1 flows h3 "$(gid h3)" h5 "$(gid h5)" 600 send &>/dev/null &
		eventually counter_is h5 rx_bytes -gt 300000
		if ((round % 2)); then rmmod shca; else shca fabric down && shca router delete r; fi
		stop_sm
		stop_jobs
		eventually not exists v
	done
}
