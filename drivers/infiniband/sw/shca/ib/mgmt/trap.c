// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>

#include "compat/compat.h"
#include "ib/mgmt/port_info.h"
#include "ib/node.h"
#include "ib/port/packets.h"

/* A pending trap is resent this often, until a TrapRepress arrives. */
#define REPEAT_NS	NSEC_PER_SEC

static const struct {
	u16 number;
	u8 type;
} kinds[SHCA_NUM_TRAPS] = {
	[SHCA_TRAP_LINK_CHANGE]	 = { 128, IB_NOTICE_TYPE_URGENT },
	[SHCA_TRAP_INTEGRITY]	 = { 129, IB_NOTICE_TYPE_URGENT },
	[SHCA_TRAP_OVERRUN]	 = { 130, IB_NOTICE_TYPE_URGENT },
	[SHCA_TRAP_LOCAL_CHANGE] = { 144, IB_NOTICE_TYPE_INFO },
	[SHCA_TRAP_MKEY]	 = { 256, IB_NOTICE_TYPE_SECURITY },
	[SHCA_TRAP_PKEY]	 = { 257, IB_NOTICE_TYPE_SECURITY },
	[SHCA_TRAP_QKEY]	 = { 258, IB_NOTICE_TYPE_SECURITY },
	[SHCA_TRAP_SWITCH_PKEY]	 = { 259, IB_NOTICE_TYPE_SECURITY },
};

static enum hrtimer_restart shca_trap_repeat(struct hrtimer *timer)
{
	shca_end_post(container_of(timer, struct shca_end_port, traps.timer), SHCA_END_REPEAT);
	return HRTIMER_NORESTART;
}

void shca_traps_init(struct shca_end_port *end)
{
	hrtimer_setup(&end->traps.timer, shca_trap_repeat, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	end->traps.last_tid = get_random_u32();
}

/*
 * Makes a trap pending. Returns its notice for the caller to fill in, or NULL if none is to be
 * sent.
 */
static struct ib_mad_notice_attr *shca_trap_raise(struct shca_end_port *end,
						  enum shca_trap_kind kind)
{
	struct shca_traps *traps = &end->traps;
	bool limited = kind >= SHCA_TRAP_INTEGRITY;

	lockdep_assert_held(&shca_fabric_lock);
	if (!end->address.sm_lid || (limited && test_bit(kind, &traps->pending)))
		return NULL;

	set_bit(kind, &traps->pending);
	if (!limited)
		__clear_bit(kind, &traps->sent);
	traps->tids[kind] = ++traps->last_tid;
	traps->notices[kind] = (struct ib_mad_notice_attr){
		.generic_type = kinds[kind].type,
		.prod_type_lsb = cpu_to_be16(shca_node_type(end->phys->node)),
		.trap_num = cpu_to_be16(kinds[kind].number),
		.issuer_lid = cpu_to_be16(end->address.lid),
	};
	shca_end_post(end, SHCA_END_TRAP);
	return &traps->notices[kind];
}

/* Raises trap 128: the link state of a switch port has changed. */
void shca_trap_link_change(struct shca_end_port *end)
{
	struct ib_mad_notice_attr *notice = shca_trap_raise(end, SHCA_TRAP_LINK_CHANGE);

	if (notice)
		memcpy(notice->details.raw_data.details, &notice->issuer_lid, sizeof(__be16));
}

/*
 * Raises trap 144: the CapabilityMask or another local attribute has changed. The new trap replaces
 * a pending trap 144, so it keeps the pending trap's change flags.
 */
void shca_trap_local_change(struct shca_end_port *end, u8 changes)
{
	struct ib_mad_notice_attr *notice = &end->traps.notices[SHCA_TRAP_LOCAL_CHANGE];

	if (test_bit(SHCA_TRAP_LOCAL_CHANGE, &end->traps.pending))
		changes |= notice->details.ntc_144.change_flags;
	if (!shca_trap_raise(end, SHCA_TRAP_LOCAL_CHANGE))
		return;

	notice->details.ntc_144.lid = notice->issuer_lid;
	notice->details.ntc_144.new_cap_mask = cpu_to_be32(shca_capabilities(end));
	notice->details.ntc_144.local_changes = !!changes;
	notice->details.ntc_144.change_flags = changes;
}

/*
 * Raises trap 129 (local link integrity) or 130 (excessive buffer overrun). Under shca_fabric_lock.
 */
void shca_trap_port_errors(struct shca_phys_port *port, enum shca_trap_kind kind)
{
	struct ib_mad_notice_attr *notice = shca_trap_raise(port->end, kind);

	if (!notice)
		return;

	notice->details.ntc_129_131.lid = notice->issuer_lid;
	notice->details.ntc_129_131.port_num = port->num;
}

/* Raises trap 256: @smp had a bad M_Key. Under shca_fabric_lock. */
void shca_trap_bad_mkey(struct shca_end_port *end, const struct ib_smp *smp, u16 slid)
{
	struct ib_mad_notice_attr *notice = shca_trap_raise(end, SHCA_TRAP_MKEY);
	typeof(notice->details.ntc_256) details = {
		.lid = cpu_to_be16(slid), .method = smp->method, .attr_id = smp->attr_id,
		.attr_mod = smp->attr_mod, .mkey = smp->mkey,
	};

	if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE) {
		u8 hops = min_t(u8, smp->hop_cnt, sizeof(details.dr_rtn_path));

		details.dr_slid = smp->dr_slid;
		details.dr_trunc_hop = IB_NOTICE_TRAP_DR_NOTICE | hops |
				       (hops < smp->hop_cnt ? IB_NOTICE_TRAP_DR_TRUNC : 0);
		memcpy(details.dr_rtn_path, smp->return_path + 1, hops);
	}
	if (notice)
		notice->details.ntc_256 = details;
}

