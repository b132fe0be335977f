# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Each allocation fails in turn. That gives an error or a retry, and no leak.

#@ kernel=checked cmdline=kmemleak=on timeout=600
test_verbs() {
	pair
	aim_faults
	verbs_test ra "$A" rb "$B" 'scarce.*'
	set_faults probability=0
	expect_no_leaks
}

starved_in() {
	local before

	before=$(failed_allocations)
	"$@"
	expect "the allocations that failed in $1" $(($(failed_allocations) - before)) -gt 0
}

# Allocations in softirqs have no per-task fail-nth count, so they fail at random. With a fixed
# interval, every attempt to send a packet could fail in the same way.
#@ kernel=checked cmdline=kmemleak=on timeout=300
test_traffic() {
	local mix=({write,read,send}",depth=2,size=20000,timeout=19")

	one_switch
	cable 1500
	single_frames
	devices
	nvme_export "$B"
	nvme_connect "$A" "$B"
	build "fault add ra reorder 5%" "fault add ia reorder 5%"
	aim_faults
	set_faults ignore-gfp-wait=Y probability=3
	starved_in run_flows 4 "${mix[@]}"
	starved_in flows ia "$(gid ia)" ib "$(gid ib)" 4 "${mix[@]}"
	starved_in fio_verify 1
	set_faults probability=0
	expect_no_nvme_recovery
	nvme_disconnect
	nvme_unexport
	stop_subnet
	expect_no_leaks
}

# An allocation counts as the module's own if the module is within this many stack frames of it.
OWN_DEPTH=8

# starve_link NAME ARGUMENT...: fails each of shca's allocations in "rdma link add", and a sample of
# the RDMA core's thousands.
starve_link() {
	set_faults stacktrace-depth=$OWN_DEPTH
	starve "rdma link delete $1" rdma link add "$@"
	rdma link delete "$1"
	set_faults stacktrace-depth=32
	SAMPLE=1 starve "rdma link delete $1" rdma link add "$@"
}

#@ kernel=checked cmdline=kmemleak=on timeout=900
test_commands() {
	cable
	# Aim at the whole module address range. User Mode Linux puts it above its own memory.
	if [[ $KERNEL == uml ]]; then
		aim_faults 0xa0000000 0x100000000
	else
		aim_faults 0xffffffffa0000000 0xffffffffff000000
	fi
	set_faults stacktrace-depth=$OWN_DEPTH
	# Creating a slab cache dumps the stack when it fails.
	spare __kmem_cache_create_args
	starve "rmmod shca" modprobe shca
	aim_faults

	starve_link rb type shca netdev vb
	rdma link delete rb
	devices
	starve "shca fault clear ra" shca fault add ra delay 1ms
	starve_link ia type shca_ib netdev va
	starve "shca switch delete s1" shca switch add s1 ports 2
	shca cable add ia s1
	starve "shca fault clear s1/1" shca fault add s1/1 drop
	shca cable delete ia
	starve "shca cable delete ia" shca cable add ia remote "$B" from "$A"

	carries ra "$A" rb "$B"
	expect_no_leaks
}

# Kernel workers make these allocations, so only the system-wide fault count applies, and it never
# resets. Hundreds of MRs follow, so after the first few the test takes a sample.
#@ kernel=checked cmdline=kmemleak=on timeout=900 boot=own
test_nvme_connects() {
	local nth count=0

	pair
	nvme_export "$B"
	modprobe nvme-rdma
	aim_faults
	echo 100 >"${FAULTS[0]}/probability"
	for ((nth = 2; ; nth += nth < 20 ? 1 : nth / 3)); do
		echo $((count += nth)) >"${FAULTS[0]}/interval"
		echo 1 >"${FAULTS[0]}/times"
		nvme_connect_at_once "$A" "$B" 2>/dev/null || true
		(($(<"${FAULTS[0]}/times") == 0)) || break
		nvme_drop
	done
	set_faults probability=0
	expect "the allocations" "$nth" -gt 20

	eventually nvme_find_disk
	fio_verify 1
	nvme_disconnect
	nvme_unexport
	expect_no_leaks
}
