# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Sends ready-made frames to rb, and reads what they did to its counters.

CAPTURES=../shared/captures
FRAMES=tools/testing/selftests/frames.py

inject() {
	socat -u "OPEN:$1" INTERFACE:va
}

# changes_since BEFORE: prints each counter of rb that rose as "NAME+RISE ", except byte counters.
changes_since() {
	counters rb | awk 'NR == FNR { before[$1] = $2; next }
		$2 != before[$1] && $1 !~ /bytes/ { printf "%s+%d ", $1, $2 - before[$1] }' <(echo "$1") -
}

has_dropped() {
	changes=$(changes_since "$1")
	[[ $changes == *drop_* ]]
}

# drop FRAME: sends it to rb, which must drop it. Sets changes.
drop() {
	local before

	before=$(counters rb)
	inject "$1"
	eventually has_dropped "$before"
}

# prepare_captured ROCE_VERSION
prepare_captured() {
	[[ ! -d $CAPTURES ]] || $FRAMES captured "$SCRATCH" "$1" "$CAPTURES"/*.pcap >"$SCRATCH/frames"
}

# replay_captured TYPE: sends captured frames to rb. No QP wants them, so all are dropped, but
# rx_packets counts those that pass the parser and the ICRC check.
replay_captured() {
	local frame mac address state

	[[ -d $CAPTURES ]] || skip "the public captures are not in $CAPTURES"
	pair "$1"
	while read -r frame mac address state; do
		ip link set vb address "$mac"
		ip address replace "$address" dev vb
		eventually has_gid rb "$address"
		drop "$frame"
		if [[ $state == flipped ]]; then
			expect "the effect of $frame" "$changes" = "drop_bad_icrc+1 "
		elif [[ $state == cnp ]]; then
			expect "the effect of $frame" "$changes" = "rx_packets+1 drop_no_qp+1 rp_cnp_ignored+1 "
		else
			expect "the effect of $frame" "$changes" = "rx_packets+1 drop_no_qp+1 "
		fi
	done <"$SCRATCH/frames"
	expect_counter rb rx_packets -gt 0
}
