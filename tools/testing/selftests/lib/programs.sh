# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Runs the distribution's RDMA programs between ra (the client) and rb (the server).

# listening PORT: whether a TCP socket of this namespace listens there.
listening() {
	local port

	printf -v port %04X "$1"
	grep -qE ":$port 0+:0000 0A" /proc/net/tcp*
}

# cm_listening [NAMESPACE]
cm_listening() {
	[[ $(${1:+ip netns exec "$1"} rdma resource show cm_id) == *LISTEN* ]]
}

stop_jobs() {
	local job

	for job in $(jobs -p); do
		kill "$job" 2>/dev/null || true
	done
	wait
}

# start_server PROGRAM ARGUMENT...: starts it in the background, with its PID in $server for
# run_client.
start_server() {
	"$@" >/tmp/server.log 2>&1 &
	server=$!
}

# observed PROGRAM ARGUMENT...: under the command in the array OBSERVER, if there is one.
observed() {
	"${OBSERVER[@]}" "$@"
}

# run_client PROGRAM ARGUMENT...: runs the client, which must succeed, and so must the server.
run_client() {
	if ! observed "$@" || ! wait "$server"; then
		cat /tmp/server.log
		fail "$*"
	fi
}

# over_tcp PROGRAM GID_OPTION ARGUMENT...: runs a server and a client that meet on TCP port 18515,
# and prints the client's output. IP=6 picks the IPv6 GIDs.
over_tcp() {
	local program=$1 option=$2 a=$A b=$B server
	shift 2

	[[ ${IP:-4} == 4 ]] || a=$A6 b=$B6
	start_server "$program" -d rb "$option" "$(gid_index rb "$b")" "$@"
	eventually listening 18515
	run_client "$program" -d ra "$option" "$(gid_index ra "$a")" "$@" 127.0.0.1
}

# perftest PROGRAM ARGUMENT...: runs a server and a client. With -R they use the RDMA CM, over IPv4.
perftest() {
	local server

	if [[ " $* " == *" -R "* ]]; then
		start_server "$@" -F -d rb
		eventually cm_listening
		run_client "$@" -F -d ra --bind_source_ip "$A" "$B"
	else
		over_tcp "$1" -x -F "${@:2}"
	fi
}

# pingpong PROGRAM ARGUMENT...
pingpong() {
	over_tcp "$1" -g "${@:2}"
	# A server that receives wrong data prints this message, but still exits with 0.
	not grep 'invalid data' /tmp/server.log || fail "$1 received wrong data"
}

# counted_rping ARGUMENT...: rping with -C. Once it is done, rping closes its event channel while
# another of its threads may be about to read it. That thread then ends the program with status 255.
counted_rping() {
	local errors status=0

	{ errors=$(rping "$@" 2>&1 >&3) || status=$?; } 3>&1
	[[ -z $errors ]] || echo "$errors" >&2
	[[ $status == 0 || ($status == 255 && $errors == *"rdma_get_cm_event: Bad file descriptor"*) ]]
}

# rping_client FROM TO COUNT ARGUMENT...: rping can succeed early, so count the pings.
rping_client() {
	local pings

	pings=$(counted_rping -c -I "$1" -a "$2" -C "$3" -V -v "${@:4}") || fail "rping to $2"
	expect "the number of pings" "$(grep -c '^ping data' <<<"$pings")" -eq "$3"
	echo "$3 pings from $1 to $2 came back intact"
}

# rping_pair FROM TO COUNT ARGUMENT...
rping_pair() {
	local server

	start_server counted_rping -s -a "$2" -C "$3" -V "${@:4}"
	eventually cm_listening
	rping_client "$@"
	wait "$server" || fail "the rping server: $(</tmp/server.log)"
}

# rate_in_table [SIZE]: prints Gb/s from the output of perftest, whose -D and -f must leave 2 s
# between the margins. perftest's own rate can be 0 in a guest, where it fails to measure the clock.
# Its message count is right.
rate_in_table() {
	awk -v size="${1:-65536}" '
		$1 == size && $2 > 0 { printf "%.4g\n", $1 * $2 * 8 / 2 / 1e9; found = 1 }
		END { exit !found }'
}

# bandwidth VERB [SIZE ARGUMENT...]
bandwidth() {
	perftest "ib_$1_bw" -D 4 -f 1 -s "${2:-65536}" "${@:3}" | rate_in_table "${2:-}"
}

# tcp_rates PORT IPERF_ARGUMENT...: Mb/s of each stream.
tcp_rates() {
	local server

	start_server iperf3 -s -1 -B "$B" -p "$1"
	eventually listening "$1"
	observed iperf3 -c "$B" -B "$A" -p "$@" -J | jq -r '[.end.streams[].receiver.bits_per_second / 1e6] | join(" ")'
	wait "$server"
}

# traffic DEVICE ADDRESS DEVICE ADDRESS CASE...: cases of verbs_test, as a step of another test.
traffic() {
	local results

	results=$(verbs_test "$@") || fail "$results"
}

# reserve_huge_pages COUNT: User Mode Linux has none.
reserve_huge_pages() {
	[[ $KERNEL == @(uml|sandbox) ]] || sysctl -qw vm.nr_hugepages="$1"
}

# hopping COMMAND...: runs it, and moves it from one CPU to the other all the time.
hopping() {
	local job cpu=0

	"$@" &
	job=$!
	while taskset -cp $((cpu ^= 1)) $job &>/dev/null; do
		sleep 0.01
	done
	wait $job
}
