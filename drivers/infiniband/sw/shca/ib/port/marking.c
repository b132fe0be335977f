// SPDX-License-Identifier: GPL-2.0
#include <linux/bitfield.h>

#include "ib/node.h"
#include "ib/topo/switch.h"

#define THRESHOLDS		16
#define BACKLOG_PER_THRESHOLD	SZ_8K

static void shca_marking_log(struct shca_phys_port *port, const struct shca_burst *burst)
{
	const struct shca_local_route *route = &burst->origin->route;
	struct shca_switch *sw = to_switch(port->node);
	struct shca_switch_log *log = &sw->log;

	spin_lock(&sw->log_lock);
	memmove(log->entries + 1, log->entries, sizeof(log->entries) - sizeof(*log->entries));
	log->entries[0] = (struct shca_switch_log_entry){
		.slid = cpu_to_be16(route->slid),
		.dlid = cpu_to_be16(route->dlid),
		.sl = FIELD_PREP(SHCA_HIGH, route->sl),
		.time = shca_congestion_time(ktime_get_ns()),
	};
	if (log->events != cpu_to_be16(U16_MAX))
		be16_add_cpu(&log->events, 1);
	*shca_port_mask_byte(log->ports, port->num) |= BIT(port->num % BITS_PER_BYTE);
	spin_unlock(&sw->log_lock);
}

void shca_mark_fecn(struct shca_phys_port *port, struct shca_burst *burst, bool victim)
{
	u32 behind = shca_egress_backlog(&port->egress, burst->vl) - shca_credits_for(burst);
	struct shca_marking *marking = &port->marking;

	if (behind < (THRESHOLDS - READ_ONCE(marking->threshold)) * BACKLOG_PER_THRESHOLD ||
	    (victim && !READ_ONCE(marking->as_victim)))
		return;
	if (burst->vl == SHCA_VL15 || shca_hdr_op(&burst->hdr) == SHCA_OP_CNP ||
	    shca_burst_bytes(burst) / burst->packets <
	    READ_ONCE(marking->min_blocks) * SHCA_BLOCK_LEN)
		return;

	if (marking->unmarked + burst->packets <= READ_ONCE(marking->marking_rate)) {
		marking->unmarked += burst->packets;
		return;
	}

	marking->unmarked = 0;
	burst->hdr.fecn_becn |= SHCA_FECN;
	shca_marking_log(port, burst);
}
