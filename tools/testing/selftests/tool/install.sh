# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The recipes of Documentation/install.rst, each in a fresh guest that has no shca.
#
# Under emulation one build would take a quarter of an hour. So each is first rehearsed outside the
# guest, where nothing is loaded, and the guest's compiler finds its results in a ccache.

export CCACHE_DIR=/cache/share/ccache CCACHE_NOHASHDIR=1 CCACHE_NOSTATS=1 CCACHE_TEMPDIR=/tmp/ccache
# With file_stat_matches, ccache does not hash a thousand unchanged headers for each object.
export CCACHE_SLOPPINESS=file_stat_matches,file_stat_matches_ctime,include_file_ctime,include_file_mtime,locale
export CCACHE_MAXSIZE=300M
export PATH=/usr/lib/ccache:$PATH DEBIAN_FRONTEND=noninteractive INITRD=No
CHECKOUT=${BASH_SOURCE%/tools/*}
STOCK=$(basename /boot/config-6.12.* | sed 's/^config-//')

# rehearse FOLDER COMMAND...: runs it in a copy of the checkout, at the path that the guest will
# use.
rehearse() {
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount --propagation unchanged bash -ec '
		mount -t tmpfs tmpfs /var/lib/dkms
		mount -t tmpfs tmpfs /mnt
		mkdir -p "$1" && cp -r "$0"/{Makefile,Kbuild,drivers,include,tools} "$1" && cd "$1"
		"${@:2}"' "$CHECKOUT" "$@"
}

# rehearse_dkms HEADERS
rehearse_dkms() {
	local build=/var/lib/dkms/shca/0.1/build

	rehearse $build make -j2 -C "$1" M=$build
}

# Restores the guest's kernel to how Debian installs it: with headers, and without shca.
forget_shca() {
	local modules

	modules=/lib/modules/$(uname -r)
	rm -r "$modules/updates"
	rm /usr/lib/libshca.* /usr/lib/*/libibverbs/libshca-* /usr/include/infiniband/shcadv.h
	ln -s "/usr/src/linux-headers-$(uname -r)" "$modules/build"
	depmod
	not modinfo shca
	cd /mnt || exit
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

before_package() {
	local spare=$SCRATCH/spare

	DEB_BUILD_PROFILES=pkg.shca.nosandbox HEADERS=/cache/rdma-core \
		make -C "$CHECKOUT" deb DEBDIR="$SCRATCH/dist"
	rehearse_dkms "/lib/modules/$STOCK/build"
	dpkg-deb --extract /opt/spare-kernel/linux-headers-*.deb "$spare"
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount --propagation unchanged bash -ec 'mount -t overlay -o "lowerdir=$0/usr/src:/usr/src" overlay /usr/src
		"$1" "$2" rehearse_dkms /usr/src/linux-headers-*cloud*' \
		"$spare" "$SELFTESTS/run-test" "${BASH_SOURCE[0]}"
	rm -r "$spare"
}

#@ kernel=stock memory=3G timeout=1500 boot=own long
test_package() {
	local second

	forget_shca
	cp -r "$SCRATCH/dist" .
	# Reading the package lists would take minutes, and apt would take the ccache out of the path.
	printf 'Dir::State::Lists "/srv";\nDPkg::Path "%s:/sbin";\n' "$PATH" >/etc/apt/apt.conf.d/test
	recipe deb-install
	expect "who signed the module" "$(modinfo --field=signer shca)" = "DKMS module signing key"
	main_job
	shows "No problem found" /usr/bin/shca doctor ra "$B"
	recipe deb-provider
	provider_test ra "$A" rb "$B" verify.gives_the_crc_of_zlib
	systemd-analyze verify --man=no shca.service

	dpkg --install /opt/spare-kernel/*.deb
	second=$(basename /lib/modules/*cloud*)
	expect "what the second module is for" \
		"$(modinfo -k "$second" --field=vermagic shca | cut -d ' ' -f 1)" = "$second"

	recipe deb-remove
	expect_nothing_left
}

before_dkms() {
	rehearse_dkms "/lib/modules/$STOCK/build"
}

#@ kernel=stock memory=2G timeout=900 boot=own long
test_dkms() {
	forget_shca
	cp -r "$CHECKOUT"/{dkms.conf,Makefile,Kbuild,drivers,include} .
	recipe dkms-install
	main_job
	recipe dkms-remove
	expect_nothing_left
}

# A clone has only what is committed, so commit what is under test.
before_make() {
	rsync -r --perms --exclude=.git --exclude-from="$CHECKOUT/.gitignore" "$CHECKOUT/" "$SCRATCH/origin"
	git -C "$SCRATCH/origin" init --quiet
	git -C "$SCRATCH/origin" add .
	git -C "$SCRATCH/origin" -c user.name=test -c user.email=test@example.org commit --quiet -m test
	rehearse /mnt/shca make -j2 KVER="$STOCK"
}

#@ kernel=stock memory=2G timeout=900 boot=own long
test_make() {
	forget_shca
	git clone --quiet "$SCRATCH/origin" shca
	cd shca || exit
	recipe make-install
	main_job
	shows "^ra: " /usr/local/bin/shca link
	modprobe -r shca
	make uninstall
	expect_nothing_left
}
