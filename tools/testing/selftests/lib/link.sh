# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Devices, the veth pair between them, and what can be done to that link.

# Starting a program is slow in a guest, so these functions start few.

# once COMMAND: runs it once per boot, for set-up that outlives a test.
once() {
	[[ ! -e /run/done.$1 ]] || return 0
	"$1"
	: >"/run/done.$1"
}

load_core() {
	modprobe -a veth ib_uverbs rdma_ucm
	# rdma_rxe uses whichever CRC32 module is loaded, so load the fast one for all devices.
	# Newer kernels have it built in.
	modprobe --quiet crc32-pclmul || true
}

# Both ends of the cable are in the initial namespace, which NVMe-oF requires. Rules ahead of the
# local table keep their traffic off the loopback. The oif rules serve the RDMA CM over IPv6, which
# checks the route back to each client. The last rule serves clients that pick no source address.
route_over_cable() {
	local ends family a b

	sysctl -qw net.ipv4.conf.default.{accept_local=1,rp_filter=0} net.ipv6.conf.default.accept_dad=0
	for ends in "4 $A $B" "6 $A6 $B6"; do
		read -r family a b <<<"$ends"
		ip "-$family" -batch - <<-EOF
			rule add pref 10 iif lo from $a to $b lookup 10
			rule add pref 11 iif lo from $b to $a lookup 11
			rule add pref 12 oif va from $a to $b lookup 10
			rule add pref 13 oif vb from $b to $a lookup 11
			rule add pref 100 lookup local
			rule del pref 0
		EOF
	done
	ip rule add pref 14 iif lo from 0.0.0.0/32 to "$B" lookup 10
}

# cable [MTU]: the veth pair va ($A, $A6) and vb ($B, $B6). va has $TX_QUEUES queues, if that is set.
cable() {
	local mtu=${1:-9000} queues=${TX_QUEUES:+numtxqueues $TX_QUEUES}

	once load_core
	once route_over_cable
	ip -batch - <<-EOF
		link add va address $MAC_A mtu $mtu $queues type veth peer vb address $MAC_B mtu $mtu
		link set va up
		link set vb up
		$(cable_routes)
	EOF
}

# Prints the ip commands for the cable's addresses, neighbours and routes. An interface that goes
# down needs them again.
cable_routes() {
	echo "
		address replace $A/24 dev va
		address replace $B/24 dev vb
		address replace $A6/64 dev va
		address replace $B6/64 dev vb
		neighbour replace $B dev va lladdr $MAC_B nud permanent
		neighbour replace $A dev vb lladdr $MAC_A nud permanent
		neighbour replace $B6 dev va lladdr $MAC_B nud permanent
		neighbour replace $A6 dev vb lladdr $MAC_A nud permanent
		route replace $B dev va table 10
		route replace $A dev vb table 11
		route replace $B6 dev va table 10
		route replace $A6 dev vb table 11"
}

# pair [TYPE [MTU]]: the devices ra on va and rb on vb.
pair() {
	cable "${2:-9000}"
	devices "${1:-shca}"
}

# devices [TYPE]: adds ra and rb on the existing va and vb.
devices() {
	rdma --batch - <<-EOF
		link add ra type ${1:-shca} netdev va
		link add rb type ${1:-shca} netdev vb
	EOF
	eventually has_gid ra "$A" && eventually has_gid ra "$A6"
	eventually has_gid rb "$B" && eventually has_gid rb "$B6"
}

# dummy_devices COUNT: r1 on the dummy interface d1 with 198.51.100.1, and so on.
dummy_devices() {
	local i

	once load_core
	for ((i = 1; i <= $1; i++)); do
		echo "link add d$i up type dummy"
		echo "address add 198.51.100.$i/32 dev d$i"
	done | ip -batch -
	for ((i = 1; i <= $1; i++)); do
		echo "link add r$i type shca netdev d$i"
	done | rdma --batch -
}

# Remove both drivers, with their devices, and the cable.
unpair() {
	local path

	[[ ! -e /sys/module/shca ]] || rmmod shca
	# rdma_rxe does not unload while it has a device.
	for path in /sys/class/infiniband/*; do
		[[ ! -e $path ]] || rdma link delete "${path##*/}"
	done
	[[ ! -e /sys/module/rdma_rxe ]] || rmmod rdma_rxe
	[[ ! -e /sys/class/net/va ]] || ip link delete va
	[[ ! -e /sys/class/net/vb ]] || ip link delete vb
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

# gid_index DEVICE ADDRESS: prints the index of the address's GID of type GID_TYPE, by default
# RoCEv2.
gid_index() {
	local port=/sys/class/infiniband/$1/ports/1 gid entry type index

	format_gid "$2"
	for index in {0..15}; do
		if read -r entry <"$port/gids/$index" && [[ $entry == "$gid" ]] &&
			read -r type <"$port/gid_attrs/types/$index" &&
			[[ $type == "${GID_TYPE:-$V2}" ]]; then
			echo "$index"
			return
		fi 2>/dev/null
	done
	return 1
}

has_gid() {
	gid_index "$@" >/dev/null
}

# Segments GSO bursts before the link, since a plain veth would pass them whole.
single_frames() {
	ethtool -K va tx-udp-segmentation off tso off
	ethtool -K vb tx-udp-segmentation off tso off
}

# As single_frames, but GRO merges the frames again at the receiver, as on a cloud NIC.
merged_frames() {
	single_frames
	ethtool -K va gro on
	ethtool -K vb gro on
}

# late_completions MICROSECONDS: makes va free what it has sent only that often, as a NIC does at its
# completion interrupt. Unlike a delay, a slot of netem keeps the packets charged to their socket.
late_completions() {
	tc qdisc add dev va root netem limit 100000 slot "$1us" "$1us"
}

# Gives each busy QP a second CPU, however fast the first one is.
always_steer() {
	echo 2 >/sys/module/shca/parameters/steering
}

# netdev_stat NETDEV NAME
netdev_stat() {
	echo "$(<"/sys/class/net/$1/statistics/$2")"
}
