// SPDX-License-Identifier: GPL-2.0
/* The congestion control agent. Credit starvation is not implemented, so its settings read as 0. */
#include <linux/bitfield.h>

#include "ib/mgmt/agents.h"
#include "ib/node.h"
#include "ib/topo/switch.h"

static bool shca_cca_is_set(const struct shca_congestion_mad *mad)
{
	return mad->hdr.method == IB_MGMT_METHOD_SET;
}

static u16 shca_cca_put(struct shca_congestion_mad *mad, const void *value, size_t len)
{
	memcpy_and_pad(mad->data, sizeof(mad->data), value, len, 0);
	return 0;
}

/* Gets or sets CongestionKeyInfo, which holds the CC_Key. Under shca_fabric_lock. */
static u16 shca_cca_key_info(struct shca_key *key, struct shca_congestion_mad *mad)
{
	struct shca_congestion_key_info info;

	memcpy(&info, mad->data, sizeof(info));
	if (shca_cca_is_set(mad))
		*key = (struct shca_key){
			.value = info.key,
			.protection = be16_to_cpu(info.protection) & SHCA_KEY_PROTECTED ?
				      SHCA_PROTECTION_REFUSES : 0,
			.lease_seconds = be16_to_cpu(info.lease_seconds),
			.violations = be16_to_cpu(info.violations),
		};

	info = (struct shca_congestion_key_info){
		key->value, cpu_to_be16(key->protection ? SHCA_KEY_PROTECTED : 0),
		cpu_to_be16(key->lease_seconds), cpu_to_be16(key->violations),
	};
	return shca_cca_put(mad, &info, sizeof(info));
}

/* Reading a congestion log resets its count of events. */
static u16 shca_cca_switch_log(struct shca_switch *sw, struct shca_congestion_mad *mad)
{
	spin_lock(&sw->log_lock);
	memcpy_and_pad(mad->all, sizeof(mad->all), &sw->log, sizeof(sw->log), 0);
	sw->log.events = 0;
	memset(sw->log.ports, 0, sizeof(sw->log.ports));
	spin_unlock(&sw->log_lock);

	mad->switch_log.type = SHCA_SWITCH_LOG;
	mad->switch_log.time = shca_congestion_time(ktime_get_ns());
	return 0;
}

static u16 shca_cca_adapter_log(struct shca_adapter_log *log, struct shca_congestion_mad *mad)
{
	memcpy_and_pad(mad->all, sizeof(mad->all), log, sizeof(*log), 0);
	log->events = 0;
	log->sls = 0;

	mad->adapter_log.type = SHCA_ADAPTER_LOG;
	mad->adapter_log.time = shca_congestion_time(ktime_get_ns());
	return 0;
}

/* Applies SwitchCongestionSetting. Under shca_fabric_lock. */
static void shca_cca_set_switch(struct shca_switch *sw, struct shca_switch_setting *given)
{
	struct shca_switch_setting *kept = &sw->congestion;
	u32 valid = be32_to_cpu(given->valid);
	struct shca_phys_port *port;

	kept->valid |= given->valid & cpu_to_be32(SHCA_VICTIMS_VALID | SHCA_THRESHOLD_VALID |
						  SHCA_MARKING_RATE_VALID);
	if (valid & SHCA_VICTIMS_VALID)
		memcpy(kept->victims, given->victims, sizeof(kept->victims));
	if (valid & SHCA_THRESHOLD_VALID) {
		kept->threshold = given->threshold & SHCA_HIGH;
		kept->min_blocks = given->min_blocks;
	}
	if (valid & SHCA_MARKING_RATE_VALID)
		kept->marking_rate = given->marking_rate;

	shca_for_each_port(port, &sw->node) {
		struct shca_marking *marking = &port->marking;

		WRITE_ONCE(marking->as_victim, *shca_port_mask_byte(kept->victims, port->num) &
					       BIT(port->num % BITS_PER_BYTE));
		if (valid & SHCA_THRESHOLD_VALID) {
			WRITE_ONCE(marking->threshold, FIELD_GET(SHCA_HIGH, kept->threshold));
			WRITE_ONCE(marking->min_blocks, kept->min_blocks);
		}
		if (valid & SHCA_MARKING_RATE_VALID)
			WRITE_ONCE(marking->marking_rate, be16_to_cpu(kept->marking_rate));
	}
}

