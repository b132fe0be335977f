// SPDX-License-Identifier: GPL-2.0
/*
 * The performance management agent (PMA). Each counter field of an attribute can be cleared
 * separately, and saturates at its maximum.
 */
#include "ib/mgmt/agents.h"
#include "ib/mgmt/port_info.h"
#include "ib/node.h"

#define ALL_PORTS	0xff

#define DISCARD_DETAILS	cpu_to_be16(0x0016)
#define SPEED_COUNTERS	cpu_to_be16(0x001f)

#define CAP_RS_COUNTERS	cpu_to_be16(BIT(14))

/*
 * One field of a PMA attribute. Its value is the sum of the enum shca_counter counters whose bits
 * are set in "counters".
 */
struct reading {
	__be16 attr_id;
	u16 offset;		/* offset and size are in bits */
	u8 size;
	u8 select;		/* the bit of CounterSelect that clears it */
	u32 counters;
	u8 codes;		/* BIT(enum shca_fec) modes that have the field; 0 for all */
	bool by_lane;		/* the value is spread over one field for each physical lane */
};

#define AT(type, field)		(BITS_PER_BYTE * offsetof(struct type, field))
#define NARROW(field, ...) \
	{ IB_PMA_PORT_COUNTERS, AT(ib_pma_portcounters, field), __VA_ARGS__ }
#define WIDE(field, ...) \
	{ IB_PMA_PORT_COUNTERS_EXT, AT(ib_pma_portcounters_ext, field), 64, __VA_ARGS__ }

#define XMIT_PACKETS		(BIT(SHCA_XMIT_UNICAST) | BIT(SHCA_XMIT_MULTICAST))
#define RCV_PACKETS		(BIT(SHCA_RCV_UNICAST) | BIT(SHCA_RCV_MULTICAST))
#define FIRECODE		BIT(SHCA_FEC_FIRECODE)
#define RS_CODES		(BIT(SHCA_FEC_RS) | BIT(SHCA_FEC_RS544))

static const struct reading readings[] = {
	NARROW(symbol_error_counter, 16, 0, BIT(SHCA_SYMBOL_ERRORS)),
	NARROW(link_error_recovery_counter, 8, 1, BIT(SHCA_LINK_RECOVERIES)),
	NARROW(link_downed_counter, 8, 2, BIT(SHCA_LINK_DOWNED)),
	NARROW(port_rcv_errors, 16, 3, BIT(SHCA_RCV_ERRORS)),
	NARROW(port_rcv_switch_relay_errors, 16, 5, BIT(SHCA_RELAY_ERRORS)),
	NARROW(port_xmit_discards, 16, 6, BIT(SHCA_XMIT_DISCARDS)),
	NARROW(port_xmit_constraint_errors, 8, 7, BIT(SHCA_XMIT_CONSTRAINT_ERRORS)),
	NARROW(port_rcv_constraint_errors, 8, 8, BIT(SHCA_RCV_CONSTRAINT_ERRORS)),
	NARROW(link_overrun_errors, 4, 9, BIT(SHCA_INTEGRITY_ERRORS)),
	{ IB_PMA_PORT_COUNTERS, AT(ib_pma_portcounters, link_overrun_errors) + 4, 4, 10,
	  BIT(SHCA_OVERRUN_ERRORS) },
	NARROW(vl15_dropped, 16, 11, BIT(SHCA_VL15_DROPPED)),
	NARROW(port_xmit_data, 32, 12, BIT(SHCA_XMIT_WORDS)),
	NARROW(port_rcv_data, 32, 13, BIT(SHCA_RCV_WORDS)),
	NARROW(port_xmit_packets, 32, 14, XMIT_PACKETS),
	NARROW(port_rcv_packets, 32, 15, RCV_PACKETS),
	NARROW(port_xmit_wait, 32, 16, BIT(SHCA_XMIT_WAIT)),

	WIDE(port_xmit_data, 0, BIT(SHCA_XMIT_WORDS)),
	WIDE(port_rcv_data, 1, BIT(SHCA_RCV_WORDS)),
	WIDE(port_xmit_packets, 2, XMIT_PACKETS),
	WIDE(port_rcv_packets, 3, RCV_PACKETS),
	WIDE(port_unicast_xmit_packets, 4, BIT(SHCA_XMIT_UNICAST)),
	WIDE(port_unicast_rcv_packets, 5, BIT(SHCA_RCV_UNICAST)),
	WIDE(port_multicast_xmit_packets, 6, BIT(SHCA_XMIT_MULTICAST)),
	WIDE(port_multicast_rcv_packets, 7, BIT(SHCA_RCV_MULTICAST)),

	{ DISCARD_DETAILS, 32, 16, 0, BIT(SHCA_INACTIVE_DISCARDS) },
	{ DISCARD_DETAILS, 48, 16, 1, BIT(SHCA_MTU_DISCARDS) },
	{ DISCARD_DETAILS, 64, 16, 2, BIT(SHCA_LIFETIME_DISCARDS) },
	{ DISCARD_DETAILS, 80, 16, 3, BIT(SHCA_HOQ_DISCARDS) },

	{ SPEED_COUNTERS, 160, 16, 2, BIT(SHCA_SYMBOL_ERRORS), BIT(SHCA_FEC_NONE), true },
	{ SPEED_COUNTERS, 352, 32, 14, BIT(SHCA_CORRECTED_BLOCKS), FIRECODE, true },
	{ SPEED_COUNTERS, 736, 32, 26, BIT(SHCA_UNCORRECTABLE_BLOCKS), FIRECODE, true },
	{ SPEED_COUNTERS, 352, 32, 14, BIT(SHCA_CORRECTED_SYMBOLS), RS_CODES, true },
	{ SPEED_COUNTERS, 1120, 32, 38, BIT(SHCA_CORRECTED_BLOCKS), RS_CODES },
	{ SPEED_COUNTERS, 1152, 32, 39, BIT(SHCA_UNCORRECTABLE_BLOCKS), RS_CODES },
	{ SPEED_COUNTERS, 1184, 32, 40, BIT(SHCA_CORRECTED_SYMBOLS), RS_CODES },
};

