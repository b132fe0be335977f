# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Devices on each kind of interface, and peers that each kind of route leads to.

LINK_LOCAL_A=fe80::ff:fe00:a LINK_LOCAL_B=fe80::ff:fe00:b
OTHER_A=198.51.100.1 OTHER_B=198.51.100.2 OTHER_A6=2001:db8:1::1 OTHER_B6=2001:db8:1::2
GATEWAY=192.0.2.254 GATEWAY6=2001:db8::fe

# Unlike in the interop tests, both guests have shca, so the NIC carries RoCEv1 too.
#@ guests=2
test_physical_nic() {
	local type

	join 1500
	unpair
	rdma link add r0 type shca_v1 netdev eth0
	for type in "$V2" "$V1"; do
		connect_with "$type" r0
		rping_each_way "$HERE" "$THERE"
		rping_each_way "$HERE6" "$THERE6"
	done
	meet
	expect_counter r0 rx_bytes -ge $((8 * 10 * 20000))
	expect_no_drops r0
}

test_veth() {
	two_hosts
	equip va vb
	expect_rdma_through a va
	expect "the rate of a port on a veth" "$(</sys/class/infiniband/ra/ports/1/rate)" = \
		"200 Gb/sec (4X HDR)"
}

test_bridge() {
	two_hosts
	configure a "link add br0 type bridge" "link set va master br0"
	configure b "link add br0 type bridge" "link set vb master br0"
	equip br0 br0
	expect_rdma_through a va
}

# bond_shows TEXT
bond_shows() {
	[[ $(on a cat /proc/net/bonding/bond0) == *"$1"* ]]
}

# fail_over FROM TO LEG OTHER_LEG: pulls the cable of the active leg, and puts it back.
fail_over() {
	local before

	bond_shows "Active Slave: a$3"
	start_stream "$1" "$2"
	before=$(sent_by a "a$4")
	configure b "link set b$3 down"
	eventually bond_shows "Active Slave: a$4"
	expect_stream
	expect "the bytes that a$4 sent" "$(sent_by a "a$4")" -ge $((before + 50000))
	stop_stream
	configure b "link set b$3 up"
	eventually not bond_shows "MII Status: down"
}

test_bond() {
	local -x EXCEPT='tx_dropped|tx_no_route'	# while it fails over
	local leg

	hosts a b
	modprobe bonding max_bonds=0
	configure a "link add bond0 up type bond mode active-backup miimon 50"
	configure b "link add br0 type bridge"
	for leg in 1 2; do
		configure b "link add b$leg up master br0 type veth peer a$leg netns a"
		configure a "link set a$leg master bond0"
	done
	equip bond0 br0
	expect_rdma_through a a1
	fail_over "$A" "$B" 1 2
	fail_over "$A6" "$B6" 2 1
	expect_no_drops ra rb
}

two_hosts_with_a_vlan() {
	two_hosts
	configure a "link add va.5 link va type vlan id 5"
	configure b "link add vb.5 link vb type vlan id 5"
}

test_vlan() {
	two_hosts_with_a_vlan
	equip va.5 vb.5
	expect_rdma_through a va.5

	# The RDMA core tracks only the parent netdev, which stays, so shca must remove the device.
	configure a "link delete va.5"
	eventually not exists ra
}

# One VLAN is there before its parent's device, and one gets its addresses later.
test_vlan_gids() {
	two_hosts_with_a_vlan
	assign a va.5 "$A" "$A6"
	attach a ra va
	attach b rb vb
	assign b vb.5 "$B" "$B6"
	expect_rdma_through a va.5
}

# Both devices of a host have the addresses of the VLAN.
test_vlan_and_parent() {
	two_hosts_with_a_vlan
	assign a va "$OTHER_A" "$OTHER_A6"
	assign b vb "$OTHER_B" "$OTHER_B6"
	attach a parent_a va
	attach b parent_b vb
	equip va.5 vb.5
	eventually reaches a "$B6"
	carries parent_a "$OTHER_A" parent_b "$OTHER_B"
	carries ra "$A" rb "$B"
	carries ra "$A6" rb "$B6"
	connects a "$OTHER_A" b "$OTHER_B"
	connects a "$A" b "$B"
	connects a "$A6" b "$B6"
	carries parent_a "$A" parent_b "$B"
	expect_no_drops ra rb parent_a parent_b
}

# stacked TYPE...: tests upper interfaces of that type. a reaches b across a cable, and reaches c,
# which shares its parent.
stacked() {
	hosts a b c switch
	wire switch va b vb
	configure switch "link add upper link va netns a type $*" "link add upper link va netns c type $*"
	configure b "link add upper link vb type $*"
	equip upper upper
	expect_rdma_through switch va

	assign c upper 192.0.2.3 2001:db8::3
	attach c rc upper
	eventually reaches a 2001:db8::3
	carries ra "$A" rc 192.0.2.3
	carries ra "$A6" rc 2001:db8::3
	expect_no_drops ra rc
}

