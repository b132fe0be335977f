# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Peers that behave like hardware, and paths that spoil bursts. All settings are the defaults, unless
# they make the peer.

# probe_gives FILTER [DEVICE ADDRESS]
probe_gives() {
	gives "$1" shca -j probe "${2:-ra}" "${3:-$B}" count 1
}

# flows_until FILTER FLOW...: starts the flows as start_flows does, and waits until they have shown
# the trait. That takes a number of losses or round trips, and so a time that depends on the guest.
flows_until() {
	flows ra "$A" rb "$B" 3600 "${@:2}" &>/tmp/flows.log &
	# shellcheck disable=SC2034 # for goes_on and end_flows
	program=$!
	eventually has_come_to_give "$1" shca -j probe ra "$B" count 1
}

# incognito DEVICE...: nothing shows that they are shca devices.
incognito() {
	printf 'link set %s answer off\n' "$@" | shca -batch -
}

# UC goes first, before anything is known of the peer, since nothing repeats its packets.
everything_works() {
	traffic ra "$A" rb "$B" uc.every_opcode transfer.every_opcode ud.reply_to_the_sender
	rping_pair "$A" "$B" 5 -S 20000
	nvme_export "$B"
	nvme_connect "$A" "$B"
	fio_verify "$(size 2 4 32)"
	expect_no_nvme_recovery
	nvme_disconnect
}

test_ordinary() {
	pair shca 1500
	run_flows 0.3 write read send
	probe_gives '.checksums_arrive and .bursts_arrive and .sends_cnps and
		(has("zero_credits") or has("outruns_us") | not)'
	expect "the congestion marks and CNPs" $(($(both np_ecn_marked_roce_packets) + $(both np_cnp_sent))) -eq 0
	expect "the packets in an skb" $(($(counter ra tx_packets) / $(counter ra tx_bursts))) -ge 3
}

test_drops_checksums() {
	pair shca 1500
	keep_order va
	keep_order vb
	ONLY="udp dport 4791 udp checksum != 0" lose 100 va vb
	everything_works
	traffic ra "$A6" rb "$B6" uc.every_opcode transfer.every_opcode
	expect_no_drops ra rb
	expect "the losses" $(($(both out_of_sequence) + $(both local_ack_timeout_err))) -eq 0
	probe_gives '.checksums_arrive == false and (has("bursts_arrive") | not)'
	shows "^packets with a UDP checksum are lost" shca probe ra "$B" count 1
}

# The NVMe-oF target READs too.
#@ timeout=240
test_ignores_short_reads() {
	quirky_cable whole-reads
	devices
	incognito ra rb
	ONLY="udp dport 4791 @th,64,8 0x0d-0x10" lose 1 va vb
	flows_until '.answers_short_reads == false' read,depth=4,timeout=17
	goes_on ra
	end_flows
	everything_works
}

test_answers_short_reads() {
	lossy_cable 2
	devices
	incognito rb
	flows_until '.answers_short_reads and .sends_cnps' read,depth=4,timeout=17
	goes_on ra
	end_flows
}

test_announces_no_credits() {
	quirky_cable no-credits
	devices
	run_flows 1 send,size=100,timeout=17
	probe_gives '.zero_credits'
	everything_works
	expect_no_drops ra rb
}

# slow_receiver: one CPU receives all that comes in at vb, and takes long over each frame.
slow_receiver() {
	echo 2 >/sys/class/net/vb/queues/rx-0/rps_cpus
	nft -f - <<-EOF
		table netdev slow {
			chain slow {
				type filter hook ingress device vb priority 0
				$(printf 'udp sport %d counter\n' {1..1000})
			}
		}
	EOF
}

test_outruns_us() {
	pair shca 1500
	single_frames
	slow_receiver
	shca link set ra bursts off
	taskset -c 0 flows ra "$A" rb "$B" "$(size 2 2 10)" write,timeout=17
	expect "the CNPs that no mark drew" \
		$(($(counter rb np_cnp_sent) - $(counter rb np_ecn_marked_roce_packets))) -gt 0
	expect_counter ra rp_cnp_handled -gt 0
	probe_gives '.outruns_us' rb "$A"
	nft delete table netdev slow
	everything_works
}

queue_is_short() {
	local sum=0

	for _ in {1..10}; do
		sum=$((sum + $(queue_stat to_b backlog)))
		sleep 0.1
	done
	echo "# the queue holds $((sum / 10)) bytes"
	((sum / 10 < 300000))
}

# The queue marks from 30 kB on, and has room for 500 kB.
test_sends_no_cnps() {
	local marked

	queued_cable "$MARKING_QUEUE" 20
	devices
	shca link set rb ecn off
	flows_until '.sends_cnps == false' write,timeout=17{,,,}
	eventually queue_is_short
	marked=$(queue_stat to_b marked)
	queue_is_short
	expect "the packets marked meanwhile" $(($(queue_stat to_b marked) - marked)) -le 1
	goes_on rb
	end_flows

	tc -n router qdisc delete dev to_a root
	tc -n router qdisc delete dev to_b root
	everything_works
}

test_broken_segmentation() {
	quirky_cable spoil
	devices
	everything_works
	expect_no_drops ra rb
	expect "the losses" $(($(both out_of_sequence) + $(both local_ack_timeout_err))) -eq 0
	probe_gives '.checksums_arrive and .bursts_arrive == false'
	expect "the warnings" "$(dmesg | grep -c 'ra: bursts to .* are lost')" -eq 1
}

test_doctor_on_broken_segmentation() {
	quirky_cable spoil
	devices
	finds broken-segmentation shca -j doctor ra "$B"
	cures broken-segmentation ra
	healthy shca doctor ra "$B"
	probe_gives '.bursts_arrive'
}

test_segmentation_breaks_later() {
	quirky_cable spoil
	single_frames
	devices
	start_flows ra "$A" rb "$B"
	ethtool -K va tx-udp-segmentation on
	ethtool -K vb tx-udp-segmentation on
	eventually has_come_to_give 'all(.offload_failed)' shca -j link
	goes_on rb
	traffic ra "$A" rb "$B" uc.every_opcode
	end_flows
}

test_ids_rewritten() {
	routed_cable
	firewall router forward "ip id set 4711"
	devices
	everything_works
	expect_no_drops ra rb
}

# The router merges packets, and segments them again.
test_router_with_gro_list() {
	local end

	routed_cable
	for end in to_a to_b; do
		on router ethtool -K $end gro on rx-gro-list on tx-gso-list off tx-udp-segmentation off
	done
	devices
	run_flows "$(size 2 2 20)" {write,read,send},depth=4,timeout=17 {write,send}",size=100,back,timeout=17"
	expect_no_drops ra rb
}

test_report() {
	two_hosts
	equip va vb
	configure a "link set lo up"
	eventually has_gid rb "$B"
	on a tools/shca/shca-report ra "$B" ip netns exec b sh -c | tee /tmp/report
	expect "the tests that passed" "$(grep -c ' to \(here\|peer\)  ok' /tmp/report)" -eq 14
	grep -q "^== peer: rb, $B" /tmp/report
	grep -q '^bursts arrive' /tmp/report

	refuses 1 "cannot run ibv_devinfo \(peer\)" on a tools/shca/shca-report ra "$B" false
	refuses 1 "does not answer" on a tools/shca/shca-report ra 192.0.2.9 false
	refuses 2 usage tools/shca/shca-report ra
}
