# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The driver must keep its work off CPUs that it may not use. In these tests that is CPU 1.

# tasklets CPU: prints how many tasklet softirqs have run on that CPU.
tasklets() {
	awk -v cpu="$1" '$1 == "TASKLET:" { print $(cpu + 2) }' /proc/softirqs
}

# spares_cpu_1 COMMAND...: it must send over 1000 packets, with under 50 tasklet softirqs on CPU 1.
spares_cpu_1() {
	local before packets

	always_steer
	before=$(tasklets 1) packets=$(both tx_packets)
	"$@"
	expect "the packets sent" $(($(both tx_packets) - packets)) -gt 1000
	expect "the tasklets on CPU 1" $(($(tasklets 1) - before)) -lt 50
}

read_disk() {
	taskset -c 0 fio --name=read --filename="$DISK" --direct=1 --rw=read --bs=256k --iodepth=8 \
		--ioengine=libaio --time_based --runtime=2 >/dev/null
}

# Connects an NVMe disk with one I/O queue, whose completions go to CPU 0.
connect_disk() {
	nvme_export "$B"
	modprobe nvme-rdma
	nvme_connect_at_once "$A" "$B"
	eventually nvme_find_disk
}

# The other tests would pass if no work were ever steered.
test_steering() {
	local before

	pair
	always_steer
	before=("$(tasklets 0)" "$(tasklets 1)")
	run_flows 1 write
	expect "the tasklets on CPU 0" $(($(tasklets 0) - before[0])) -ge 50
	expect "the tasklets on CPU 1" $(($(tasklets 1) - before[1])) -ge 50
	expect "steered_rx" "$(both steered_rx)" -gt 0
}

test_steering_off() {
	pair
	connect_disk
	echo 0 >/sys/module/shca/parameters/steering
	run_flows 1 write read send
	read_disk
	expect "what was steered" "$(both steered_tx) $(both steered_rx)" = "0 0"

	always_steer
	perftest ib_write_bw -s 64 -n 1000 >/dev/null
	expect_counter ra steered_tx -gt 0
}

test_affinity() {
	pair
	spares_cpu_1 taskset -c 0 flows ra "$A" rb "$B" 1 write read send
}

# Linux 6.1 does not expose isolated cpuset partitions to modules.
#@ kernel=-oldstable boot=own
test_isolated_partition() {
	local group=/sys/fs/cgroup/isolated

	mount -t cgroup2 none /sys/fs/cgroup
	echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control
	mkdir $group
	echo 1 >$group/cpuset.cpus
	echo isolated >$group/cpuset.cpus.partition
	expect "the partition" "$(<$group/cpuset.cpus.partition)" = isolated
	pair
	connect_disk
	spares_cpu_1 run_flows 1 write read send
	spares_cpu_1 read_disk
}

# A CPU that is coming up or going down is online, but the scheduler does not use it.
#@ kernel=debug boot=own
test_inactive() {
	local cpus=/sys/devices/system/cpu

	pair
	awk '$2 == "sched:active" { print before } { before = $1 + 0 }' $cpus/hotplug/states \
		>$cpus/cpu1/hotplug/target
	expect "the online CPUs" "$(<$cpus/online)" = 0-1
	spares_cpu_1 run_flows 1 write read send
}

# Under PREEMPT_RT such a program starves RCU's own thread, and the kernel reports a stall.
#@ kernel=-rt
test_real_time_program() {
	pair
	connect_disk
	taskset -c 1 chrt --fifo 1 sh -c 'while :; do :; done' &
	spares_cpu_1 read_disk
	spares_cpu_1 run_flows 1 write read send
	kill $!
}
