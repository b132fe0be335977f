# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Devices, interfaces and the module are removed repeatedly, under the traffic of a program and of
# NVMe-oF.

# Exports the disk on the wildcard address, so that the export outlasts the devices.
export_disk() {
	# Unwritten blocks take no memory, so the disk can be so large that one pass outlasts any
	# test.
	DISK_MIB=$((1 << 20)) nvme_export 0.0.0.0
	modprobe nvme-rdma
}

# disk_reads: sets reads to the number of completed reads. Linux 6.1 counts them only per path.
disk_reads() {
	local paths=(/sys/class/nvme/nvme*/nvme*n1)

	read -r reads _ <"${paths[0]}/stat"
}

disk_is_read() {
	local reads before

	disk_reads
	before=$reads
	eventually has_read_beyond "$before"
}

has_read_beyond() {
	disk_reads && ((reads > $1))
}

start_disk_reads() {
	nvme_connect_at_once "$A" "$B"
	eventually nvme_find_disk
	dd if="$DISK" of=/dev/null bs=64k iflag=direct &>/dev/null &
	reader=$!
}

end_disk_reads() {
	nvme_drop
	wait "$reader" || true
}

# in_rounds FUNCTION ARGUMENT...
in_rounds() {
	local round

	for ((round = 0; round < ${ROUNDS:-$(size 1 2 200)}; round++)); do
		"$@"
	done
}

# beside_disk_reads COMMAND...: pauses the disk reader during the command, which it would slow down.
beside_disk_reads() {
	kill -STOP "$reader"
	"$@"
	kill -CONT "$reader"
	disk_is_read
}

# under_traffic COMMAND...
under_traffic() {
	start_disk_reads
	beside_disk_reads start_flows ra "$A" rb "$B"
	"$@"
	end_flows
	end_disk_reads
}

delete_a_link() {
	local ends=(a b) end

	end=${ends[round % 2]}
	under_traffic rdma link delete "r$end"
	not exists "r$end"
	rdma link add "r$end" type shca netdev "v$end"
	eventually has_gid ra "$A"
	eventually has_gid rb "$B"
}

#@ cpus=4 timeout=600
test_link() {
	pair
	always_steer
	export_disk
	in_rounds delete_a_link
}

delete_a_netdev() {
	under_traffic ip link delete va
	eventually not exists ra
	eventually not exists rb
	pair
}

#@ timeout=600
test_netdev() {
	pair
	export_disk
	in_rounds delete_a_netdev
}

remove_the_module() {
	under_traffic rmmod shca
	devices
}

#@ timeout=600
test_module() {
	pair
	export_disk
	in_rounds remove_the_module
}

# NVMe-oF works only in the initial namespace. So the namespace to be deleted gets a macvlan on the
# target's interface, which adds GIDs to rb, and also a device of its own.
start_in_a_namespace() {
	local address=192.0.2.3 mac=02:00:00:00:00:0c

	ip -batch - <<-EOF
		netns add c
		link add vc link vb address $mac netns c type macvlan
		neighbour replace $address dev va lladdr $mac
	EOF
	configure c "link set vc up" "address add $address/24 dev vc" \
		"neighbour add $A dev vc lladdr $MAC_A"
	# The RDMA core frees a device's name only a moment after the device has left sysfs.
	attach c "rc$round" vc
	eventually has_gid "rc$round" $address
	start_flows ra "$A" "rc$round" $address
}

lose_a_namespace() {
	beside_disk_reads start_in_a_namespace
	ip netns delete c
	eventually not exists "rc$round"
	end_flows
	disk_is_read
}

#@ timeout=600
test_namespace() {
	pair
	export_disk
	start_disk_reads
	in_rounds lose_a_namespace
	expect_no_nvme_recovery
	end_disk_reads
}

kill_a_program() {
	beside_disk_reads start_flows ra "$A" rb "$B"
	end_flows
}

#@ timeout=600
test_program() {
	pair
	export_disk
	start_disk_reads
	in_rounds kill_a_program
	gives 'map(select(.pid)) == []' shca -j qp
	expect_no_nvme_recovery
	end_disk_reads
}

cycle_a_cpu() {
	echo 0 >/sys/devices/system/cpu/cpu1/online
	goes_on rb
	echo 1 >/sys/devices/system/cpu/cpu1/online
	goes_on rb
}

#@ kernel=qemu timeout=600
test_cpu() {
	pair
	always_steer
	export_disk
	start_disk_reads
	start_flows ra "$A" rb "$B"
	in_rounds cycle_a_cpu
	end_flows
	disk_is_read
	expect_no_nvme_recovery
	end_disk_reads
}

pull_a_cable() {
	start_flows ia "$(gid ia)" ib "$(gid ib)"
	shca cable delete ib
	end_flows
	shca cable add ib s1
	# Force a sweep, since OpenSM ignores a trap that repeats this often.
	kill -HUP "$SM"
	eventually state_is ACTIVE ib
	eventually is_pinged "$(netdev_stat "$(ipoib_of ib)" rx_packets)"
}

is_pinged() {
	(($(netdev_stat "$(ipoib_of ib)" rx_packets) > $1 + 2))
}

# IPoIB supplies the kernel ULP traffic in this test.
#@ timeout=600
test_cable() {
	one_switch
	ipoib_pair
	ping -q -b -i 0.01 -s 1000 -I "$(ipoib_of ia)" 255.255.255.255 &>/dev/null &
	in_rounds pull_a_cable
}

is_stopped() {
	[[ $(<"/proc/$1/stat") == *") T "* ]]
}

test_stopped_program() {
	local pid

	pair
	: >/tmp/stopped.log
	verbs_test ra "$A" rb "$B" load.removal_while_stopped >>/tmp/stopped.log &
	eventually test -s /tmp/stopped.log
	read -r pid </tmp/stopped.log
	eventually is_stopped "$pid"
	timeout 10 rdma link delete ra
	kill -CONT "$pid"
	wait $! || fail "$(</tmp/stopped.log)"
}
