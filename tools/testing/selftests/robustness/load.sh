# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Many objects at once, and the limits of cgroups.

#@ kernel=unchecked
test_objects() {
	pair
	COUNT=1000 verbs_test ra "$A" rb "$B" load.{qps,mrs}
	# The RDMA core allocates another 512 bytes for each QP.
	expect "the bytes of a QP" "$(</sys/kernel/slab/shca_qp/slab_size)" -le 1536
}

#@ kernel=debian memory=6G timeout=300 long
test_most_objects() {
	pair
	# Each QP maps two rings.
	sysctl -qw vm.max_map_count=$((1 << 20))
	COUNT=16384 verbs_test ra "$A" rb "$B" load.qps
	COUNT=100000 verbs_test ra "$A" rb "$B" load.mrs
}

#@ timeout=300
test_64_devices() {
	local i

	dummy_devices 64
	for i in {1..32}; do
		carries "r$i" "198.51.100.$i" "r$((65 - i))" "198.51.100.$((65 - i))"
	done
	printf 'link delete d%s\n' {1..64} | ip -batch -
	eventually not exists r64
}

#@ timeout=300
test_long_read() {
	pair
	COUNT=$(size 64 128 2048) verbs_test ra "$A" rb "$B" load.long_read
	COUNT=$(size 64 512 2048) verbs_test ra "$A" ra "$A" load.long_read
}

#@ kernel=qemu
test_endless_writes() {
	pair
	COUNT=50 verbs_test ra "$A" ra "$A" load.endless_writes
	expect_counter ra tx_bytes -gt 0
	expect_counter ra tx_bytes -lt $((25 << 30))
}

# A macvlan passes a speed query on to its parent, and a dummy interface cannot answer it.
test_queries_log_nothing() {
	dummy_devices 1
	ip link add m1 up link d1 type macvlan
	rdma link add rm type shca netdev m1
	dmesg --clear
	ibv_devinfo -v >/dev/null
	expect "what the kernel logged" "$(dmesg)" = ""
	ip link delete d1
}

# Each CPU floods port 4791 with datagrams that are not RoCE packets.
test_flood() {
	local size rates

	pair
	dmesg --clear
	for size in 32 1400; do
		socat -u -b $size /dev/urandom "UDP:$B:4791,bind=$A" &
	done
	eventually counter_is rb drop_bad_version -gt 1000
	rates=$(run_flows "$(size 2 2 30)" write,depth=2,timeout=17)
	expect "the rate beside it" "$rates" != 0
	expect "the floods that still run" "$(jobs -rp | wc -l)" -eq 2
	expect "what the kernel logged" "$(dmesg)" = ""
}

mount_cgroups() {
	mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
	echo +memory +rdma >/sys/fs/cgroup/cgroup.subtree_control
}

# limited FILE VALUE CASE
limited() {
	local group=/sys/fs/cgroup/limited

	mkdir $group
	echo "$2" >"$group/$1"
	(echo $BASHPID >$group/cgroup.procs && exec verbs_test ra "$A" rb "$B" "$3")
	expect "the programs killed" "$(awk '$1 == "oom_kill" { print $2 }' $group/memory.events)" -eq 0
	eventually rmdir $group
}

test_cgroups() {
	pair
	once mount_cgroups
	limited memory.max 160M load.memory_limit
	limited rdma.max "ra hca_handle=1 hca_object=10" load.rdma_limit
}
