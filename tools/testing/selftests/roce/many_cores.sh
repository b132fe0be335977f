# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What would hold back a machine with many cores, shown by counting and not by timing.

# socket_locks COMMAND...: prints how often the locks of UDP receive queues were taken, the percentage
# that fell on the busiest lock, and the percentage in which another CPU had taken the lock last.
socket_locks() {
	local tracing=/sys/kernel/tracing
	local event=$tracing/events/lock/lock_acquire

	mountpoint -q $tracing || mount -t tracefs none $tracing
	echo 'name == "rlock-AF_INET"' >$event/filter
	echo 1 >$event/enable
	"$@" >/dev/null
	echo 0 >$event/enable
	awk '/ lock_acquire: / {
			cpu = substr($0, index($0, "["), 5)
			lock = $(NF - 1)
			moves += lock in last && last[lock] != cpu
			last[lock] = cpu
			all++
			if (++taken[lock] > most)
				most = taken[lock]
		}
		END { printf "%d %d %d\n", all, 100 * most / all, 100 * moves / all }' $tracing/trace
	: >$tracing/trace
}

flow_on_each_cpu() {
	local cpu job jobs=()

	for cpu in 0 1 2 3; do
		taskset -c $cpu flows ra "$A" rb "$B" 1 write &
		jobs+=($!)
	done
	for job in "${jobs[@]}"; do
		wait "$job"
	done
}

# Only a kernel with lockdep has the tracepoint. Flows are hashed to RX queues, so two may share one.
#@ kernel=uml cpus=4
test_socket_locks() {
	local figures taken busiest moved

	pair
	figures=$(socket_locks flow_on_each_cpu)
	read -r taken busiest moved <<<"$figures"
	echo "# taken $taken times: $busiest% on the busiest lock, and $moved% after another CPU"
	expect "the times that a lock was taken" "$taken" -gt 1000
	expect "the share of the busiest lock" "$busiest" -lt 90
}

# queues_used FLOW...: prints how many TX queues of va carry those flows. Neighbour discovery may
# put a few small packets in any queue.
queues_used() {
	tc -batch - <<-EOF
		qdisc replace dev va root handle 1: mq
		qdisc add dev va parent 1:1 pfifo limit 10000
		qdisc add dev va parent 1:2 pfifo limit 10000
	EOF
	hopping flows ra "$A" rb "$B" 1 "$@" >/dev/null
	tc -json -statistics qdisc show dev va | jq 'map(select(.kind == "pfifo" and .bytes > 8000)) | length'
	tc qdisc delete dev va root
}

# With XPS each CPU has a TX queue, as on most NICs. A QP that changed queues would overtake itself.
test_tx_queues() {
	TX_QUEUES=2 pair
	echo 1 >/sys/class/net/va/queues/tx-0/xps_cpus
	echo 2 >/sys/class/net/va/queues/tx-1/xps_cpus
	expect "the queues of one QP's requests" "$(queues_used write)" -eq 1
	expect "the queues of one QP's responses" "$(queues_used read,back)" -eq 1
	expect "the queues of 24 QPs" "$(queues_used write,count=24)" -eq 2
}
