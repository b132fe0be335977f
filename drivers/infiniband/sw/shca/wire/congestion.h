/* SPDX-License-Identifier: GPL-2.0 */
/* The MADs of the InfiniBand congestion control class. */
#ifndef SHCA_WIRE_CONGESTION_H
#define SHCA_WIRE_CONGESTION_H

#include <rdma/ib_mad.h>

#define SHCA_CCA_VERSION		2
#define SHCA_NUM_SLS			16

#define SHCA_CC_INFO			cpu_to_be16(0x11)
#define SHCA_CC_KEY_INFO		cpu_to_be16(0x12)
#define SHCA_CC_LOG			cpu_to_be16(0x13)
#define SHCA_CC_SWITCH_SETTING		cpu_to_be16(0x14)
#define SHCA_CC_PORT_SETTINGS		cpu_to_be16(0x15)
#define SHCA_CC_ADAPTER_SETTING		cpu_to_be16(0x16)
#define SHCA_CC_TABLE			cpu_to_be16(0x17)
#define SHCA_CC_TIME			cpu_to_be16(0x18)

/* Times in congestion control MADs are in ticks of 1.024 us. */
#define SHCA_CONGESTION_TICK_SHIFT	10

static inline __be32 shca_congestion_time(u64 ns)
{
	return cpu_to_be32(ns >> SHCA_CONGESTION_TICK_SHIFT);
}

/* A port mask is one big-endian number, with bit N for port N. */
#define SHCA_PORT_MASK_LEN		32

static inline u8 *shca_port_mask_byte(u8 *mask, u8 port_num)
{
	return &mask[SHCA_PORT_MASK_LEN - 1 - port_num / BITS_PER_BYTE];
}

struct shca_congestion_info {
	__be16 features;
	u8 table_blocks;
} __packed;

struct shca_congestion_key_info {
	__be64 key;
	__be16 protection;
#define SHCA_KEY_PROTECTED		BIT(15)
	__be16 lease_seconds;
	__be16 violations;
} __packed;

struct shca_switch_setting {
	__be32 valid;
#define SHCA_VICTIMS_VALID		BIT(0)
#define SHCA_THRESHOLD_VALID		BIT(2)
#define SHCA_MARKING_RATE_VALID		BIT(4)
	u8 victims[SHCA_PORT_MASK_LEN];
	u8 starved[SHCA_PORT_MASK_LEN];
	u8 threshold;			/* in the high nibble */
	u8 min_blocks;
	__be16 starving_threshold;
	__be16 starving_delay;
	__be16 marking_rate;
} __packed;

#define SHCA_PORT_SETTINGS_PER_BLOCK	48

struct shca_port_setting {
	u8 threshold;			/* in the low nibble */
#define SHCA_PORT_SETTING_VALID		BIT(7)
#define SHCA_PORT_SETTING_STARVES	BIT(6)
	u8 min_blocks;
	__be16 marking_rate;
} __packed;

struct shca_sl_setting {
	/*
	 * CCTI_Timer: ticks until the congestion control table index (CCTI) falls by one, or 0 for
	 * never.
	 */
	__be16 period;
	u8 increase;			/* CCTI_Increase: what each BECN adds to the CCTI */
	/* Trigger_Threshold: the CCTI at which an event is logged. */
	u8 trigger;
	u8 min_index;
	u8 reserved[3];
} __packed;

struct shca_adapter_setting {
	__be16 control;
#define SHCA_THROTTLE_BY_SL		BIT(0)
	__be16 valid;			/* a bit for each SL */
	struct shca_sl_setting sls[SHCA_NUM_SLS];
} __packed;

#define SHCA_CCT_PER_BLOCK		64

struct shca_cct_block {
	__be16 last_index;
	__be16 reserved;
	__be16 cct_entries[SHCA_CCT_PER_BLOCK];
#define SHCA_CCT_SHIFT			GENMASK(15, 14)
#define SHCA_CCT_MULTIPLIER		GENMASK(13, 0)
} __packed;

#define SHCA_SWITCH_LOG			1
#define SHCA_ADAPTER_LOG		2

struct shca_switch_log_entry {
	__be16 slid;
	__be16 dlid;
	u8 sl;				/* in the high nibble */
	u8 reserved[3];
	__be32 time;
} __packed;

struct shca_switch_log {
	u8 type;
	u8 flags;
	__be16 events;
	__be32 time;
	u8 ports[SHCA_PORT_MASK_LEN];
	struct shca_switch_log_entry entries[15];
} __packed;

struct shca_adapter_log_entry {
	__be32 local;
#define SHCA_LOG_QPN			GENMASK(31, 8)
#define SHCA_LOG_SL			GENMASK(7, 4)
#define SHCA_LOG_SERVICE		GENMASK(3, 0)
	__be32 remote;			/* the remote QP number, as SHCA_LOG_QPN */
	__be16 local_lid;
	__be16 remote_lid;
	__be32 time;
} __packed;

struct shca_adapter_log {
	u8 type;
	u8 flags;
	__be16 events;
	__be16 sls;
	__be16 reserved;
	__be32 time;
	struct shca_adapter_log_entry entries[13];
} __packed;

struct shca_congestion_mad {
	struct ib_mad_hdr hdr;
	__be64 key;
	union {
		/* The two logs are the only attributes that need all 224 bytes. */
		struct shca_switch_log switch_log;
		struct shca_adapter_log adapter_log;
		u8 all[224];
		struct {
			u8 reserved[32];
			u8 data[192];
		};
	};
} __packed;

#endif
