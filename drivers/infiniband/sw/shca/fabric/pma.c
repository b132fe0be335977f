// SPDX-License-Identifier: GPL-2.0
/* The performance agent. Each field is cleared by itself, and sticks at its highest value. */
#include "fabric/agents.h"

#define ALL_PORTS	0xff

/* 4.096 us times two to this power. */
#define RESPONSE_TIME	18

/* A field of an attribute, which is the sum of some counters. */
struct reading {
	__be16 attr_id;
	u8 offset;
	u8 size;
	__be16 select;
	u16 counters;
};

#define NARROW(field, ...) \
	{ IB_PMA_PORT_COUNTERS, offsetof(struct ib_pma_portcounters, field), __VA_ARGS__ }
#define WIDE(field, ...) \
	{ IB_PMA_PORT_COUNTERS_EXT, offsetof(struct ib_pma_portcounters_ext, field), 8, \
	  __VA_ARGS__ }

#define XMIT_PACKETS		(BIT(SHCA_XMIT_UNICAST) | BIT(SHCA_XMIT_MULTICAST))
#define RCV_PACKETS		(BIT(SHCA_RCV_UNICAST) | BIT(SHCA_RCV_MULTICAST))
#define SEL_RELAY_ERRORS	cpu_to_be16(0x0020)

static const struct reading readings[] = {
	NARROW(link_downed_counter, 1, IB_PMA_SEL_LINK_DOWNED, BIT(SHCA_LINK_DOWNED)),
	NARROW(port_rcv_errors, 2, IB_PMA_SEL_PORT_RCV_ERRORS, BIT(SHCA_RCV_ERRORS)),
	NARROW(port_rcv_switch_relay_errors, 2, SEL_RELAY_ERRORS, BIT(SHCA_RELAY_ERRORS)),
	NARROW(port_xmit_discards, 2, IB_PMA_SEL_PORT_XMIT_DISCARDS, BIT(SHCA_XMIT_DISCARDS)),
	NARROW(vl15_dropped, 2, IB_PMA_SEL_PORT_VL15_DROPPED, BIT(SHCA_VL15_DROPPED)),
	NARROW(port_xmit_data, 4, IB_PMA_SEL_PORT_XMIT_DATA, BIT(SHCA_XMIT_WORDS)),
	NARROW(port_rcv_data, 4, IB_PMA_SEL_PORT_RCV_DATA, BIT(SHCA_RCV_WORDS)),
	NARROW(port_xmit_packets, 4, IB_PMA_SEL_PORT_XMIT_PACKETS, XMIT_PACKETS),
	NARROW(port_rcv_packets, 4, IB_PMA_SEL_PORT_RCV_PACKETS, RCV_PACKETS),

	WIDE(port_xmit_data, IB_PMA_SELX_PORT_XMIT_DATA, BIT(SHCA_XMIT_WORDS)),
	WIDE(port_rcv_data, IB_PMA_SELX_PORT_RCV_DATA, BIT(SHCA_RCV_WORDS)),
	WIDE(port_xmit_packets, IB_PMA_SELX_PORT_XMIT_PACKETS, XMIT_PACKETS),
	WIDE(port_rcv_packets, IB_PMA_SELX_PORT_RCV_PACKETS, RCV_PACKETS),
	WIDE(port_unicast_xmit_packets, IB_PMA_SELX_PORT_UNI_XMIT_PACKETS, BIT(SHCA_XMIT_UNICAST)),
	WIDE(port_unicast_rcv_packets, IB_PMA_SELX_PORT_UNI_RCV_PACKETS, BIT(SHCA_RCV_UNICAST)),
	WIDE(port_multicast_xmit_packets, IB_PMA_SELX_PORT_MULTI_XMIT_PACKETS,
	     BIT(SHCA_XMIT_MULTICAST)),
	WIDE(port_multicast_rcv_packets, IB_PMA_SELX_PORT_MULTI_RCV_PACKETS,
	     BIT(SHCA_RCV_MULTICAST)),
};

static_assert(ARRAY_SIZE(readings) == SHCA_NUM_READINGS);

static u64 read_port(struct shca_ibport *port, int index, bool clear)
{
	unsigned long counters = readings[index].counters;
	u64 sum = 0;
	int counter;

	for_each_set_bit(counter, &counters, SHCA_NUM_COUNTERS)
		sum += atomic64_read(&port->counters[counter]);
	if (clear)
		port->zeroes[index] = sum;
	return sum - port->zeroes[index];
}

static void put_reading(u8 *data, const struct reading *reading, u64 value)
{
	__be64 bytes = cpu_to_be64(min(value, GENMASK_ULL(8 * reading->size - 1, 0)));

	memcpy(data + reading->offset, (u8 *)&bytes + sizeof(bytes) - reading->size, reading->size);
}

static u16 port_counters(struct shca_node *node, struct ib_pma_mad *mad)
{
	/* Both attributes start alike. */
	const struct ib_pma_portcounters *request = (void *)mad->data;
	__be16 clear = mad->mad_hdr.method == IB_MGMT_METHOD_SET ? request->counter_select : 0;
	int first = request->port_select ?: shca_end_port(node)->num, last = first;
	const u32 start = offsetofend(struct ib_pma_portcounters, counter_select);

	if (first == ALL_PORTS) {
		first = 1;
		last = node->num_ports;
	} else if (first > node->num_ports) {
		return SHCA_MAD_INVALID;
	}

	memset(mad->data + start, 0, sizeof(mad->data) - start);
	spin_lock_bh(&shca_fabric_lock);
	for (int i = 0; i < ARRAY_SIZE(readings); i++) {
		u64 sum = 0;

		if (readings[i].attr_id != mad->mad_hdr.attr_id)
			continue;
		for (int num = first; num <= last; num++)
			sum += read_port(&node->ports[num], i, clear & readings[i].select);
		put_reading(mad->data, &readings[i], sum);
	}
	spin_unlock_bh(&shca_fabric_lock);
	return 0;
}

static u16 class_port_info(struct ib_pma_mad *mad)
{
	struct ib_class_port_info info = {
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = SHCA_PMA_VERSION,
		.capability_mask = IB_PMA_CLASS_CAP_ALLPORTSELECT | IB_PMA_CLASS_CAP_EXT_WIDTH,
	};

	if (mad->mad_hdr.method == IB_MGMT_METHOD_SET)
		return SHCA_MAD_UNSUPPORTED;

	ib_set_cpi_resp_time(&info, RESPONSE_TIME);
	memcpy_and_pad(mad->data, sizeof(mad->data), &info, sizeof(info), 0);
	return 0;
}

int shca_pma(struct shca_node *node, struct ib_pma_mad *mad)
{
	const struct ib_mad_hdr *hdr = &mad->mad_hdr;

	if (!shca_is_get_or_set(hdr->method))
		return SHCA_MAD_PASSED;
	if (hdr->base_version != IB_MGMT_BASE_VERSION || hdr->class_version != SHCA_PMA_VERSION)
		return shca_answer_mad(mad, IB_MGMT_MAD_STATUS_BAD_VERSION);

	switch (hdr->attr_id) {
	case IB_PMA_CLASS_PORT_INFO:
		return shca_answer_mad(mad, class_port_info(mad));
	case IB_PMA_PORT_COUNTERS:
	case IB_PMA_PORT_COUNTERS_EXT:
		return shca_answer_mad(mad, port_counters(node, mad));
	default:
		return shca_answer_mad(mad, SHCA_MAD_UNSUPPORTED);
	}
}
