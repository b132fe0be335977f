# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Set-up and checks for the recipes of Documentation/storage.rst.

mount_configfs() {
	modprobe configfs
	mount -t configfs configfs /sys/kernel/config
}

# ram_disk: creates a RAM disk of DISK_MIB, by default 256 MiB. Sets EXPORT.
ram_disk() {
	once mount_configfs
	modprobe brd rd_nr=1 rd_size=$((${DISK_MIB:-256} << 10))
	EXPORT=/dev/ram0
}

start_dbus() {
	mkdir -p /run/dbus
	dbus-daemon --system &>/dev/null
}

# scsi_disk: a RAM disk, and the bus that targetcli expects.
scsi_disk() {
	ram_disk
	once start_dbus
}

# find_disk PATH...: sets DISK to the first, once it can be read.
find_disk() {
	DISK=$1
	[[ -b $DISK ]] && dd if="$DISK" of=/dev/null count=1 status=none 2>/dev/null
}

scsi_find_disk() {
	find_disk /dev/sd?
}

# Without udev, nothing else loads the disk driver.
scsi_wait_for_disk() {
	modprobe sd_mod
	eventually scsi_find_disk
}

# fio_verify MEBIBYTES ARGUMENT...: write blocks of mixed sizes, then read and check them all.
fio_verify() {
	fio --name=verify --filename="$DISK" --size="$1M" --direct=1 --ioengine=libaio --iodepth=16 \
		--rw=randwrite --bssplit=4k/40:12k/20:64k/20:256k/15:1m/5 --verify=crc32c \
		--verify_fatal=1 --verify_state_save=0 --randseed="$SRANDOM" "${@:2}" >/tmp/fio.log ||
		fail "fio: $(</tmp/fio.log)"
	grep -E 'err=|READ:|WRITE:' /tmp/fio.log
}

# stop_fio JOB: stops an endless fio_verify, which must have found no error.
stop_fio() {
	pkill --parent "$1" --signal INT
	wait "$1" || true
	grep 'err= 0' /tmp/fio.log || fail "fio: $(</tmp/fio.log)"
}

# expect_carried MEBIBYTES: checks that ra and rb each received that much, with no drops.
expect_carried() {
	expect_counter ra rx_bytes -ge $(($1 << 20))
	expect_counter rb rx_bytes -ge $(($1 << 20))
	expect_no_drops ra rb
}

# A reconnection would hide a broken QP from fio.
expect_no_scsi_recovery() {
	expect "what SCSI logged" "$(dmesg |
		awk '/detected conn error|ping timeout|SRP (abort|reset)|reconnect|I\/O error/')" = ""
}

iser_disconnect() {
	iscsiadm -m node --logout
	iscsiadm -m node -o delete
	iscsiadm -k 0
	eventually not test -e "$DISK"
}

nfs_folder() {
	EXPORT=/srv/nfs
	mkdir -p $EXPORT
	mount -t tmpfs tmpfs $EXPORT
	# A starting NFS server waits this many seconds for earlier clients to reclaim their state.
	nfsconf --set nfsd grace-time 10
	service rpcbind start
}

# files_verify MEBIBYTES: in /mnt, with and without the page cache.
files_verify() {
	DISK=/mnt/direct fio_verify "$1"
	DISK=/mnt/cached fio_verify "$1" --direct=0 --ioengine=psync --end_fsync=1
}
