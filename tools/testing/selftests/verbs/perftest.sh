# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Each perftest tool on each transport, with each option that perftest allows there.

# measure TOOL TRANSPORT OPTION...: the counters must show every packet of every message.
measure() {
	local tool=$1 transport=$2 options=" ${*:3} " n length=(-s 10000) packets=3 receivers=(rb)
	local device stalls output
	local -A before

	n=$(size 5 20 200)
	case $tool/$transport in
	atomic_*) length=() packets=1 ;;
	*/UD) length=(-s 4096) packets=1 ;;
	esac
	[[ $options != *" -q 64 "* ]] || n=5 packets=$((packets * 64))
	case $tool$options in
	send_lat* | write_lat* | atomic_* | *" -b "*) receivers=(ra rb) ;;
	read_*) receivers=(ra) ;;
	esac

	for device in "${receivers[@]}"; do
		before[$device]=$(counter "$device" rx_packets)
	done
	[[ $options != *" --odp "* ]] || stalls=$(counter rb paging_stalls)

	echo "ib_$tool -c $transport${options% }"
	output=$(perftest "ib_$tool" -c "$transport" -n "$n" "${length[@]}" "${@:3}") || fail "$output"

	for device in "${receivers[@]}"; do
		expect_counter "$device" rx_packets -ge $((before[$device] + n * packets))
	done
	[[ ! -v stalls ]] || expect_counter rb paging_stalls -gt "$stalls"
}

# sweep TOOL TRANSPORT OPTIONS...: measures with no options, and then with each OPTIONS argument.
sweep() {
	local options

	for options in "" "${@:3}"; do
		# shellcheck disable=SC2086 # split into words on purpose
		measure "$1" "$2" $options
	done
}

test_sample() {
	pair
	measure send_bw UD
	measure write_bw UC -b
	measure read_lat RC --odp
	measure atomic_bw RC -q 64
	expect_no_drops ra rb
}

# perftest refuses -R and --odp on UC, -e for WRITE, --use-srq except for SEND, and -b and -q for
# latency. On UD a page fault loses the datagram, and only a timed run (-D) survives that.

#@ timeout=300
test_send_bw() {
	pair
	sweep send_bw RC -e -b "-q 64" --use-srq --odp
	sweep send_bw UC -e -b "-q 64" --use-srq
	sweep send_bw UD -e -b "-q 64" --use-srq "--odp -D 3 -f 1"
	expect_no_drops ra rb
}

#@ timeout=300
test_send_lat() {
	pair
	sweep send_lat RC -e --use-srq --odp
	sweep send_lat UC -e --use-srq
	sweep send_lat UD -e --use-srq
	expect_no_drops ra rb
}

#@ timeout=300
test_write() {
	pair
	sweep write_bw RC -b "-q 64" --odp
	sweep write_bw UC -b "-q 64"
	sweep write_lat RC --odp
	sweep write_lat UC
	expect_no_drops ra rb
}

#@ timeout=300
test_read() {
	pair
	sweep read_bw RC -e -b "-q 64" --odp
	sweep read_lat RC -e --odp
	expect_no_drops ra rb
}

#@ timeout=300
test_atomic() {
	pair
	sweep atomic_bw RC "-A CMP_AND_SWAP" -e -b "-q 64" --odp
	sweep atomic_lat RC "-A CMP_AND_SWAP" -e --odp
	expect_no_drops ra rb
}

# With -R, perftest's client connects without waiting for its server to listen. On a busy host it
# can get there first and be rejected, so nothing runs beside this test.
#@ quiet
test_connection_manager() {
	local tool

	pair
	for tool in {send,write,read,atomic}_{bw,lat}; do
		measure "$tool" RC -R
	done
	measure send_bw UD -R
	measure send_lat UD -R
	expect_no_drops ra rb
}
