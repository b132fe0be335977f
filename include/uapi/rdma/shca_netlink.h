/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The generic netlink family of shca. Numbers in this file never change.
 *
 * A caller sees the devices that have their interface or an address in its network
 * namespace, and of those only the addresses, QPs and packets that are in it; counters
 * are the whole device's. What is marked (admin) needs CAP_NET_ADMIN over the namespace of
 * the device's interface, and what is marked (root) needs it over the whole host.
 *
 * A node that is no RDMA device is in the namespace where it was added. "NAME/N" names port N of
 * an InfiniBand node. As the DEV of a capture or a fault, it stands for the cable there. What is
 * about a device with two ports has a message for each, with its PORT, or else their sum.
 */
#ifndef _UAPI_RDMA_SHCA_NETLINK_H
#define _UAPI_RDMA_SHCA_NETLINK_H

#define SHCA_GENL_NAME		"shca"
#define SHCA_GENL_VERSION	1

/* Each request names a DEV. The dumps cover all devices if it names none. */
enum shca_command {
	SHCA_CMD_UNSPEC,

	/*
	 * Dump: NETDEV, ROCE_V1, ACTIVE, MTU, PKEYS, and each GID. On RoCE also BURSTS,
	 * ANSWERS and ECN. On InfiniBand the node's attributes, its link's, and CABLED.
	 */
	SHCA_CMD_LINK_GET,
	/* (admin) Any of BURSTS, ANSWERS, ECN and PKEYS; on InfiniBand MAX_WIDTH and MAX_SPEED. */
	SHCA_CMD_LINK_SET,
	/* Dump: each COUNTER. */
	SHCA_CMD_STAT_GET,
	/* Dump: a message for each QP. */
	SHCA_CMD_QP_GET,

	/*
	 * Sends a probe from GID_INDEX to ADDRESS, and replies with the TIME. With a LENGTH
	 * it is an echo request, and without one it is for the connection manager. Takes
	 * SEQUENCE and TOS. The socket gets an ANSWER for each that comes back.
	 */
	SHCA_CMD_PROBE,
	/* SEQUENCE, TIME and ADDRESS. Of an echo also MTU, PKEY_MATCHES, TOS and TOS_BACK. */
	SHCA_CMD_ANSWER,

	/* (admin) The socket gets a FRAME for each packet, until it stops that or is closed. */
	SHCA_CMD_CAPTURE_START,
	/* Replies with the number LOST, and may be repeated. Names no device. */
	SHCA_CMD_CAPTURE_STOP,
	/* TIME and DATA. */
	SHCA_CMD_FRAME,

	/* (admin) KIND, and what enum shca_injection lists for it. */
	SHCA_CMD_FAULT_ADD,
	/* Dump: a message for each rule, with its HITS. */
	SHCA_CMD_FAULT_GET,
	/* (admin) Removes all rules. */
	SHCA_CMD_FAULT_CLEAR,

	/* (root) PORTS; takes GUID, MAX_WIDTH and MAX_SPEED. EEXIST if just that one exists. */
	SHCA_CMD_SWITCH_ADD,
	/* (root) */
	SHCA_CMD_SWITCH_DELETE,
	/* Dump: as NODE_GET, for the switches. */
	SHCA_CMD_SWITCH_GET,

	/*
	 * (root) From DEV to PEER_DEV; or to the address PEER, and then it takes CABLE_ID and our
	 * own ADDRESS. A name with no port means the first free one, and the default ID is the
	 * lowest that is free. EEXIST if a cable exists whose ends fit all that was given. Takes
	 * what CABLE_SET does.
	 */
	SHCA_CMD_CABLE_ADD,
	/* (root) DEV has the port, unless it is an adapter. */
	SHCA_CMD_CABLE_DELETE,
	/*
	 * Dump: for each cable PORT, the link's attributes, and PEER_DEV and PEER_PORT. A remote
	 * one has PEER, CABLE_ID and perhaps ADDRESS. While its peer is heard it has PEER_GUID and
	 * PEER_PORT, or PEER_VERSION if that speaks another. Also what CABLE_SET has set, and the
	 * port's counts: TX_BYTES, RX_BYTES, TX_WAIT, RX_WAIT and DISCARDS.
	 */
	SHCA_CMD_CABLE_GET,

