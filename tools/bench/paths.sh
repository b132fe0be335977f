# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The measurements of make bench on bad paths. Each takes shca, rxe or tcp, sets up a path of its
# own, and prints its figures on one line. Rates are in Mb/s of payload.

# shellcheck source=../testing/selftests/lib.sh
source "${BASH_SOURCE%/*}/../testing/selftests/lib.sh"

# over DRIVER CABLE ARGUMENT...
over() {
	unpair
	"${@:2}"
	[[ $1 == tcp ]] || devices "$1"
}

# rates DRIVER SECONDS VERB COUNT: of that many flows at once, after a second to start. A QP that
# fails makes it 0.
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

# full_speed DRIVER VERB: where the CPU is the limit.
full_speed() {
	if [[ $1 == tcp ]]; then
		rates tcp 3 "$2" 1
	else
		bandwidth "$2" | awk '{ print $1 * 1000 }'
	fi
}

# rate_and_share LOSSLESS RATE
rate_and_share() {
	awk '{ print $2, 100 * $2 / $1 }' <<<"$*"
}

# light_loss DRIVER VERB: the rate, and its percentage of the rate with no loss.
light_loss() {
	local lossless

	over "$1" lossy_cable 0
	lossless=$(full_speed "$@")
	lose 1 va vb
	rate_and_share "$lossless" "$(full_speed "$@")"
}

# A WRITE flow and a READ flow together. The rate is 0 if either QP fails.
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

# long_path DRIVER VERB: the percentage of the link.
long_path() {
	over "$1" long_cable
	rates "$1" 4 "$2" 1 | awk '{ print $1 / 2 }'
}

# incast DRIVER VERB: the percentages of the link that are used and of the packets that are
# dropped, and Jain's index.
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

# The percentages of the link that the flow and its TCP rival get.
against_tcp() {
	local ours

	over "$1" queued_cable "$DROPPING_QUEUE"
	tcp_rates 5202 -O 2 -t 14 >/tmp/rival &
	eventually listening 5202
	ours=$(rates "$1" 15 write 1)
	wait
	echo "$ours $(</tmp/rival)"
}

# Of a QP, and then of a device with four.
limited() {
	local one

	over "$1" cable
	one=$(run_flows 1,5 write,limit=10mbit | tail -n 1)
	shca rate set ra limit 100mbit
	run_flows 1,5 write{,,,} | awk -v one="$one" 'END { print one, $1 + $2 + $3 + $4 }'
}

# guaranteed DRIVER BOTTLENECK: the percentage of 100 Mb/s that a QP with a minimum of 60 gets
# against four others, and that they get once it is idle. The bottleneck is a limit on the device,
# or a queue on its interface.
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
