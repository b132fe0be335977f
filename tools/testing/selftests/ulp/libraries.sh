# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The recipes of Documentation/libraries.rst.

# cluster COUNT: the hosts h1 and so on, on a bridge. Each sees only its own device, r1 and so on.
cluster() {
	local n

	once load_core
	set_mode exclusive
	ip link add switch up type bridge
	ip address add 198.51.100.254/24 dev switch
	for n in $(seq "$1"); do
		hosts "h$n"
		ip link add "port$n" up master switch type veth peer eth0 netns "h$n"
		configure "h$n" "link set lo up" "link set eth0 up" "address add 198.51.100.$n/24 dev eth0"
		attach "h$n" "r$n" eth0
		rdma dev set "r$n" netns "h$n"
		echo "198.51.100.$n h$n" >>/etc/hosts
	done
}

dissolve_cluster() {
	rmmod shca
	ip -all netns delete
	ip link delete switch
	sed -i '/^198.51.100/d' /etc/hosts
	set_mode shared
}

# serve_and_call NAME READY...: runs the server recipe, and the client recipe once READY succeeds.
serve_and_call() {
	start_server as_server recipe "$1-server"
	eventually "${@:2}"
	run_client as_client recipe "$1-client"
}

# ucx TRANSPORT
ucx() {
	pair
	UCX_TLS=$1 serve_and_call ucx listening 13337
	expect_counter rb rx_bytes -ge $((200 * 65536))
	expect_no_drops ra rb
}

test_ucx_rc() {
	ucx rc_verbs,ud_verbs:aux
}

test_ucx_ud() {
	ucx ud_verbs
}

# mpi: four ranks, which check their data.
mpi() {
	local n

	cluster 4
	export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
	export PRTE_MCA_plm_ssh_agent=$SELFTESTS/progs/mpi/enter-host
	HOSTS=h1,h2,h3,h4 PROGRAM=$(command -v mpi_collectives) recipe mpi | tee /tmp/mpi.log
	expect "the ranks that ended well" "$(grep -c 'of 4 has the right data' /tmp/mpi.log)" -eq 4
	for n in 1 2 3 4; do
		inside h$n expect_counter r$n rx_bytes -ge $((9 * 4 << 16))
		inside h$n expect_no_drops r$n
	done
	dissolve_cluster
}

#@ timeout=150 memory=2G
test_mpi() {
	mpi
}

# libfabric ENDPOINT
libfabric() {
	pair
	ENDPOINT=$1 serve_and_call libfabric listening 47592
	expect_carried 10
}

test_libfabric_msg() {
	libfabric msg
}

test_libfabric_rdm() {
	libfabric rdm
}

# stream NAME READY...: sends a file from the client recipe's input to the server recipe's output.
stream() {
	head -c 4M /dev/urandom >/tmp/sent
	as_server recipe "$1-server" >/tmp/received &
	eventually "${@:2}"
	as_client recipe "$1-client" </tmp/sent
	wait $!
	cmp /tmp/sent /tmp/received
	expect_counter rb rx_bytes -ge $((4 << 20))
	expect_no_drops ra rb
}

test_rsockets() {
	pair
	stream rsockets cm_listening
}

#@ kernel=stock,oldstable boot=own
test_smc_v1() {
	pair shca_v1
	stream smc listening 7000
}

#@ kernel=stock,oldstable boot=own
test_smc_v2() {
	pair
	modprobe smc
	"$SELFTESTS/add_smc_id.py" "$(genl ctrl get name SMC_GEN_NETLINK | grep -oP 'ID: \K\S+')"
	stream smc listening 7000
}

rds_in_use() {
	(($(</sys/module/rds_rdma/refcnt)))
}

#@ guests=2 boot=own timeout=60
test_rds() {
	join 1500 shca
	recipe rds
	if ((SIDE == 0)); then
		SERVER=$HERE recipe rds-server >/tmp/received &
		eventually rds_in_use
		meet
		wait $!
		cmp "$SCRATCH/sent" /tmp/received
	else
		head -c 4M /dev/urandom >"$SCRATCH/sent"
		meet
		SERVER=$THERE CLIENT=$HERE recipe rds-client <"$SCRATCH/sent"
	fi
	part $((4 << 20))
}
