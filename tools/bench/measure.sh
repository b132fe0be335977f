# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The measurements of make bench, in the guest. Each prints its figures on one line.

# shellcheck source=../testing/selftests/lib.sh
source "${BASH_SOURCE%/*}/../testing/selftests/lib.sh"

# use TYPE MTU: two fresh devices. Nothing of the other driver stays loaded.
use() {
	unpair
	pair "$1" "$2"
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

# Gb/s of sequential 1 MiB reads.
nvme_read() {
	nvme_export "$B"
	# A RAM disk answers for blocks never written without copying them.
	dd if=/dev/zero of=/dev/ram0 bs=1M count=64 oflag=direct status=none
	nvme_connect "$A" "$B" >/dev/null
	fio --name=read --filename="$DISK" --size=64M --direct=1 --ioengine=libaio --iodepth=8 \
		--rw=read --bs=1M --time_based --ramp_time=1 --runtime=3 --output-format=json |
		jq -e '.jobs[0] | select(.error == 0) | .read.bw_bytes * 8 / 1e9'
	expect_no_nvme_recovery
	nvme_disconnect
	nvme_unexport
}
