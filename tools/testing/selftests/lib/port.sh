# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What programs see of a port, and how it is set.

# port_is_open [NAMESPACE]: UDP port 4791.
port_is_open() {
	${1:+ip netns exec "$1"} grep -q '^ *[0-9]*: [0-9A-F]*:12B7 ' /proc/net/udp /proc/net/udp6
}

exists() {
	[[ -e /sys/class/infiniband/$1 ]]
}

port_shows() {
	[[ $(ibv_devinfo -d "$1") =~ $2:[[:space:]]+$3 ]]
}

watch_events() {
	: >/tmp/events
	stdbuf -oL ibv_asyncwatch -d "$1" >>/tmp/events 2>&1 &
	eventually grep -q 'async event FD' /tmp/events
	: >/tmp/events
}

expect_event() {
	eventually grep -q "IBV_EVENT_$1" /tmp/events
	: >/tmp/events
}

# connect_with GID_TYPE DEVICE...: sets the RDMA CM's default GID type for the life of each device.
connect_with() {
	local device folder=/sys/kernel/config/rdma_cm

	once mount_configfs
	for device in "${@:2}"; do
		mkdir "$folder/$device"
		echo "$1" >"$folder/$device/ports/1/default_roce_mode"
		rmdir "$folder/$device"
	done
}
