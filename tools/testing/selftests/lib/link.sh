# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Devices, the veth pair between them, and what can be done to that link.

load_core() {
	# rdma_rxe takes whichever CRC is loaded, so give every device the fast one.
	modprobe -a veth ib_uverbs rdma_ucm crc32-pclmul
}

# cable [MTU]: the veth pair va ($A, $A6) and vb ($B, $B6), both in the first namespace, where
# NVMe-oF must live. Rules ahead of the local table keep their traffic off the loopback.
cable() {
	local mtu=${1:-9000}

	load_core
	sysctl -qw net.ipv4.conf.default.{accept_local=1,rp_filter=0} net.ipv6.conf.default.accept_dad=0
	ip -batch - <<-EOF
		link add va address $MAC_A mtu $mtu type veth peer vb address $MAC_B mtu $mtu
		link set va up
		link set vb up
	EOF
	route_over_cable 4 "$A" "$B" 24
	route_over_cable 6 "$A6" "$B6" 64
}

route_over_cable() {
	local family=$1 a=$2 b=$3 prefix=$4

	ip "-$family" -batch - <<-EOF
		address add $a/$prefix dev va
		address add $b/$prefix dev vb
		neighbour replace $b dev va lladdr $MAC_B nud permanent
		neighbour replace $a dev vb lladdr $MAC_A nud permanent
		route add $b dev va table 10
		route add $a dev vb table 11
	EOF
	# The rules outlive the veth pair. Those by oif serve the IPv6 connection manager, which
	# checks the route back to each client.
	[[ -e /run/rules$family ]] && return
	ip "-$family" -batch - <<-EOF
		rule add pref 10 iif lo from $a to $b lookup 10
		rule add pref 11 iif lo from $b to $a lookup 11
		rule add pref 12 oif vb from $b to $a lookup 11
		rule add pref 13 oif va from $a to $b lookup 10
		rule add pref 100 lookup local
		rule del pref 0
	EOF
	: >"/run/rules$family"
}

# pair [TYPE [MTU]]: the devices ra on va and rb on vb.
pair() {
	cable "${2:-9000}"
	rdma link add ra type "${1:-shca}" netdev va
	rdma link add rb type "${1:-shca}" netdev vb
	eventually has_gid ra "$A" && eventually has_gid ra "$A6"
	eventually has_gid rb "$B" && eventually has_gid rb "$B6"
}

# Remove every device and veth, and both drivers.
unpair() {
	local path module

	for path in /sys/class/infiniband/*; do
		[[ ! -e $path ]] || rdma link delete "${path##*/}"
	done
	[[ ! -e /sys/class/net/va ]] || ip link delete va
	for module in shca rdma_rxe; do
		[[ ! -e /sys/module/$module ]] || rmmod "$module"
	done
}

# format_gid ADDRESS: sets gid, as sysfs prints it.
format_gid() {
	local head tail

	if [[ $1 == *:* ]]; then
		IFS=: read -ra head <<<"${1%::*}"
		IFS=: read -ra tail <<<"${1#"${1%::*}"}"
		tail=("${tail[@]:2}")
		while ((${#head[@]} + ${#tail[@]} < 8)); do
			head+=(0)
		done
		printf -v gid '%04x:%04x:%04x:%04x:%04x:%04x:%04x:%04x' "${head[@]/#/0x}" "${tail[@]/#/0x}"
	else
		IFS=. read -ra tail <<<"$1"
		printf -v gid '0000:0000:0000:0000:0000:ffff:%02x%02x:%02x%02x' "${tail[@]}"
	fi
}

# gid_index DEVICE ADDRESS
gid_index() {
	local gid entry index

	format_gid "$2"
	for index in {0..15}; do
		if read -r entry <"/sys/class/infiniband/$1/ports/1/gids/$index" &&
			[[ $entry == "$gid" ]]; then
			echo "$index"
			return
		fi 2>/dev/null
	done
	return 1
}

has_gid() {
	gid_index "$@" >/dev/null
}

# Cut bursts up before the link, which a plain veth would pass whole.
single_frames() {
	ethtool -K va tx-udp-segmentation off
	ethtool -K vb tx-udp-segmentation off
}

# netdev_stat NETDEV NAME
netdev_stat() {
	echo "$(<"/sys/class/net/$1/statistics/$2")"
}
