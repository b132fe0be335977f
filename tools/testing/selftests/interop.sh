# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Against rdma_rxe in a second guest. Both guests run each test: side 0 has the device under test
# and side 1 has rdma_rxe, and each serves in turn. The cable between them carries single frames.

# Wait until the other guest has come as far.
meet() {
	meetings=$((meetings + 1))
	: >"$SCRATCH/$meetings.$SIDE"
	until [[ -e $SCRATCH/$meetings.$((1 - SIDE)) ]]; do
		[[ ! -e $SCRATCH/failed ]] || fail "the other guest failed"
		sleep 0.1
	done
}

# join MTU: sets HERE, THERE, HERE6 and THERE6.
join() {
	local types=(shca rxe) v4=("$A" "$B") v6=("$A6" "$B6")

	meetings=0
	HERE=${v4[SIDE]} THERE=${v4[1 - SIDE]} HERE6=${v6[SIDE]} THERE6=${v6[1 - SIDE]}
	once load_core
	modprobe virtio_net
	ip link set eth0 mtu "$1" up
	ip address replace "$HERE/24" dev eth0
	ip address replace "$HERE6/64" dev eth0 nodad
	rdma link add r0 type "${types[SIDE]}" netdev eth0
	eventually has_gid r0 "$HERE"
	eventually has_gid r0 "$HERE6"
	meet
}

# part BYTES: at least that much must have come in, with no fault in it.
part() {
	meet
	if ((SIDE == 0)); then
		expect_counter r0 rx_bytes -ge "$1"
		expect_no_drops r0
	fi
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
			"$@" "$THERE"
		fi
	done
}

# rping_each_way HERE THERE
rping_each_way() {
	local server

	for server in 0 1; do
		if ((SIDE == server)); then
			rping -s -a "$1" -C 10 -S 20000 -V &
			eventually cm_listening
			meet
			wait $!
		else
			meet
			rping_client "$1" "$2" 10 -S 20000
		fi
	done
}

#@ kernel=stock guests=2
test_rping() {
	join 1500
	rping_each_way "$HERE" "$THERE"
	rping_each_way "$HERE6" "$THERE6"
	part $((4 * 10 * 20000))
}

#@ kernel=stock guests=2
test_pingpong() {
	local n gid

	n=$(size 20 50 1000)
	join 1500
	gid=$(gid_index r0 "$HERE")
	each_way ibv_rc_pingpong -g "$gid" -c -n "$n" -s 10000
	each_way ibv_ud_pingpong -g "$gid" -c -n "$n" -s 1000
	part $((2 * n * 11000))
}

#@ kernel=stock guests=2 timeout=240
test_perftest() {
	local n gid verb

	n=$(size 20 100 1000)
	join 9000
	gid=$(gid_index r0 "$HERE")
	for verb in send write read; do
		each_way "ib_${verb}_bw" -F -x "$gid" -n "$n"
	done
	part $((3 * n * 65536))
}

#@ kernel=stock guests=2 timeout=240
test_nvme() {
	local mebibytes target

	mebibytes=$(size 4 8 64)
	join 1500
	nvme_export "$HERE"
	for target in 0 1; do
		meet
		if ((SIDE != target)); then
			nvme_connect "$HERE" "$THERE"
			fio_verify "$mebibytes"
			expect_no_nvme_recovery
			nvme_disconnect
		fi
	done
	part $((2 * mebibytes << 20))
}