	/*
	 * (admin) RATE_LIMIT, RATE_MIN or both, for a QPN, for a CLASS, or else for the device,
	 * which has no minimum. A rate that is not given stays as it is.
	 */
	SHCA_CMD_RATE_SET,
	/* Dump: the same, for each of those that has a rate. */
	SHCA_CMD_RATE_GET,

	/*
	 * (root) NODE_KIND and PORTS, and for a device NETDEV. Takes what SWITCH_ADD does, and
	 * SYSTEM_GUID, DESCRIPTION, PORT_GUIDS, LIDS and IN_FABRIC.
	 */
	SHCA_CMD_NODE_ADD,
	/* (root) With NODE_KIND, only if it is of that kind. */
	SHCA_CMD_NODE_DELETE,
	/* Dump: NODE_KIND, PORTS, DESCRIPTION, IN_FABRIC, the node's attributes, and ADAPTIVE. */
	SHCA_CMD_NODE_GET,
	/* (root) ADAPTIVE. */
	SHCA_CMD_SWITCH_SET,
	/* (root) Any of MAX_WIDTH, MAX_SPEED, RATE_LIMIT, DELAY, BITS_PER_ERROR and FEC. */
	SHCA_CMD_CABLE_SET,

	/* (root) A new device behind the cable of the port PEER_DEV. Takes GUID and WEIGHT. */
	SHCA_CMD_VPORT_ADD,
	/* (root) WEIGHT, of a virtual port or of its parent. */
	SHCA_CMD_VPORT_SET,
	/* Dump: WEIGHT and the node's attributes; of a virtual one also PEER_DEV and PEER_PORT. */
	SHCA_CMD_VPORT_GET,
};

/* A bool is a u8. An address is a GID, of 16 bytes. */
enum shca_attribute {
	SHCA_A_UNSPEC,
	SHCA_A_PAD,
	SHCA_A_DEV,			/* string */
	SHCA_A_NETDEV,			/* string; absent if it is in another namespace */
	SHCA_A_ROCE_V1,			/* bool */
	SHCA_A_ACTIVE,			/* bool */
	SHCA_A_MTU,			/* u32 */
	SHCA_A_BURSTS,			/* u8, enum shca_setting; never the default in a reply */
	SHCA_A_ANSWERS,			/* bool: to echo requests */
	SHCA_A_PKEYS,			/* up to 16 of u16 */
	SHCA_A_GID,			/* nest: GID_INDEX, ADDRESS, ROCE_V1, NETDEV */
	SHCA_A_GID_INDEX,		/* u32 */
	SHCA_A_ADDRESS,

	/* Nest: NAME and VALUE. Of the last drop AGE, and PKEY, ADDRESS (admin) or QKEY (admin). */
	SHCA_A_COUNTER,
	SHCA_A_NAME,			/* string */
	SHCA_A_VALUE,			/* u64 */
	SHCA_A_AGE,			/* u64, in milliseconds */

	SHCA_A_QPN,			/* u32 */
	SHCA_A_QP_TYPE,			/* u8, enum ib_qp_type, or one of SHCA_QPT_* */
	SHCA_A_QP_STATE,		/* u8, enum ib_qp_state */
	SHCA_A_PID,			/* u32; absent for the kernel */
	SHCA_A_OWNER,			/* string: a program's name, or a module's */
	SHCA_A_PEER,			/* address */
	SHCA_A_PEER_QPN,		/* u32 */
	SHCA_A_PKEY,			/* u32 */
	SHCA_A_QKEY,			/* u32 (admin) */
	SHCA_A_NEXT_PSN,		/* u32 */
	SHCA_A_ACKED_PSN,		/* u32: the first that is not */
	SHCA_A_EXPECTED_PSN,		/* u32 */
	SHCA_A_WINDOW,			/* u32, in packets */
	SHCA_A_ROUND_TRIP,		/* u64, in nanoseconds */
	SHCA_A_RETRIES,			/* u32: used since the last progress */
	SHCA_A_RETRY_LIMIT,		/* u32 */
	SHCA_A_TX_PACKETS,		/* u64, as are the next six */
	SHCA_A_TX_BYTES,		/* of payload */
	SHCA_A_RX_PACKETS,
	SHCA_A_RX_BYTES,
	SHCA_A_RETRANSMITTED,
	SHCA_A_RNR_SENT,
	SHCA_A_RNR_RECEIVED,

