// SPDX-License-Identifier: GPL-2.0
/* The congestion control agent. There is no credit starvation, so its settings read as 0. */
#include <linux/bitfield.h>

#include "ib/mgmt/agents.h"
#include "ib/node.h"
#include "ib/topo/switch.h"

static bool is_set(const struct shca_congestion_mad *mad)
{
	return mad->hdr.method == IB_MGMT_METHOD_SET;
}

static u16 put(struct shca_congestion_mad *mad, const void *value, size_t len)
{
	memcpy_and_pad(mad->data, sizeof(mad->data), value, len, 0);
	return 0;
}

static u16 key_info(struct shca_key *key, struct shca_congestion_mad *mad)
{
	struct shca_congestion_key_info info;

	memcpy(&info, mad->data, sizeof(info));
	if (is_set(mad))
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
	return put(mad, &info, sizeof(info));
}

/* A log counts its events since it was last read. */
static u16 switch_log(struct shca_switch *sw, struct shca_congestion_mad *mad)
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

static u16 adapter_log(struct shca_adapter_log *log, struct shca_congestion_mad *mad)
{
	memcpy_and_pad(mad->all, sizeof(mad->all), log, sizeof(*log), 0);
	log->events = 0;
	log->levels = 0;

	mad->adapter_log.type = SHCA_ADAPTER_LOG;
	mad->adapter_log.time = shca_congestion_time(ktime_get_ns());
	return 0;
}

static void set_switch(struct shca_switch *sw, struct shca_switch_setting *given)
{
	struct shca_switch_setting *kept = &sw->congestion;
	u32 valid = be32_to_cpu(given->valid);
	struct shca_ibport *port;

	kept->valid |= given->valid &
		       cpu_to_be32(SHCA_VICTIMS_VALID | SHCA_THRESHOLD_VALID | SHCA_GAP_VALID);
	if (valid & SHCA_VICTIMS_VALID)
		memcpy(kept->victims, given->victims, sizeof(kept->victims));
	if (valid & SHCA_THRESHOLD_VALID) {
		kept->threshold = given->threshold & SHCA_HIGH;
		kept->min_blocks = given->min_blocks;
	}
	if (valid & SHCA_GAP_VALID)
		kept->gap = given->gap;

	shca_for_each_port(port, &sw->node) {
		struct shca_marking *marking = &port->marking;

		WRITE_ONCE(marking->as_victim, *shca_port_mask_byte(kept->victims, port->num) &
					       BIT(port->num % BITS_PER_BYTE));
		if (valid & SHCA_THRESHOLD_VALID) {
			WRITE_ONCE(marking->threshold, FIELD_GET(SHCA_HIGH, kept->threshold));
			WRITE_ONCE(marking->min_blocks, kept->min_blocks);
		}
		if (valid & SHCA_GAP_VALID)
			WRITE_ONCE(marking->gap, be16_to_cpu(kept->gap));
	}
}

static u16 port_settings(struct shca_node *node, struct shca_congestion_mad *mad)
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
		if (is_set(mad) && (given.threshold & SHCA_PORT_SETTING_VALID) &&
		    !(given.threshold & SHCA_PORT_SETTING_STARVES)) {
			WRITE_ONCE(marking->threshold, given.threshold & SHCA_LOW);
			WRITE_ONCE(marking->min_blocks, given.min_blocks);
			WRITE_ONCE(marking->gap, be16_to_cpu(given.gap));
		}
		settings[i] = (struct shca_port_setting){
			SHCA_PORT_SETTING_VALID | marking->threshold, marking->min_blocks,
			cpu_to_be16(marking->gap),
		};
	}
	return 0;
}

static u16 switch_attribute(struct shca_switch *sw, struct shca_congestion_mad *mad)
{
	switch (mad->hdr.attr_id) {
	case SHCA_CC_LOG:
		return is_set(mad) ? SHCA_MAD_UNSUPPORTED : switch_log(sw, mad);
	case SHCA_CC_SWITCH_SETTING:
		if (is_set(mad))
			set_switch(sw, (void *)mad->data);
		return put(mad, &sw->congestion, sizeof(sw->congestion));
	case SHCA_CC_PORT_SETTINGS:
		return port_settings(&sw->node, mad);
	default:
		return SHCA_MAD_UNSUPPORTED;
	}
}

