# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The cases of progs/verbs/peer.c between two guests, over IPv4 and IPv6. Each requests in turn.

peer_cases() {
	verbs_test r0 "$HERE" r0 "$THERE" "$@"
	verbs_test r0 "$HERE6" r0 "$THERE6" "$@"
}

#@ guests=2 main
test_rxe() {
	join 1500
	peer_cases peer.{rc,uc,atomics,window_1,window_2}
	# The rdma_rxe of Linux 6.1 has no ATOMIC WRITE.
	[[ $KERNEL == oldstable ]] || peer_cases peer.atomic_write
	part $((2 * 8 * 20000))
}

#@ guests=2 timeout=240
test_rxe_under_loss() {
	export LOSS=5
	join 1500
	peer_cases peer.{rc,atomics}
	part $((2 * 4 * 20000))
}

#@ guests=2
test_multicast_between_two_of_ours() {
	join 1500 shca
	peer_cases peer.multicast
	part $((2 * 700))
}

#@ kernel=-oldstable guests=2
test_rxe_flush() {
	join 1500
	peer_cases peer.flush
	part $((2 * 4 * 20000))
}
