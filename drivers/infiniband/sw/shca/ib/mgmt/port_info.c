// SPDX-License-Identifier: GPL-2.0
#include <linux/bitfield.h>

#include "ib/mgmt/agents.h"
#include "ib/mgmt/port_info.h"
#include "ib/node.h"

/* The speeds are divided among three fields: LinkSpeed, LinkSpeedExt and LinkSpeedExt2. */
#define BASE_SPEEDS	GENMASK(SHCA_QDR, SHCA_SDR)
#define EXT_SPEEDS	GENMASK(SHCA_NDR, SHCA_FDR)
#define EXT2_SPEEDS	BIT(SHCA_XDR)

/*
 * In a Set of LinkWidthEnabled or of a LinkSpeed*Enabled field, 0 means no change, and all ones
 * means all that is supported. NO_EXT_SPEED in LinkSpeedExtEnabled disables the extended speeds.
 */
#define NO_EXT_SPEED	30

struct port_info {
	struct ib_port_info base;
	struct shca_port_info_tail tail;
};

u16 shca_capabilities2(const struct shca_node *node)
{
	u8 speeds = node->supported.speeds;

	return IB_PORT_EX_PORT_INFO_EX_SUP |
	       (node->supported.widths & IB_WIDTH_2X ? IB_PORT_LINK_WIDTH_2X_SUP : 0) |
	       (speeds & BIT(SHCA_HDR) ? IB_PORT_LINK_SPEED_HDR_SUP : 0) |
	       (speeds & BIT(SHCA_NDR) ? SHCA_CAP2_NDR : 0) |
	       (speeds & BIT(SHCA_XDR) ? SHCA_CAP2_EXT2_SPEEDS | SHCA_CAP2_XDR : 0);
}

u32 shca_capabilities(const struct shca_end_port *end)
{
	u32 mask = IB_PORT_TRAP_SUP | IB_PORT_SL_MAP_SUP | IB_PORT_SYS_IMAGE_GUID_SUP |
		   IB_PORT_CAP_MASK2_SUP | IB_PORT_DR_NOTICE_SUP;
	const struct shca_node *node = end->phys->node;

	if (node->supported.speeds & EXT_SPEEDS)
		mask |= IB_PORT_EXTENDED_SPEEDS_SUP;
	if (shca_is_switch(node))
		mask |= IB_PORT_PKEY_SW_EXT_PORT_TRAP_SUP;
	else
		mask |= IB_PORT_CLIENT_REG_SUP;
	if (shca_is_device(node))
		mask |= IB_PORT_CAP_MASK_NOTICE_SUP | IB_PORT_OTHER_LOCAL_CHANGES_SUP |
			IB_PORT_AUTO_MIGR_SUP;
	return mask | end->capabilities;
}

u8 shca_vl_cap_code(u8 data_vls)
{
	return order_base_2(data_vls) + 1;
}

u16 shca_violations(const struct shca_end_port *end, enum shca_stat stat)
{
	u64 zero = stat == SHCA_DROP_BAD_PKEY ? end->address.bad_pkeys_zero :
						end->address.bad_qkeys_zero;

	return min_t(u64, shca_stats_read(end->port.stats, stat) - zero, U16_MAX);
}

static bool shca_port_info_has_link(const struct shca_phys_port *port)
{
	return port->num && shca_link_is_up(port);
}

u8 shca_active_width(const struct shca_phys_port *port)
{
	return shca_port_info_has_link(port) ? port->link.width :
	       shca_best_width(port->node->supported.widths);
}

enum shca_speed shca_active_speed(const struct shca_phys_port *port)
{
	return shca_port_info_has_link(port) ? port->link.speed :
	       shca_best_speed(port->node->supported.speeds);
}

static u8 shca_port_info_nibbles(u8 high, u8 low)
{
	return FIELD_PREP(SHCA_HIGH, high) | FIELD_PREP(SHCA_LOW, low);
}

static void shca_port_info_get_address(const struct shca_end_port *end, struct port_info *info)
{
	const struct shca_address *address = &end->address;
	struct ib_port_info *base = &info->base;

	base->mkey = end->mkey.value;
	base->gid_prefix = address->prefix;
	base->lid = cpu_to_be16(end->address.lid);
	base->sm_lid = cpu_to_be16(address->sm_lid);
	base->cap_mask = cpu_to_be32(shca_capabilities(end));
	base->mkey_lease_period = cpu_to_be16(end->mkey.lease_seconds);
	base->mkeyprot_resv_lmc = FIELD_PREP(SHCA_MKEY_PROTECTION, end->mkey.protection) |
				  address->lmc;
	base->neighbormtu_mastersmsl |= address->sm_sl;
	base->mkey_violations = cpu_to_be16(end->mkey.violations);
	base->pkey_violations = cpu_to_be16(shca_violations(end, SHCA_DROP_BAD_PKEY));
	base->qkey_violations = cpu_to_be16(shca_violations(end, SHCA_DROP_BAD_QKEY));
	base->guid_cap = SHCA_GUID_TABLE_LEN;
	base->clientrereg_resv_subnetto = address->subnet_timeout;
	base->resv_resptimevalue = SHCA_RESPONSE_TIME;
	info->tail.cap_mask2 = cpu_to_be16(shca_capabilities2(end->phys->node));
}

