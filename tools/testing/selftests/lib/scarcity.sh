# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Allocations that fail, and those that are never freed. For the kernels with checkers.

FAULTS=(/sys/kernel/debug/fail{slab,_page_alloc})
KMEMLEAK=/sys/kernel/debug/kmemleak
PLENTY=1000000000

# set_faults NAME=VALUE...
set_faults() {
	local setting folder

	for setting; do
		for folder in "${FAULTS[@]}"; do
			echo "${setting#*=}" >"$folder/${setting%=*}"
		done
	done
}

# aim_faults [START END]: limits fault injection to allocations whose call stack includes the
# module's code, or that address range.
aim_faults() {
	local start size

	if (($# == 0)); then
		read -r size start < <(awk '$1 == "shca" { print $2, $6 }' /proc/modules)
		# The module's size covers all its sections, so stop where the next module's code
		# begins.
		set -- "$start" "$(awk -v start="$start" -v end="$(printf '0x%x' $((start + size)))" '
			$6 "" > start "" && $6 "" < end "" { end = $6 } END { print end }' /proc/modules)"
	fi
	echo 0 >"${FAULTS[1]}/min-order"
	set_faults probability=0 interval=1 verbose=0 ignore-gfp-wait=N stacktrace-depth=32 \
		times=$PLENTY require-start="$1" require-end="$2" reject-start=0 reject-end=0
}

# spare FUNCTION: exempts allocations made under that function, until the next aim_faults.
spare() {
	local start end

	read -r start end < <(grep -A 1 " $1\$" /proc/kallsyms | cut -d ' ' -f 1 | xargs)
	set_faults reject-start="0x$start" reject-end="0x$end"
}

failed_allocations() {
	echo $((2 * PLENTY - $(<"${FAULTS[0]}/times") - $(<"${FAULTS[1]}/times")))
}

# starve UNDO PROGRAM ARGUMENT...: runs the program with its first allocation failing, then its
# second, and so on, until a run has no failed allocation. Each run must either succeed, and is then
# undone with UNDO, or fail with a message. With SAMPLE set the steps grow.
starve() {
	local nth before printed

	for ((nth = 1; ; nth += ${SAMPLE:-0} && nth > 6 ? nth / 2 : 1)); do
		before=$(failed_allocations)
		if printed=$(echo $nth >/proc/self/fail-nth && exec "${@:2}" 2>&1); then
			(($(failed_allocations) > before)) || break
			$1
		else
			(($(failed_allocations) > before)) || fail "${*:2}, after $((nth - 1)) failures: $printed"
			[[ $printed == *[Mm]emory* || $printed == *"buffer space"* ]] ||
				fail "${*:2} names another cause for failure $nth: $printed"
		fi
	done
	expect "the allocations of ${*:2}" $((nth - 1)) -gt 0
}

# Unloads the module before the scan, so that none of its data can still point to a leaked object.
expect_no_leaks() {
	unpair
	# An object is reported once it is 5 s old, and has not changed between two scans.
	echo scan >$KMEMLEAK
	sleep 5
	echo scan >$KMEMLEAK
	expect "what kmemleak found" "$(cat $KMEMLEAK)" = ""
}
