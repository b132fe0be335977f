# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Completion for shca(8).

_shca_devices() {
	local type

	for type in /sys/class/infiniband/*/hca_type; do
		[[ -r $type && $(<"$type") == shca ]] || continue
		type=${type%/*}
		echo "${type##*/}"
	done
}

# _shca_nodes switch|router
_shca_nodes() {
	shca "$1" 2>/dev/null | sed -n 's/: ports [0-9]*$//p'
}

# _shca_arguments COMMAND WORD...: what may follow those words.
_shca_arguments() {
	local command=$1 count=$(($# - 1)) cable="width speed rate delay ber fec"

	case $command:${*: -1} in
	"link set:bursts") echo on off default ;;
	"link set:answer" | "link set:ecn" | *:adaptive) echo on off ;;
	"link add:type") echo shca shca_v1 shca_ib ;;
	*:width) echo 1x 2x 4x 8x 12x ;;
	*:speed) echo SDR DDR QDR FDR EDR HDR NDR XDR ;;
	*:fec) echo none firecode rs rs544 ;;
	*:parent) _shca_devices ;;
	*:netdev) command ls /sys/class/net ;;
	"fault add:dir") echo tx rx both ;;
	"fault add:nak") echo sequence invalid-request remote-access remote-operation ;;
	"fault add:opcode") echo send write read read-response ack atomic atomic-ack flush atomic-write verify ;;
	"fault add:completion")
		echo loc-{len,qp-op,prot,access}-err rem-{inv-req,access,op,abort}-err {,rnr-}retry-exc-err \
			{wr-flush,mw-bind,bad-resp,fatal,resp-timeout,general}-err
		;;
	*:pkeys | *:qp | *:count | *:every | *:seed | *:delay | *:interval | *:timeout | *:from) ;;
	*:ports | *:guid | *:remote | *:id | *:class | *:weight | *:hosts | *:radix) ;;
	*:limit | *:min | *:rate | *:ber) echo none ;;
	*)
		if ((count == 0)); then
			echo help
			[[ $command == @("link add"|"vport add"|switch*|router*|fabric*) ]] || _shca_devices
			[[ $command != @(cable*|"switch "@(show|delete|set)) ]] || _shca_nodes switch
			[[ $command != @(cable*|"router "@(show|delete)) ]] || _shca_nodes router
		fi
		case $command:$count in
		stat:*) echo all prometheus ;;
		top:*) echo interval count ;;
		"qp show":*) echo qp ;;
		"fabric show":*) echo dot draw interval ;;
		"fabric set":*) echo adaptive "$cable" ;;
		"fabric generate:0") echo fat-tree torus ring ;;
		*:0 | probe:1 | "fabric generate:1") ;;
		"fabric generate":*) echo radix hosts width speed ;;
		"fabric up":*) echo hosts netdev "$cable" ;;
		"vport add":*) echo parent guid weight limit ;;
		"vport set":*) echo weight limit ;;
		"switch set":*) echo adaptive ;;
		"cable set":*) echo "$cable" ;;
		"link set":*) echo bursts answer ecn pkeys width speed ;;
		"rate set:1") echo limit qp class ;;
		"rate set":*) echo limit min ;;
		"switch add":* | "router add":*) echo ports width speed guid ;;
		"cable add:1") echo remote && _shca_devices && _shca_nodes switch && _shca_nodes router ;;
		"cable add":*) echo id from "$cable" ;;
		"link add":*) echo type netdev ports ;;
		probe:*) echo from count interval timeout ;;
		capture:*) echo -w count ;;
		"fault add:1")
			echo drop corrupt duplicate reorder delay rnr nak completion qp-fatal cq-overrun \
				port-down device-fatal
			;;
		"fault add":*) echo every dir qp opcode count seed ;;
		esac
		;;
	esac
}

_shca() {
	local current=${COMP_WORDS[COMP_CWORD]} words=("${COMP_WORDS[@]:1:COMP_CWORD-1}") choice choices=

	if [[ ${COMP_WORDS[COMP_CWORD - 1]} =~ ^(--?(b|batch|w)|up|draw)$ ]]; then
		compopt -o filenames 2>/dev/null
		mapfile -t COMPREPLY < <(compgen -f -- "$current")
		return
	fi
	while [[ ${words[0]-} == -* ]]; do
		words=("${words[@]:1}")
	done

	case ${#words[@]}:${words[0]-} in
	0:) choices="link qp stat top probe doctor capture fault switch cable rate fabric router vport run help
		-json -pretty -batch -watch" ;;
	*:run)
		compopt -o default 2>/dev/null
		[[ " ${words[*]} " == *" -- "* ]] || choices="--hosts --infiniband --topology --devices
			--opensm-config --batch --capture --cpus --memory --timeout --root"
		;;
	1:switch | 1:cable | 1:vport) choices="show add delete set help" ;;
	1:router) choices="show add delete help" ;;
	1:fabric) choices="show up down generate set help" ;;
	1:link) choices="show set add help" ;;
	1:rate) choices="show set help" ;;
	1:qp) choices="show help" ;;
	1:fault) choices="show add clear help" ;;
	*:link | *:qp | *:fault | *:switch | *:cable | *:rate | *:fabric | *:router | *:vport)
		choices=$(_shca_arguments "${words[0]} ${words[1]}" "${words[@]:2}")
		;;
	*) choices=$(_shca_arguments "${words[@]}") ;;
	esac

	# Not compgen -W, which would expand what is in the name of a device.
	COMPREPLY=()
	read -rd '' -a words <<<"$choices"
	for choice in "${words[@]}"; do
		[[ $choice != "$current"* ]] || COMPREPLY+=("$(printf %q "$choice")")
	done
}

complete -F _shca shca
