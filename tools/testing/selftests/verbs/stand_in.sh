# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Scripts that ask for rdma_rxe get shca, if the administrator has said so.

expect_shca_on() {
	expect "the driver of $1_rxe" "$(<"/sys/class/infiniband/$1_rxe/hca_type")" = shca
	expect "the parent of $1_rxe" "$(<"/sys/class/infiniband/$1_rxe/parent")" = "$1"
	rdma link | grep " netdev $1 *$"
	[[ ! -e /sys/module/rdma_rxe ]]
}

test_only_if_asked_for() {
	cable
	modprobe shca
	not rdma link add ra type rxe netdev va
	not exists ra
}

# The steps are those that blktests takes around a test of its nvme and srp groups.
test_as_scripts_use_rxe() {
	local netdev

	cable
	recipe stand-in
	modprobe --dry-run --quiet rdma_rxe
	modprobe rdma_rxe
	for netdev in va vb; do
		rdma link add ${netdev}_rxe type rxe netdev $netdev
		expect_shca_on $netdev
	done

	nvme_export "$B"
	nvme_connect "$A" "$B"
	fio_verify 2
	expect_counter vb_rxe rx_bytes -ge $((2 << 20))
	nvme_disconnect
	nvme_unexport

	rdma link delete va_rxe
	rdma link delete vb_rxe
	modprobe -r rdma_rxe
	[[ ! -e /sys/module/shca ]]

	# The core loads the module by itself, too.
	rdma link add va_rxe type rxe netdev va
	expect_shca_on va
	rm /etc/modprobe.d/shca-as-rxe.conf
}

# The kernel's own tests of rdma_rxe, from the source of the kernel that runs them.
#@ kernel=uml,sandbox boot=own timeout=240
test_kernel_selftests() {
	local script scripts=(/cache/sandbox/linux/tools/testing/selftests/rdma/*.sh)

	expect "the number of scripts" ${#scripts[@]} -ge 6
	recipe stand-in
	for script in "${scripts[@]}"; do
		echo "# ${script##*/}"
		bash "$script" 2>&1 | sed 's/^/# /' | tee /tmp/printed
		# One script passes even if it cannot read the counters that it compares.
		not grep -q 'No such file' /tmp/printed
		[[ ! -e /sys/module/rdma_rxe ]]
	done
}
