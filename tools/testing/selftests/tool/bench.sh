# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# make bench between two hosts, for which two guests stand in. No figure is judged.

before_hosts() {
	ssh-keygen -q -t ed25519 -N "" -f "$SCRATCH/key"
}

serve_ssh() {
	mkdir -p /run/sshd
	install -m 600 "$SCRATCH/key" /run/host_key
	/usr/sbin/sshd -D -f /dev/null -h /run/host_key -o "AuthorizedKeysFile $SCRATCH/key.pub" \
		-o "StrictModes no" &
	eventually listening 22
}

trust_the_other_guest() {
	install -D -m 600 "$SCRATCH/key" ~/.ssh/id_ed25519
	echo "$THERE $(<"$SCRATCH/key.pub")" >~/.ssh/known_hosts
}

#@ kernel=stock guests=2 boot=own timeout=600 long quiet
test_hosts() {
	local table

	join 1500 shca
	if ((SIDE == 1)); then
		serve_ssh
		rdma link delete r0
		rmmod shca
		meet
		meet
		return
	fi

	trust_the_other_guest
	meet
	table=$(not make bench HERE="$HERE" THERE="$THERE" 2>&1)
	expect "the refusal" "$(grep -c 'has shca or rdma_rxe loaded' <<<"$table")" -eq 1
	rdma link delete r0
	rmmod shca

	table=$(make bench HERE="$HERE" THERE="$THERE" ROUNDS=1 T='write|latency-read|connect')
	echo "$table"
	expect "the rows" "$(grep -cE ' (met|MISSED)\b' <<<"$table")" -eq 3
	not test -e /sys/module/shca
	meet
}