/* Gets or sets a block of SwitchPortCongestionSetting. Under shca_fabric_lock. */
static u16 shca_cca_port_settings(struct shca_node *node, struct shca_congestion_mad *mad)
{
	struct shca_port_setting *settings = (void *)mad->data;
	u32 block = be32_to_cpu(mad->hdr.attr_mod);

	if (block > node->num_ports / SHCA_PORT_SETTINGS_PER_BLOCK)
		return SHCA_MAD_INVALID;

	for (int i = 0; i < SHCA_PORT_SETTINGS_PER_BLOCK; i++) {
		u32 num = block * SHCA_PORT_SETTINGS_PER_BLOCK + i;
		struct shca_port_setting given = settings[i];
		struct shca_marking *marking;

		settings[i] = (struct shca_port_setting){};
		if (!num || num > node->num_ports)
			continue;

		marking = &node->ports[num].marking;
		if (shca_cca_is_set(mad) && (given.threshold & SHCA_PORT_SETTING_VALID) &&
		    !(given.threshold & SHCA_PORT_SETTING_STARVES)) {
			WRITE_ONCE(marking->threshold, given.threshold & SHCA_LOW);
			WRITE_ONCE(marking->min_blocks, given.min_blocks);
			WRITE_ONCE(marking->marking_rate, be16_to_cpu(given.marking_rate));
		}
		settings[i] = (struct shca_port_setting){
			SHCA_PORT_SETTING_VALID | marking->threshold, marking->min_blocks,
			cpu_to_be16(marking->marking_rate),
		};
	}
	return 0;
}

static u16 shca_cca_switch_attribute(struct shca_switch *sw, struct shca_congestion_mad *mad)
{
	switch (mad->hdr.attr_id) {
	case SHCA_CC_LOG:
		return shca_cca_is_set(mad) ? SHCA_MAD_UNSUPPORTED : shca_cca_switch_log(sw, mad);
	case SHCA_CC_SWITCH_SETTING:
		if (shca_cca_is_set(mad))
			shca_cca_set_switch(sw, (void *)mad->data);
		return shca_cca_put(mad, &sw->congestion, sizeof(sw->congestion));
	case SHCA_CC_PORT_SETTINGS:
		return shca_cca_port_settings(&sw->node, mad);
	default:
		return SHCA_MAD_UNSUPPORTED;
	}
}

/* Gets or sets CACongestionSetting. Under the lock of the port's struct shca_throttles. */
static u16 shca_cca_adapter_setting(struct shca_adapter_setting *kept,
				    struct shca_congestion_mad *mad)
{
	const struct shca_adapter_setting *given = (void *)mad->data;

	if (shca_cca_is_set(mad)) {
		kept->control = given->control & cpu_to_be16(SHCA_THROTTLE_BY_SL);
		kept->valid |= given->valid;
		for (int sl = 0; sl < SHCA_NUM_SLS; sl++)
			if (be16_to_cpu(given->valid) & BIT(sl))
				kept->sls[sl] = given->sls[sl];
	}
	return shca_cca_put(mad, kept, sizeof(*kept));
}

