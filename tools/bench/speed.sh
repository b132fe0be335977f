# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The measurements of make bench on a clean path. Each prints its figures on one line.

# shellcheck source=../testing/selftests/lib.sh
source "${BASH_SOURCE%/*}/../testing/selftests/lib.sh"

# use TYPE MTU: two fresh devices. Nothing of the other driver stays loaded.
use() {
	unpair
	pair "$1" "$2"
	# Or what the other logged while it disconnected would count as a recovery.
	dmesg --clear
}

# subnet_writes SUBNET: on that kind of InfiniBand subnet, which it sets up in place of the pair.
subnet_writes() {
	unpair
	"$1" >/dev/null
	by_lid ib_write_bw -F -D 4 -f 1 | rate_in_table
	stop_sm
}

# The median and the 99th percentile, in microseconds. perftest often fails to measure the clock
# of a guest, so have it report cycles.
latency() {
	local megahertz

	megahertz=$(awk '/^cpu MHz/ { print $4; exit }' /proc/cpuinfo)
	perftest ib_send_lat -C | awk -v megahertz="$megahertz" '
		$1 == 2 && $5 > 0 { print $5 / megahertz, $8 / megahertz; found = 1 }
		END { exit !found }'
}

# read_disk FIO_ARGUMENT...: prints fio's figures for reading, as JSON.
read_disk() {
	fio --name=read --filename="$DISK" --size=64M --direct=1 --ioengine=libaio --time_based \
		--ramp_time=1 --runtime=3 --output-format=json "$@" |
		jq -e '.jobs[0] | select(.error == 0) | .read'
}

# Gb/s of sequential 1 MiB reads, and thousands of random 4 KiB reads a second.
disk_figures() {
	local sequential random

	# A RAM disk answers for blocks never written without copying them.
	dd if=/dev/zero of="$EXPORT" bs=1M count=64 oflag=direct status=none
	sequential=$(read_disk --rw=read --bs=1M --iodepth=8)
	random=$(read_disk --rw=randread --bs=4k --iodepth=32)
	jq -rs '"\(.[0].bw_bytes * 8 / 1e9) \(.[1].iops / 1e3)"' <<<"$sequential $random"
}

nvme_reads() {
	nvme_export "$B"
	nvme_connect "$A" "$B" >/dev/null
	disk_figures
	expect_no_nvme_recovery
	nvme_disconnect
	nvme_unexport
}

nvme_tcp_reads() {
	TRANSPORT=tcp nvme_reads
}

serve_iser() {
	as_server recipe iser-server
}

iser_reads() {
	scsi_disk
	once serve_iser >/dev/null
	as_client recipe iser-client >/dev/null
	scsi_wait_for_disk
	disk_figures
	expect_no_scsi_recovery
	iser_disconnect >/dev/null
}

# ucx_test ARGUMENT...: prints the line of results, with commas.
ucx_test() {
	export UCX_TLS=rc_verbs,ud_verbs:aux
	# Without this UCX waits for ever on rdma_rxe.
	[[ -e /sys/module/shca ]] || export UCX_UD_VERBS_ETH_DGID_CHECK=n
	start_server as_server recipe ucx-server
	eventually listening 13337
	UCX_NET_DEVICES=ra:1 run_client ucx_perftest -P 0 127.0.0.1 -f -v -w 100 "$@" >/tmp/ucx.log
	tail -n 1 /tmp/ucx.log
}

# Gb/s of tagged 64 KiB messages, and the median microseconds of 8-byte ones.
ucx() {
	local rate delay

	rate=$(ucx_test -t tag_bw -s 65536 -n 3000)
	delay=$(ucx_test -t tag_lat -s 8 -n 2000)
	awk -F , '{ print $6 * 1048576 * 8 / 1e9, $10 }' <<<"$rate,$delay"
}