test_macvlan() {
	stacked macvlan mode bridge
}

test_ipvlan() {
	stacked ipvlan mode l2
}

test_vxlan() {
	two_hosts
	assign a va "$OTHER_A" "$OTHER_A6"
	assign b vb "$OTHER_B" "$OTHER_B6"
	configure a "link add vx type vxlan id 5 dstport 4789 remote $OTHER_B dev va"
	configure b "link add vx type vxlan id 5 dstport 4789 remote $OTHER_A dev vb"
	equip vx vx
	expect_rdma_through a va
}

test_tap() {
	socat_cable tap
	expect_rdma_through a ta
}

# A dummy leads nowhere, so the peer is the device itself, or another of the same host.
test_dummy() {
	hosts a
	modprobe dummy numdummies=0
	configure a "link set lo up" "link add da type dummy" "link add db type dummy"
	assign a da "$A" "$A6"
	assign a db "$OTHER_B" "$OTHER_B6"
	attach a ra da
	attach a rb db
	carries ra "$A" ra "$A"
	carries ra "$A6" ra "$A6"
	connects a "$A" a "$A"
	expect_counter rb rx_packets -eq 0
	carries ra "$A" rb "$OTHER_B"
	carries ra "$A6" rb "$OTHER_B6"
	expect_no_drops ra rb
}

test_lo() {
	load_core
	rdma link add ra type shca netdev lo
	carries ra 127.0.0.1 ra 127.0.0.1
	carries ra ::1 ra ::1
	ip address add 203.0.113.7/32 dev lo
	carries ra 203.0.113.7 ra 203.0.113.7
	ip address delete 203.0.113.7/32 dev lo
	expect_no_drops ra
}

# Puts a router, which segments GSO bursts, between a and b. Only b has a route yet.
two_subnets() {
	B=$OTHER_B B6=$OTHER_B6
	hosts a b router
	wire a va router to_a
	wire router to_b b vb
	on router sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
	on router ethtool -K to_b tx-udp-segmentation off
	assign router to_a $GATEWAY $GATEWAY6
	assign router to_b "$OTHER_A" "$OTHER_A6"
	equip va vb
	configure b "route add default via $OTHER_A" "route add default via $OTHER_A6"
	eventually reaches a $GATEWAY6
	eventually reaches b "$OTHER_A6"
}

test_routed() {
	two_subnets
	configure a "route add default via $GATEWAY" "route add default via $GATEWAY6"
	expect_rdma_through router to_b
}

# The main table leads to a gateway that is not there, so only a rule can get packets to b.
test_policy_routing() {
	local nobody="dev va lladdr 02:00:00:00:00:ff"

	two_subnets
	configure a "neighbour add 192.0.2.253 $nobody" "neighbour add 2001:db8::fd $nobody" \
		"route add default via 192.0.2.253" "route add default via 2001:db8::fd" \
		"route add default via $GATEWAY table 7" "route add default via $GATEWAY6 table 7"
	ip -n a -4 rule add pref 7 ipproto udp dport 4791 lookup 7
	ip -n a -6 rule add pref 7 ipproto udp dport 4791 lookup 7
	not reaches a "$B"
	carries ra "$A" rb "$B"
	carries ra "$A6" rb "$B6"

	ip -n a -4 rule delete pref 7
	ip -n a -6 rule delete pref 7
	ip -n a -4 rule add from "$A" lookup 7
	ip -n a -6 rule add from "$A6" lookup 7
	carries ra "$A" rb "$B"
	carries ra "$A6" rb "$B6"
	connects a "$A" b "$B"
	expect_no_drops ra rb
}

# keeps_apart FROM TO: the pairs ra-rb and sa-sb both have these addresses, and must not see each
# other's traffic.
keeps_apart() {
	local before

	before=$(counters sa && counters sb)
	carries ra "$1" rb "$2"
	expect "what sa and sb counted" "$(counters sa && counters sb)" = "$before"
	before=$(counter rb rx_packets)
	carries sa "$1" sb "$2"
	expect_counter rb rx_packets -eq "$before"
}

