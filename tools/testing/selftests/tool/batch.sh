# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shca -batch, and /etc/shca.conf.

CONFIGURED='map([.dev, .type, .netdev, .bursts, .pkeys]) | sort ==
	[["ra", "shca", "va", false, [65535, 32769]], ["rb #2", "shca_v1", "vb", true, [65535]]]'

expect_configured() {
	gives "$CONFIGURED" shca -j link
}

# Files that users have written must go on working, so never change this one.
CONFIGURATION='# Two devices
link add ra type shca netdev va
link set ra bursts off pkeys 0xffff,0x8001   # a comment

link add "rb #2" type shca_v1 netdev vb
'

test_as_editors_save_it() {
	local form

	cable
	for form in "$CONFIGURATION" $'\xef\xbb\xbf'"${CONFIGURATION//$'\n'/$'\r\n'}" \
		"${CONFIGURATION//link /$'\t link\t'}" "${CONFIGURATION//$'\n'/$'\r'}" "${CONFIGURATION%$'\n'}"; do
		printf %s "$form" >/tmp/conf
		shca -batch /tmp/conf
		expect_configured
		shca -batch - </tmp/conf
		rmmod shca
	done
}

test_bad_line_changes_nothing() {
	local line message

	cable
	while IFS='|' read -r line message; do
		printf '%s' "${CONFIGURATION//$'\n'/$'\r\n'}$line" >/tmp/conf
		refuses 2 "^shca: /tmp/conf:6: $message" shca -batch /tmp/conf
	done <<-'EOF'
		link set ra bursts of|found "of", expected off, on or default
		link set rc bursts off|found "rc", expected a device that exists, or
		link add rc netdev vc|found "vc", expected an interface that exists
		link add ra netdev vb|found "ra", expected a device that no earlier line adds
		link set "ra bursts off|found ""ra bursts off", expected a closing quote
	EOF
	iconv -t UTF-16 <<<"$CONFIGURATION" >/tmp/conf
	refuses 2 "as UTF-16 does" shca -batch /tmp/conf
	refuses 2 "/tmp/none: No such file" shca -batch /tmp/none
	[[ ! -e /sys/module/shca ]]
}

# Runs the ExecStart command of shca.service, with socat in place of systemd's notify socket.
test_late_interface() {
	local unit=${BASH_SOURCE%/testing/*}/shca/shca.service command

	once load_core
	printf %s "$CONFIGURATION" >/etc/shca.conf
	rm -f /tmp/notify
	socat -u UNIX-RECVFROM:/tmp/notify CREATE:/tmp/ready &
	eventually test -S /tmp/notify
	read -ra command < <(sed -n 's/^ExecStart=//p' "$unit")
	NOTIFY_SOCKET=/tmp/notify "${command[@]}" &
	eventually grep -qs READY=1 /tmp/ready
	not exists ra

	for _ in 1 2; do
		cable
		eventually has_come_to_give "$CONFIGURED" shca -j link
		ip link delete va
		eventually not exists ra
	done
	rm /etc/shca.conf /tmp/ready
}
