# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The survey of make bench: one measurement for each feature, at sizes that shca was not tuned to.
# speed.sh sources this file.

# received_stream SIZE ARGUMENT...: prints the Gb/s that arrive, since UC and UD may lose messages.
received_stream() {
	stream send "$@" >/dev/null
	rate_in_table "$1" </tmp/server.log
}

# Prints the rate of atomic operations in lists of 16, in thousands per second.
atomic_rate() {
	perftest ib_atomic_bw -D 2 -f 0 -l 16 | rate_in_table 8 | awk '{ print $1 * 1e6 / (8 * 8) }'
}

# gathered_rate BYTES: prints the Gb/s of WRITEs that each gather from 30 unaligned buffers.
gathered_rate() {
	timed ra "$A" rb "$B" gather "$1" | awk -v bytes="$1" '{ print bytes * 8 / $1 }'
}

# nfs_rate sequential|random read|write: as disk_rate, for a file.
nfs_rate() {
	once serve_nfs
	EXPORT=/srv/nfs as_server recipe nfs-server >/dev/null
	as_client recipe nfs-client >/dev/null
	START_UP=traffic EXPORT=/srv/nfs/file DISK=/mnt/file disk_rate "$@"
	umount /mnt
	service nfs-kernel-server stop >/dev/null
	: >/etc/exports
}

serve_nfs() {
	nfs_folder >/dev/null
}

# ipoib_rate datagram|connected: replaces the RoCE pair, and prints the Gb/s of TCP over IPoIB.
ipoib_rate() {
	local device

	unpair
	one_switch >/dev/null
	ipoib_pair
	for device in "$(ipoib_of ia)" "$(ipoib_of ib)"; do
		echo "$1" >"/sys/class/net/$device/mode"
		[[ $1 == datagram ]] || ip link set "$device" mtu 65520
	done
	ip route replace "$B" dev "$(ipoib_of ia)" table 10
	ip route replace "$A" dev "$(ipoib_of ib)" table 11
	tcp_stream
	stop_subnet
}

# per_cable START MIDDLE END: prints the microseconds of two steps, for each cable of /tmp/fabric.
# Cables measure the job, since a fat tree of three levels has more of them for each host.
per_cable() {
	awk '{ cables = $1 / 2; print ($3 - $2) * 1e6 / cables, ($4 - $3) * 1e6 / cables }' \
		<<<"$(grep -c '^\[' /tmp/fabric) $*"
}

expect_discovered() {
	expect "the hosts that were found" "$(grep -c '^Ca' /tmp/discovered)" -eq "$1"
}

# fabric_costs HOSTS: prints the microseconds for each cable to build a fat tree, and to discover it.
fabric_costs() {
	local start built device

	shca fabric generate fat-tree "$1" >/tmp/fabric
	start=$EPOCHREALTIME
	device=$(shca fabric up /tmp/fabric | awk '$1 == "devices" { print $2 }')
	built=$EPOCHREALTIME
	ibnetdiscover -C "$device" >/tmp/discovered
	per_cable "$start" "$built" "$EPOCHREALTIME"
	shca fabric down >/dev/null
	expect_discovered "$1"
}

# ibsim_costs HOSTS: as fabric_costs, for ibsim.
ibsim_costs() {
	local start built line

	shca fabric generate fat-tree "$1" >/tmp/fabric
	start=$EPOCHREALTIME
	coproc stdbuf -oL ibsim -s -n -N $((2 * $1)) -S "$1" -P $((10 * $1)) /tmp/fabric 2>&1
	while read -ru "${COPROC[0]}" line && [[ $line != *"simulator ready"* ]]; do :; done
	built=$EPOCHREALTIME
	env -C /tmp ibsim-run ibnetdiscover >/tmp/discovered 2>/dev/null
	per_cable "$start" "$built" "$EPOCHREALTIME"
	stop_jobs
	expect_discovered "$1"
}
