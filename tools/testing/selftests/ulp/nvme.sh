# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# NVMe over Fabrics with fio's verification, over links of several kinds.

# verify MEBIBYTES [FROM TO]
verify() {
	nvme_export "${3:-$B}"
	nvme_connect "${2:-$A}" "${3:-$B}"
	fio_verify "$1"
	expect_no_nvme_recovery
	expect_carried "$1"
}

expect_no_sequence_error() {
	expect "the sequence NAKs sent" "$(both out_of_sequence)" -eq 0
	expect "the sequence NAKs received" "$(both packet_seq_err)" -eq 0
}

#@ main
test_plain() {
	pair
	keep_order va
	keep_order vb
	verify "$(size 4 32 256)"
	expect_no_sequence_error
}

test_ipv6() {
	pair shca 1500
	verify "$(size 4 16 256)" "$A6" "$B6"
}

test_loopback() {
	pair
	nvme_export "$A"
	nvme_connect "$A" "$A"
	fio_verify "$(size 4 16 256)"
	expect_no_nvme_recovery
	expect "the bytes on the link" "$(netdev_stat va tx_bytes)" -lt 20000
}

#@ cpus=4 timeout=240
test_loss() {
	local end

	pair
	single_frames
	lose 1 va vb
	verify "$(size 8 16 128)"
	for end in va vb; do
		expect "the packets lost at $end" "$(lost_at $end)" -gt 0
	done
	expect "the packets sent again" "$(both retransmitted_packets)" -gt 0
}

# The qdisc's queue holds only half a burst.
#@ timeout=240
test_tbf() {
	local -x EXCEPT=tx_dropped
	local end

	pair
	for end in va vb; do
		tc qdisc add dev $end root tbf rate 100mbit burst 16k limit 32k
	done
	verify "$(size 2 16 128)"
	for end in va vb; do
		expect "what the qdisc of $end dropped" \
			"$(tc -s qdisc show dev $end | grep -oP 'dropped \K\d+')" -gt 0
	done
}

# Bursts are segmented in software and merged by GRO, as on a NIC without UDP segmentation offload.
test_gro() {
	local end

	pair
	single_frames
	for end in va vb; do
		ethtool -K $end gro on tso off
		# A veth hands over each frame at once, so make it gather them as a NIC's interrupt
		# moderation does.
		echo 200000 >/sys/class/net/$end/gro_flush_timeout
		nft -f - <<-EOF
			table netdev $end {
				chain merged {
					type filter hook ingress device $end priority 0
					udp dport 4791 meta length > 8192 counter
				}
			}
		EOF
	done
	verify "$(size 4 16 256)"
	for end in va vb; do
		expect "the packets that GRO merged at $end" \
			"$(nft list table netdev $end | grep -oP 'counter packets \K\d+')" -gt 0
	done
	expect "the frames on the link, against those sent" \
		"$(netdev_stat va tx_packets)" -ge $(($(counter ra tx_packets) * 9 / 10))
	expect_no_sequence_error
}
