# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The measurements of make bench on impaired paths. Each takes a driver (shca, rxe or tcp), sets up
# its own path, and prints its results on one line. Rates are in Mb/s of payload.

# shellcheck source=../testing/selftests/lib.sh
source "${BASH_SOURCE%/*}/../testing/selftests/lib.sh"

# over DRIVER CABLE ARGUMENT...: builds a new path with the function CABLE, and adds the devices.
over() {
	unpair
	forget_rules
	"${@:2}"
	[[ $1 == tcp ]] || devices "$1"
}

# rates DRIVER SECONDS VERB COUNT: prints the rates of COUNT concurrent flows, after one second of
# warm-up. Prints 0 if a QP fails.
rates() {
	local flows

	if [[ $1 == tcp ]]; then
		# shellcheck disable=SC2046 # no argument for WRITE
		tcp_rates 5201 -O 1 -t "$2" -P "$4" $([[ $3 != read ]] || echo -R)
	else
		mapfile -t flows < <(seq "$4" | sed "s/.*/$3/")
		flows ra "$A" rb "$B" "1,$2" "${flows[@]}" >/tmp/rates || echo 0 >/tmp/rates
		tail -n 1 /tmp/rates
	fi
}

# full_speed DRIVER VERB: prints the rate of one flow on a path where the CPU is the bottleneck.
full_speed() {
	if [[ $1 == tcp ]]; then
		rates tcp 3 "$2" 1
	else
		bandwidth "$2" $((1 << 20)) | awk '{ print $1 * 1000 }'
	fi
}

# rate_and_share LOSSLESS RATE: prints RATE, and RATE as a percentage of LOSSLESS.
rate_and_share() {
	awk '{ print $2, 100 * $2 / $1 }' <<<"$*"
}

# light_loss DRIVER VERB: prints the rate at 1% loss, and its percentage of the lossless rate.
light_loss() {
	local lossless

	over "$1" lossy_cable 0
	lossless=$(full_speed "$@")
	lose 1 va vb
	rate_and_share "$lossless" "$(full_speed "$@")"
}

# heavy_loss DRIVER: prints the total rate of a WRITE flow and a READ flow at 5% loss, or 0 if
# either QP fails.
heavy_loss() {
	over "$1" lossy_cable 5
	if [[ $1 == tcp ]]; then
		rates tcp 60 write 2
	else
		flows ra "$A" rb "$B" 60 {write,read},depth=4 || echo 0
	fi | awk 'END { print $1 + $2 }'
}

reordering() {
	local lossless

	over "$1" reordering_cable 0
	lossless=$(full_speed "$1" write)
	over "$1" reordering_cable 5
	rate_and_share "$lossless" "$(full_speed "$1" write)"
}

# long_path DRIVER VERB: prints the utilization, in percent, of a 200 Mb/s link with a 20 ms RTT.
long_path() {
	over "$1" long_cable
	rates "$1" 4 "$2" 1 | awk '{ print $1 / 2 }'
}

# incast DRIVER VERB: runs eight flows through an ECN-marking queue. Prints the link utilization and
# the drop rate, both in percent, and Jain's fairness index.
incast() {
	local shares end=to_b

	[[ $2 == write ]] || end=to_a
	over "$1" queued_cable "$MARKING_QUEUE"
	sysctl -qw net.ipv4.tcp_ecn=1
	shares=$(rates "$1" 10 "$2" 8)
	awk -v sent="$(queue_stat $end packets)" -v dropped="$(queue_stat $end drops)" '{
		for (i = 1; i <= NF; i++) { sum += $i; squares += $i * $i }
		print sum, 100 * dropped / (sent + dropped), sum ? sum * sum / squares / NF : 0
	}' <<<"$shares"
}

# against_tcp DRIVER: prints the percentages of a tail-drop link that one flow and a competing TCP
# flow get.
against_tcp() {
	local ours

	over "$1" queued_cable "$DROPPING_QUEUE"
	tcp_rates 5202 -O 2 -t 14 >/tmp/rival &
	eventually listening 5202
	ours=$(rates "$1" 15 write 1)
	wait
	echo "$ours $(</tmp/rival)"
}

# limited DRIVER: prints the rate of a QP limited to 10 Mb/s, and then the total rate of four QPs on
# a device limited to 100 Mb/s.
limited() {
	local one

	over "$1" cable
	one=$(run_flows 1,5 write,limit=10mbit | tail -n 1)
	shca rate set ra limit 100mbit
	run_flows 1,5 write{,,,} | awk -v one="$one" 'END { print one, $1 + $2 + $3 + $4 }'
}

# guaranteed DRIVER BOTTLENECK: a QP with a 60 Mb/s minimum competes with four others for 100 Mb/s.
# Prints its share in percent, and then the share of the others once it is idle. BOTTLENECK is
# "limit" for a rate limit on the device, or "queue" for a qdisc on its interface.
guaranteed() {
	over "$1" cable
	if [[ $2 == limit ]]; then
		shca rate set ra limit 100mbit
	else
		tc qdisc add dev va root tbf rate 100mbit burst 100k limit 2m
	fi
	run_flows 1,5,1,3 write,min=60mbit,phases=2 write{,,,} |
		awk 'NR == 2 { share = $1 } END { print share, $2 + $3 + $4 + $5 }'
}
