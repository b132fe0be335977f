/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the subnet management attributes that <rdma/ib_smi.h> lacks. */
#ifndef SHCA_WIRE_ATTRIBUTES_H
#define SHCA_WIRE_ATTRIBUTES_H

#include <rdma/ib_smi.h>

#define SHCA_SMP_VERSION	1
#define SHCA_PMA_VERSION	1

/* Masks for the PortInfo fields that share a byte. Most are its high or low nibble. */
#define SHCA_HIGH		GENMASK(7, 4)
#define SHCA_LOW		GENMASK(3, 0)
#define SHCA_MKEY_PROTECTION	GENMASK(7, 6)
#define SHCA_LMC		GENMASK(2, 0)
#define SHCA_STALL_COUNT	GENMASK(7, 5)
#define SHCA_HOQ_LIFE		GENMASK(4, 0)
#define SHCA_ENFORCE_INBOUND	BIT(3)
#define SHCA_ENFORCE_OUTBOUND	BIT(2)
#define SHCA_REREGISTER		BIT(7)
#define SHCA_SUBNET_TIMEOUT	GENMASK(4, 0)

/* The LinkSpeedExt2 fields, which are in ib_port_info.resv. */
#define SHCA_EXT2_ACTIVE	GENMASK(6, 5)
#define SHCA_EXT2_SUPPORTED	GENMASK(4, 3)
#define SHCA_EXT2_ENABLED	GENMASK(2, 0)

/* Bits of CapabilityMask2 that older kernels have no names for. */
#define SHCA_CAP2_NDR		BIT(10)
#define SHCA_CAP2_EXT2_SPEEDS	BIT(11)
#define SHCA_CAP2_XDR		BIT(12)

/* The end of PortInfo, where struct ib_port_info has padding. */
#define SHCA_PORT_INFO_TAIL_AT	offsetofend(struct ib_port_info, link_roundtrip_latency)

struct shca_port_info_tail {
	__be16 cap_mask2;
	u8 ext_active_supported;
	u8 ext_enabled;
#define SHCA_EXT_ENABLED	GENMASK(4, 0)
} __packed;

struct shca_switch_info {
	__be16 lft_cap;
	__be16 random_cap;
	__be16 mft_cap;
	__be16 lft_top;
	u8 default_port;
	u8 multicast_primary_port;
	u8 multicast_other_port;
	u8 life;
#define SHCA_SWITCH_LIFETIME	GENMASK(7, 3)
#define SHCA_PORT_STATE_CHANGE	BIT(2)
#define SHCA_OPTIMIZED_SL2VL	BIT(0)	/* one Set can write many SL2VL tables */
	__be16 lids_per_port;
	__be16 enforcement_cap;
	u8 features;
#define SHCA_ENFORCES_INBOUND	BIT(7)
#define SHCA_ENFORCES_OUTBOUND	BIT(6)
	u8 reserved;
};

#define SHCA_ATTR_PORT_INFO_EXT	cpu_to_be16(0x0033)

struct shca_port_info_ext {
	__be32 capabilities;
#define SHCA_EXT_CAP_FEC	BIT(0)
	__be16 fec_active;
};

/* How many entries one block of each table attribute holds. */
#define SHCA_GUIDS_PER_BLOCK	8
#define SHCA_PKEYS_PER_BLOCK	32
#define SHCA_LIDS_PER_BLOCK	64
#define SHCA_MLIDS_PER_BLOCK	32
#define SHCA_PORTS_PER_POSITION	16

/* The fields of the attribute modifier of MulticastForwardingTable. */
#define SHCA_MFT_POSITION	GENMASK(31, 28)
#define SHCA_MFT_BLOCK		GENMASK(8, 0)

/* The fields of the attribute modifier of a switch's SLtoVLMappingTable. */
#define SHCA_ALL_IN_PORTS	BIT(17)
#define SHCA_ALL_OUT_PORTS	BIT(16)
#define SHCA_IN_PORT		GENMASK(15, 8)
#define SHCA_OUT_PORT		GENMASK(7, 0)

/* The block numbers in the high half of the attribute modifier of VLArbitrationTable. */
#define SHCA_LOW_TABLE_BLOCK	1
#define SHCA_HIGH_TABLE_BLOCK	3

/* The DataDetails of trap 259, which reports a bad P_Key at a switch port. */
struct shca_switch_pkey_notice {
	__be16 valid;
#define SHCA_NOTICE_LOCAL_FIELDS GENMASK(15, 10)
#define SHCA_NOTICE_GIDS	GENMASK(9, 8)
	__be16 slid;
	__be16 dlid;
	__be16 pkey;
	__be32 sl_src_qpn;
	__be32 dest_qpn;
	union ib_gid sgid;
	union ib_gid dgid;
	__be16 switch_lid;
	u8 port_num;
} __packed;

/* The start of the subnet administrator's PathRecord. */
struct shca_path_record {
	__be64 service_id;
	union ib_gid dgid;
	union ib_gid sgid;
	__be16 dlid;
	__be16 slid;
	__be32 flow_hops;
	u8 traffic_class;
	u8 paths;
	__be16 pkey;
	__be16 qos_class_sl;
} __packed;

#endif