static u16 adapter_setting(struct shca_adapter_setting *kept, struct shca_congestion_mad *mad)
{
	const struct shca_adapter_setting *given = (void *)mad->data;

	if (is_set(mad)) {
		kept->control = given->control & cpu_to_be16(SHCA_THROTTLE_BY_LEVEL);
		kept->valid |= given->valid;
		for (int level = 0; level < SHCA_NUM_LEVELS; level++)
			if (be16_to_cpu(given->valid) & BIT(level))
				kept->levels[level] = given->levels[level];
	}
	return put(mad, kept, sizeof(*kept));
}

static u16 table(struct shca_endport *end, struct shca_congestion_mad *mad)
{
	struct shca_throttles *throttles = &end->throttles;
	u32 number = be32_to_cpu(mad->hdr.attr_mod);
	struct shca_pause_block block;
	__be16 *pauses;

	memcpy(&block, mad->data, sizeof(block));
	if (number >= SHCA_THROTTLE_BLOCKS ||
	    (is_set(mad) && be16_to_cpu(block.last_index) >= ARRAY_SIZE(throttles->table)))
		return SHCA_MAD_INVALID;

	pauses = throttles->table + number * SHCA_PAUSES_PER_BLOCK;
	if (is_set(mad)) {
		memcpy(pauses, block.pauses, sizeof(block.pauses));
		throttles->last_index = be16_to_cpu(block.last_index);
		WRITE_ONCE(end->port.throttling, throttles->last_index || throttles->table[0]);
	}

	block = (struct shca_pause_block){ cpu_to_be16(throttles->last_index) };
	memcpy(block.pauses, pauses, sizeof(block.pauses));
	return put(mad, &block, sizeof(block));
}

static u16 adapter_attribute(struct shca_endport *end, struct shca_congestion_mad *mad)
{
	struct shca_throttles *throttles = &end->throttles;
	u16 status = SHCA_MAD_UNSUPPORTED;

	spin_lock(&throttles->lock);
	if (mad->hdr.attr_id == SHCA_CC_LOG && !is_set(mad))
		status = adapter_log(&throttles->log, mad);
	else if (mad->hdr.attr_id == SHCA_CC_ADAPTER_SETTING)
		status = adapter_setting(&throttles->setting, mad);
	else if (mad->hdr.attr_id == SHCA_CC_TABLE)
		status = table(end, mad);
	spin_unlock(&throttles->lock);
	return status;
}

static u16 attribute(struct shca_endport *end, struct shca_congestion_mad *mad)
{
	struct shca_node *node = end->at->node;
	const struct shca_congestion_info info = {
		.table_blocks = shca_is_adapter(node) ? SHCA_THROTTLE_BLOCKS : 0,
	};
	__be32 time = shca_congestion_time(ktime_get_ns());

	switch (mad->hdr.attr_id) {
	case IB_MGMT_CLASSPORTINFO_ATTR_ID:
		return shca_class_port_info(&mad->hdr, 0, mad->data, sizeof(mad->data));
	case SHCA_CC_INFO:
		return is_set(mad) ? SHCA_MAD_UNSUPPORTED : put(mad, &info, sizeof(info));
	case SHCA_CC_KEY_INFO:
		return key_info(&end->congestion_key, mad);
	case SHCA_CC_TIME:
		return is_set(mad) ? SHCA_MAD_UNSUPPORTED : put(mad, &time, sizeof(time));
	default:
		if (shca_is_switch(node))
			return switch_attribute(to_switch(node), mad);
		return shca_is_adapter(node) ? adapter_attribute(end, mad) : SHCA_MAD_UNSUPPORTED;
	}
}

int shca_cca(struct shca_ibport *in, struct shca_congestion_mad *mad)
{
	const struct ib_mad_hdr *hdr = &mad->hdr;
	int result = SHCA_MAD_CONSUMED;

	if (!shca_is_get_or_set(hdr->method))
		return SHCA_MAD_PASSED;
	if (hdr->base_version != IB_MGMT_BASE_VERSION || hdr->class_version != SHCA_CCA_VERSION)
		return shca_answer_mad(mad, IB_MGMT_MAD_STATUS_BAD_VERSION);

	spin_lock_bh(&shca_fabric_lock);
	if (shca_key_allows(&in->end->congestion_key, mad->key, hdr->method))
		result = shca_answer_mad(mad, attribute(in->end, mad));
	spin_unlock_bh(&shca_fabric_lock);
	return result;
}
