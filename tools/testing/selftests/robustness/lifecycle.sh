# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Devices come, follow their netdevs, and go.

test_socket_only_with_a_link() {
	cable
	modprobe shca
	not port_is_open
	rdma link add ra type shca netdev va
	rdma link add rb type shca netdev vb
	eventually port_is_open
	rdma link delete ra
	port_is_open
	rdma link delete rb
	eventually not port_is_open
}

#@ main
test_link_add_loads_the_module() {
	cable
	[[ ! -e /sys/module/shca ]]
	rdma link add ra type shca netdev va
	port_shows ra state PORT_ACTIVE
	port_shows ra link_layer Ethernet
	expect "the type of GID 0" "$(</sys/class/infiniband/ra/ports/1/gid_attrs/types/0)" = "RoCE v2"
}

test_port_follows_the_netdev() {
	local address mtus netdev

	pair
	watch_events ra
	for address in 198.51.100.1 2001:db8::99; do
		ip address add $address dev va
		expect_event GID_CHANGE
		eventually has_gid ra $address
		ip address flush dev va to $address
		expect_event GID_CHANGE
		eventually not has_gid ra $address
	done

	for mtus in 1500:1024 4191:2048 4192:4096; do
		ip link set va mtu "${mtus%:*}"
		eventually port_shows ra active_mtu "${mtus#*:}"
	done

	# Take down first the carrier, by way of the peer, and then the netdev itself.
	for netdev in vb va; do
		ip link set $netdev down
		expect_event PORT_ERR
		port_shows ra state PORT_DOWN
		ip link set $netdev up
		expect_event PORT_ACTIVE
		port_shows ra state PORT_ACTIVE
	done
}

test_guids() {
	local guids

	pair
	# A VLAN has its parent's MAC.
	ip link add link va name va.5 type vlan id 5
	rdma link add rc type shca netdev va.5
	guids=$(sort -u /sys/class/infiniband/r[abc]/node_guid)
	expect "the distinct GUIDs, 0 aside" "$(grep -cvx 0000:0000:0000:0000 <<<"$guids")" -eq 3
}

test_namespaces() {
	local end name v4 v6 address

	once load_core
	ip netns add a
	ip netns add b
	ip link add va netns a type veth peer vb netns b
	for end in "a $A $A6" "b $B $B6"; do
		read -r name v4 v6 <<<"$end"
		ip -n "$name" -batch - <<-EOF
			address add $v4/24 dev v$name
			address add $v6/64 dev v$name nodad
			link set v$name up
		EOF
		ip netns exec "$name" rdma link add "r$name" type shca netdev "v$name"
	done
	eventually port_is_open a
	eventually port_is_open b
	not port_is_open

	for address in "$B" "$B6"; do
		inside b counted_rping -s -a "$address" -C 5 -S 20000 -V &
		eventually cm_listening b
		expect "the number of pings" "$(inside a counted_rping -c -a "$address" -C 5 -S 20000 -Vv |
			grep -c '^ping data')" -eq 5
		wait $!
	done
	expect_counter rb rx_bytes -ge 200000

	rdma link delete ra
	eventually not port_is_open a
	port_is_open b
}

# remove_in_use COMMAND...: runs it while programs hold both devices open and write both ways.
remove_in_use() {
	local side

	pair
	watch_events ra
	ib_write_bw -d rb -x "$(gid_index rb "$B")" -F -b -t 16 -D 600 &>/dev/null &
	eventually listening 18515
	ib_write_bw -d ra -x "$(gid_index ra "$A")" -F -b -t 16 -D 600 127.0.0.1 &>/dev/null &
	for side in ra rb; do
		eventually counter_is $side rx_bytes -gt 2000000
	done
	expect "the programs that run" "$(jobs -rp | wc -l)" -eq 3

	"$@"
	eventually not exists ra
	expect_event DEVICE_FATAL
}

test_link_delete_in_use() {
	remove_in_use rdma link delete ra
	stop_jobs
	rdma link add ra type shca netdev va
	eventually has_gid ra "$A"
	rping_pair "$A" "$B" 3
}

test_netdev_delete_in_use() {
	remove_in_use ip link delete va
	eventually not exists rb
	eventually not port_is_open
}

#@ main
test_rmmod_in_use() {
	remove_in_use rmmod shca
	not exists rb
	not port_is_open
}

test_link_delete_under_nvme() {
	pair
	nvme_export "$B"
	nvme_connect "$A" "$B"
	while dd if="$DISK" of=/dev/null bs=1M iflag=direct; do :; done &>/dev/null &
	eventually counter_is ra rx_bytes -gt 2000000
	rdma link delete ra
	eventually not test -e "$DISK"
	wait $!
}

# refused_beside LOADED OTHER
refused_beside() {
	modprobe "$1"
	not modprobe "$2"
	[[ ! -e /sys/module/$2 ]]
	[[ $(dmesg --read-clear) == *"modprobe -r $1"* ]] || fail "the kernel log names no fix"
	modprobe -r "$1"
	modprobe "$2"
	modprobe -r "$2"
}

#@ main
test_refused_beside_rxe() {
	refused_beside rdma_rxe shca
	refused_beside shca rdma_rxe
}

# Logging 20,000 unknown parameters holds rdma_rxe's load after its notifiers and before it appears
# in sysfs.
test_refused_while_rxe_is_loading() {
	modprobe shca
	rmmod shca
	modprobe rdma_rxe
	rmmod rdma_rxe
	insmod "$(modinfo -n rdma_rxe)" p{1..20000} &
	eventually has_come_to_log "unknown parameter 'p"
	not modprobe shca
	wait $!
}

has_come_to_log() {
	[[ $(dmesg) == *"$1"* ]]
}

test_address_works_once_the_udp_port_is_free() {
	hosts a b first
	wire a va first vb
	assign a va "$A" "$A6"
	attach a ra va
	attach first rb vb
	ip netns exec b socat -u UDP-RECV:4791 /dev/null &
	eventually port_is_open b
	configure first "link set vb netns b"
	assign b vb "$B" "$B6"
	sleep 1

	kill $!
	wait $! || true
	eventually port_is_open b
	carries ra "$A" rb "$B"
}
