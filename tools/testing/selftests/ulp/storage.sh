# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The recipes of Documentation/storage.rst, from ra to rb.

nvme_by_recipe() {
	ram_disk
	as_server recipe nvme-server
	as_client recipe nvme-client
	eventually nvme_find_disk
}

# file_system_verify MEBIBYTES: verifies a file on ext4 on $DISK. The server's disk must then hold
# the same file.
file_system_verify() {
	local sum

	mkfs.ext4 -q -E nodiscard "$DISK" 128M
	mount "$DISK" /mnt
	DISK=/mnt/file fio_verify "$1" --numjobs=2 --offset_increment="$1M" --cpus_allowed=0,1 \
		--cpus_allowed_policy=split
	sum=$(cksum </mnt/file)
	umount /mnt
	e2fsck -fn "$EXPORT"
	expect "the file on the server's disk" "$(debugfs -R 'cat file' "$EXPORT" | cksum)" = "$sum"
	expect_carried $((2 * $1))
}

test_nvme_file_system() {
	pair
	nvme_by_recipe
	file_system_verify "$(size 2 4 48)"
	expect_no_nvme_recovery

	# NVMe uses an admin QP and one QP for each CPU. Each must have received responses.
	expect "the QPs that NVMe has used" "$(rdma -j -dd resource show qp link ra/1 |
		jq 'map(select(.type == "RC" and .drv_msn > 10)) | length')" -eq 3
}

test_nvme_shared_receive_queues() {
	local mebibytes

	mebibytes=$(size 4 8 128)
	pair
	recipe nvme-srq
	nvme_by_recipe
	expect "the SRQs of rb" "$(rdma resource show srq dev rb | wc -l)" -gt 0
	fio_verify "$mebibytes"
	expect_no_nvme_recovery
	expect_carried "$mebibytes"
	nvme_disconnect
	nvme_unexport
	rmmod nvmet-rdma
}

#@ timeout=240
test_nvme_link_flap() {
	local fio before

	pair
	nvme_by_recipe
	fio_verify 8 --loops=100000 --verify_backlog=64 &
	fio=$!
	for _ in $(seq "$(size 1 1 3)"); do
		eventually counter_is ra rx_bytes -gt $(($(counter ra rx_bytes) + (2 << 20)))
		ip link set vb down
		PATIENCE=90 eventually nvme_state_is connecting
		ip link set vb up
		cable_routes | ip -batch -
		eventually nvme_state_is live
	done

	# Wait for more than one pass, so that fio has verified what it wrote across the outage.
	before=$(counter ra rx_bytes)
	PATIENCE=90 eventually counter_is ra rx_bytes -gt $((before + (16 << 20)))
	stop_fio $fio
}

#@ timeout=240 boot=own
test_iser() {
	pair
	scsi_disk
	as_server recipe iser-server
	as_client recipe iser-client
	scsi_wait_for_disk
	file_system_verify "$(size 2 4 48)"
	expect_no_scsi_recovery
	iser_disconnect
}

#@ timeout=240 boot=own
test_srp() {
	# These MACs give GUIDs that start with 02.
	MAC_A=00:16:3e:00:00:0a MAC_B=00:16:3e:00:00:0b pair
	scsi_disk
	as_client recipe srp-name
	as_server recipe srp-server
	as_client recipe srp-client
	scsi_wait_for_disk
	file_system_verify "$(size 2 4 48)"
	expect_no_scsi_recovery

	echo 1 | tee /sys/class/srp_remote_ports/*/delete
	eventually not test -e "$DISK"
}

#@ timeout=240 boot=own
test_nfs() {
	local mebibytes

	mebibytes=$(size 2 8 64)
	pair
	nfs_folder
	as_server recipe nfs-server
	as_client recipe nfs-client
	files_verify "$mebibytes"
	cmp /mnt/cached "$EXPORT/cached"
	expect "the connections that NFS made" "$(awk '$1 == "xprt:" && $2 == "rdma" { print $5 }' \
		/proc/self/mountstats)" -eq 1
	expect_carried $((2 * mebibytes))
	umount /mnt
}
