# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Paths that lose, reorder, delay and queue. run_flows compares every byte. How fast it goes is
# for make bench.

EVERY_VERB=({write,read,send}",depth=4,timeout=17")

#@ cpus=4
test_light_loss() {
	local lost

	# A slow guest's veth can hold a packet back for so long that it counts as lost.
	lossy_cable 1
	keep_order va
	keep_order vb
	devices
	run_flows "$(size 2 2 20)" "${EVERY_VERB[@]}"
	lost=$(($(lost_at va) + $(lost_at vb)))
	expect "the packets lost" "$lost" -gt 0

	# Go-back-N would resend half a cwnd for each loss. Both ends count a resent READ response.
	expect "the packets sent again" $(($(both retransmitted_packets) - $(both loss_probe_packets))) \
		-le $((4 * lost + 100))
}

#@ timeout=200
test_heavy_loss() {
	lossy_cable 5
	devices
	run_flows "$(size 2 2 60)" "${EVERY_VERB[@]}" write,size=100,depth=64,timeout=17
	expect "the packets lost" "$(lost_at va)" -gt 0
}

test_reordering() {
	reordering_cable 5
	devices
	run_flows "$(size 2 2 20)" "${EVERY_VERB[@]}"
	expect_counter ra rx_early_packets -gt 0
	expect_counter rb rx_early_packets -gt 0
}

test_long() {
	long_cable
	devices
	run_flows "$(size 2 2 20)" {write,read},timeout=17
}

# through QDISC: runs four flows each way through that queue. The link must be slower than the
# guest, or no queue forms.
through() {
	queued_cable "$1" "$(size 8 20 20)"
	devices
	run_flows "$(size 2 2 20)" {write,read},depth=4,timeout=17{,,,}
}

test_marking_queue() {
	local end before

	through "$MARKING_QUEUE"

	# Queued behind WRITEs, READs may be too few to fill the queue on the way back.
	run_flows 2 read,depth=4,timeout=17{,,,}
	for end in ra rb; do
		expect_counter $end np_ecn_marked_roce_packets -gt 0
		expect_counter $end np_cnp_sent -gt 0
		expect_counter $end rp_cnp_handled -gt 0
	done

	before=$(counter ra rp_cnp_handled)
	A=$A6 B=$B6 run_flows 1 write,depth=4,timeout=17{,,,}
	expect_counter ra rp_cnp_handled -gt "$before"
}

test_without_ecn() {
	queued_cable "$MARKING_QUEUE" 20
	devices
	shca link set ra ecn off
	shows "^ra: .* ecn off$" shca link
	gives 'map(.ecn) == [false, true]' shca -j link
	run_flows 1 write,depth=4,timeout=17{,,,}
	expect "the packets marked" "$(queue_stat to_b marked)" -eq 0
	expect "the packets dropped" "$(queue_stat to_b drops)" -gt 0
}

test_dropping_queue() {
	through "bfifo limit 100k"
	expect "the packets dropped" "$(queue_stat to_b drops)" -gt 0
	expect "the packets dropped" "$(queue_stat to_a drops)" -gt 0
}
