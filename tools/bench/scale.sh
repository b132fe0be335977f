# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The measurements of make bench with many QPs, MRs and devices.

# shellcheck source=../testing/selftests/lib.sh
source "${BASH_SOURCE%/*}/../testing/selftests/lib.sh"

# Prints the median time in microseconds to add and delete a device, including two runs of rdma(8).
device_cost() {
	local start

	ip link add spare up type dummy
	for _ in {1..11}; do
		start=${EPOCHREALTIME/./}
		rdma link add spare type shca netdev spare
		rdma link delete spare
		echo $((${EPOCHREALTIME/./} - start))
	done | sort -n | sed -n 6p
	ip link delete spare
}

# among QPS MRS DEVICES: with that many objects, prints the results of the selftests'
# progs/path/costs.c and then that of device_cost.
among() {
	local figures

	# Each QP maps two rings.
	sysctl -qw vm.max_map_count=$((1 << 20))
	unpair
	pair
	dummy_devices $(($3 - 2))
	figures="$(costs ra "$A" rb "$B" "$1" "$2") $(device_cost)"
	unpair
	seq -f 'link delete d%g' $(($3 - 2)) | ip -batch -
	echo "$figures"
}
