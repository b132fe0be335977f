# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# InfiniBand subnets under the real OpenSM. The adapters are ia, ib and so on.

SM_LOG=/tmp/opensm.log

# adapters NAME...: adds InfiniBand adapters on lo, or on NETDEV.
adapters() {
	local name

	once load_core
	for name; do
		echo "link add $name type shca_ib netdev ${NETDEV:-lo}"
	done | rdma --batch -
}

# build LINE...: runs the lines as a batch of shca commands.
build() {
	printf '%s\n' "$@" | shca -batch -
}

# port_file DEVICE FILE
port_file() {
	echo "$(<"/sys/class/infiniband/$1/ports/1/$2")"
}

lid() {
	echo $(($(port_file "$1" lid)))
}

# Prints the discard count of each cable. The counts need not be 0 when the subnet comes up: the
# RDMA core queries the SA a second after a port gets its LID, and a port that is not yet Active
# discards the query.
discards() {
	shca -j cable | jq -er '.[] | "\(.dev)-\(.peer_dev) \(.discards | numbers)"'
}

# expect_no_discards_since DISCARDS [CABLES]: compares with earlier output of discards. CABLES is a
# regular expression.
expect_no_discards_since() {
	local before

	before=$(grep -E "${2:-.}" <<<"$1") || fail "no such cable among: $1"
	expect "the list of discards" "$(discards | grep -E "${2:-.}")" = "$before"
}

guid() {
	local guid

	guid=$(<"/sys/class/infiniband/$1/node_guid")
	echo "0x${guid//:/}"
}

port_guid() {
	local gid

	gid=$(port_file "$1" gids/0)
	gid=${gid//:/}
	echo "0x${gid:16}"
}

switch_lid() {
	shca -j switch show "$1" | jq -e '.[0].lid'
}

# state_is STATE DEVICE...
state_is() {
	local device

	for device in "${@:2}"; do
		[[ $(port_file "$device" state) == *": $1" ]] || return
	done
}

# start_sm DEVICE OPTION...: starts OpenSM, which then sweeps only on a trap.
start_sm() {
	rm -rf /tmp/opensm $SM_LOG
	mkdir /tmp/opensm
	printf 'force_log_flush TRUE\ndump_files_dir /tmp/opensm\n%s\n' "${SM_CONFIG-}" >/tmp/opensm.conf
	OSM_CACHE_DIR=/tmp/opensm opensm --config /tmp/opensm.conf --guid "$(port_guid "$1")" \
		--log_file $SM_LOG --sweep 3600 --timeout 2000 "${@:2}" &>/tmp/opensm.out &
	SM=$!
	eventually grep -qs 'SUBNET UP' $SM_LOG
}

# Kills OpenSM, since a clean shutdown would take ten seconds.
stop_sm() {
	[[ -n ${SM-} ]] || return 0
	kill -KILL "$SM"
	wait "$SM" 2>/dev/null || true
	SM=
}

# Unloads IPoIB first, so that it leaves its groups while an SM can still answer.
stop_subnet() {
	[[ ! -e /sys/module/ib_ipoib ]] || rmmod ib_ipoib
	stop_sm
}

expect_quiet_sm() {
	not grep -qE 'ERR|0x01 ->' $SM_LOG || fail "OpenSM complained: $(<$SM_LOG)"
}

back_to_back() {
	adapters ia ib
	build "cable add ia ib"
	start_sm ia "$@"
	eventually state_is ACTIVE ia ib
}

one_switch() {
	adapters ia ib
	build "switch add s1 ports 4" "cable add ia s1" "cable add ib s1"
	start_sm ia "$@"
	eventually state_is ACTIVE ia ib
}

# ia and ic are at ports 1 and 2 of s1, and ib and id at those of s2. Port 3 joins the two.
two_switches() {
	adapters ia ib ic id
	build "switch add s1 ports 8" "switch add s2 ports 8" "cable add ia s1" "cable add ic s1" \
		"cable add ib s2" "cable add id s2" "cable add s1 s2"
	start_sm ia "$@"
	eventually state_is ACTIVE ia ib ic id
}

# remote_pair [MTU]: ia and ib, with a remote cable over the veth pair.
remote_pair() {
	cable "${1:-1500}"
	remote_adapters
}

# remote_adapters: as remote_pair, on the existing va and vb.
remote_adapters() {
	NETDEV=va adapters ia
	NETDEV=vb adapters ib
	build "cable add ia remote $B from $A" "cable add ib remote $A from $B"
	eventually state_is INIT ia ib
	start_sm ia
	eventually state_is ACTIVE ia ib
}

# by_lid PROGRAM ARGUMENT...: from ia to ib, for programs that meet on TCP port 18515.
by_lid() {
	start_server "$1" -d ib "${@:2}"
	eventually listening 18515
	run_client "$1" -d ia "${@:2}" 127.0.0.1
}

# ipoib_of DEVICE: the name of its interface.
ipoib_of() {
	local found=("/sys/class/infiniband/$1/device/net"/*)

	echo "${found[0]##*/}"
}

has_carrier() {
	[[ $(<"/sys/class/net/$1/carrier") == 1 ]]
}

# Gives ia the address $A and ib $B, in the first namespace.
ipoib_pair() {
	local a b

	modprobe ib_ipoib
	a=$(ipoib_of ia) b=$(ipoib_of ib)
	sysctl -qw net.ipv4.conf.{"$a","$b"}.{accept_local=1,rp_filter=0,arp_ignore=1}
	ip -batch - <<-EOF
		address add $A/24 dev $a
		address add $B/24 dev $b
		link set $a up
		link set $b up
	EOF
	eventually has_carrier "$a"
	eventually has_carrier "$b"
}

# perf_counter NAME ARGUMENT...: as perfquery prints it, through ia.
perf_counter() {
	perfquery -C ia "${@:2}" | sed -n "s/^$1:\.*//p"
}

# port_field NAME ARGUMENT...: as "smpquery portinfo" prints it, through ia.
port_field() {
	smpquery -C ia portinfo "${@:2}" | sed -n "s/^$1:\.*//p"
}

gid() {
	port_file "$1" gids/0
}

# ib_verbs CASE...: runs cases of verbs_test from ia to ib.
ib_verbs() {
	verbs_test ia "$(gid ia)" ib "$(gid ib)" "$@"
}

# ib_traffic [CASE...]: like ib_verbs, but silent and with no GRH, as a step of another test.
ib_traffic() {
	NO_GRH=1 traffic ia "$(gid ia)" ib "$(gid ib)" "${@:-transfer.every_opcode}"
}

# activate DEVICE LID: makes the port Active without an SM. Its SM LID is its own, so it sends SM
# traffic to itself.
activate() {
	ibportstate -C "$1" -D 0 1 lid "$2" smlid "$2" arm >/dev/null
	ibportstate -C "$1" -D 0 1 active >/dev/null
}