	/* Nest: CAUSE, STATUS, INJECTED and AGE. Of remote memory (admin) RKEY, VA and LENGTH. */
	SHCA_A_FAILURE,
	SHCA_A_CAUSE,			/* u8, enum shca_cause */
	SHCA_A_STATUS,			/* u8, enum ib_wc_status */
	SHCA_A_INJECTED,		/* bool */
	SHCA_A_RKEY,			/* u32 */
	SHCA_A_VA,			/* u64 */
	SHCA_A_LENGTH,			/* u32 */

	SHCA_A_SEQUENCE,		/* u32 */
	SHCA_A_TIME,			/* u64, in ns: a frame's since 1970, a probe's monotonic */
	SHCA_A_TOS,			/* u8: DSCP and ECN; in an answer, as the request arrived */
	SHCA_A_TOS_BACK,		/* u8: as the answer arrived; both leave alike */
	SHCA_A_PKEY_MATCHES,		/* bool: the peer has a match for our first */
	SHCA_A_DATA,			/* an Ethernet frame, or from the LRH through the VCRC */
	SHCA_A_LOST,			/* u64 */

	SHCA_A_KIND,			/* u8, enum shca_injection */
	SHCA_A_DIRECTIONS,		/* u8: a bit for each enum shca_direction */
	SHCA_A_OPERATIONS,		/* u32: a bit for each value of an opcode's low five */
	SHCA_A_SHARE,			/* u32, of SHCA_SHARE_ALL */
	SHCA_A_EVERY,			/* u32; not together with SHARE */
	SHCA_A_LIMIT,			/* u64: how often at most */
	SHCA_A_SEED,			/* u32 */
	SHCA_A_DELAY,			/* u32, in microseconds */
	SHCA_A_NAK,			/* u8: the code, 0 to 3 */
	SHCA_A_HITS,			/* u64 */

	/* Of an InfiniBand node. */
	SHCA_A_GUID,			/* u64 */
	SHCA_A_LID,			/* u32; 0 until it is given one */
	SHCA_A_SM_LID,			/* u32 */
	SHCA_A_MAX_WIDTH,		/* u8: 1, 2, 4, 8 or 12 lanes */
	SHCA_A_MAX_SPEED,		/* u8, enum shca_speed */

	/* Of a link. It has the last two only while it is up. */
	SHCA_A_PORT_STATE,		/* u8, enum ib_port_state */
	SHCA_A_PHYS_STATE,		/* u8, enum ib_port_phys_state */
	SHCA_A_WIDTH,
	SHCA_A_SPEED,

	SHCA_A_CABLED,			/* bool */
	SHCA_A_PORTS,			/* u8 */
	SHCA_A_PORT,			/* u8 */
	SHCA_A_CABLE_ID,		/* u32, up to 65535 */
	SHCA_A_PEER_DEV,		/* string */
	SHCA_A_PEER_PORT,		/* u8 */
	SHCA_A_PEER_GUID,		/* u64 */
	SHCA_A_PEER_VERSION,		/* u8 */
	SHCA_A_PEER_LID,		/* u32: of a QP's peer, or of a last drop's sender */

	SHCA_A_ECN,			/* bool */
	SHCA_A_CLASS,			/* u8: a traffic class, whose low two bits do not count */
	SHCA_A_RATE_LIMIT,		/* u64, in bits a second, as are the next two; 0 for none */
	SHCA_A_RATE_MIN,
	SHCA_A_CONGESTED_RATE,		/* of a QP, while CNPs hold it to one */
	SHCA_A_MIGRATION,		/* u8, enum ib_mig_state; absent if it is Migrated */

