# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# NVMe over Fabrics: a RAM disk behind nvmet-rdma, and nvme-cli.

NQN=nqn.2014-08.org.example:disk
NVMET=/sys/kernel/config/nvmet

# nvme_export ADDRESS: exports a RAM disk. TRANSPORT=tcp replaces rdma, here and in nvme_connect.
nvme_export() {
	local subsystem=$NVMET/subsystems/$NQN port=$NVMET/ports/1 family=ipv4

	[[ $1 != *:* ]] || family=ipv6
	ram_disk
	modprobe "nvmet-${TRANSPORT:-rdma}"
	mkdir "$subsystem" "$subsystem/namespaces/1" "$port"
	echo 1 >"$subsystem/attr_allow_any_host"
	echo "$EXPORT" >"$subsystem/namespaces/1/device_path"
	echo 1 >"$subsystem/namespaces/1/enable"
	echo "${TRANSPORT:-rdma}" >"$port/addr_trtype"
	echo "$family" >"$port/addr_adrfam"
	echo "$1" >"$port/addr_traddr"
	echo 4420 >"$port/addr_trsvcid"
	ln -s "$subsystem" "$port/subsystems/"
}

nvme_unexport() {
	[[ -d $NVMET/ports/1 ]] || return 0
	rm -f "$NVMET/ports/1/subsystems/$NQN"
	rmdir "$NVMET/ports/1" "$NVMET/subsystems/$NQN"{/namespaces/1,}
	(($(</sys/module/brd/refcnt))) || rmmod brd
}

# nvme_connect FROM TO: sets DISK.
nvme_connect() {
	modprobe "nvme-${TRANSPORT:-rdma}"
	nvme connect -t "${TRANSPORT:-rdma}" -w "$1" -a "$2" -s 4420 -n "$NQN"
	eventually nvme_find_disk
}

# nvme_connect_at_once FROM TO: with one small queue, and without nvme-cli, which is slow to start.
nvme_connect_at_once() {
	echo "transport=rdma,host_traddr=$1,traddr=$2,trsvcid=4420,nqn=$NQN,nr_io_queues=1,queue_size=16" \
		>/dev/nvme-fabrics
}

# Disconnects without nvme-cli. Errors are ignored, since a controller whose device is gone is
# already being deleted.
nvme_drop() {
	local path

	for path in /sys/class/nvme/nvme*/delete_controller; do
		echo 1 2>/dev/null >"$path" || true
	done
	eventually not compgen -G '/sys/class/nvme/nvme*' >/dev/null
}

nvme_find_disk() {
	find_disk /dev/nvme*n1
}

nvme_state_is() {
	[[ $(cat /sys/class/nvme/nvme*/state) == "$1" ]]
}

nvme_disconnect() {
	local controllers=(/sys/class/nvme/nvme*)

	[[ ! -e ${controllers[0]} ]] || nvme disconnect -n "$NQN" >/dev/null
}

# A reconnection would hide a broken QP from fio.
expect_no_nvme_recovery() {
	expect "what NVMe logged" "$(dmesg | awk '/nvme.*(recovery|econnect|timeout|failed)/')" = ""
}
