# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Kernels that differ from the usual one. KERNEL=rt or KERNEL=cloud runs any other test there too.

works() {
	traffic ra "$A" rb "$B" {transfer.every_opcode,uc.every_opcode,ud.reply_to_the_sender,'atomic.*'}
	rping_pair "$A" "$B" 10 -S 20000
	run_flows 2 {write,read,send},depth=4,timeout=17 write,size=100,timeout=17
	nvme_export "$B"
	nvme_connect "$A" "$B"
	fio_verify 4
	expect_no_nvme_recovery
	expect_no_drops ra rb
}

#@ kernel=cloud long timeout=240
test_cloud() {
	[[ $(uname -r) == *-cloud-* ]]
	pair
	works
}

# Real-time programs of several priorities share one CPU, and preempt each other inside the driver.
#@ kernel=rt long timeout=400
test_preempt_rt() {
	local priority job jobs=()

	expect "whether the kernel is PREEMPT_RT" "$(</sys/kernel/realtime)" -eq 1
	pair
	works
	for priority in 10 20 30; do
		chrt $priority taskset -c 1 flows ra "$A" rb "$B" 3 {write,read},depth=2,timeout=19 &
		jobs+=($!)
	done
	for job in "${jobs[@]}"; do
		wait "$job"
	done
	traffic ra "$A" rb "$B" 'paging.*'
}

#@ cmdline=ipv6.disable=1
test_without_ipv6() {
	[[ ! -e /proc/net/if_inet6 ]]
	load_core
	ip netns add a
	ip netns add b
	wire a va b vb
	configure a "address add $A/24 dev va"
	configure b "address add $B/24 dev vb"
	attach a ra va
	attach b rb vb
	carries ra "$A" rb "$B"
	connects a "$A" b "$B"
	expect_no_drops ra rb
	healthy on a shca doctor ra "$B"

	on a ip tuntap add tunnel mode tun
	attach a rc tunnel
	configure a "address add 198.51.100.1/24 dev tunnel"
	eventually has_gid rc 198.51.100.1
}