	SHCA_A_NODE_KIND,		/* u8, enum shca_node_kind */
	SHCA_A_SYSTEM_GUID,		/* u64 */
	SHCA_A_PORT_GUID,		/* u64: of the port that has the LID */
	SHCA_A_DESCRIPTION,		/* string of up to 64 bytes */
	SHCA_A_PORT_GUIDS,		/* a u64 for each port, or one for a switch; 0 for any */
	SHCA_A_LIDS,			/* a u16 likewise */
	SHCA_A_IN_FABRIC,		/* bool: a mark for "shca fabric down" */
	SHCA_A_ADAPTIVE,		/* bool */
	SHCA_A_BITS_PER_ERROR,		/* u64; 0 for none */
	SHCA_A_FEC,			/* u8, enum shca_fec */
	SHCA_A_TX_WAIT,			/* u64, in microseconds without credits */
	SHCA_A_RX_WAIT,			/* that of the far end, if it is on this host */
	SHCA_A_DISCARDS,		/* u64: of both ends, likewise */
	SHCA_A_WEIGHT,			/* u32: a virtual port's share */

	SHCA_NUM_ATTRIBUTES
};

enum shca_setting {
	SHCA_OFF,
	SHCA_ON,
	SHCA_DEFAULT,			/* as the module's parameter says */
};

#define SHCA_QPT_RD		254
#define SHCA_QPT_EEC		255

#define SHCA_LOWEST_RATE	100000ULL
#define SHCA_HIGHEST_RATE	1000000000000ULL

#define SHCA_MAX_PORTS		254
#define SHCA_MAX_SWITCH_NAME	59
#define SHCA_MAX_DESCRIPTION	64
#define SHCA_MAX_VPORTS		32
#define SHCA_MAX_SHARE		1000
#define SHCA_MAX_CABLE_DELAY	1000000
#define SHCA_MIN_BITS_PER_ERROR	100
#define SHCA_MAX_BITS_PER_ERROR	1000000000000000ULL

enum shca_node_kind {
	SHCA_NODE_SWITCH,
	SHCA_NODE_DEVICE,		/* an adapter of one or two ports that is an RDMA device */
	SHCA_NODE_HOST,			/* an adapter that only answers management packets */
	SHCA_NODE_ROUTER,
};

enum shca_fec {
	SHCA_FEC_NONE,
	SHCA_FEC_FIRECODE,
	SHCA_FEC_RS,			/* Reed-Solomon (528, 514) */
	SHCA_FEC_RS544,			/* (544, 514) */
};

enum shca_speed {
	SHCA_SDR,
	SHCA_DDR,
	SHCA_QDR,
	SHCA_FDR,
	SHCA_EDR,
	SHCA_HDR,
	SHCA_NDR,
	SHCA_XDR,
};

/* Why a QP went to Error. */
enum shca_cause {
	SHCA_CAUSE_NONE,
	SHCA_CAUSE_OWNER,
	SHCA_CAUSE_SEND,		/* a request failed, with the STATUS */
	SHCA_CAUSE_RECEIVE,		/* likewise */
	SHCA_CAUSE_PEER_INVALID,	/* the peer's request was refused */
	SHCA_CAUSE_PEER_ACCESS,
	SHCA_CAUSE_CQ_OVERRUN,
	SHCA_CAUSE_SRQ,
	SHCA_CAUSE_QP_FATAL,
	SHCA_CAUSE_DEVICE_FATAL,
	SHCA_CAUSE_MISMATCH,		/* the peer's VERIFY found another hash */
};

enum shca_direction {
	SHCA_TX,
	SHCA_RX,
};

#define SHCA_SHARE_ALL		1000000000
#define SHCA_MAX_DELAY		10000000

enum shca_injection {
	SHCA_INJECT_NONE,

	/* Rules. They take DIRECTIONS, QPN, OPERATIONS, SHARE or EVERY, LIMIT and SEED. */
	SHCA_INJECT_DROP,
	SHCA_INJECT_CORRUPT,
	SHCA_INJECT_DUPLICATE,
	SHCA_INJECT_REORDER,
	SHCA_INJECT_DELAY,		/* needs DELAY */
	SHCA_INJECT_RNR,		/* no DIRECTIONS */
	SHCA_INJECT_NAK,		/* no DIRECTIONS; needs NAK */
	SHCA_INJECT_COMPLETION,		/* needs STATUS */

	/* A rule that takes nothing. */
	SHCA_INJECT_PORT_DOWN,

	/* These happen once, and at once. The first two take a QPN. */
	SHCA_INJECT_QP_FATAL,
	SHCA_INJECT_CQ_OVERRUN,
	SHCA_INJECT_DEVICE_FATAL,

	SHCA_NUM_INJECTIONS
};

#endif
