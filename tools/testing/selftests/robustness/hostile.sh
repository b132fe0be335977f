# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# An unprivileged program, and a peer, that do all that they should not.

# misbehave DEVICE ADDRESS: runs the hostile cases, unprivileged, from ra to that responder.
misbehave() {
	pair
	install "$(type -P verbs_test)" /tmp/unprivileged
	ROUNDS=${ROUNDS:-$(size 4 4 200)} as_nobody $((8 << 20)) /tmp/unprivileged ra "$A" "$@" 'hostile.*'
	eventually has_come_to_give 'map(select(.pid)) == []' shca -j qp
}

#@ cpus=4 timeout=400 main threads waits
test_veth() {
	misbehave rb "$B"
}

#@ timeout=400 threads waits
test_loopback() {
	misbehave ra "$A"
}

# Our provider must not hang on the rings that its program spoils.
#@ timeout=400 threads waits
test_own_provider() {
	RDMAV_DRIVERS=shca misbehave ra "$A"
}

#@ timeout=400
test_peer() {
	pair
	ROUNDS=${ROUNDS:-$(size 2 10 500)} verbs_test ra "$A" rb "$B" 'intruder.*'
}
