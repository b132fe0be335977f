# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Many QPs on one path that loses nothing, with the usual timeout of 14 and 7 retries.

QPS=$(size 64 1024 1024)
ENDS=(ra "$A" rb "$B")

# fairness FIRST LAST: prints Jain's index, in hundredths, for those flows in the last input line.
fairness() {
	awk -v first="$1" -v last="$2" 'END {
		for (i = first; i <= last; i++) { sum += $i; squares += $i * $i }
		printf "%d\n", sum ? 100 * sum * sum / (last - first + 1) / squares : 0
	}'
}

total() {
	echo $(($(counter "${ENDS[0]}" "$1") + $(counter "${ENDS[2]}" "$1")))
}

# crowd FLOW...: runs QPS flows in all, divided equally among the given kinds.
crowd() {
	local each=$((QPS / $#)) sent repeated rates kind index

	sent=$(total tx_packets) repeated=$(total retransmitted_packets)
	rates=$(flows "${ENDS[@]}" "1,$(size 2 3 10)" "${@/%/,count=$each}") || fail "$* gave: $rates"
	sent=$(($(total tx_packets) - sent)) repeated=$(($(total retransmitted_packets) - repeated))
	echo "$*: $repeated of $sent packets were repeated"
	expect "the packets repeated by $*" "$repeated" -lt $((sent / 100))

	for ((kind = 0; kind < $#; kind++)); do
		index=$(fairness $((kind * each + 1)) $((kind * each + each)) <<<"$rates")
		echo "Jain's index of kind $kind is $index%"
		expect "that index" "$index" -gt 90
	done
}

# crowds SIZE: a slow link needs short messages, so that each QP completes several.
crowds() {
	crowd "read,size=$1,depth=4"
	crowd add,depth=4
	crowd {read,write}",size=$1,depth=2" "read,back,size=$1,depth=2" add,depth=2
}

slow_down() {
	local end

	for end in va vb; do
		tc qdisc add dev $end root handle 1: tbf rate 100mbit burst 80k limit 64m
	done
}

#@ timeout=240 memory=2G
test_veth() {
	pair
	crowds 65536
}

#@ timeout=240
test_slow_interface() {
	pair
	slow_down
	crowds 8192
	expect "the packets dropped" "$(both tx_dropped)" -eq 0
}

#@ cpus=4 timeout=240
test_slow_cable() {
	adapters ia ib
	build "cable add ia ib rate 100mbit"
	start_sm ia
	eventually state_is ACTIVE ia ib
	ENDS=(ia "$(gid ia)" ib "$(gid ib)")
	NO_GRH=1 crowds 8192
}

#@ timeout=240
test_rate_limit() {
	pair
	shca rate set ra limit 100mbit
	shca rate set rb limit 100mbit
	crowds 8192
}

test_perftest() {
	pair
	perftest ib_read_bw -q 256 -n 20 -t 8
}

# shares FLOW...: checks that each flow gets at least half an even share.
shares() {
	local rates

	rates=$(run_flows 1,3 "$@" | tail -n 1)
	echo "$rates"
	awk '{ for (i = 1; i <= NF; i++) sum += $i; for (i = 1; i <= NF; i++) if ($i <= sum / NF / 2) exit 1 }' \
		<<<"$rates" || fail "one of $* has less than half an even share"
}

small_and_large() {
	shares write,size=4096,depth=4,count=48 write,depth=4
	shares write,size=4096,depth=4 write,depth=4,count=48
	run_flows 2 write,size=4096,depth=4,count=48 read,depth=1
}

test_neither_small_nor_large_messages_starve() {
	pair
	slow_down
	small_and_large
}

test_none_starves_under_fq_codel() {
	pair
	slow_down
	tc qdisc add dev va parent 1: fq_codel
	small_and_large
}
