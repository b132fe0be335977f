# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Ports that speak RoCEv1 as well. verbs_test takes the first GID of an address, which is of v1.

# gid_table DEVICE: a line "INDEX GID TYPE" for each entry in use.
gid_table() {
	local port=/sys/class/infiniband/$1/ports/1 index type

	for index in {0..15}; do
		if read -r type <"$port/gid_attrs/types/$index"; then
			echo "$index $(<"$port/gids/$index") $type"
		fi 2>/dev/null
	done
}

test_gids() {
	local of_rxe

	pair rxe
	of_rxe=$(gid_table ra)
	expect "the number of GIDs of rdma_rxe" "$(wc -l <<<"$of_rxe")" -eq 3
	rdma link delete ra
	rdma link delete rb
	rmmod rdma_rxe

	[[ ! -e /sys/module/shca ]]
	rdma link add ra type shca_v1 netdev va
	expect "the GIDs of type shca_v1" "$(gid_table ra)" = "$(awk -v v1="$V1" -v v2="$V2" \
		'{ print 2 * $1, $2, v1; print 2 * $1 + 1, $2, v2 }' <<<"$of_rxe")"
	rdma link delete ra
	rdma link add ra type shca netdev va
	expect "the GIDs of type shca" "$(gid_table ra)" = "$of_rxe"
}

# Sets up ra and rb with RoCEv1, and counts the frames of each version that vb receives.
counted_pair() {
	pair shca_v1
	nft -f - <<-EOF
		table netdev versions {
			counter v1 {}
			counter v2 {}
			chain count {
				type filter hook ingress device vb priority 0
				meta protocol 0x8915 counter name v1
				udp dport 4791 counter name v2
			}
		}
	EOF
}

# expect_only VERSION BYTES: since the last call, vb received at least BYTES, all of that RoCE
# version.
expect_only() {
	local version bytes counts

	counts=$(nft reset counters table netdev versions |
		awk '$1 == "counter" { name = $2 } $1 == "packets" { print name, $4 }')
	while read -r version bytes; do
		if [[ $version == "$1" ]]; then
			expect "the bytes of $version" "$bytes" -ge "$2"
		else
			expect "the bytes of $version" "$bytes" -eq 0
		fi
	done <<<"$counts"
}

test_verbs() {
	counted_pair
	carries ra "$A" rb "$B"
	carries ra "$A6" rb "$B6"
	expect_only v1 $((2 * SENT_BYTES))
	carries ra "$A" ra "$A"
	expect_no_drops ra rb
}

test_transfers() {
	counted_pair
	verbs_test ra "$A" rb "$B" 'transfer.*'
	expect_only v1 "$SENT_BYTES"
	expect_no_drops ra rb
}

test_programs() {
	local versions

	counted_pair
	for versions in "v1 $V1" "v2 $V2"; do
		local -x GID_TYPE=${versions#* }

		pingpong ibv_rc_pingpong -c -n 20 -s 10000
		pingpong ibv_ud_pingpong -c -n 20 -s 1000
		perftest ib_write_bw -n 10
		expect_only "${versions%% *}" $((20 * 11000 + 10 * 65536))
	done
	expect_no_drops ra rb
}

test_connection_manager() {
	counted_pair
	rping_pair "$A" "$B" 3 -S 10000
	expect_only v2 30000
	connect_with "$V1" ra rb
	rping_pair "$A" "$B" 3 -S 10000
	rping_pair "$A6" "$B6" 3 -S 10000
	expect_only v1 60000
	expect_no_drops ra rb
}

is_member() {
	[[ $(ip maddress show dev "$1") == *33:33:ef:01:02:03* ]]
}

# One member is across the cable, and one on the sender's own device.
test_multicast() {
	local address member members=()

	counted_pair
	connect_with "$V1" ra rb
	for address in "$A" "$B"; do
		timeout 60 mckey -m 239.1.2.3 -b "$address" -C 10 -S 1000 &
		members+=($!)
	done
	eventually is_member va
	eventually is_member vb
	mckey -m 239.1.2.3 -b "$A" -C 10 -S 1000 -s
	for member in "${members[@]}"; do
		wait "$member"
	done
	expect_only v1 10000
	expect_counter rb rx_packets -eq 10
	expect_no_drops ra rb
	not is_member vb
}

test_wire() {
	pair shca_v1
	start_capture "ether proto 0x8915"
	send_every_opcode "$A" "$B"
	connect_with "$V1" ra rb
	rping_pair "$A6" "$B6" 1
	finish_capture
}

after_wire() {
	local opcode seen

	expect_none_malformed
	seen=$(tshark -r "$SCRATCH/wire.pcap" -Y infiniband.grh -T fields -e infiniband.bth.opcode)
	for opcode in "${OPCODES[@]}"; do
		grep -qx $((16#$opcode)) <<<"$seen" || fail "tshark finds no opcode $opcode"
	done
}

before_captured() {
	prepare_captured 1
}

test_captured() {
	replay_captured shca_v1
}
