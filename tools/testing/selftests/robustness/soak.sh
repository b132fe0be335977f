# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# NVMe-oF, perftest and connections that come and go, all at once and under injected faults.

# repeat NAME COMMAND...: reruns the command until the deadline. Callers start it as a job.
repeat() {
	local count

	for ((count = 0; count == 0 || SECONDS < deadline; count++)); do
		"${@:2}" &>"/tmp/$1.log" || fail "$1, after $count times: $(<"/tmp/$1.log")"
	done
	echo "$1: $count times"
}

run_perftest() {
	local verbs=(write read send)

	perftest "ib_${verbs[count % 3]}_bw" -n 50 -t 8 -u 20
}

# rping compares its data. Each connection uses a new port, since the last one may linger.
connect_once() {
	local port=$((20000 + count % 10000)) server

	rping -s -a "$B" -p $port -C 3 -V &
	server=$!
	eventually shows_listener $port
	rping_client "$A" "$B" 3 -p $port
	# Kill the server, since the client does not stay to resend a DREQ that a fault has hit.
	kill $server 2>/dev/null || true
	wait $server || true
}

shows_listener() {
	[[ $(rdma resource show cm_id) == *"LISTEN"*":$1 "* ]]
}

# soak SECONDS
soak() {
	local deadline jobs=() job name

	pair
	always_steer
	nvme_export "$B"
	nvme_connect "$A" "$B"
	for name in drop corrupt duplicate reorder "delay 2ms"; do
		echo "fault add ra $name 1% opcode send,write,read,ack"
	done | shca -batch -

	deadline=$((SECONDS + $1))
	repeat nvme fio_verify 2 &
	jobs+=($!)
	repeat perftest run_perftest &
	jobs+=($!)
	repeat connections connect_once &
	jobs+=($!)
	repeat flows run_flows 5 {write,read,send},depth=2,timeout=20 &
	jobs+=($!)
	for job in "${jobs[@]}"; do
		wait "$job"
	done

	expect_no_nvme_recovery
	for name in drops corruptions duplicates reorderings delays; do
		expect_counter ra "injected_$name" -gt 0
	done
	counters ra | grep -E '^(injected|[rt]x_bytes)'
	nvme_disconnect
	nvme_unexport
	expect_no_leaks
}

#@ kernel=checked cmdline=kmemleak=on timeout=600
test_brief() {
	soak 5
}

#@ kernel=checked cmdline=kmemleak=on timeout=2700 long
test_half_an_hour() {
	soak 1800
}