static_assert(ARRAY_SIZE(readings) == SHCA_NUM_READINGS);

static u64 shca_pma_read_port(struct shca_phys_port *port, int index, bool clear)
{
	unsigned long counters = readings[index].counters;
	u64 sum = 0;
	int counter;

	for_each_set_bit(counter, &counters, SHCA_NUM_COUNTERS)
		sum += shca_phys_port_read(port, counter);
	if (clear)
		port->counters.zeroes[index] = sum;
	return sum - min(sum, port->counters.zeroes[index]);
}

static void shca_pma_put_field(u8 *data, u32 offset, u32 size, u64 value)
{
	value = min(value, GENMASK_ULL(size - 1, 0));
	for (u32 end = offset + size; value; value >>= 1) {
		end--;
		data[end / BITS_PER_BYTE] |= (value & 1) << (~end % BITS_PER_BYTE);
	}
}

static void shca_pma_put_reading(u8 *data, const struct reading *reading,
				 const struct shca_phys_port *port, u64 value)
{
	u32 fields = reading->by_lane ? ib_width_enum_to_int(shca_active_width(port)) : 1;

	if (reading->codes && !(reading->codes & BIT(port->cable.fec)))
		return;

	for (u32 i = 0; i < fields; i++)
		shca_pma_put_field(data, reading->offset + i * reading->size, reading->size,
				   div_u64(value + fields - 1 - i, fields));
}

static u64 shca_pma_selection(const struct ib_pma_mad *mad)
{
	const struct ib_pma_portcounters *request = (void *)mad->data;
	__be64 wide;

	if (mad->mad_hdr.method != IB_MGMT_METHOD_SET)
		return 0;
	if (mad->mad_hdr.attr_id != SPEED_COUNTERS)
		return be16_to_cpu(request->counter_select) | request->reserved1 << 16;

	memcpy(&wide, mad->data + sizeof(wide), sizeof(wide));
	return be64_to_cpu(wide);
}

/*
 * Reads or clears PortCounters, PortCountersExtended, PortXmitDiscardDetails or
 * PortExtendedSpeedsCounters. Takes shca_fabric_lock.
 */
static u16 shca_pma_port_counters(struct shca_phys_port *in, struct ib_pma_mad *mad)
{
	/*
	 * PortCounters and the other counter attributes all have PortSelect in the same place. The
	 * bytes from "start" on are overwritten with the readings.
	 */
	const struct ib_pma_portcounters *request = (void *)mad->data;
	const u32 start = offsetofend(struct ib_pma_portcounters, counter_select);
	int first = request->port_select ?: in->end->phys->num, last = first;
	struct shca_node *node = in->node;
	u64 clear = shca_pma_selection(mad);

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
			sum += shca_pma_read_port(&node->ports[num], i,
						  clear & BIT_ULL(readings[i].select));
		shca_pma_put_reading(mad->data, &readings[i], &node->ports[first], sum);
	}
	spin_unlock_bh(&shca_fabric_lock);
	return 0;
}

int shca_pma(struct shca_phys_port *in, struct ib_pma_mad *mad)
{
	const __be16 capabilities = IB_PMA_CLASS_CAP_ALLPORTSELECT | IB_PMA_CLASS_CAP_EXT_WIDTH |
				    IB_PMA_CLASS_CAP_XMIT_WAIT | CAP_RS_COUNTERS;
	const struct ib_mad_hdr *hdr = &mad->mad_hdr;

	if (!shca_is_get_or_set(hdr->method))
		return SHCA_MAD_PASSED;
	if (hdr->base_version != IB_MGMT_BASE_VERSION || hdr->class_version != SHCA_PMA_VERSION)
		return shca_answer_mad(mad, IB_MGMT_MAD_STATUS_BAD_VERSION);

	switch (hdr->attr_id) {
	case IB_PMA_CLASS_PORT_INFO:
		return shca_answer_mad(mad, shca_class_port_info(hdr, capabilities, mad->data,
								 sizeof(mad->data)));
	case IB_PMA_PORT_COUNTERS:
	case IB_PMA_PORT_COUNTERS_EXT:
	case DISCARD_DETAILS:
	case SPEED_COUNTERS:
		return shca_answer_mad(mad, shca_pma_port_counters(in, mad));
	default:
		return shca_answer_mad(mad, SHCA_MAD_UNSUPPORTED);
	}
}
