# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Assertions, and the counters that most of them read.

# report_failure TEXT: prints the failure. Bash ignores the status of a "$(command)" among another
# command's arguments, so a failure whose output is being captured is also recorded, and run-test
# then fails the test.
report_failure() {
	echo "FAIL: $*" >&2
	if ((BASH_SUBSHELL)) && [[ -v UNSEEN_FAILURES && -p /dev/stdout && ! /dev/stdout -ef /proc/$$/fd/1 ]]; then
		echo "$*" >>"$UNSEEN_FAILURES"
	fi
}

fail() {
	report_failure "$*"
	exit 1
}

skip() {
	echo "SKIP: $*"
	exit 4
}

# size QUICK NORMAL FULL: prints the argument that FORM selects. make test uses QUICK, or NORMAL on
# Debian's kernels.
size() {
	case ${FORM:-normal} in
	quick) echo "$1" ;;
	normal) echo "$2" ;;
	full) echo "$3" ;;
	esac
}

# expect WHAT VALUE OPERATOR VALUE, with an operator of test(1).
expect() {
	test "$2" "$3" "$4" || fail "$1 is '$2', expected $3 '$4'"
}

# not COMMAND...: succeeds if the command fails. A command that is missing, crashes or cannot read
# its file fails the test instead.
not() {
	local status=0

	"$@" || status=$?
	case $1:$status in
	*:0) return 1 ;;
	wait:127) ;;
	wait:* | *:1) return 0 ;;
	grep:* | test:* | *:12[4-9] | *:1[3-9]?) ;;
	*) return 0 ;;
	esac
	fail "$* ended with status $status"
}

# eventually COMMAND...: wait for it to succeed, for 30 s or for PATIENCE.
eventually() {
	local deadline=$((SECONDS + ${PATIENCE:-30}))

	until "$@"; do
		((SECONDS < deadline)) || fail "still not true after ${PATIENCE:-30} s: $*"
		sleep 0.05
	done
}

# counter DEVICE NAME: prints the counter from sysfs, which is quicker than starting rdma.
counter() {
	local folder=/sys/class/infiniband/$1/ports/1/hw_counters value

	echo 0 >"$folder/lifespan"
	read -r value <"$folder/$2" || fail "$1 has no counter $2"
	echo "$value"
}

# both NAME: the sum of that counter of ra and rb.
both() {
	echo $(($(counter ra "$1") + $(counter rb "$1")))
}

# counter_is DEVICE NAME OPERATOR VALUE
counter_is() {
	test "$(counter "$1" "$2")" "$3" "$4"
}

# expect_counter DEVICE NAME OPERATOR VALUE
expect_counter() {
	expect "$2 of $1" "$(counter "$1" "$2")" "$3" "$4"
}

# counters DEVICE: prints a line "NAME VALUE" for each counter.
counters() {
	rdma statistic show link "$1/1" | awk -v RS='[ \n]+' 'NR > 2 { printf NR % 2 ? "%s " : "%s\n", $0 }'
}

# expect_no_drops DEVICE...: checks the drop counters, except those in EXCEPT, such as
# "tx_dropped|tx_no_route". On any path a tail-loss probe can draw a second ACK, and a packet can
# outlive its QP, so a few such drops are allowed. So are a repeat of each RNR NAK, and packets that
# follow a counted gap.
expect_no_drops() {
	local device

	for device; do
		expect_counter "$device" rx_packets -gt 0
		expect "what $device dropped" "$(counters "$device" | awk -v except="^(${EXCEPT:-none})\$" '
			{ count[$1] = $2 }
			/^(out_of_buffer|rnr_nak_received|paging_stalls|out_of_sequence|.*_seq_err) / { gaps += $2 }
			END {
				few = 32 + count["rx_packets"] / 50
				most["drop_stale_response"] = most["drop_no_qp"] = most["drop_qp_state"] = few
				most["drop_stale_response"] += count["rnr_nak_received"]
				most["drop_after_gap"] = gaps ? count["rx_packets"] : 0
				for (name in count)
					if (name ~ /^(drop_|tx_(dropped|no_route|too_big))/ && name !~ except &&
					    count[name] > most[name])
						print name, count[name]
			}')" = ""
	done
}

# has_sent DEVICE PACKETS: not counting trials.
has_sent() {
	(($(counter "$1" tx_packets) - $(counter "$1" trial_packets) == $2))
}
