# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The IPsec recipe of Documentation/security.rst.

# seen MATCH: how many such packets have come in at vb.
seen() {
	on b nft list chain netdev wire in | grep -F "$1" | grep -oP 'counter packets \K\d+'
}

test_recipe() {
	local first second before

	two_hosts
	equip va vb
	first=$(openssl rand -hex 36) second=$(openssl rand -hex 36)
	HERE=$A THERE=$B KEY_OUT=$first KEY_IN=$second inside a recipe ipsec
	HERE=$B THERE=$A KEY_OUT=$second KEY_IN=$first inside b recipe ipsec
	on b nft -f - <<-EOF
		table netdev wire {
			chain in {
				type filter hook ingress device vb priority 0
				ip protocol esp counter
				ip protocol udp counter
			}
		}
	EOF

	carries ra "$A" rb "$B"
	connects a "$A" b "$B"
	expect_no_drops ra rb
	expect "the encrypted packets" "$(seen esp)" -gt 100
	expect "the plain ones" "$(seen udp)" -eq 0

	# A peer without the key gets nowhere.
	on a ip xfrm policy flush
	before=$(counter rb rx_packets)
	not on a shca probe ra "$B" count 2 timeout 200ms
	expect "the plain packets" "$(seen udp)" -gt 0
	expect_counter rb rx_packets -eq "$before"
}
