# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Unmodified programs on an InfiniBand subnet, from ia to ib.

#@ timeout=300
test_verbs_by_lid() {
	one_switch
	NO_GRH=1 ib_verbs {transfer,uc,atomic}.'*' ud.{lengths_up_to_the_mtu,reply_to_the_sender}
}

#@ timeout=300
test_verbs_with_grh() {
	local cases=({transfer,error,flush,cq,ud,argument,uc,srq,atomic,state,extended,window,region,paging}.'*')

	[[ -v NO_FLUSH ]] || cases+=('placement.*')
	back_to_back
	ib_verbs "${cases[@]}" multicast.{each_member_gets_one_copy,sender_may_be_a_member,bad_arguments}
	expect "the Q_Key violations" "$(port_field QkeyViolations "$(lid ib)")" -eq 1
}

# Nothing runs beside this test, for the reason given at perftest.connection_manager.
#@ quiet
test_perftest() {
	local each

	two_switches
	ipoib_pair
	for each in "write_bw -m 256" read_bw "send_bw -c UC" "send_bw -c UD -s 4096" atomic_lat; do
		# shellcheck disable=SC2086 # split into words on purpose
		by_lid ib_$each -F -n 100 >/dev/null
	done
	expect_counter ib rx_bytes -ge $((200 * 65536))

	start_server ib_write_bw -R -F -n 100 -d ib
	eventually cm_listening
	run_client ib_write_bw -R -F -n 100 -d ia --bind_source_ip "$A" "$B" >/dev/null
	expect_counter ib rx_bytes -ge $((300 * 65536))
	expect_no_drops ia ib
}

has_joined() {
	[[ $(saquery -C ia -g) == *:f01:203* ]] && grep -q "receiving data" /tmp/server.log
}

# mckey joins through the subnet manager, which programs the switches.
test_multicast() {
	two_switches
	ipoib_pair
	start_server stdbuf -oL mckey -m 239.1.2.3 -b "$B" -C 10
	eventually has_joined
	run_client mckey -m 239.1.2.3 -b "$A" -C 10 -s
	expect "what a port outside the group got" "$(perf_counter PortMulticastRcvPkts -x "$(lid id)" 1)" -eq 0
}

#@ timeout=400
test_pyverbs() {
	one_switch
	ipoib_pair
	reserve_huge_pages 16
	"$SELFTESTS/run_pyverbs.py" --infiniband ia 0
	reserve_huge_pages 0
}

# ipoib MODE MTU
ipoib() {
	local before

	hosts a b
	DEV=ia NETNS=a ADDRESS=$A MODE=$1 recipe ib-ipoib
	DEV=ib NETNS=b ADDRESS=$B MODE=$1 recipe ib-ipoib
	eventually reaches a "$B"
	expect "the MTU" "$(ip -n a -j link show type ipoib | jq '.[0].mtu')" -eq "$2"
	on a ping -q -c 3 -i 0.1 -M "do" -s $(($2 - 28)) "$B"

	before=$(counter ib rx_bytes)
	start_server on b iperf3 -s -1
	eventually inside b listening 5201
	run_client on a iperf3 -c "$B" -n "$(size 2 8 64)M"
	expect_counter ib rx_bytes -ge $((before + (1 << 20)))
	expect_no_drops ia ib
}

test_ipoib_datagram() {
	one_switch
	ipoib datagram 2044
	gives 'all(.type != "RC")' shca -j qp
}

test_ipoib_connected() {
	remote_pair
	ipoib connected 65520
	gives 'any(.type == "RC" and .rx_bytes > 1000000)' shca -j qp show ib
}

test_nvme() {
	one_switch
	ipoib_pair
	nvme_export "$B"
	nvme_connect "$A" "$B"
	fio_verify "$(size 2 8 64)"
	expect_counter ia rx_bytes -ge $((2 << 20))
	expect_counter ib rx_bytes -ge $((2 << 20))
	expect_no_nvme_recovery
	nvme_disconnect
}

#@ timeout=240 boot=own
test_srp() {
	one_switch
	scsi_disk
	# Load ib_srpt with its default service GUID.
	modprobe -a ib_srpt ib_srp
	DEV=ia recipe srp-name
	DEV=ib recipe srp-server
	eventually is_target ib
	DEV=ia TARGET=$(gid ib) recipe ib-srp
	scsi_wait_for_disk
	fio_verify "$(size 2 8 64)"
	expect_counter ib rx_bytes -ge $((2 << 20))
	expect_no_scsi_recovery

	# An open disk keeps a reference to the adapter's parent device until after the module is
	# unloaded.
	exec {held}<"$DISK"
	stop_sm
	rmmod shca
	exec {held}<&-
}

is_target() {
	[[ $(ibsrpdm -c -d /dev/infiniband/umad0) == *"dgid=$(gid "$1" | tr -d :)"* ]]
}

test_ucx() {
	local transports

	one_switch
	for transports in rc_verbs,ud_verbs:aux ud_verbs; do
		export UCX_TLS=$transports
		DEV=ib start_server recipe ucx-server
		eventually listening 13337
		DEV=ia SERVER=127.0.0.1 run_client recipe ucx-client
	done
	expect_counter ib rx_bytes -ge $((400 * 65536))
	expect_no_drops ia ib
}
