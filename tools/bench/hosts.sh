# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Adapts speed.sh to two real hosts: this one at the address HERE, and the servers' host at THERE.

# shellcheck source=speed.sh
source "${BASH_SOURCE%/*}/speed.sh"
A=${HERE:?} B=${THERE:?}

# there COMMAND...: runs COMMAND on the other host over ssh, with all shell functions defined and a
# timeout of five minutes.
there() {
	{
		declare -f
		declare -p A B V2
		echo "set -euo pipefail; ulimit -l unlimited; ${*@Q} </dev/null"
	} | ssh -o BatchMode=yes "root@$B" timeout 300 bash
}

# netdev_of ADDRESS: prints the name of the interface that has ADDRESS.
netdev_of() {
	ip -oneline address show to "$1/32" | awk '{ print $2 } END { exit !NR }' ||
		fail "$HOSTNAME has no interface with the address $1"
}

check_host() {
	local program netdev

	for program in rdma ib_write_bw cmtime iperf3 jq; do
		command -v $program >/dev/null || fail "$HOSTNAME lacks the program $program"
	done
	modinfo shca rdma_rxe >/dev/null || fail "$HOSTNAME lacks the module shca or rdma_rxe"
	[[ ! -e /sys/module/shca && ! -e /sys/module/rdma_rxe ]] ||
		fail "$HOSTNAME has shca or rdma_rxe loaded, which the benchmark would unload"
	[[ ! -e /sys/class/infiniband/$1 ]] || fail "$HOSTNAME has a device named $1"
	netdev=$(netdev_of "$2")
	cat "/sys/class/net/$netdev/mtu"
}

# Prints the smaller of the two interfaces' MTUs.
check_hosts() {
	local here there

	here=$(check_host ra "$A")
	there=$(there check_host rb "$B")
	echo $((here < there ? here : there))
}

# set_device NAME ADDRESS TYPE: recreates the RDMA device NAME with the driver TYPE, on the
# interface that has ADDRESS. The TYPE tcp leaves no device.
set_device() {
	[[ ! -e /sys/class/infiniband/$1 ]] || rdma link delete "$1"
	[[ ! -e /sys/module/shca ]] || rmmod shca
	[[ ! -e /sys/module/rdma_rxe ]] || rmmod rdma_rxe
	[[ $3 != tcp ]] || return 0
	modprobe -a ib_uverbs rdma_ucm
	modprobe --quiet crc32-pclmul || true
	rdma link add "$1" type "$3" netdev "$(netdev_of "$2")"
	eventually has_gid "$1" "$2"
}

# use TYPE: overrides use() of speed.sh. It recreates the devices, but does not change interfaces.
use() {
	set_device ra "$A" "$1"
	there set_device rb "$B" "$1"
}

# This host's load would be only half of the work.
watch_load() {
	"$@"
}

start_server() {
	there "$@" >/tmp/server.log 2>&1 &
	server=$!
}

listening() {
	[[ $(there ss -Hltn "sport = $1") ]]
}

cm_listening() {
	[[ $(there rdma resource show cm_id) == *LISTEN* ]]
}

perftest() {
	local server

	ulimit -l unlimited
	start_server "$@" -F -d rb -x "$(there gid_index rb "$B")"
	eventually listening 18515
	run_client "$@" -F -d ra -x "$(gid_index ra "$A")" "$B"
}
