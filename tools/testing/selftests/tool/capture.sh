# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shca capture. tshark and scapy read the files, outside the guest.

# record NAME DEVICE TRAFFIC_ARGUMENT...
record() {
	start_recording "$2" "/tmp/$1.pcap"
	traffic "${@:3}"
	stop_recording
	cp "/tmp/$1.pcap" "$SCRATCH"
}

test_mebibyte() {
	pair
	keep_order vb
	record sent ra ra "$A" rb "$B" transfer.one_mebibyte
	record received rb ra "$A6" rb "$B6" transfer.one_mebibyte
	record looped ra ra "$A" ra "$A" transfer.one_mebibyte
	expect "the mode of the file" "$(stat -c %a /tmp/sent.pcap)" = 600
}

after_mebibyte() {
	local name

	for name in sent received looped; do
		# A WRITE's first, middle and last packets. A slow guest may send some again.
		expect "the PSNs in $name.pcap" "$(tshark -r "$SCRATCH/$name.pcap" -T fields \
			-e infiniband.bth.psn -Y 'infiniband.bth.opcode in {6, 7, 8}' | awk '!seen[$1]++')" \
			= "$(seq $((0xabcdef)) $((0xabcdef + 1023)))"
	done
	mergecap -F pcap -w "$SCRATCH/wire.pcap" "$SCRATCH"/{sent,received,looped}.pcap
	expect_none_malformed
	"$SELFTESTS/check_capture.py" "$SCRATCH/wire.pcap" 06 07 08 11
}

test_same_as_the_wire() {
	pair
	start_capture
	start_recording rb "$SCRATCH/ours.pcap"
	send_every_opcode "$A" "$B"
	send_every_opcode "$A6" "$B6"
	stop_recording
	finish_capture
}

after_same_as_the_wire() {
	python3 - "$SCRATCH"/{ours,wire}.pcap <<-EOF
		import sys
		from scapy.utils import RawPcapReader
		ours, wire = (sorted(frame for frame, _ in RawPcapReader(name)) for name in sys.argv[1:])
		assert len(ours) > 100 and ours == wire, (len(ours), len(wire), set(ours) ^ set(wire))
	EOF
}

test_pipe_and_ends() {
	pair
	make_mistake no_receive
	expect "the packets through a pipe" \
		"$(shca capture ra -w - count 10 | tcpdump --count -r - 'udp port 4791')" = "10 packets"
	shca capture ra -w - | head -c 100 >/dev/null
	not shca capture ra -w /dev/full 2>/tmp/log
	grep "cannot write /dev/full: No space left" /tmp/log
	end_mistake

	echo precious >/tmp/file
	refuses 1 "no such shca device" shca capture rc -w /tmp/file
	expect "the file" "$(</tmp/file)" = precious

	start_recording ra /tmp/file
	rdma link delete ra
	wait "$RECORDER"
	grep "ra is gone" /tmp/capture.log
	start_recording rb /tmp/file
	rmmod shca
	wait "$RECORDER"
}

test_reports_what_it_drops() {
	local captured dropped

	pair
	start_recording ra /dev/null
	kill -STOP "$RECORDER"
	perftest ib_write_bw -n 1000
	kill "$RECORDER"
	kill -CONT "$RECORDER"
	wait "$RECORDER"
	read -r captured _ _ dropped _ < <(tail -n 1 /tmp/capture.log)
	expect "the packets dropped" "$dropped" -gt 0
	expect "all packets" $((captured + dropped)) -eq $(($(counter ra tx_packets) + $(counter ra rx_packets)))
}
