# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The measurements of make bench on a clean path. Each prints its figures on one line.

# shellcheck source=../testing/selftests/lib.sh
source "${BASH_SOURCE%/*}/../testing/selftests/lib.sh"

# use TYPE MTU [COMMAND]: two fresh devices, or for tcp none, on a cable that the command may change.
# Nothing of the other driver stays loaded.
use() {
	unpair
	cable "$2"
	"${3:-true}"
	[[ $1 == tcp ]] || devices "$1"
	# Or what the other logged while it disconnected would count as a recovery.
	dmesg --clear
}

# profile COLUMN COMMAND...: lines of a count of samples, an owner and a symbol. They are of all
# CPUs, while the client that gives that column runs, from when it has started up.
profile() {
	local files code

	rm -f /tmp/profile.*
	# shellcheck disable=SC2034 # for observed
	OBSERVER=(perf record --quiet --all-cpus --event cpu-clock --freq 997 --delay 1500 --no-buildid
		--no-bpf-event --synth no --timestamp-filename --output /tmp/profile --)
	"${@:2}" >/dev/null
	files=(/tmp/profile.*)

	# perf often takes a module's code for the kernel's, so go by the address.
	mapfile -t code < <(awk '$4 == "[shca]" && $2 ~ /[tT]/ { print $1 }' /proc/kallsyms | sort)
	perf script --input "${files[$1]:-${files[0]}}" --fields ip,sym |
		awk -v start="${code[0]}" -v end="${code[-1]}" '
			{ at = $1 ""; owner = at >= start "" && at <= end "" ? "shca" : "kernel" }
			{ count[(at ~ /^ffff/ && length(at) == 16 ? owner : "programs") " " $2]++ }
			END { for (place in count) print count[place], place }'
}

# copy_limit MTU: in Gb/s. The module lies among the bed's programs.
copy_limit() {
	insmod "${PATH%%:*}/shca_limit.ko" "mtu=$1"
	awk '{ print $1 / 1000 }' /sys/module/shca_limit/parameters/mbps
	rmmod shca_limit
}

tcp_bandwidth() {
	tcp_rates 5201 -O 1 -t 2 | awk '{ print $1 / 1000 }'
}

writes_within_device() {
	local command=(ib_write_bw -F -d ra -x "$(gid_index ra "$A")" -D 4 -f 1) server

	start_server "${command[@]}"
	eventually listening 18515
	run_client "${command[@]}" 127.0.0.1 >/tmp/client.log
	rate_in_table </tmp/client.log
}

# Thousands of 64-byte WRITEs a second.
message_rate() {
	bandwidth write 64 | awk '{ print $1 * 1e6 / (64 * 8) }'
}

with_provider() {
	RDMAV_DRIVERS=shca "$@"
}

# The depth is 2 on each, since perftest waits for all that it has posted. It takes 128 MiB.
many_qps() {
	bandwidth write 65536 -q 1024 -t 2
}

# Milliseconds for 1 GiB.
registration() {
	observed timed ra "$A" rb "$B" register $((1 << 30)) | awk '{ print $1 / 1e6 }'
}

# Microseconds for each of 100 connections, made at once.
connections() {
	local server

	start_server cmtime -b "$B" -c 100
	eventually cm_listening
	observed cmtime -b "$A" -s "$B" -c 100 >/tmp/client.log ||
		fail "cmtime: $(cat /tmp/{client,server}.log)"
	awk '/^full connect/ && !found++ { print $3 } END { exit !found }' /tmp/client.log
	kill "$server" 2>/dev/null || true
	wait
}

# The median of five, since the order in which the core's workers run makes a factor of two.
connection() {
	for _ in {1..5}; do
		connections
	done | sort -n | sed -n 3p
}

# instructions BYTES: for one WRITE, in a guest that counts them.
instructions() {
	timed ra "$A" rb "$B" write "$1"
}

# subnet_writes SUBNET: on that kind of InfiniBand subnet, which it sets up in place of the pair.
subnet_writes() {
	unpair
	"$1" >/dev/null
	by_lid ib_write_bw -F -D 4 -f 1 | rate_in_table
	stop_sm
}

# latency VERB: the median and the 99th percentile, in microseconds. perftest often fails to measure
# the clock of a guest, so have it report cycles. A profile needs it to go on for longer.
latency() {
	local megahertz

	megahertz=$(awk '/^cpu MHz/ { print $4; exit }' /proc/cpuinfo)
	perftest "ib_$1_lat" -C ${OBSERVER:+-n 50000} | awk -v megahertz="$megahertz" '
		$1 == 2 && $5 > 0 { print $5 / megahertz, $8 / megahertz; found = 1 }
		END { exit !found }'
}

# read_disk FIO_ARGUMENT...: prints fio's figures for reading, as JSON.
read_disk() {
	observed fio --name=read --filename="$DISK" --size=64M --direct=1 --ioengine=libaio \
		--time_based --ramp_time=1 --runtime=3 --output-format=json "$@" |
		jq -e '.jobs[0] | select(.error == 0) | .read'
}

# Gb/s of sequential 1 MiB reads, and thousands of random 4 KiB reads a second.
disk_figures() {
	local sequential random

	# A RAM disk answers for blocks never written without copying them.
	dd if=/dev/zero of="$EXPORT" bs=1M count=64 oflag=direct status=none
	sequential=$(read_disk --rw=read --bs=1M --iodepth=8)
	random=$(read_disk --rw=randread --bs=4k --iodepth=32)
	jq -rs '"\(.[0].bw_bytes * 8 / 1e9) \(.[1].iops / 1e3)"' <<<"$sequential $random"
}

nvme_reads() {
	nvme_export "$B"
	nvme_connect "$A" "$B" >/dev/null
	disk_figures
	expect_no_nvme_recovery
	nvme_disconnect
	nvme_unexport
}

nvme_tcp_reads() {
	TRANSPORT=tcp nvme_reads
}

serve_iser() {
	as_server recipe iser-server
}

iser_reads() {
	scsi_disk
	once serve_iser >/dev/null
	as_client recipe iser-client >/dev/null
	scsi_wait_for_disk
	disk_figures
	expect_no_scsi_recovery
	iser_disconnect >/dev/null
}

# ucx_test ARGUMENT...: prints the line of results, with commas.
ucx_test() {
	export UCX_TLS=rc_verbs,ud_verbs:aux
	# Without this UCX waits for ever on rdma_rxe.
	[[ -e /sys/module/shca ]] || export UCX_UD_VERBS_ETH_DGID_CHECK=n
	start_server as_server recipe ucx-server
	eventually listening 13337
	UCX_NET_DEVICES=ra:1 run_client ucx_perftest -P 0 127.0.0.1 -f -v -w 100 "$@" >/tmp/ucx.log
	tail -n 1 /tmp/ucx.log
}

# Gb/s of tagged 64 KiB messages, and the median microseconds of 8-byte ones.
ucx() {
	local rate delay

	rate=$(ucx_test -t tag_bw -s 65536 -n 3000)
	delay=$(ucx_test -t tag_lat -s 8 -n 2000)
	awk -F , '{ print $6 * 1048576 * 8 / 1e9, $10 }' <<<"$rate,$delay"
}
