# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The measurements of make bench on a clean path. Each prints its figures on one line.

# shellcheck source=../testing/selftests/lib.sh
source "${BASH_SOURCE%/*}/../testing/selftests/lib.sh"
# shellcheck source=wide.sh
source "${BASH_SOURCE%/*}/wide.sh"

MIB=$((1 << 20))

# use TYPE MTU [COMMAND]: creates a veth pair, runs COMMAND to adjust it, and adds two devices of
# TYPE (none for tcp or ibsim). The previous driver is unloaded first.
use() {
	unpair
	forget_rules
	cable "$2"
	"${3:-true}"
	case $1 in
	tcp | ibsim) ;;
	siw) printf 'link add r%s type siw netdev v%s\n' a a b b | rdma --batch - ;;
	*) devices "$1" ;;
	esac
	# Clear the log, or the previous driver's disconnect messages would count as error recovery.
	dmesg --clear
}

# completing_late MICROSECONDS COMMAND...: runs it under late_completions.
completing_late() {
	late_completions "$1"
	"${@:2}"
	tc qdisc delete dev va root
}

# Prints the time and the idle time of all CPUs together, in seconds.
idle_time() {
	local idle iowait

	read -r _ _ _ _ idle iowait _ </proc/stat
	echo "$EPOCHREALTIME $((idle + iowait))e-2"
}

cable_bytes() {
	echo $(($(netdev_stat va tx_bytes) + $(netdev_stat va rx_bytes)))
}

cable_carried_over() {
	(($(cable_bytes) > $1))
}

# Waits START_UP seconds. With START_UP=traffic it waits for the client's data, however long the
# client takes to connect.
await_start_up() {
	if [[ ${START_UP-} == traffic ]]; then
		eventually cable_carried_over $(($(cable_bytes) + 64 * MIB))
	else
		sleep "${START_UP:-0.9}"
	fi
}

# watch_load COMMAND...: runs a client, and reports on standard error how many CPUs were busy in one
# second after its start-up. The file bench-is-steady tells the profiler when that second begins.
watch_load() {
	local client before after

	"$@" &
	client=$!
	await_start_up
	echo "$EPOCHREALTIME" >/cache/share/bench-is-steady
	before=$(idle_time)
	sleep 1
	after=$(idle_time)
	! kill -0 $client 2>/dev/null ||
		awk '{ print "busy CPUs:", $1 - ($5 - $3) / ($4 - $2) }' <<<"$(nproc) $before $after" >&2
	wait $client
}

# measured COMMAND...: runs a function of the selftests' library, with its client under watch_load.
measured() {
	# shellcheck disable=SC2034 # for observed
	local OBSERVER=(watch_load)

	"$@"
}

# copy_limit MTU: prints the rate, in Gb/s, of only copying and checksumming. shca_limit.ko is
# installed with the test programs, in the first directory of PATH.
copy_limit() {
	insmod "${PATH%%:*}/shca_limit.ko" "mtu=$1"
	awk '{ print $1 / 1000 }' /sys/module/shca_limit/parameters/mbps
	rmmod shca_limit
}

# stream VERB SIZE ARGUMENT...: prints the Gb/s of perftest over 2 s.
stream() {
	measured perftest "ib_$1_bw" -D 2 -f 0 -s "${@:2}" | rate_in_table "$2"
}

# siw_stream VERB: iWARP needs the connection manager, and a TCP port that perftest has not just used.
siw_stream() {
	local command=("ib_$1_bw" -F -R -p 18516 -D 2 -f 0 -s "$MIB") server

	start_server "${command[@]}" -d rb
	eventually listening 18516
	measured run_client "${command[@]}" -d ra --bind_source_ip "$A" "$B" >/tmp/client.log
	rate_in_table $MIB </tmp/client.log
}

tcp_stream() {
	measured tcp_rates 5201 -t 2 | awk '{ print $1 / 1000 }'
}

writes_within_device() {
	local command=(ib_write_bw -F -d ra -x "$(gid_index ra "$A")" -D 2 -f 0 -s "$MIB") server

	start_server "${command[@]}"
	eventually listening 18515
	measured run_client "${command[@]}" 127.0.0.1 >/tmp/client.log
	rate_in_table $MIB </tmp/client.log
}

# message_rate ARGUMENT...: prints the rate of 64-byte WRITEs, in thousands per second.
message_rate() {
	stream write 64 "$@" | awk '{ print $1 * 1e6 / (64 * 8) }'
}

with_provider() {
	RDMAV_DRIVERS=shca "$@"
}

