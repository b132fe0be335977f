# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The shca tool: what it shows and sets, whom it lets, and how it takes bad input.

TOOL=${BASH_SOURCE%/testing/*}/shca

#@ main
test_link() {
	pair
	shows "^ra: type shca netdev va state ACTIVE mtu 4096 bursts on answer on pkeys 0xffff$" shca link
	shows "^    gid $(gid_index rb "$B") RoCEv2 $B on vb$" shca l s rb

	watch_events ra
	shca link set ra bursts off answer off pkeys 0xffff,0x8001,2
	expect_event PKEY_CHANGE
	expect "the second P_Key" "$(</sys/class/infiniband/ra/ports/1/pkeys/1)" = 0x8001
	gives 'map([.bursts, .answer, .pkeys]) == [[false, false, [65535, 32769, 2]], [true, true, [65535]]]' \
		shca -j link show
	traffic ra "$A" rb "$B" transfer.one_mebibyte
	expect_counter ra tx_bursts -eq "$(counter ra tx_packets)"

	echo N >/sys/module/shca/parameters/bursts
	shca link set ra bursts on
	gives 'map(.bursts) == [true, false]' shca -j link
}

test_qp() {
	pair
	make_mistake none
	gives ".[0] | .owner == \"verbs_test\" and .pid > 0 and .state == \"RTS\" and .peer == \"$B\" and
		.peer_qpn == $QP_B and .next_psn == $((0xabcdef + 3)) and .window > 0 and .round_trip_ns > 0 and
		.tx_bytes == 3000 and .retry_limit == 7 and .failure == null" shca -j qp show ra qp "$QP_A"
	shows "type GSI state RTS owner \[" shca qp
	end_mistake

	make_mistake wrong_rkey
	shows "failed .* ago with rem-access-err: the peer refused access" shca qp show ra
	shows "memory rkey 0x123400 address 0xabc000 length 100" shca qp show rb
	install "$(command -v shca)" /tmp/shca
	gives 'map(.failure // empty | .cause) == ["send", "peer-access"] and
		(tostring | test("rkey|qkey|\"va\"") | not)' as_nobody 0 /tmp/shca -j qp
	end_mistake
}

test_many_qps() {
	pair
	ib_write_bw -d rb -x "$(gid_index rb "$B")" -F -q 300 -s 64 -t 1 -D 600 &>/dev/null &
	eventually listening 18515
	ib_write_bw -d ra -x "$(gid_index ra "$A")" -F -q 300 -s 64 -t 1 -D 600 127.0.0.1 &>/dev/null &
	eventually counter_is rb rx_packets -gt 0
	gives 'length == 602 and (map([.dev, .qpn]) | unique | length) == 602' shca -j qp
}

test_stat_and_top() {
	pair
	traffic ra "$A" rb "$B" transfer.one_mebibyte
	expect "the counters" "$(shca stat ra all | awk 'NR > 1 { print $1, $2 }')" = "$(counters ra)"
	gives ".[1].counters.rx_bytes == $(counter rb rx_bytes)" shca -j stat

	make_mistake no_receive
	gives ".devices[0].tx_packets_per_s > 0 and (.qps[:2] | map(.qpn) | sort) == ([$QP_A, $QP_B] | sort)" \
		shca -j top count 1 interval 300ms
	shows "^ra +$QP_A RC +RTS +verbs_test .* $B$" shca top ra count 1 interval 300ms
	end_mistake
}

ODD_NAME=$'a"b\\c\e[31m\n\xff\xc3\xa9$(x)'

test_names_stay_text() {
	local command

	cable
	rdma link add "$ODD_NAME" type shca netdev va
	shca fault add "$ODD_NAME" drop qp 5
	for command in link qp stat "fault show" "top count 1 interval 10ms" doctor; do
		# shellcheck disable=SC2086 # split into words on purpose
		shca $command >"$SCRATCH/${command%% *}.txt" || [[ $command == doctor ]]
		# shellcheck disable=SC2086
		shca -j $command >"$SCRATCH/${command%% *}.json" || [[ $command == doctor ]]
	done
	shca stat prometheus >"$SCRATCH/metrics"
	eval "$(sed -n 's/^ *fix: //p' "$SCRATCH/doctor.txt")"
	gives '. == []' shca -j fault show
}

after_names_stay_text() {
	python3 - "$SCRATCH" <<-'EOF'
		import json, pathlib, sys
		from prometheus_client.parser import text_string_to_metric_families as parse
		folder, name = pathlib.Path(sys.argv[1]), 'a"b\\c\\x1b[31m\\x0a\\xffé$(x)'
		texts = [path.read_text() for path in folder.glob("*.txt")]
		assert len(texts) == 6 and all(name in text and "\033" not in text for text in texts), texts
		documents = [json.loads(path.read_text()) for path in folder.glob("*.json")]
		assert all(json.dumps(name) in json.dumps(document) for document in documents), documents
		samples = [s for family in parse((folder / "metrics").read_text()) for s in family.samples]
		assert len(samples) > 40 and all(s.labels == {"device": name} for s in samples), samples
	EOF
}

test_colour_only_on_a_terminal() {
	pair
	[[ $(TERM=xterm script -qec "shca link" /dev/null) == *$'\e[32mACTIVE'* ]]
	[[ $(TERM=xterm NO_COLOR=1 script -qec "shca link" /dev/null) != *$'\e'* ]]
	[[ $(TERM=xterm shca link) != *$'\e'* ]]
	[[ $(script -qec "shca capture ra -w -" /dev/null || true) == *"is a terminal"* ]]
}

test_bad_arguments() {
	local line before

	pair
	before=$(shca link; shca fault)
	while IFS='|' read -r line message; do
		# shellcheck disable=SC2086 # split into words on purpose
		refuses 2 "^shca: $message" shca $line
	done <<-'EOF'
		frob|found "frob", expected link, qp
		-x link|found "-x", expected -json
		link frob|found "frob", expected show, set, add or help
		link set ra|the command ends early, expected bursts, answer, ecn, pkeys, width or speed
		link set ra answer off bursts maybe|found "maybe", expected off, on or default
		link set ra answer off pkeys 0xffff,0x10000|found "0x10000", expected a P_Key from 1 to 65535
		link set ra pkeys 1,1|found "1,1", expected each P_Key once
		qp show ra rb|found "rb", expected qp
		probe ra 192.0.2|found "192.0.2", expected an IPv4 or IPv6 address
		capture ra|the command ends early, expected -w FILE
		fault add ra drop 101%|found "101%", expected a share
		fault add ra drop 1,5%|found "1,5%", expected a share
		fault add ra drop 1% every 3|found "every", expected either
		fault add ra delay 5|found "5", expected a time from 1us to 10s
		fault add ra rnr dir tx|found "dir", expected a percentage, every, qp
		fault add ra drop count -1|found "-1", expected a count
		fault add ra drop opcode write,reed|found "reed", expected send, write
		fault add ra port-down 1%|found "1%", expected nothing more
	EOF
	refuses 1 "rc: there is no such shca device" shca link show rc
	refuses 1 "there is no QP 5" shca qp show qp 5
	expect "the settings" "$(shca link; shca fault)" = "$before"
}

test_help_and_completion() {
	local command words

	for command in link\ {show,set,add} "qp show" stat top probe doctor capture run fault\ {show,add,clear} \
		{switch,cable}\ {show,add,delete}; do
		# shellcheck disable=SC2086 # split into words on purpose
		shows "^Usage: shca $command " shca $command help
		grep -q "^\.SS $command" "$TOOL/shca.8" || fail "the manual lacks $command"
	done
	shows "^ +shca fault clear DEV" shca fault help
	shows "^  doctor " shca help

	pair
	# shellcheck source=/dev/null
	source "$TOOL/completion.bash"
	while IFS='|' read -r command words; do
		read -ra COMP_WORDS <<<"shca $command"
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
		_shca || true
		expect "what completes '$command'" "${COMPREPLY[*]}" = "$words"
	done <<-EOF
		-j d|doctor
		link s|show set
		link set r|ra rb
		run --root --c|--capture --cpus
		switch add s1 speed S|SDR
		cable add ra r|remote ra rb
		fault add ra d|drop duplicate delay device-fatal
		fault add ra nak r|remote-access remote-operation
	EOF
}

test_privileges_and_namespaces() {
	local command

	two_hosts
	equip va vb
	install "$(command -v shca)" /tmp/shca
	gives '. == []' shca -j link
	gives 'map(.dev) == ["ra"]' on a shca -j link
	for command in "link set rb bursts off" "fault add rb drop" "fault clear rb" "capture rb -w /tmp/c"; do
		# shellcheck disable=SC2086 # split into words on purpose
		refuses 1 "no such shca device" on a shca $command
		# shellcheck disable=SC2086
		refuses 1 "needs CAP_NET_ADMIN" on b setpriv --bounding-set=-net_admin shca $command
	done
	refuses 1 "no such shca device" on a shca qp show rb
	refuses 1 "no such shca device" on a shca probe rb "$A"
}

# Namespace c has an address of a's device, through a macvlan.
test_shared_device() {
	local inner=192.0.2.3

	two_hosts
	hosts c
	equip va vb
	configure a "link add link va name vc netns c type macvlan"
	configure c "link set vc up" "address add $inner/24 dev vc"
	eventually has_come_to_give ".[0] | .netdev == null and (.gids | map(.address) | index(\"$inner\")) and
		all(.gids[]; .netdev == \"vc\")" on c shca -j link
	gives 'all(.[0].gids[]; .netdev == "va")' on a shca -j link

	start_recording ra /tmp/outer.pcap a
	rping_server b "$B"
	ip netns exec c rping -c -a "$B" -S 10000 &
	eventually has_come_to_give 'map(.owner) == ["rping"]' on c shca -j qp
	gives 'map(.type) == ["GSI"]' on a shca -j qp
	stop_recording
	grep '^0 packets' /tmp/capture.log
}

# Root in a user namespace has CAP_NET_ADMIN over its own network namespace, and no other.
test_user_namespace() {
	local owner

	pair
	refuses 1 "needs CAP_NET_ADMIN" unshare --user --map-root-user shca fault clear ra
	unshare --user --map-root-user --net sleep 600 &
	owner=$!
	eventually grep -qx sleep /proc/$owner/comm
	ip link add own netns $owner type dummy
	nsenter --target $owner --net rdma link add rc type shca netdev own
	nsenter --target $owner --net --user shca fault add rc drop
}

# ynl ARGS...: the kernel's own netlink client, with shca's spec.
ynl() {
	local linux=/cache/sandbox/linux

	python3 -B "$linux/tools/net/ynl/pyynl/cli.py" --output-json \
		--schema "$linux/Documentation/netlink/genetlink-legacy.yaml" \
		--spec "$DOCUMENTATION/netlink/specs/shca.yaml" "$@"
}

# The client comes with the source of the User Mode Linux kernels.
#@ kernel=uml,sandbox
test_ynl_client() {
	pair
	ynl --do link-set --json '{"dev": "rb", "ecn": 0}'
	expect "the links" "$(ynl --dump link-get | jq -c '[.[] | [.dev, .netdev, .ecn]]')" = \
		'[["ra","va",1],["rb","vb",0]]'
	ynl --do node-add --json '{"dev": "s1", "node-kind": "switch", "ports": 4}'
	shows '^s1: ' shca switch
	ynl --do node-delete --json '{"dev": "s1"}'
}