static void shca_trap_describe_at_end(struct ib_mad_notice_attr *notice,
				      const struct shca_burst *burst, u32 key)
{
	const struct shca_origin *origin = burst->origin;

	notice->details.ntc_257_258 = (typeof(notice->details.ntc_257_258)){
		.lid1 = cpu_to_be16(origin->route.slid),
		.lid2 = cpu_to_be16(origin->route.dlid),
		.key = cpu_to_be32(key),
		.sl_qp1 = cpu_to_be32((u32)origin->route.sl << 28 | burst->hdr.src_qpn),
		.qp2 = cpu_to_be32(burst->hdr.dest_qpn),
		.gid1 = origin->sgid,
		.gid2 = origin->dgid,
	};
}

static void shca_trap_describe_at_switch(struct ib_mad_notice_attr *notice,
					 const struct shca_burst *burst, u8 port_num)
{
	const struct shca_origin *origin = burst->origin;
	const struct shca_switch_pkey_notice details = {
		.valid = cpu_to_be16(SHCA_NOTICE_LOCAL_FIELDS |
				     (origin->route.global ? SHCA_NOTICE_GIDS : 0)),
		.slid = cpu_to_be16(origin->route.slid),
		.dlid = cpu_to_be16(origin->route.dlid),
		.pkey = cpu_to_be16(burst->hdr.pkey),
		.sl_src_qpn = cpu_to_be32((u32)origin->route.sl << 28 | burst->hdr.src_qpn),
		.dest_qpn = cpu_to_be32(burst->hdr.dest_qpn),
		.sgid = origin->sgid,
		.dgid = origin->dgid,
		.switch_lid = notice->issuer_lid,
		.port_num = port_num,
	};

	memcpy(notice->details.raw_data.details, &details, sizeof(details));
}

/*
 * Raises trap 257 (bad P_Key), 258 (bad Q_Key) or 259 (bad P_Key at a switch port). Multicast
 * raises no trap, because a limited member's packet rightly reaches the other limited members of
 * its group, which must drop it.
 */
void shca_trap_bad_key(struct shca_phys_port *port, enum shca_trap_kind kind,
		       const struct shca_burst *burst)
{
	struct ib_mad_notice_attr *notice;

	if (test_bit(kind, &port->end->traps.pending) ||
	    shca_lid_is_multicast(burst->origin->route.dlid))
		return;

	spin_lock(&shca_fabric_lock);
	notice = shca_trap_raise(port->end, kind);
	if (notice && kind == SHCA_TRAP_SWITCH_PKEY)
		shca_trap_describe_at_switch(notice, burst, port->num);
	else if (notice)
		shca_trap_describe_at_end(notice, burst, kind == SHCA_TRAP_PKEY ? burst->hdr.pkey :
					  burst->hdr.qkey);
	spin_unlock(&shca_fabric_lock);
}

/*
 * Handles a TrapRepress. Only the low half of the TID is compared, since the subnet manager's
 * kernel may rewrite the high half.
 */
void shca_trap_repress(struct shca_end_port *end, __be64 tid)
{
	for (int kind = 0; kind < SHCA_NUM_TRAPS; kind++)
		if (end->traps.tids[kind] == lower_32_bits(be64_to_cpu(tid)))
			clear_bit(kind, &end->traps.pending);
}

/* Sends one trap that is due. Returns false if there is none. */
static bool shca_trap_send_next(struct shca_end_port *end)
{
	struct shca_traps *traps = &end->traps;
	struct ib_smp smp = {
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
		.class_version = SHCA_SMP_VERSION,
		.method = IB_MGMT_METHOD_TRAP,
		.attr_id = IB_SMP_ATTR_NOTICE,
	};
	struct shca_own_mad mad;
	unsigned long due;

	spin_lock(&shca_fabric_lock);
	due = end->address.sm_lid ? traps->pending & ~traps->sent : 0;
	if (due) {
		__set_bit(__ffs(due), &traps->sent);
		smp.tid = cpu_to_be64(traps->tids[__ffs(due)]);
		memcpy(smp.data, &traps->notices[__ffs(due)], sizeof(smp.data));
		shca_smp_init(&mad, &smp, end->address.lid, end->address.sm_lid);
	}
	spin_unlock(&shca_fabric_lock);

	if (due)
		end->phys->node->ops->send(end, &mad.burst);
	return due;
}

void shca_traps_send(struct shca_end_port *end, bool again)
{
	if (again) {
		spin_lock(&shca_fabric_lock);
		end->traps.sent = 0;
		spin_unlock(&shca_fabric_lock);
	}

	for (int i = 0; i < SHCA_NUM_TRAPS && shca_trap_send_next(end); i++)
		if (!hrtimer_is_queued(&end->traps.timer))
			hrtimer_start(&end->traps.timer, REPEAT_NS, HRTIMER_MODE_REL_SOFT);
}
