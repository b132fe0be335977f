# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# tshark and scapy decode what two devices send each other.

SEND_ONLY_WITH_INVALIDATE=17

# decode OPCODE...
decode() {
	tools/testing/selftests/check_capture.py "$SCRATCH/wire.pcap" "$@"
	expect_none_malformed
}

test_bursts() {
	local ends from to

	pair
	start_capture
	for ends in "$A $B" "$A6 $B6"; do
		read -r from to <<<"$ends"
		send_every_opcode "$from" "$to"
		nvme_export "$to"
		nvme_connect "$from" "$to"
		dd if=/dev/urandom of="$DISK" bs=128k count=2 oflag=direct status=none
		nvme_disconnect
		nvme_unexport
	done
	finish_capture
}

after_bursts() {
	decode "${OPCODES[@]}" $SEND_ONLY_WITH_INVALIDATE
	expect_none "with a bad UDP checksum" 'udp.checksum != 0 && udp.checksum.status != "Good"'
	# Only MADs, and what is sent before a trial is answered, have none.
	expect "whether most packets have a UDP checksum" "$(tshark -r "$SCRATCH/wire.pcap" -T fields \
		-e udp.checksum | awk '{ with += $1 != "0x0000" } END { print (with > 0.75 * NR) }')" -eq 1
}

test_lone_packets() {
	pair
	echo 0 >/sys/module/shca/parameters/bursts
	start_capture
	send_every_opcode "$A" "$B"
	send_every_opcode "$A6" "$B6"
	finish_capture
}

after_lone_packets() {
	decode "${OPCODES[@]}"
	expect_none "with a UDP checksum" 'udp.checksum != 0'
}