static void shca_port_info_get_link(const struct shca_phys_port *port, struct port_info *info)
{
	u8 supported = port->node->supported.speeds, enabled = port->link.enabled.speeds;
	enum shca_speed speed = shca_active_speed(port);
	struct ib_port_info *base = &info->base;

	base->link_width_enabled = port->link.enabled.widths;
	base->link_width_supported = port->node->supported.widths;
	base->link_width_active = shca_active_width(port);

	/* At an extended speed, the older fields show the highest speed that they can express. */
	base->linkspeed_portstate = shca_port_info_nibbles(supported & BASE_SPEEDS,
							   port->link.state);
	base->linkspeedactive_enabled = shca_port_info_nibbles(BIT(min_t(u8, speed, SHCA_QDR)),
							       enabled & BASE_SPEEDS);
	info->tail.ext_active_supported =
		shca_port_info_nibbles(FIELD_GET(EXT_SPEEDS, BIT(min_t(u8, speed, SHCA_NDR))),
				       FIELD_GET(EXT_SPEEDS, supported));
	info->tail.ext_enabled = FIELD_GET(EXT_SPEEDS, enabled);
	base->resv = FIELD_PREP(SHCA_EXT2_ACTIVE, speed == SHCA_XDR) |
		     FIELD_PREP(SHCA_EXT2_SUPPORTED, FIELD_GET(EXT2_SPEEDS, supported)) |
		     FIELD_PREP(SHCA_EXT2_ENABLED, FIELD_GET(EXT2_SPEEDS, enabled));

	base->portphysstate_linkdown = shca_port_info_nibbles(shca_phys_state(port),
							      IB_PORT_PHYS_STATE_POLLING);
	base->neighbormtu_mastersmsl = shca_port_info_nibbles(port->config.mtu, 0);
	base->vlcap_inittype = shca_port_info_nibbles(shca_vl_cap_code(SHCA_DATA_VLS), 0);
	base->vl_high_limit = port->egress.arbiter.high_limit;
	base->vl_arb_high_cap = SHCA_ARBITER_ENTRIES;
	base->vl_arb_low_cap = SHCA_ARBITER_ENTRIES;
	base->inittypereply_mtucap = IB_MTU_4096;
	base->vlstallcnt_hoqlife = port->config.stall_hoq;
	base->operationalvl_pei_peo_fpi_fpo =
		shca_port_info_nibbles(shca_vl_cap_code(port->config.data_vls),
				       (port->config.enforcing & BIT(SHCA_RX) ?
					SHCA_ENFORCE_INBOUND : 0) |
				       (port->config.enforcing & BIT(SHCA_TX) ?
					SHCA_ENFORCE_OUTBOUND : 0));
	base->localphyerrors_overrunerrors = port->errors.thresholds;
}

void shca_port_info_get(const struct shca_phys_port *port, u8 in_port, void *data)
{
	struct port_info info = { .base.local_port_num = in_port };

	shca_port_info_get_link(port, &info);
	if (port == port->end->phys)
		shca_port_info_get_address(port->end, &info);

	/*
	 * A link restart is delayed until the response to the Set has left. Report the state that
	 * the port will have once the link is down.
	 */
	if (port->link.restart_due) {
		u8p_replace_bits(&info.base.linkspeed_portstate, IB_PORT_DOWN, SHCA_LOW);
		u8p_replace_bits(&info.base.portphysstate_linkdown,
				 port->link.disabled ? IB_PORT_PHYS_STATE_DISABLED :
						  IB_PORT_PHYS_STATE_POLLING, SHCA_HIGH);
	}

	memcpy(data, &info.base, SHCA_PORT_INFO_TAIL_AT);
	memcpy(data + SHCA_PORT_INFO_TAIL_AT, &info.tail, sizeof(info.tail));
}

/*
 * Applies @value, a PortInfo "Enabled" field, to the bits of *@enabled that the mask @field covers.
 * 0 changes nothing, and @all enables all that is supported. Returns false if @value asks for more
 * than @supported.
 */
