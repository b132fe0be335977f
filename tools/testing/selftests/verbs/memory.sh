# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Regions on each kind of memory, windows, and on-demand paging.

# both_paths CASE...: over the veth, and within one device.
both_paths() {
	verbs_test ra "$A" rb "$B" "$@"
	verbs_test ra "$A" ra "$A" "$@"
}

test_regions() {
	pair
	both_paths 'region.*'
}

#@ kernel=qemu
test_huge_pages() {
	pair
	reserve_huge_pages 4
	both_paths 'huge_page.*'
	reserve_huge_pages 0
}

test_windows() {
	pair
	both_paths 'window.*'
}

#@ kernel=qemu timeout=240
test_polling() {
	pair
	both_paths 'polling.*'
}

#@ kernel=debian timeout=240 long
test_polling_on_infiniband() {
	one_switch
	ib_verbs 'polling.*'
	stop_sm
	rmmod shca
	remote_pair
	ib_verbs 'polling.*'
}

#@ cpus=4 timeout=240 main threads
test_paging() {
	pair
	verbs_test ra "$A" rb "$B" 'paging.*'
}

#@ timeout=240
test_paging_loopback() {
	pair
	verbs_test ra "$A" ra "$A" 'paging.*'
}

# These cases need a kernel with userfaultfd.
test_stalls() {
	pair
	both_paths 'stall.*'
}

test_files() {
	pair
	modprobe brd rd_nr=1 rd_size=$((8 << 10))
	mkfs.ext4 -q -b 4096 /dev/ram0
	mount -t ext4 /dev/ram0 /mnt
	(cd /mnt && both_paths 'disk.*')
	umount /mnt
	rmmod brd
}

# Turns the range that memmap= has set aside into /dev/dax0.0, as ndctl would.
make_dax_device() {
	local bus=/sys/bus/nd

	modprobe -a nd_e820 dax_pmem device_dax
	eventually test -e $bus/devices/dax0.0 -a -e $bus/devices/namespace0.0
	cat /proc/sys/kernel/random/uuid >$bus/devices/dax0.0/uuid
	echo ram >$bus/devices/dax0.0/mode
	echo namespace0.0 >$bus/devices/dax0.0/namespace
	echo dax0.0 >$bus/drivers/dax_pmem/bind
	eventually test -c /dev/dax0.0
}

#@ kernel=stock,backports cmdline=memmap=128M!512M
test_persistent() {
	pair
	make_dax_device
	both_paths 'pmem.*'
}
