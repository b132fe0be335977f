# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Each limit that a device reports is reached, and one past it is refused.

PARAMETERS=/sys/module/shca/parameters

# reported DEVICE ATTRIBUTE
reported() {
	ibv_devinfo -v -d "$1" | awk -v name="$2:" '$1 == name { print $2 }'
}

test_counts() {
	local settings=(max_pd=11 max_ah=12 max_mr=13 max_mw=14 max_cq=15 max_srq=16 max_qp=260
		max_mcast_grp=3) setting attributes

	modprobe shca "${settings[@]}"
	pair
	attributes=$(ibv_devinfo -v -d ra)
	for setting in "${settings[@]}"; do
		grep -qE "\s${setting/=/:\\s+}$" <<<"$attributes" || fail "ra does not report $setting"
	done
	verbs_test ra "$A" rb "$B" 'count.*'
}

#@ kernel=debian memory=6G timeout=300 long
test_65536_qps() {
	pair
	expect "the default max_qp" "$(reported ra max_qp)" -ge 65536
	unpair
	modprobe shca max_qp=65536
	pair
	# Each QP maps two rings.
	sysctl -qw vm.max_map_count=$((1 << 20))
	verbs_test ra "$A" rb "$B" count.qps
}

test_sizes() {
	pair
	verbs_test ra "$A" rb "$B" 'size.*'
}

test_depths() {
	pair
	verbs_test ra "$A" rb "$B" 'depth.*'
}

gids_in_use() {
	cat /sys/class/infiniband/ra/ports/1/gid_attrs/types/* 2>/dev/null | grep -c RoCE || true
}

gid_table_has() {
	(($(gids_in_use) == $1))
}

test_gids() {
	local length free i

	pair
	length=$(reported ra gid_tbl_len)
	free=$((length - $(gids_in_use)))
	for ((i = 1; i <= free; i++)); do
		echo "address add 2001:db8:1::$i/128 dev va"
	done | ip -batch -
	eventually gid_table_has "$length"
	traffic ra "2001:db8:1::$free" ra "2001:db8:1::$free" transfer.every_opcode

	ip address add 2001:db8:2::1/128 dev va
	eventually logged 'unable to add gid 2001:0db8:0002'
	traffic ra "$A" rb "$B" transfer.every_opcode
}

logged() {
	[[ $(dmesg) == *"$1"* ]]
}

test_bad_parameters() {
	local name most value

	not modprobe shca max_qp=0
	modprobe shca
	for name in max_{pd,ah,mr,mw,cq,qp,srq,mcast_grp}; do
		read -r most <"$PARAMETERS/$name"
		for value in 0 -1 many $((most + 1)); do
			not echo "$value" 2>/dev/null >"$PARAMETERS/$name"
			read -r value <"$PARAMETERS/$name"
			expect "$name" "$value" -eq "$most"
		done
		logged "shca: $name must be a number from 1 to $most"
	done
}

test_parameters_apply_to_new_devices() {
	cable
	rdma link add ra type shca netdev va
	echo 5 >$PARAMETERS/max_cq
	rdma link add rb type shca netdev vb
	expect "max_cq of the first device" "$(reported ra max_cq)" -gt 5
	expect "max_cq of the second device" "$(reported rb max_cq)" -eq 5
}

test_unprivileged() {
	pair
	install "$(type -P verbs_test)" /tmp/unprivileged
	prlimit --memlock=$((4 << 20)) setpriv --reuid=nobody --regid=nogroup --clear-groups \
		/tmp/unprivileged ra "$A" rb "$B" 'memlock.*' {transfer,uc}.every_opcode \
		ud.immediate_data srq.on_rc multicast.sender_may_be_a_member
}

test_a_refusal_says_why() {
	local reason="max_recv_wr is 99999, not from 0 to 32767"

	pair
	not ibv_rc_pingpong -d ra -r 99999
	not grep "$reason" <(dmesg)
	echo "module shca +pf" >/proc/dynamic_debug/control
	not ibv_rc_pingpong -d ra -r 99999
	dmesg | grep " ra: $reason"
}