static bool shca_port_info_enable(u8 *enabled, u8 supported, u8 field, u8 value, u8 all)
{
	u32 wanted = value == all ? supported & field : value << __ffs(field);

	if (wanted & ~(supported & field))
		return false;
	if (value)
		*enabled = (*enabled & ~field) | wanted;
	return true;
}

static bool shca_port_info_read_enabled(const struct shca_node *node, const struct port_info *info,
					struct shca_abilities *enabled)
{
	u8 ext = FIELD_GET(SHCA_EXT_ENABLED, info->tail.ext_enabled);
	u8 speeds = node->supported.speeds;

	if (ext == NO_EXT_SPEED) {
		enabled->speeds &= ~EXT_SPEEDS;
		ext = 0;
	}
	return shca_port_info_enable(&enabled->widths, node->supported.widths, U8_MAX,
				     info->base.link_width_enabled, U8_MAX) &&
	       shca_port_info_enable(&enabled->speeds, speeds, BASE_SPEEDS,
				     info->base.linkspeedactive_enabled & SHCA_LOW, SHCA_LOW) &&
	       shca_port_info_enable(&enabled->speeds, speeds, EXT_SPEEDS, ext, SHCA_EXT_ENABLED) &&
	       shca_port_info_enable(&enabled->speeds, speeds, EXT2_SPEEDS,
				     info->base.resv & SHCA_EXT2_ENABLED, SHCA_EXT2_ENABLED);
}

/*
 * Returns whether a Set may change PortState to @state. Setting Armed or Active again is allowed,
 * since the subnet manager repeats a request whose response was lost.
 */
static bool shca_port_info_may_enter(const struct shca_phys_port *port, u8 state)
{
	if (state == IB_PORT_ARMED || state == IB_PORT_ACTIVE)
		return port->link.state == state - 1 || port->link.state == state;
	return state == IB_PORT_NOP || state == IB_PORT_DOWN;
}

static bool shca_port_info_link_ok(const struct shca_phys_port *port,
				   const struct ib_port_info *base)
{
	u8 phys_state = FIELD_GET(SHCA_HIGH, base->portphysstate_linkdown);
	u8 when_down = FIELD_GET(SHCA_LOW, base->portphysstate_linkdown);

	return shca_port_info_may_enter(port, base->linkspeed_portstate & SHCA_LOW) &&
	       (!phys_state || phys_state == IB_PORT_PHYS_STATE_POLLING ||
		phys_state == IB_PORT_PHYS_STATE_DISABLED) &&
	       (!when_down || when_down == IB_PORT_PHYS_STATE_POLLING) &&
	       FIELD_GET(SHCA_HIGH, base->neighbormtu_mastersmsl) <= IB_MTU_4096 &&
	       FIELD_GET(SHCA_HIGH, base->operationalvl_pei_peo_fpi_fpo) <=
	       shca_vl_cap_code(SHCA_DATA_VLS);
}

static bool shca_port_info_address_ok(const struct shca_node *node, const struct ib_port_info *base)
{
	u8 lmc = base->mkeyprot_resv_lmc & SHCA_LMC;
	u16 lid = be16_to_cpu(base->lid);

	return lid < SHCA_FIRST_MLID && be16_to_cpu(base->sm_lid) < SHCA_FIRST_MLID &&
	       (shca_is_switch(node) || IS_ALIGNED(lid, BIT(lmc)));
}

static void shca_port_info_set_violations(struct shca_end_port *end, enum shca_stat stat, u64 *zero,
					  __be16 value)
{
	*zero = shca_stats_read(end->port.stats, stat) - be16_to_cpu(value);
}

