# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Devices on interfaces that have no Ethernet header.

OUTER_A=198.51.100.1 OUTER_B=198.51.100.2

underlay() {
	two_hosts
	assign a va $OUTER_A 2001:db8:1::1
	assign b vb $OUTER_B 2001:db8:1::2
}

# tunnel TYPE: the interface tn on each host.
tunnel() {
	underlay
	configure a "link add tn type $1 local $OUTER_A remote $OUTER_B"
	configure b "link add tn type $1 local $OUTER_B remote $OUTER_A"
}

# The connection manager of older kernels takes only Ethernet interfaces.
#@ kernel=uml,sandbox,backports
test_tun() {
	socat_cable tun
	expect_rdma_through a ta
}

#@ kernel=uml,sandbox,backports
test_gre() {
	tunnel gre
	equip tn tn
	expect_rdma_through a va
	expect "the GUIDs that differ" "$(sort -u /sys/class/infiniband/r[ab]/node_guid | wc -l)" -eq 2
}

#@ kernel=uml,sandbox,backports
test_ipip() {
	tunnel ipip
	equip tn tn
	carries ra "$A" rb "$B"
	traffic ra "$A" rb "$B" uc.every_opcode
	connects a "$A" b "$B"
	expect_no_drops ra rb
}

# wireguard HOST HERE PEER THERE ENDPOINT
wireguard() {
	HERE=$2 THERE=$4 PEER=$5 PEER_KEY=$(wg pubkey <"/tmp/$3.key") KEY_FILE=/tmp/$1.key DEV=r$1 \
		inside "$1" recipe wireguard
}

wireguard_hosts() {
	underlay
	(umask 077 && wg genkey >/tmp/a.key && wg genkey >/tmp/b.key)
	wireguard a "$A" b "$B" $OUTER_B
	wireguard b "$B" a "$A" $OUTER_A
	ONLY="udp dport { 4791, 14791 }" inside b lose 100 vb
	eventually reaches a "$B"
}

expect_only_wireguard() {
	expect "the packets in the clear" "$(inside b lost_at vb)" -eq 0
	expect "the bytes sent" "$(sent_by a va)" -gt "$SENT_BYTES"
}

#@ kernel=uml,sandbox,backports
test_wireguard() {
	wireguard_hosts
	carries ra "$A" rb "$B"
	connects a "$A" b "$B"
	expect_no_drops ra rb
	expect_only_wireguard
}

#@ kernel=-debug,-race main
test_vxlan_in_wireguard() {
	wireguard_hosts
	carries ra "$A" rb "$B"
	THERE=$B INNER=203.0.113.1 inside a recipe wireguard-vxlan
	THERE=$A INNER=203.0.113.2 inside b recipe wireguard-vxlan
	carries ra 203.0.113.1 rb 203.0.113.2
	connects a 203.0.113.1 b 203.0.113.2
	expect_only_wireguard
}

#@ kernel=-debug,-race
test_remote_cable_in_wireguard() {
	wireguard_hosts
	THERE=$B DEV=ia inside a recipe wireguard-cable
	THERE=$A DEV=ib inside b recipe wireguard-cable
	eventually state_is INIT ia ib
	start_sm ia
	eventually state_is ACTIVE ia ib
	ib_traffic transfer.every_opcode
	expect_only_wireguard
}

# sends_from DEVICE ADDRESS
sends_from() {
	on a shca -j link show "$1" | jq -e --arg address "$2" 'any(.[0].gids[]; .address == $address)' >/dev/null
}

#@ kernel=-debug,-race
test_addresses_come_and_go() {
	tunnel gre
	attach a ra tn
	attach b rb tn
	assign a tn "$A" "$A6"
	assign b tn "$B" "$B6"
	carries ra "$A" rb "$B"
	carries ra "$A6" rb "$B6"

	# An address that has moved to the peer must not loop back.
	configure a "address add 192.0.2.9/32 dev tn"
	eventually sends_from ra 192.0.2.9
	configure a "address delete 192.0.2.9/32 dev tn"
	configure b "address add 192.0.2.9/32 dev tn"
	eventually not sends_from ra 192.0.2.9
	carries ra "$A" rb 192.0.2.9

	# The RDMA core offers the far end of a point-to-point address in place of the near one.
	configure a "address flush dev tn" "address add $A peer $B dev tn" "address add $A/32 dev tn"
	eventually not sends_from ra "$A6"
	eventually sends_from ra "$A"
	not sends_from ra "$B"
	carries ra "$A" rb "$B"
}

# A tunnel keeps the namespace of its outer packets when it moves.
#@ kernel=-debug,-race
test_move_to_a_container() {
	tunnel gre
	equip tn tn
	carries ra "$A" rb "$B"
	hosts container
	configure a "link set tn netns container"
	assign container tn "$A" "$A6"
	eventually has_come_to_give "any(.[0].gids[]?; .address == \"$A\")" on container shca -j link show ra
	carries ra "$A" rb "$B"
	ip netns delete container
	eventually not exists ra
}
