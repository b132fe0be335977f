# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shca doctor. Each cause is set up for real, and where the fix is a whole command, that is run.

# without FOLDER COMMAND...: runs the command with that folder hidden.
without() {
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount sh -c 'mount -t tmpfs tmpfs "$0" && exec "$@"' "$@"
}

test_healthy() {
	pair
	traffic ra "$A" rb "$B" transfer.every_opcode
	rping_pair "$A" "$B" 3
	healthy shca doctor ra "$B"
	healthy shca doctor rb "$A6"
	healthy shca doctor
}

test_module() {
	finds module-not-installed without /lib/modules shca -j doctor
	modprobe rdma_rxe
	finds rxe-loaded shca -j doctor
	rmmod rdma_rxe
	finds module-not-loaded shca -j doctor
	refuses 1 "not loaded" shca link
	eval "$FIX"
	finds no-device shca -j doctor
}

#@ kernel=debian boot=own
test_not_signed() {
	echo Y >/sys/module/module/parameters/sig_enforce
	not modprobe shca
	finds module-not-signed shca -j doctor
}

# Ubuntu's cloud images have the RDMA core, but not ib_uverbs.
#@ kernel=stock boot=own
test_no_uverbs() {
	rm "$(modinfo -n ib_uverbs)"
	depmod
	not modprobe shca
	finds uverbs-not-installed shca -j doctor
}

# A vendor's stack has other symbol versions. The module's copy of one is changed instead.
#@ kernel=stock boot=own
test_other_core() {
	local module version

	module=$(modinfo -n shca)
	version=$(modprobe --show-modversions "$module" | awk '$2 == "ib_register_device" { print $1 }')
	perl -0777 -pe "s/\\Q\${\\ pack 'V', $version}\\E/vend/g" "$module" >/tmp/shca.ko
	mount --bind /tmp/shca.ko "$module"
	not modprobe shca
	shows "disagrees about version of symbol ib_register_device" dmesg
	finds other-rdma-core shca -j doctor
}

# No such NIC is emulated, so its files in sysfs are made up.
test_hardware_roce() {
	local nic=/tmp/class/mlx5_0

	pair
	mkdir -p $nic/ports/1/{gids,gid_attrs/{ndevs,types}} /tmp/0000:3b:00.0
	ln -s "$(realpath /sys/class/infiniband/ra)" "$(realpath /sys/class/infiniband/rb)" /tmp/class
	ln -s /tmp/0000:3b:00.0 $nic/device
	echo va | tee $nic/ports/1/gid_attrs/ndevs/{0,1}
	echo "IB/RoCE v1" >$nic/ports/1/gid_attrs/types/0
	echo "RoCE v2" >$nic/ports/1/gid_attrs/types/1
	echo "::ffff:$A" >$nic/ports/1/gids/0
	echo ::ffff:198.51.100.1 >$nic/ports/1/gids/1
	mount --bind /tmp/class /sys/class/infiniband
	healthy shca doctor
	cp $nic/ports/1/gids/{0,1}
	finds hardware-roce shca -j doctor ra
	[[ $FIX == *"pci/0000:3b:00.0 name enable_roce"* ]]
	healthy shca doctor rb
	umount /sys/class/infiniband
	rm -r /tmp/class
}

test_host() {
	pair
	finds provider-missing without /etc/libibverbs.d env -u RDMAV_DRIVERS shca -j doctor
	finds no-device-files without /dev/infiniband shca -j doctor
	install "$(command -v shca)" /tmp/shca
	chmod 666 /dev/infiniband/*
	finds low-memlock as_nobody $((8 << 20)) /tmp/shca -j doctor
	healthy as_nobody $((64 << 20)) /tmp/shca doctor ra "$B"
}

test_interface() {
	pair
	ip link set vb down
	finds no-carrier shca -j doctor ra
	cures link-down rb
	ip link set va mtu 300
	cures link-down ra
	ip address flush va
	finds no-address shca -j doctor ra
	ip address add "$A/24" dev va
	ethtool -K va tx-udp-segmentation off
	cures no-udp-segmentation ra
	shca link set ra pkeys 0x8001
	cures no-default-pkey ra
	shca fault add ra port-down
	cures fault-injected ra

	ip link add link va name vlan5 up type vlan id 5
	ip address add 198.51.100.1/24 dev vlan5
	rdma link add rc type shca netdev vlan5
	ethtool -K vlan5 gro off
	cures no-gro rc
}

test_keys() {
	pair
	make_mistake wrong_qkey
	finds qkey-mismatch shca -j doctor rb
	[[ $CAUSE == *0x1badbeef*"from $A"* ]]
	end_mistake

	unpair
	pair
	shca link set ra pkeys 0xffff,0x8042
	make_mistake second_pkey
	finds pkey-mismatch shca -j doctor rb
	[[ $CAUSE == *0x8042* ]]
	eval "$FIX"
	shows "pkeys 0xffff,0x8042" shca link show rb
	end_mistake

	shca link set ra pkeys 0x8007,0xffff
	finds pkey-mismatch shca -j doctor ra "$B"
}

test_programs() {
	pair shca 1500
	make_mistake no_receive
	finds rnr-storm shca -j doctor rb
	[[ $CAUSE == "QP $QP_B of verbs_test sends"* ]]
	finds rnr-storm shca -j doctor ra
	end_mistake
	healthy shca doctor

	make_mistake wrong_gid
	finds wrong-gid shca -j doctor rb
	end_mistake
	make_mistake mtu_4096
	finds qp-mtu shca -j doctor ra
	end_mistake
}

#@ timeout=240 waits
test_path() {
	routed_hosts
	healthy on a shca doctor ra "$FAR"

	firewall b input "udp dport 4791 drop"
	finds firewall on a shca -j doctor ra "$FAR"
	firewall b input "drop"
	finds unreachable on a shca -j doctor ra "$FAR"
	firewall b input "udp length < 64 numgen inc mod 4 3 drop"
	finds loss on a shca -j doctor ra "$FAR"
	on b nft flush ruleset
	firewall a input "udp dport 4791 drop"
	finds firewall on a shca -j doctor ra "$FAR"
	firewall a output "udp dport 4791 drop"
	finds firewall on a shca -j doctor ra "$FAR"
	on a nft flush ruleset

	configure a "route add $FAR via 192.0.2.254 mtu 900"
	finds path-mtu on a shca -j doctor ra "$FAR"
	healthy on a shca doctor ra
	configure a "route delete $FAR"

	configure r "link set right mtu 900"
	finds path-mtu on a shca -j doctor ra "$FAR"
	[[ $CAUSE == *"MTU is 1024"*"only 512"* ]]
	on a sh -c "$FIX"
	healthy on a shca doctor ra "$FAR"

	on b rdma link delete rb
	finds no-peer-device on a shca -j doctor ra "$FAR"
	configure a "link set va mtu 1500" "address add $A6/64 dev va nodad"
	finds no-route on a shca -j doctor ra 2001:db8:1::1
}

test_nat() {
	routed_hosts
	firewall r postrouting "oif right masquerade" nat
	not on a shca probe ra "$FAR" timeout 100ms
	finds bad-icrc on b shca -j doctor rb
	[[ $CAUSE == *"from 198.51.100.254"*NAT* ]]
}
