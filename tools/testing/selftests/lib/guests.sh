# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For tests that two guests run together. Each has the device r0.

# shellcheck disable=SC2034 # used by the test files

# Waits until the other guest has called meet as many times.
meet() {
	meetings=$((meetings + 1))
	: >"$SCRATCH/$meetings.$SIDE"
	until [[ -e $SCRATCH/$meetings.$((1 - SIDE)) ]]; do
		[[ ! -e $SCRATCH/failed ]] || fail "the other guest failed"
		sleep 0.1
	done
}

# join MTU [TYPE]: side 1 gets that type of device, or rdma_rxe. Sets HERE, THERE, HERE6 and THERE6.
# With LOSS set, that percentage of the RC packets is lost each way, until part.
join() {
	local types=(shca "${2:-rxe}") v4=("$A" "$B") v6=("$A6" "$B6")

	meetings=0
	HERE=${v4[SIDE]} THERE=${v4[1 - SIDE]} HERE6=${v6[SIDE]} THERE6=${v6[1 - SIDE]}
	once load_core
	[[ -e /sys/class/net/eth0 ]] || modprobe "$NIC_DRIVER"
	ip link set eth0 mtu "$1" up
	eventually grep -q 1 /sys/class/net/eth0/carrier
	ip address replace "$HERE/24" dev eth0
	ip address replace "$HERE6/64" dev eth0 nodad
	if [[ -v LOSS ]]; then
		ethtool -K eth0 gro off
		ONLY="udp dport 4791 @th,64,8 < 0x20" lose "$LOSS" eth0
	fi
	rdma link add r0 type "${types[SIDE]}" netdev eth0
	eventually has_gid r0 "$HERE"
	eventually has_gid r0 "$HERE6"
	meet
}

# part BYTES: ends what join began. Side 0 must have received at least BYTES, with no drops.
part() {
	meet
	if [[ -v LOSS ]]; then
		expect "the packets lost" "$(lost_at eth0)" -gt 0
		nft flush ruleset
		ethtool -K eth0 gro on
	fi
	if ((SIDE == 0)); then
		expect_counter r0 rx_bytes -ge "$1"
		expect_no_drops r0
	fi
}

# rping_each_way HERE THERE
rping_each_way() {
	local server

	for server in 0 1; do
		if ((SIDE == server)); then
			counted_rping -s -a "$1" -C 10 -S 20000 -V &
			eventually cm_listening
			meet
			wait $!
		else
			meet
			rping_client "$1" "$2" 10 -S 20000
		fi
	done
}

# each_way PROGRAM ARGUMENT...: for programs that meet on TCP port 18515.
each_way() {
	local server

	for server in 0 1; do
		if ((SIDE == server)); then
			"$@" >/tmp/server.log &
			eventually listening 18515
			meet
			wait $! || fail "the server $*: $(</tmp/server.log)"
			not grep 'invalid data' /tmp/server.log
		else
			meet
			observed "$@" "$THERE"
		fi
	done
}
