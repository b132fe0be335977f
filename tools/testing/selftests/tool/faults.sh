# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shca fault.

#@ timeout=240
test_verbs() {
	pair
	verbs_test ra "$A" rb "$B" 'injected.*'
}

test_loopback() {
	pair
	verbs_test ra "$A" ra "$A" injected.{every_operation_under_all_packet_faults,packets_come_late,port_down}
	expect_counter ra drop_bad_icrc -gt 0
}

test_show() {
	local line lines=(
		"drop 0.5% dir both seed 3"
		"delay 2500us every 10 dir rx qp 77 opcode write,read,0x00 count 5"
		"nak remote-access opcode atomic"
		"completion retry-exc-err dir tx"
		"port-down"
	)

	pair
	for line in "${lines[@]}"; do
		# shellcheck disable=SC2086 # split into words on purpose
		shca fault add ra $line
	done
	expect "the faults" "$(shca fault show)" = "$(printf 'ra: %s # hits 0\n' "${lines[@]}")"
	gives '.[0].percent == 0.5 and .[1].opcodes == ["write", "read", "0x00"]' shca -j fault show ra
	gives '. == []' shca -j fault show rb
	shca fault clear ra
	gives '. == []' shca -j fault show
	refuses 1 "no such QP" shca fault add ra qp-fatal qp 1

	yes "fault add ra drop" | head -n 65 >/tmp/many || true
	refuses 1 "many:65: ra: the device has its 64 faults" shca -batch /tmp/many
}

test_device_goes_with_packets_delayed() {
	pair
	make_mistake no_receive
	shca -batch - <<<$'fault add ra delay 10s\nfault add rb delay 10s'
	eventually has_come_to_give 'map(.hits) | add > 0' shca -j fault show
	rdma link delete ra
	rmmod shca
	end_mistake
}

#@ cpus=4 timeout=240
test_nvme_under_all_packet_faults() {
	local name

	pair
	nvme_export "$B"
	nvme_connect "$A" "$B"
	shca -batch - <<-EOF
		fault add ra drop 1%
		fault add ra corrupt 1%
		fault add ra duplicate 1%
		fault add ra reorder 1%
		fault add ra delay 2ms 1%
	EOF
	fio_verify "$(size 4 8 64)"
	expect_no_nvme_recovery
	for name in drops corruptions duplicates reorderings delays; do
		expect_counter ra "injected_$name" -gt 0
	done
	shca fault clear ra
}

reconnections() {
	dmesg | grep -c 'Successfully reconnected' || true
}

has_reconnected_since() {
	(($(reconnections) > $1))
}

# An RNR or a sequence NAK costs only a retry, so those must be endless to end the connection.
#@ timeout=600 waits
test_nvme_reconnects() {
	local fault before fio

	pair
	ram_disk
	as_server recipe nvme-server
	as_client recipe nvme-client
	eventually nvme_find_disk
	fio_verify 4 --loops=100000 --verify_backlog=32 --rate=1m &
	fio=$!

	# NVMe asks for endless RNR retries, and waits the NAKs out.
	shca fault add rb rnr count 20
	eventually counter_is ra rnr_nak_received -ge 20
	for fault in "rb nak "{invalid-request,remote-access,remote-operation}" count 1" "rb nak sequence" \
		"ra completion "{general-err,"loc-len-err dir rx"}" count 1" ra\ {qp-fatal,cq-overrun} \
		ra\ {device-fatal,port-down} rb\ {qp-fatal,cq-overrun,device-fatal}; do
		echo "$fault"
		before=$(reconnections)
		# shellcheck disable=SC2086 # split into words on purpose
		shca fault add $fault
		PATIENCE=90 eventually not nvme_state_is live
		shca fault clear "${fault%% *}"
		PATIENCE=90 eventually has_reconnected_since "$before"
		eventually counter_is ra tx_bytes -gt $(($(counter ra tx_bytes) + (1 << 19)))
	done
	stop_fio $fio
}
