# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Tests of shca's own provider. "make test PROVIDER=shca" makes all the other tests use it too.

CHECKOUT=$(realpath "$SELFTESTS/../../..")
CROWD=rd.processes_share_a_context_and_one_without_buffers_stops_no_other

ours() {
	RDMAV_DRIVERS=shca "$@"
}

stock() {
	env -u RDMAV_DRIVERS "$@"
}

#@ timeout=300
test_veth() {
	pair
	provider_test ra "$A" rb "$B"
	expect_counter rb drop_bad_icrc -eq 0
}

#@ timeout=300
test_loopback() {
	pair
	provider_test ra "$A" ra "$A"
}

#@ timeout=300
test_infiniband() {
	one_switch
	NO_GRH=1 provider_test ia "$(gid ia)" ib "$(gid ib)" {xrc,rd,verify}.'*'
}

#@ timeout=300
test_remote_cable() {
	remote_pair
	provider_test ia "$(gid ia)" ib "$(gid ib)" {xrc,rd,verify}.'*'
}

#@ timeout=300
test_loss() {
	pair
	single_frames
	lose 1 va vb
	provider_test ra "$A" rb "$B" $CROWD rd.write_read_add_and_verify xrc.every_operation
	expect "the packets lost" $(($(lost_at va) + $(lost_at vb))) -gt 5
}

#@ timeout=400
test_conformance() {
	pair
	ours verbs_test ra "$A" rb "$B"
}

test_beside_the_stock_one() {
	local server

	pair
	stock verbs_test ra "$A" rb "$B" 'stock.*'
	shows "^\s+XRC$" ours ibv_devinfo -v -d ra

	start_server stock ibv_rc_pingpong -d ra -g "$(gid_index ra "$A")" -c -n 50
	eventually listening 18515
	run_client ours ibv_rc_pingpong -d ra -g "$(gid_index ra "$A")" -c -n 50 127.0.0.1
}

# The ibv_xsrq_pingpong server listens for all its clients at once.
several_clients() {
	local server clients=()

	start_server ours ibv_xsrq_pingpong -d rb -g "$(gid_index rb "$B")" -c 3 -n 50 -e
	eventually listening 18515
	for _ in 1 2 3; do
		ours ibv_xsrq_pingpong -d ra -g "$(gid_index ra "$A")" -n 50 -e 127.0.0.1 &
		clients+=($!)
	done
	for server in "${clients[@]}" "$server"; do
		wait "$server" || fail "$(</tmp/server.log)"
	done
}

#@ timeout=240
test_programs() {
	local program

	pair
	several_clients
	shows "^Total completion timestamp|Max receive completion clock cycles = [1-9]" \
		ours pingpong ibv_rc_pingpong -t -n 50
	for program in ib_{send,write,read,atomic}_{bw,lat}; do
		ours perftest "$program" -c XRC -n 100
	done
	expect_no_drops rb
}

#@ timeout=400
test_pyverbs() {
	pair
	reserve_huge_pages 16
	ours "$SELFTESTS/run_pyverbs.py" ra "$(gid_index ra "$A")"
	reserve_huge_pages 0
}

test_wire() {
	pair
	start_capture
	provider_test ra "$A" rb "$B" xrc.every_operation $CROWD rd.write_read_add_and_verify
	finish_capture
}

after_wire() {
	local name

	tshark -r "$SCRATCH/wire.pcap" -O infiniband >"$SCRATCH/decoded"
	for name in "Extended Reliable Connection .XRC. - "{"SEND First","RDMA WRITE Only with Imm","RDMA READ Req",Ack,FetchAdd} \
		"Reliable Datagram .RD. - "{"SEND Only","RDMA WRITE First","RDMA READ response Last",Ack,RESYNC} \
		"RDETH - Reliable Datagram" "DETH - Datagram"; do
		grep -qi "$name" "$SCRATCH/decoded" || fail "tshark does not say $name"
	done

	mv "$SCRATCH"/{wire,true}.pcap
	"$SELFTESTS/widen_rd.py" "$SCRATCH"/{true,wire}.pcap
	expect "the contexts that tshark finds" "$(tshark -r "$SCRATCH/wire.pcap" -Y infiniband.rdeth \
		-T fields -e infiniband.rdeth.eecnxt | sort -u | wc -l)" -eq 4
	# tshark does not decode an RDETH in an ACK or a RESYNC.
	expect_none "amiss in RD" 'infiniband.deth.q_key != 0x1234abcd ||
		!(infiniband.rdeth || infiniband.bth.opcode in {0x51, 0x55})'
}

test_commit() {
	pair
	cd "$(mktemp -d)" || return
	SOURCE=$CHECKOUT recipe commit-build
	SERVER=$B recipe commit >printed 2>&1
	diff - printed <<-EOF
		commit: !third: VERIFY: remote operation error
		13 bytes are committed:
		first
		second
	EOF
}

#@ guests=2
test_verify_against_rxe() {
	cd "$(mktemp -d)" || return
	SOURCE=$CHECKOUT recipe commit-build
	join 1500
	if ((SIDE)); then
		./commit serve "$HERE" &>served &
		eventually cm_listening
		meet
		wait $!
		diff - served <<<$'commit: r0 does not know VERIFY\n0 bytes are committed:'
	else
		meet
		refuses 1 "first: VERIFY: (transport retry counter exceeded|remote invalid request)" \
			./commit append "$THERE" first
	fi
	meet
}

test_doctor() {
	local link=(/usr/lib/*/libibverbs/libshca-rdmav*.so)

	pair
	shows "No problem found" shca doctor
	ln -s "${link[0]}" "${link[0]%v*}v25.so"
	not shca -j doctor >/tmp/found
	rm "${link[0]%v*}v25.so"
	gives 'map(.check) == ["provider-outdated"] and (.[0].cause | test("rdmav25"))' cat /tmp/found
}