# The two cables have the same MACs, and so the same addresses.
test_link_local() {
	two_hosts
	wire a wa b wb
	attach a ra va
	attach b rb vb
	attach a sa wa
	attach b sb wb
	eventually reaches a $LINK_LOCAL_B%va
	eventually reaches a $LINK_LOCAL_B%wa
	keeps_apart $LINK_LOCAL_A $LINK_LOCAL_B
	rping_server b $LINK_LOCAL_B%wb -C 3
	inside a rping_client $LINK_LOCAL_A%wa $LINK_LOCAL_B%wa 3 -S 10000
	wait $!
	expect_no_drops ra rb sa sb
}

# enslave VRF TABLE NETDEV NETDEV: puts the first interface into a new VRF in a, and the second in
# b.
enslave() {
	configure a "link add $1 up type vrf table $2" "link set $3 master $1"
	configure b "link add $1 up type vrf table $2" "link set $4 master $1"
}

test_vrf() {
	two_hosts
	enslave red 1 va vb
	equip va vb
	eventually reaches a -I va "$B6"
	carries ra "$A" rb "$B"
	carries ra "$A6" rb "$B6"
	carries ra $LINK_LOCAL_A rb $LINK_LOCAL_B
	connects a "$A" b "$B"
	expect_no_drops ra rb
}

test_same_addresses_in_two_vrfs() {
	two_hosts
	wire a wa b wb
	enslave red 1 va vb
	enslave blue 2 wa wb
	equip va vb
	assign a wa "$A" "$A6"
	assign b wb "$B" "$B6"
	attach a sa wa
	attach b sb wb
	eventually reaches a -I va "$B6"
	eventually reaches a -I wa "$B6"
	keeps_apart "$A" "$B"
	keeps_apart "$A6" "$B6"
}

# With udp_l3mdev_accept, a socket outside any VRF matches a VRF's packets too. The later socket
# comes first in a look-up.
test_vrf_beside_an_accepting_socket() {
	two_hosts
	wire a wa b wb
	enslave red 1 va vb
	equip va vb
	on b sysctl -qw net.ipv4.udp_l3mdev_accept=1
	assign b wb $OTHER_B $OTHER_B6
	attach b sb wb
	eventually has_gid sb $OTHER_B
	eventually reaches a -I va "$B6"
	carries ra "$A" rb "$B"
	carries ra "$A6" rb "$B6"
}

# A change of VRF takes the IPv6 addresses away, and leaves the IPv4 GIDs as they were.
carries_after_a_change_of_vrf() {
	assign a va "$A" "$A6"
	assign b vb "$B" "$B6"
	eventually reaches a -I va "$B6"
	carries ra "$A" rb "$B"
	carries ra "$A6" rb "$B6"
}

test_vrf_joined_later() {
	two_hosts
	equip va vb
	enslave red 1 va vb
	carries_after_a_change_of_vrf
	configure a "link set va nomaster"
	configure b "link delete red"
	carries_after_a_change_of_vrf
	expect_no_drops ra rb
}

holdings() {
	echo /sys/class/infiniband*/*
	awk '$2 ~ /:12B7$/ { print $2 }' /proc/net/udp /proc/net/udp6 | sort
}

# refused NAME NETDEV ERROR CAUSE: adding the device must print ERROR, and log CAUSE.
refused() {
	local before printed

	before=$(holdings)
	dmesg --clear
	printed=$(not rdma link add "$1" type "${TYPE:-shca}" netdev "$2" 2>&1) || fail "$2 was accepted"
	expect "what rdma printed" "$printed" = "error: $3"
	expect "the kernel log" "$(dmesg --notime | grep -iE "shca|infiniband|rdma|\<($1|$2)\>")" = \
		"shca: cannot add $1 on $2: $4"
	expect "the devices and sockets" "$(holdings)" = "$before"
}

test_refusals() {
	local holder

	cable
	ip link set va mtu 351
	modprobe -a shca tun
	ip tuntap add tunnel mode tun
	TYPE=shca_v1 refused ra tunnel "Protocol not supported" \
		"it is neither Ethernet nor, except for RoCEv1, an IP tunnel"
	ip link delete tunnel
	refused ra va "Message too long" "its MTU is too small for 256 bytes of payload"
	ip link set va mtu 352
	ip link set vb mtu 352

	for holder in UDP4-RECV:4791 UDP4-RECV:4791,reuseport UDP6-RECV:4791,ipv6only; do
		socat -u "$holder" /dev/null &
		eventually port_is_open
		refused ra va "Address already in use" "UDP port 4791 is in use"
		stop_jobs
	done

	rdma link add ra type shca netdev va
	refused rb va "File exists" "it has an shca device already"
	refused ra vb "Name not unique on network" "an RDMA device of that name exists"

	# The names and the interfaces are still free, and the smallest MTU is enough.
	rdma link add rb type shca netdev vb
	rping_pair "$A" "$B" 3 -S 2000
	expect_no_drops ra rb
}
