# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# QEMU's NICs, with their real drivers and default offloads. Both guests run each test.

# exchanges TYPE: with that kind of device in the other guest. Nothing is lost on the cable, so no
# packet may seem to be. A stall of the emulator can still draw a tail-loss probe.
exchanges() {
	local name

	# The default ring has 256 slots, which the WRITEs below can fill while the guest is stalled.
	if [[ $NIC_DRIVER != virtio_net ]]; then
		modprobe "$NIC_DRIVER"
		ethtool -G eth0 rx 2048
	fi
	join 1500 "$1"
	verbs_test r0 "$HERE" r0 "$THERE" peer.{uc,rc}
	rping_each_way "$HERE" "$THERE"
	# shellcheck disable=SC2034 # for observed
	OBSERVER=(hopping)
	each_way ib_write_bw -F -x "$(gid_index r0 "$HERE")" -n "$(size 100 300 3000)" -t 4
	if ((SIDE == 0)); then
		echo "# resent $(counter r0 retransmitted_packets) of $(counter r0 tx_packets) packets," \
			"$(counter r0 loss_probe_packets) as probes"
		for name in packet_seq_err out_of_sequence implied_nak_seq_err; do
			expect_counter r0 $name -eq 0
		done
		shca -j probe r0 "$THERE" count 1 >/tmp/probe
	fi
	part $((100 * 65536))
}

# XPS gives each CPU its own TX queue.
has_two_queues() {
	expect "the CPUs of the TX queues" "$(cat /sys/class/net/eth0/queues/tx-*/xps_cpus | xargs)" = "1 2"
}

#@ kernel=debian guests=2 nic=multiqueue timeout=240
test_multiqueue_virtio() {
	exchanges shca
	has_two_queues
}

#@ kernel=debian guests=2 nic=multiqueue timeout=240
test_multiqueue_virtio_and_rxe() {
	exchanges rxe
	has_two_queues
}

# QEMU's igb offers UDP segmentation, and makes IP fragments in place of segments.
#@ kernel=debian guests=2 nic=igb timeout=240
test_igb() {
	exchanges shca
	((SIDE == 1)) || gives '.checksums_arrive and .bursts_arrive == false' cat /tmp/probe
}

#@ kernel=debian guests=2 nic=igb timeout=240 long
test_igb_and_rxe() {
	exchanges rxe
}

# e1000e leaves segmentation to the kernel.
#@ kernel=debian guests=2 nic=e1000e timeout=240 long
test_e1000e() {
	exchanges shca
	((SIDE == 1)) || gives '.bursts_arrive' cat /tmp/probe
}

#@ kernel=debian guests=2 nic=e1000e timeout=240 long
test_e1000e_and_rxe() {
	exchanges rxe
}