# Prints the time to register 1 GiB of memory, in milliseconds.
registration() {
	timed ra "$A" rb "$B" register $((1 << 30)) | awk '{ print $1 / 1e6 }'
}

# Prints the microseconds per connection when 100 RDMA CM connections are made at once.
connections() {
	local server

	start_server cmtime -b "$B" -c 100
	eventually cm_listening
	cmtime -b "$A" -s "$B" -c 100 >/tmp/client.log ||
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
	measured by_lid ib_write_bw -F -D 2 -f 0 -s $MIB | rate_in_table $MIB
	stop_sm
}

# latency VERB: prints the median and the 99th percentile, in microseconds. perftest often fails to
# measure a guest's clock rate, so it reports cycles.
latency() {
	local megahertz

	megahertz=$(awk '/^cpu MHz/ { print $4; exit }' /proc/cpuinfo)
	perftest "ib_$1_lat" -C | awk -v megahertz="$megahertz" '
		$1 == 2 && $5 > 0 { print $5 / megahertz, $8 / megahertz; found = 1 }
		END { exit !found }'
}

# disk_rate sequential|random read|write: prints the Gb/s of sequential 1 MiB requests, or the kIOPS
# of random 4 KiB requests.
disk_rate() {
	local work=(--rw="$2" --bs=1M --iodepth=8) figure='.bw_bytes * 8 / 1e9'

	[[ $1 == sequential ]] || work=(--rw="rand$2" --bs=4k --iodepth=32) figure='.iops / 1e3'
	# Fill the RAM disk first, because it serves unwritten blocks without copying any data.
	dd if=/dev/zero of="$EXPORT" bs=1M count=64 oflag=direct status=none
	watch_load fio --name=disk --filename="$DISK" --size=64M --direct=1 --ioengine=libaio \
		--time_based --ramp_time=500ms --runtime=2 --output-format=json "${work[@]}" |
		jq -e ".jobs[0] | select(.error == 0) | .$2 | $figure"
}

nvme_rate() {
	nvme_export "$B"
	nvme_connect "$A" "$B" >/dev/null
	disk_rate "$@"
	expect_no_nvme_recovery
	nvme_disconnect
	nvme_unexport
}

iser_rate() {
	scsi_disk
	as_server recipe iser-server >/dev/null
	# The end of an earlier row's session may have been logged as a connection error.
	dmesg --clear
	as_client recipe iser-client >/dev/null
	scsi_wait_for_disk
	disk_rate "$@"
	expect_no_scsi_recovery
	iser_disconnect >/dev/null
	# The target's TCP port would keep the connection manager from using a siw device.
	targetcli clearconfig confirm=true >/dev/null
}

ucx_over_rc() {
	export UCX_TLS=rc_verbs,ud_verbs:aux
	# On rdma_rxe, UCX hangs unless its check of the destination GID is turned off.
	[[ -e /sys/module/shca ]] || export UCX_UD_VERBS_ETH_DGID_CHECK=n
}

# ucx_test ARGUMENT...: prints the line of results, with commas.
ucx_test() {
	ucx_over_rc
	start_server as_server recipe ucx-server
	eventually listening 13337
	UCX_NET_DEVICES=ra:1 run_client ucx_perftest -P 0 127.0.0.1 -f -v -w 100 "$@" >/tmp/ucx.log
	tail -n 1 /tmp/ucx.log
}

# Prints the Gb/s of tagged 1 MiB messages.
ucx_bandwidth() {
	local messages=2000

	# ucx_perftest has no time limit, and watch_load needs it to run for over a second.
	[[ ! -e /sys/module/shca ]] || messages=20000
	START_UP=traffic measured ucx_test -t tag_bw -s $MIB -n $messages |
		awk -F , '{ print $6 * 1048576 * 8 / 1e9 }'
}

# Prints the median latency of tagged 8-byte messages, in microseconds.
ucx_latency() {
	ucx_test -t tag_lat -s 8 -n 2000 | cut -d , -f 2
}

# Prints the Gb/s of 1 MiB messages between two Open MPI ranks, one on each device.
mpi_bandwidth() {
	ucx_over_rc
	# shellcheck disable=SC2016 # for each rank's shell
	START_UP=traffic watch_load mpirun --allow-run-as-root --host localhost:2 --bind-to none \
		--mca pml ucx --mca opal_common_ucx_tls any --mca opal_common_ucx_devices any \
		bash -c 'devices=(ra rb); UCX_NET_DEVICES=${devices[OMPI_COMM_WORLD_RANK]}:1 exec mpi_stream'
}