/* Gets or sets a block of CongestionControlTable. Under end->throttles.lock. */
static u16 shca_cca_cc_table(struct shca_end_port *end, struct shca_congestion_mad *mad)
{
	struct shca_throttles *throttles = &end->throttles;
	u32 number = be32_to_cpu(mad->hdr.attr_mod);
	struct shca_cct_block block;
	__be16 *cct_entries;

	memcpy(&block, mad->data, sizeof(block));
	if (number >= SHCA_CCT_BLOCKS ||
	    (shca_cca_is_set(mad) && be16_to_cpu(block.last_index) >= ARRAY_SIZE(throttles->table)))
		return SHCA_MAD_INVALID;

	cct_entries = throttles->table + number * SHCA_CCT_PER_BLOCK;
	if (shca_cca_is_set(mad)) {
		memcpy(cct_entries, block.cct_entries, sizeof(block.cct_entries));
		throttles->last_index = be16_to_cpu(block.last_index);
		WRITE_ONCE(end->port.throttling, throttles->last_index || throttles->table[0]);
	}

	block = (struct shca_cct_block){ cpu_to_be16(throttles->last_index) };
	memcpy(block.cct_entries, cct_entries, sizeof(block.cct_entries));
	return shca_cca_put(mad, &block, sizeof(block));
}

static u16 shca_cca_adapter_attribute(struct shca_end_port *end, struct shca_congestion_mad *mad)
{
	struct shca_throttles *throttles = &end->throttles;
	u16 status = SHCA_MAD_UNSUPPORTED;

	spin_lock(&throttles->lock);
	if (mad->hdr.attr_id == SHCA_CC_LOG && !shca_cca_is_set(mad))
		status = shca_cca_adapter_log(&throttles->log, mad);
	else if (mad->hdr.attr_id == SHCA_CC_ADAPTER_SETTING)
		status = shca_cca_adapter_setting(&throttles->setting, mad);
	else if (mad->hdr.attr_id == SHCA_CC_TABLE)
		status = shca_cca_cc_table(end, mad);
	spin_unlock(&throttles->lock);
	return status;
}

static u16 shca_cca_attribute(struct shca_end_port *end, struct shca_congestion_mad *mad)
{
	struct shca_node *node = end->phys->node;
	const struct shca_congestion_info info = {
		.table_blocks = shca_is_adapter(node) ? SHCA_CCT_BLOCKS : 0,
	};
	__be32 time = shca_congestion_time(ktime_get_ns());

	switch (mad->hdr.attr_id) {
	case IB_MGMT_CLASSPORTINFO_ATTR_ID:
		return shca_class_port_info(&mad->hdr, 0, mad->data, sizeof(mad->data));
	case SHCA_CC_INFO:
		return shca_cca_is_set(mad) ? SHCA_MAD_UNSUPPORTED :
		       shca_cca_put(mad, &info, sizeof(info));
	case SHCA_CC_KEY_INFO:
		return shca_cca_key_info(&end->congestion_key, mad);
	case SHCA_CC_TIME:
		return shca_cca_is_set(mad) ? SHCA_MAD_UNSUPPORTED :
		       shca_cca_put(mad, &time, sizeof(time));
	default:
		if (shca_is_switch(node))
			return shca_cca_switch_attribute(to_switch(node), mad);
		return shca_is_adapter(node) ? shca_cca_adapter_attribute(end, mad) :
		       SHCA_MAD_UNSUPPORTED;
	}
}

int shca_cca(struct shca_phys_port *in, struct shca_congestion_mad *mad)
{
	const struct ib_mad_hdr *hdr = &mad->hdr;
	int result = SHCA_MAD_CONSUMED;

	if (!shca_is_get_or_set(hdr->method))
		return SHCA_MAD_PASSED;
	if (hdr->base_version != IB_MGMT_BASE_VERSION || hdr->class_version != SHCA_CCA_VERSION)
		return shca_answer_mad(mad, IB_MGMT_MAD_STATUS_BAD_VERSION);

	spin_lock_bh(&shca_fabric_lock);
	if (shca_key_allows(&in->end->congestion_key, mad->key, hdr->method))
		result = shca_answer_mad(mad, shca_cca_attribute(in->end, mad));
	spin_unlock_bh(&shca_fabric_lock);
	return result;
}
