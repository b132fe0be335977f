# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The measurements of make bench on a clean path. Each prints its figures on one line.

# shellcheck source=../testing/selftests/lib.sh
source "${BASH_SOURCE%/*}/../testing/selftests/lib.sh"

# use TYPE MTU [COMMAND]: creates a veth pair, runs COMMAND to adjust it, and adds two devices of
# TYPE (none for tcp). The previous driver is unloaded first.
use() {
	unpair
	cable "$2"
	"${3:-true}"
	[[ $1 == tcp ]] || devices "$1"
	# Clear the log, or the previous driver's disconnect messages would count as error recovery.
	dmesg --clear
}

# profile COLUMN COMMAND...: prints lines of "samples owner symbol". perf samples all CPUs while the
# client that produces result COLUMN runs, skipping its first 1.5 s.
profile() {
	local files code

	rm -f /tmp/profile.*
	# shellcheck disable=SC2034 # for observed
	OBSERVER=(perf record --quiet --all-cpus --event cpu-clock --freq 997 --delay 1500 --no-buildid
		--no-bpf-event --synth no --timestamp-filename --output /tmp/profile --)
	"${@:2}" >/dev/null
	files=(/tmp/profile.*)

	# perf often attributes a module's code to the kernel, so classify samples by address.
	mapfile -t code < <(awk '$4 == "[shca]" && $2 ~ /[tT]/ { print $1 }' /proc/kallsyms | sort)
	perf script --input "${files[$1]:-${files[0]}}" --fields ip,sym |
		awk -v start="${code[0]}" -v end="${code[-1]}" '
			{ at = $1 ""; owner = at >= start "" && at <= end "" ? "shca" : "kernel" }
			{ count[(at ~ /^ffff/ && length(at) == 16 ? owner : "programs") " " $2]++ }
			END { for (place in count) print count[place], place }'
}

# copy_limit MTU: prints the rate, in Gb/s, of only copying and checksumming. shca_limit.ko is
# installed with the test programs, in the first directory of PATH.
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

# Prints the rate of 64-byte WRITEs, in thousands per second.
message_rate() {
	bandwidth write 64 | awk '{ print $1 * 1e6 / (64 * 8) }'
}

with_provider() {
	RDMAV_DRIVERS=shca "$@"
}

# Prints the WRITE bandwidth of 1024 QPs. The send depth is only 2, because perftest waits for all
# posted requests before it exits. The buffers take 128 MiB.
many_qps() {
	bandwidth write 65536 -q 1024 -t 2
}

# Prints the time to register 1 GiB of memory, in milliseconds.
registration() {
	observed timed ra "$A" rb "$B" register $((1 << 30)) | awk '{ print $1 / 1e6 }'
}

# Prints the microseconds per connection when 100 RDMA CM connections are made at once.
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

# Prints the median of five runs of connections(), because the order in which the RDMA core's
# workers run changes the result by a factor of two.
connection() {
	for _ in {1..5}; do
		connections
	done | sort -n | sed -n 3p
}

# instructions BYTES: prints the CPU instructions per WRITE. It needs a guest that runs with QEMU's
# -icount, where one instruction takes one nanosecond.
instructions() {
	timed ra "$A" rb "$B" write "$1"
}

# subnet_writes SUBNET: replaces the RoCE pair with the InfiniBand subnet that the function SUBNET
# builds, and prints the WRITE bandwidth.
subnet_writes() {
	unpair
	"$1" >/dev/null
	by_lid ib_write_bw -F -D 4 -f 1 | rate_in_table
	stop_sm
}

# latency VERB: prints the median and the 99th percentile, in microseconds. perftest often fails to
# measure a guest's clock rate, so it reports cycles. Under perf it runs more iterations.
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

# Prints the Gb/s of sequential 1 MiB reads, and the kIOPS of random 4 KiB reads.
disk_figures() {
	local sequential random

	# Fill the RAM disk first, because it serves unwritten blocks without copying any data.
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
	# On rdma_rxe, UCX hangs unless its check of the destination GID is turned off.
	[[ -e /sys/module/shca ]] || export UCX_UD_VERBS_ETH_DGID_CHECK=n
	start_server as_server recipe ucx-server
	eventually listening 13337
	UCX_NET_DEVICES=ra:1 run_client ucx_perftest -P 0 127.0.0.1 -f -v -w 100 "$@" >/tmp/ucx.log
	tail -n 1 /tmp/ucx.log
}

# Prints the Gb/s of tagged 64 KiB messages, and the median latency of 8-byte ones in microseconds.
ucx() {
	local rate delay

	rate=$(ucx_test -t tag_bw -s 65536 -n 3000)
	delay=$(ucx_test -t tag_lat -s 8 -n 2000)
	awk -F , '{ print $6 * 1048576 * 8 / 1e9, $10 }' <<<"$rate,$delay"
}
