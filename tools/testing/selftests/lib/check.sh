# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Assertions, and the counters that most of them read.

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

skip() {
	echo "SKIP: $*"
	exit 4
}

# size QUICK NORMAL FULL: the first on the slow debug kernel, the last under make test-full.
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

not() {
	! "$@"
}

# eventually COMMAND...: wait for it to succeed, for 30 s or for PATIENCE.
eventually() {
	local deadline=$((SECONDS + ${PATIENCE:-30}))

	until "$@"; do
		((SECONDS < deadline)) || fail "still not true after ${PATIENCE:-30} s: $*"
		sleep 0.05
	done
}

# counter DEVICE NAME: from sysfs, which is quicker than starting rdma.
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

# counters DEVICE: a line "NAME VALUE" for each.
counters() {
	rdma statistic show link "$1/1" | awk -v RS='[ \n]+' 'NR > 2 { printf NR % 2 ? "%s " : "%s\n", $0 }'
}

expect_no_drops() {
	local device

	for device; do
		expect_counter "$device" rx_packets -gt 0
		expect "what $device dropped" \
			"$(counters "$device" | awk '/^drop_(bad|short|wrong)/ && $2')" = ""
	done
}
