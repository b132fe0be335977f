# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Against rdma_rxe in a second guest. Both guests run each test: side 0 has the device under test
# and side 1 has rdma_rxe, and each serves in turn. The cable between them carries single frames.

#@ guests=2 main
test_rping() {
	join 1500
	rping_each_way "$HERE" "$THERE"
	rping_each_way "$HERE6" "$THERE6"
	part $((4 * 10 * 20000))
}

#@ guests=2
test_pingpong() {
	local n gid

	n=$(size 20 50 1000)
	join 1500
	gid=$(gid_index r0 "$HERE")
	each_way ibv_rc_pingpong -g "$gid" -c -n "$n" -s 10000
	each_way ibv_ud_pingpong -g "$gid" -c -n "$n" -s 1000
	part $((2 * n * 11000))
}

#@ guests=2 timeout=240
test_perftest() {
	local n gid verb

	n=$(size 20 100 1000)
	join 9000
	gid=$(gid_index r0 "$HERE")
	for verb in send write read; do
		each_way "ib_${verb}_bw" -F -x "$gid" -n "$n"
	done
	part $((3 * n * 65536))
}

# An rdma_rxe host fails its QP when it must retransmit what follows a fast registration, even
# towards another rdma_rxe. So its requests, and the ACKs for them, are never dropped.
lose_for_target() {
	local spared=("0-5" "0x11") opcode=@th,64,8

	meet
	(($1 == 0)) || spared=("0x20" "0x20")
	ONLY="udp dport 4791 $opcode < 0x20 $opcode != ${spared[SIDE]}" lose "$LOSS" eth0
}

#@ guests=2 timeout=240
test_nvme() {
	local mebibytes target

	mebibytes=$(size 4 8 64)
	join 1500
	nvme_export "$HERE"
	for target in 0 1; do
		[[ ! -v LOSS ]] || lose_for_target $target
		meet
		if ((SIDE != target)); then
			nvme_connect "$HERE" "$THERE"
			fio_verify "$mebibytes"
			expect_no_nvme_recovery
			nvme_disconnect
		fi
	done
	part $((2 * mebibytes << 20))
}

#@ guests=2 timeout=240
test_perftest_under_loss() {
	LOSS=2 test_perftest
}

#@ guests=2 timeout=240
test_rping_under_loss() {
	LOSS=2 test_rping
}

#@ guests=2 timeout=240
test_nvme_under_loss() {
	LOSS=2 test_nvme
}

# rdma_rxe mistakes an ACK with the last PSN of a READ for the last response, though it has no data.
#@ guests=2 timeout=240
test_nvme_without_last_responses() {
	local read_last=0x0f

	join 1500
	nvme_export "$HERE"
	((SIDE == 0)) || ONLY="udp dport 4791 @th,64,8 $read_last" lose 40 eth0
	meet
	if ((SIDE == 0)); then
		nvme_connect "$HERE" "$THERE"
		fio_verify 12 --bssplit=4k/50:12k/50
		expect_no_nvme_recovery
		nvme_disconnect
	fi
	meet
	((SIDE == 0)) || expect "the packets lost" "$(lost_at eth0)" -gt 100
	part $((12 << 20))
}

# by_recipe NAME COMMAND...: both guests start the server recipe. Then each in turn runs the client
# recipe and the command.
by_recipe() {
	local server

	DEV=r0 SERVER=$HERE CLIENT=$THERE recipe "$1-server"
	for server in 0 1; do
		meet
		if ((SIDE != server)); then
			DEV=r0 SERVER=$THERE CLIENT=$HERE recipe "$1-client"
			"${@:2}"
		fi
	done
}

use_iser() {
	scsi_wait_for_disk
	fio_verify "$1"
	expect_no_scsi_recovery
	iser_disconnect
}

#@ guests=2 timeout=400 boot=own
test_iser() {
	join 1500
	scsi_disk
	by_recipe iser use_iser "$(size 4 8 64)"
	part $((2 * $(size 4 8 64) << 20))
}

use_nfs() {
	files_verify "$1"
	umount /mnt
}

#@ guests=2 timeout=400 boot=own
test_nfs() {
	join 1500
	nfs_folder
	by_recipe nfs use_nfs "$(size 2 4 32)"
	part $((4 * $(size 2 4 32) << 20))
}
