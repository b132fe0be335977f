# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Debian 12's rdma-core 44 and perftest.

OLD=/opt/old-rdma-core/usr
PROVIDERS=lib/x86_64-linux-gnu/libibverbs

# with_old_rdma_core COMMAND...
with_old_rdma_core() {
	pair
	# The library looks for providers in a fixed place.
	mount --bind $OLD/$PROVIDERS /usr/$PROVIDERS
	mount -t tmpfs tmpfs /etc/libibverbs.d
	cp ${OLD%/usr}/etc/libibverbs.d/rxe.driver /etc/libibverbs.d
	export LD_LIBRARY_PATH=$OLD/lib/x86_64-linux-gnu PATH=$OLD/bin:$PATH NO_FLUSH=1

	watch_events ra
	expect "the libraries of version 44 in use" "$(grep -oE 'lib(ibverbs.so.*\.44\.|rxe-)' \
		"/proc/$(jobs -p)/maps" | sort -u | wc -l)" -eq 2
	"$@"
	stop_jobs
	umount /usr/$PROVIDERS /etc/libibverbs.d
}

programs() {
	local program

	rping_pair "$A" "$B" 5
	for program in rc uc ud srq; do
		pingpong ibv_${program}_pingpong -c -n 20 -s 1000
	done
	for program in {send,write,read,atomic}_bw; do
		perftest "ib_$program" -n 20
	done
	expect_no_drops ra rb
}

test_programs() {
	with_old_rdma_core programs
}

#@ timeout=240
test_verbs() {
	with_old_rdma_core verbs_test ra "$A" rb "$B" \
		{transfer,error,flush,cq,ud,uc,srq,atomic,multicast,state,extended,window,paging}.'*'
}

test_doctor() {
	with_old_rdma_core gives 'map(.check) == ["provider-bugs"] and (.[0].cause | test(" 44,"))' \
		shca -j doctor
}

# No release before 39 is at hand, so the library only gets the name of one.
test_doctor_before_39() {
	pair
	mkdir /tmp/too-old
	cp /usr/lib/x86_64-linux-gnu/libibverbs.so.1 /tmp/too-old/libibverbs.so.1.11.33.2
	ln -s libibverbs.so.1.11.33.2 /tmp/too-old/libibverbs.so.1
	LD_LIBRARY_PATH=/tmp/too-old not shca -j doctor >/tmp/found
	gives 'map(.check) == ["provider-too-old"]' cat /tmp/found
}
