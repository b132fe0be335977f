# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shca probe.

QUICKLY=(count 3 interval 2ms)

test_shca_peer() {
	local address

	pair
	for address in "$B" "$B6" "$A"; do
		gives '.shca and .answered == 3 and .min_ns > 0 and .min_ns <= .max_ns and
			.path_mtu == 4096 and .dscp_survives and .ecn_survives and .pkey_matches' \
			shca -j probe ra "$address" "${QUICKLY[@]}"
	done
	shows "^3 sent, 3 answered, 0% lost" shca probe ra fe80::ff:fe00:b "${QUICKLY[@]}"
	refuses 1 "no RoCEv2 GID $B" shca probe ra "$B" from "$B"
	refuses 1 "multicast" shca probe ra 239.1.1.1

	# With answering off, only the peer's connection manager responds to the probe.
	shca link set rb answer off
	gives '.reachable and (.shca | not) and .answered == 3' shca -j probe ra "$B" "${QUICKLY[@]}"
	expect_counter rb probes_ignored -gt 0
}

test_path() {
	routed_hosts
	configure r "link set right mtu 600"
	firewall r forward "ip dscp set 8 ip ecn set not-ect"
	gives '.path_mtu == 512 and .peer_mtu == 1024 and (.dscp_survives or .ecn_survives | not)' \
		on a shca -j probe ra "$FAR" "${QUICKLY[@]}"
	firewall r forward "ip ecn ect0 ip ecn set ce"
	gives '.dscp_survives and .ecn_survives' on a shca -j probe ra "$FAR" "${QUICKLY[@]}"

	firewall r forward "iif left udp length < 64 numgen inc mod 4 3 drop"
	gives '.sent == 8 and .answered == 6' on a shca -j probe ra "$FAR" count 8 interval 2ms timeout 300ms
	firewall r forward "udp dport 4791 drop"
	refuses 1 "does not answer" on a shca probe ra "$FAR" timeout 100ms
}

# The requests are delayed, and then arrive all at once. On a slow kernel even the longest delay can
# end before enough have gathered.
test_answers_are_limited() {
	local start answered tenths

	pair
	shca probe ra "$B" "${QUICKLY[@]}"
	expect "the bytes of the answers" "$(counter rb tx_bytes)" -le "$(counter rb rx_bytes)"

	shca fault add ra delay 10s dir tx
	shca fault add ra duplicate dir tx
	for _ in {1..3}; do
		for _ in {1..20}; do
			shca probe ra "$B" timeout 1ms >/dev/null &
		done
		wait
	done
	answered=$(counter rb probes_answered) start=${EPOCHREALTIME/./}
	shca fault clear ra
	tenths=$(((${EPOCHREALTIME/./} - start) / 100000 + 2))
	expect_counter rb probes_answered -le $((answered + 100 * tenths))
	expect_counter rb probes_ignored -gt 0
}

# Each of the 16 processes tries to send 500 probes a second.
test_probes_without_privilege_are_limited() {
	local start

	pair
	install "$(command -v shca)" /tmp/shca
	start=${EPOCHREALTIME/./}
	for _ in {1..16}; do
		as_nobody 0 /tmp/shca probe ra "$B" count 500 interval 2ms timeout 10ms &>>/tmp/probes &
	done
	wait
	expect_counter ra tx_packets -le $((100 * ((${EPOCHREALTIME/./} - start) / 100000 + 2)))
	grep -q "1,000 probes a second" /tmp/probes
}

#@ guests=2
test_rxe_peer() {
	join 1500
	if ((SIDE == 0)); then
		gives '.reachable and (.shca | not) and .answered == 3' shca -j probe r0 "$THERE" "${QUICKLY[@]}"
		gives '.reachable' shca -j probe r0 "$THERE6" "${QUICKLY[@]}"
		shows "No problem found" shca doctor r0 "$THERE"
	fi
	meet
	rping_each_way "$HERE" "$THERE"
}
