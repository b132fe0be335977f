# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For tests of the shca tool.

# as_nobody MEMLOCK PROGRAM ARGUMENT...
as_nobody() {
	prlimit --memlock="$1" setpriv --reuid 65534 --regid 65534 --clear-groups "${@:2}"
}

# shows PATTERN COMMAND...: the command must succeed, and a line of its output must match.
shows() {
	local printed

	printed=$("${@:2}" 2>&1) || fail "${*:2} failed: $printed"
	grep -qE -- "$1" <<<"$printed" || fail "${*:2} does not show '$1':"$'\n'"$printed"
}

# refuses STATUS PATTERN COMMAND...: the command must exit with STATUS and print one matching line.
refuses() {
	local printed status=0

	printed=$("${@:3}" 2>&1) || status=$?
	[[ $status == "$1" && $printed =~ $2 && $printed != *$'\n'* ]] ||
		fail "${*:3} gave status $status and: $printed"
}

# gives FILTER COMMAND...: the command's JSON makes that filter of jq true.
gives() {
	local printed

	printed=$("${@:2}") || fail "${*:2} failed: $printed"
	jq -e "$1" <<<"$printed" >/dev/null || fail "${*:2} does not give $1: $printed"
}

has_come_to_give() {
	(gives "$@") 2>/dev/null
}

# make_mistake CASE: sets QP_A and QP_B, which last until end_mistake.
make_mistake() {
	coproc verbs_test ra "$A" rb "$B" "mistake.$1"
	mistaken=$! mistake_input=${COPROC[1]}
	# shellcheck disable=SC2034 # used by the test files
	read -r QP_A QP_B <&"${COPROC[0]}"
	[[ $QP_A != '#' ]] || fail "$QP_B"
}

end_mistake() {
	exec {mistake_input}>&-
	wait "$mistaken"
}

# routed_hosts: ra in a ($A) and rb in b ($FAR), with the router r between them.
routed_hosts() {
	FAR=198.51.100.2
	hosts a r b
	wire a va r left
	wire r right b vb
	configure a "address add $A/24 dev va" "route add default via 192.0.2.254"
	configure b "address add $FAR/24 dev vb" "route add default via 198.51.100.254"
	configure r "address add 192.0.2.254/24 dev left" "address add 198.51.100.254/24 dev right"
	on r sysctl -qw net.ipv4.ip_forward=1
	attach a ra va
	attach b rb vb
	eventually reaches a $FAR
}

# firewall HOST HOOK RULE [TYPE]: replaces the host's nftables ruleset with that rule.
firewall() {
	on "$1" nft "flush ruleset; table ip wall { chain rules { type ${4:-filter} hook $2 priority 0; $3; }; }"
}

# start_recording DEVICE FILE [HOST]: stop_recording ends it.
start_recording() {
	: >/tmp/capture.log
	${3:+ip netns exec "$3"} shca capture "$1" -w "$2" 2>>/tmp/capture.log &
	RECORDER=$!
	eventually grep -q '^capturing on' /tmp/capture.log
}

stop_recording() {
	kill "$RECORDER"
	wait "$RECORDER"
	grep ' 0 dropped' /tmp/capture.log || fail "$(</tmp/capture.log)"
}

# finds CHECK COMMAND...: the command must report that problem and no other. Sets FIX and CAUSE.
finds() {
	local printed

	printed=$(not "${@:2}") || fail "${*:2} finds nothing"
	expect "what ${*:2} finds" "$(jq -r 'map(.check) | unique | join(" ")' <<<"$printed")" = "$1"
	FIX=$(jq -r '.[0].fix' <<<"$printed") CAUSE=$(jq -r '.[0].cause' <<<"$printed")
	echo "$CAUSE"$'\n'"    $FIX"
}

healthy() {
	expect "what $* prints" "$("$@")" = "No problem found."
}

# cures CHECK ARGUMENT...: shca doctor must report that problem, and the fix that it prints must
# work.
cures() {
	finds "$1" shca -j doctor "${@:2}"
	eval "$FIX"
	eventually shca doctor "${@:2}"
}
