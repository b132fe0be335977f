# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The recipes of Documentation/install.rst, on a Debian system that has no shca.
#
# Under emulation one build would take a quarter of an hour. So each recipe installs into a copy of
# the guest's root, outside the guest. A fresh guest then takes the result, uses it and removes it.

export DEBIAN_FRONTEND=noninteractive INITRD=No
CHECKOUT=${BASH_SOURCE%/tools/*}
STOCK=$(basename /boot/config-6.12.* | sed 's/^config-//')

# install_outside FUNCTION: runs it on an overlay of the root, where uname names the guest's kernel
# and no module can be loaded. The files that it writes go to $SCRATCH/installed.tar, except for
# the bulk of another kernel.
install_outside() {
	install /dev/stdin "$SCRATCH/uname" <<-EOF
		#!/bin/sh
		busybox uname "\$@" | sed 's/$(uname -r)/$STOCK/'
	EOF
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount --net --propagation unchanged bash -ec '
		mount -t tmpfs tmpfs /mnt
		mkdir /mnt/{upper,work,root}
		mount -t overlay -o lowerdir=/,upperdir=/mnt/upper,workdir=/mnt/work overlay /mnt/root
		for folder in /proc /dev /cache /src; do mount --rbind $folder /mnt/root$folder; done
		mount --bind "$SCRATCH/uname" /mnt/root/usr/bin/uname
		chroot /mnt/root setpriv --bounding-set -sys_module env -C /tmp "$@"
		cd /mnt/upper
		find . -regextype egrep -regex "./(tmp|usr/src/linux-.*|usr/lib/modules/[^/]*/kernel)" \
			-prune -o ! -type c -print0 |
			tar --create --no-recursion --null -T - -f "$SCRATCH/installed.tar"
	' - "$SELFTESTS/run-test" "${BASH_SOURCE[0]}" "$1"
}

# expect_found_for RELEASE: that kernel's index of modules leads to a shca that was built for it.
expect_found_for() {
	expect "what the module is for" \
		"$(modinfo -k "$1" --field=vermagic rdma-link-shca | cut -d ' ' -f 1)" = "$1"
}

# Replaces the test bed's own shca with the installed one.
take_installation() {
	rm -r "/lib/modules/$STOCK/updates"
	rm /usr/lib/libshca.* /usr/lib/*/libibverbs/libshca-* /usr/include/infiniband/shcadv.h
	tar --extract -C / -f "$SCRATCH/installed.tar"
	# The guest has only some of Debian's modules, so it needs an index of its own.
	depmod
}

# Adds devices with no modprobe first, and verifies data over NVMe-oF.
main_job() {
	[[ ! -e /sys/module/shca ]]
	pair
	ram_disk
	as_server recipe nvme-server
	as_client recipe nvme-client
	eventually nvme_find_disk
	fio_verify 8
	expect_carried 8
	nvme_disconnect
	nvme_unexport
}

expect_nothing_left() {
	expect "what is left" "$(find /lib/modules /usr/{src,bin,local,lib/systemd,share/doc} /etc \
		/var/lib/{dkms,dpkg/info,systemd} -name 'linux-headers-*' -prune -o -name '*shca*' -print)" = ""
	not grep -l shca /lib/modules/*/modules.{dep,alias}
	not rdma link add ra type shca netdev va
}

install_packages() {
	cp -r "$SCRATCH/dist" .
	recipe deb-install
	expect_found_for "$STOCK"
	expect "who signed the module" \
		"$(modinfo -k "$STOCK" --field=signer shca)" = "DKMS module signing key"
	recipe deb-provider
	systemd-analyze verify --man=no shca.service

	dpkg --install /opt/spare-kernel/*.deb
	expect_found_for "$(basename /lib/modules/*cloud*)"
}

before_package() {
	DEB_BUILD_PROFILES=pkg.shca.nosandbox HEADERS=/cache/rdma-core \
		make -C "$CHECKOUT" deb DEBDIR="$SCRATCH/dist"
	install_outside install_packages
}

#@ kernel=stock memory=3G timeout=600 boot=own long
test_package() {
	take_installation
	main_job
	shows "No problem found" /usr/bin/shca doctor ra "$B"
	provider_test ra "$A" rb "$B" verify.gives_the_crc_of_zlib

	# Reading the package lists would take minutes.
	echo 'Dir::State::Lists "/srv";' >/etc/apt/apt.conf.d/test
	recipe deb-remove
	expect_nothing_left
}

install_with_dkms() {
	mkdir shca
	cd shca || exit
	cp -r "$CHECKOUT"/{dkms.conf,Makefile,Kbuild,drivers,include} .
	recipe dkms-install
	expect_found_for "$STOCK"
}

before_dkms() {
	install_outside install_with_dkms
}

#@ kernel=stock memory=2G timeout=300 boot=own long
test_dkms() {
	take_installation
	main_job
	recipe dkms-remove
	expect_nothing_left
}

# A clone has only what is committed, so commit what is under test.
install_with_make() {
	rsync -r --perms --exclude=.git --exclude-from="$CHECKOUT/.gitignore" "$CHECKOUT/" origin
	git -C origin init --quiet
	git -C origin add .
	git -C origin -c user.name=test -c user.email=test@example.org commit --quiet -m test
	git clone --quiet origin shca
	cd shca || exit
	recipe make-install
	expect_found_for "$STOCK"
}

before_make() {
	install_outside install_with_make
}

#@ kernel=stock memory=2G timeout=300 boot=own long
test_make() {
	take_installation
	main_job
	shows "^ra: " /usr/local/bin/shca link
	modprobe -r shca
	make -C "$CHECKOUT" uninstall
	expect_nothing_left
}
