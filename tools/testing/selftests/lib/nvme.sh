# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# NVMe over Fabrics: a RAM disk behind nvmet-rdma, nvme-cli, and fio.

NQN=nqn.2014-08.org.example:disk
NVMET=/sys/kernel/config/nvmet

# nvme_export ADDRESS: a disk of 256 MiB.
nvme_export() {
	local subsystem=$NVMET/subsystems/$NQN port=$NVMET/ports/1 family=ipv4

	[[ $1 != *:* ]] || family=ipv6
	modprobe brd rd_nr=1 rd_size=$((256 << 10))
	modprobe nvmet-rdma
	[[ -d $NVMET ]] || mount -t configfs configfs /sys/kernel/config
	mkdir "$subsystem" "$subsystem/namespaces/1" "$port"
	echo 1 >"$subsystem/attr_allow_any_host"
	echo /dev/ram0 >"$subsystem/namespaces/1/device_path"
	echo 1 >"$subsystem/namespaces/1/enable"
	echo rdma >"$port/addr_trtype"
	echo "$family" >"$port/addr_adrfam"
	echo "$1" >"$port/addr_traddr"
	echo 4420 >"$port/addr_trsvcid"
	ln -s "$subsystem" "$port/subsystems/"
}

nvme_unexport() {
	[[ -d $NVMET/ports/1 ]] || return 0
	rm -f "$NVMET/ports/1/subsystems/$NQN"
	rmdir "$NVMET/ports/1" "$NVMET/subsystems/$NQN"{/namespaces/1,}
	rmmod brd
}

# nvme_connect FROM TO: sets DISK.
nvme_connect() {
	modprobe nvme-rdma
	nvme connect -t rdma -w "$1" -a "$2" -s 4420 -n "$NQN"
	eventually nvme_find_disk
}

nvme_find_disk() {
	local disks=(/dev/nvme*n1)

	DISK=${disks[0]}
	[[ -b $DISK ]] && dd if="$DISK" of=/dev/null count=1 status=none 2>/dev/null
}

nvme_disconnect() {
	local controllers=(/sys/class/nvme/nvme*)

	[[ ! -e ${controllers[0]} ]] || nvme disconnect -n "$NQN" >/dev/null
}

# fio_verify MEBIBYTES ARGUMENT...: write blocks of mixed sizes, then read and check them all.
fio_verify() {
	fio --name=verify --filename="$DISK" --size="$1M" --direct=1 --ioengine=libaio --iodepth=16 \
		--rw=randwrite --bssplit=4k/40:12k/20:64k/20:256k/15:1m/5 --verify=crc32c \
		--verify_fatal=1 --verify_state_save=0 --randseed="$SRANDOM" "${@:2}" >/tmp/fio.log ||
		fail "fio: $(</tmp/fio.log)"
	grep -E 'err=|READ:|WRITE:' /tmp/fio.log
}

# A reconnection would hide a broken QP from fio.
expect_no_nvme_recovery() {
	expect "what NVMe logged" "$(dmesg | awk '/nvme.*(recovery|econnect|timeout|failed)/')" = ""
}