static void shca_port_info_set_address(struct shca_end_port *end, const struct ib_port_info *base)
{
	u8 lmc = shca_is_switch(end->phys->node) ? 0 : base->mkeyprot_resv_lmc & SHCA_LMC;
	u16 lid = be16_to_cpu(base->lid), sm_lid = be16_to_cpu(base->sm_lid);
	u8 sm_sl = base->neighbormtu_mastersmsl & SHCA_LOW;
	struct shca_address *address = &end->address;
	u32 events = 0;

	events |= lid != end->address.lid || lmc != address->lmc ? SHCA_END_LID_CHANGE : 0;
	events |= sm_lid != address->sm_lid || sm_sl != address->sm_sl ? SHCA_END_SM_CHANGE : 0;
	events |= base->gid_prefix != address->prefix ? SHCA_END_GID_CHANGE : 0;
	events |= base->clientrereg_resv_subnetto & SHCA_REREGISTER ? SHCA_END_REREGISTER : 0;

	WRITE_ONCE(address->prefix, base->gid_prefix);
	WRITE_ONCE(end->address.lid, lid);
	WRITE_ONCE(end->address.lmc_mask, BIT(lmc) - 1);
	address->lmc = lmc;
	WRITE_ONCE(address->sm_lid, sm_lid);
	address->sm_sl = sm_sl;
	address->subnet_timeout = base->clientrereg_resv_subnetto & SHCA_SUBNET_TIMEOUT;
	end->mkey.value = base->mkey;
	end->mkey.protection = FIELD_GET(SHCA_MKEY_PROTECTION, base->mkeyprot_resv_lmc);
	end->mkey.lease_seconds = be16_to_cpu(base->mkey_lease_period);
	end->mkey.violations = be16_to_cpu(base->mkey_violations);
	shca_port_info_set_violations(end, SHCA_DROP_BAD_PKEY, &address->bad_pkeys_zero,
				      base->pkey_violations);
	shca_port_info_set_violations(end, SHCA_DROP_BAD_QKEY, &address->bad_qkeys_zero,
				      base->qkey_violations);

	/* With a new subnet manager, resend the pending traps at once. */
	shca_end_post(end, events & SHCA_END_SM_CHANGE ? events | SHCA_END_REPEAT : events);
}

static void shca_port_info_set_vls(struct shca_phys_port *port, const struct ib_port_info *base)
{
	u8 field = base->operationalvl_pei_peo_fpi_fpo, code = FIELD_GET(SHCA_HIGH, field);

	if (code)
		WRITE_ONCE(port->config.data_vls, min_t(u8, BIT(code - 1), SHCA_DATA_VLS));
	if (shca_is_switch(port->node))
		WRITE_ONCE(port->config.enforcing,
			   (field & SHCA_ENFORCE_INBOUND ? BIT(SHCA_RX) : 0) |
			   (field & SHCA_ENFORCE_OUTBOUND ? BIT(SHCA_TX) : 0));
	WRITE_ONCE(port->config.stall_hoq, base->vlstallcnt_hoqlife);

	spin_lock(&port->egress.lock);
	port->egress.arbiter.high_limit = base->vl_high_limit;
	spin_unlock(&port->egress.lock);
	shca_egress_post(&port->egress, SHCA_EGRESS_WORK);
}

static void shca_port_info_set_link(struct shca_phys_port *port, const struct ib_port_info *base,
				    bool in_use)
{
	u8 phys_state = FIELD_GET(SHCA_HIGH, base->portphysstate_linkdown);
	u8 mtu = FIELD_GET(SHCA_HIGH, base->neighbormtu_mastersmsl);
	u8 state = base->linkspeed_portstate & SHCA_LOW;

	if (mtu)
		WRITE_ONCE(port->config.mtu, mtu);
	if (port == port->end->phys)
		WRITE_ONCE(port->end->port.mtu, ib_mtu_enum_to_int(port->config.mtu));
	if (phys_state)
		port->link.disabled = phys_state == IB_PORT_PHYS_STATE_DISABLED;
	WRITE_ONCE(port->errors.thresholds, base->localphyerrors_overrunerrors);
	shca_port_info_set_vls(port, base);

	/*
	 * A Set of PortState Down or of PortPhysicalState restarts the link. So does any Set while
	 * the link is down, because more widths or speeds may be enabled now.
	 */
	if (shca_link_is_up(port) && !phys_state && state != IB_PORT_DOWN)
		shca_link_set_state(port, state ?: port->link.state);
	else if (shca_link_is_up(port) && in_use)
		shca_phys_port_restart_soon(port);
	else
		shca_link_restart(port);
}

bool shca_port_info_set(struct shca_phys_port *port, const void *data, bool in_use)
{
	bool has_address = port == port->end->phys;
	struct shca_abilities enabled = port->link.enabled;
	struct port_info info;

	memcpy(&info.base, data, SHCA_PORT_INFO_TAIL_AT);
	memcpy(&info.tail, data + SHCA_PORT_INFO_TAIL_AT, sizeof(info.tail));
	if (port->num && !(shca_port_info_link_ok(port, &info.base) &&
			   shca_port_info_read_enabled(port->node, &info, &enabled)))
		return false;
	if (has_address && !shca_port_info_address_ok(port->node, &info.base))
		return false;

	if (has_address)
		shca_port_info_set_address(port->end, &info.base);
	if (port->num) {
		port->link.enabled = enabled;
		shca_port_info_set_link(port, &info.base, in_use);
	}
	return true;
}
