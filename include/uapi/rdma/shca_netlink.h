/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/* Do not edit directly, auto-generated from: */
/*	Documentation/netlink/specs/shca.yaml */
/* YNL-GEN uapi header */
/* To regenerate run: tools/net/ynl/ynl-regen.sh */

#ifndef _UAPI_LINUX_SHCA_H
#define _UAPI_LINUX_SHCA_H

#define SHCA_FAMILY_NAME	"shca"
#define SHCA_FAMILY_VERSION	1

#define SHCA_MAX_PORTS		254
#define SHCA_MAX_SWITCH_NAME	59
#define SHCA_MAX_DESCRIPTION	64
#define SHCA_MAX_VPORTS		32
#define SHCA_MAX_SHARE		1000
#define SHCA_MAX_CABLE_DELAY	1000000
#define SHCA_MAX_DELAY		10000000
#define SHCA_SHARE_ALL		1000000000
#define SHCA_LOWEST_RATE	100000
#define SHCA_HIGHEST_RATE	1000000000000
#define SHCA_MIN_BITS_PER_ERROR	100
#define SHCA_MAX_BITS_PER_ERROR	1000000000000000
#define SHCA_QPT_RD		254
#define SHCA_QPT_EEC		255

/*
 * A switch that may also follow the module's parameter.
 */
enum shca_setting {
	SHCA_OFF,
	SHCA_ON,
	SHCA_DEFAULT,
};

enum shca_direction {
	SHCA_TX,
	SHCA_RX,
};

/**
 * enum shca_framing - how RoCEv2 packets are handed to the interface
 * @SHCA_FRAMING_LEARNED: the fastest way that the peer is known to take
 * @SHCA_FRAMING_PLAIN: one at a time, with a UDP checksum of 0
 * @SHCA_FRAMING_CHECKSUMS: one at a time, with UDP checksums
 * @SHCA_FRAMING_GSO: many in one skb, with UDP checksums
 */
enum shca_framing {
	SHCA_FRAMING_LEARNED,
	SHCA_FRAMING_PLAIN,
	SHCA_FRAMING_CHECKSUMS,
	SHCA_FRAMING_GSO,
};

/**
 * enum shca_trait - what traffic has shown of a RoCEv2 peer, or of the path to
 *   it
 * @SHCA_TRAIT_IS_SHCA: its answer to a trial says that it is an shca
 * @SHCA_TRAIT_TAKES_CHECKSUMS: packets with a UDP checksum arrive
 * @SHCA_TRAIT_TAKES_GSO: the segments of a GSO skb arrive
 * @SHCA_TRAIT_LOSES_GSO: they do not, though lone packets with a checksum do
 * @SHCA_TRAIT_SENDS_CNPS: it answers a congestion mark with a CNP
 * @SHCA_TRAIT_SENDS_NO_CNPS: it does not
 * @SHCA_TRAIT_ANSWERS_SHORT_READS: it answers a repeated READ that ends early
 * @SHCA_TRAIT_IGNORES_SHORT_READS: it does not
 * @SHCA_TRAIT_ZERO_CREDITS: it takes SENDs though it always announces 0
 *   credits
 * @SHCA_TRAIT_OUTRUNS_US: it has sent faster than this host could receive
 */
enum shca_trait {
	SHCA_TRAIT_IS_SHCA,
	SHCA_TRAIT_TAKES_CHECKSUMS,
	SHCA_TRAIT_TAKES_GSO,
	SHCA_TRAIT_LOSES_GSO,
	SHCA_TRAIT_SENDS_CNPS,
	SHCA_TRAIT_SENDS_NO_CNPS,
	SHCA_TRAIT_ANSWERS_SHORT_READS,
	SHCA_TRAIT_IGNORES_SHORT_READS,
	SHCA_TRAIT_ZERO_CREDITS,
	SHCA_TRAIT_OUTRUNS_US,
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

/**
 * enum shca_fec - the forward error correction of a cable
 * @SHCA_FEC_NONE: none
 * @SHCA_FEC_FIRECODE: Fire code
 * @SHCA_FEC_RS: Reed-Solomon (528, 514)
 * @SHCA_FEC_RS544: Reed-Solomon (544, 514)
 */
enum shca_fec {
	SHCA_FEC_NONE,
	SHCA_FEC_FIRECODE,
	SHCA_FEC_RS,
	SHCA_FEC_RS544,
};

/**
 * enum shca_node_kind - the kinds of InfiniBand node
 * @SHCA_NODE_SWITCH: a switch
 * @SHCA_NODE_DEVICE: an adapter of one or two ports that is an RDMA device
 * @SHCA_NODE_HOST: an adapter that only answers MADs
 * @SHCA_NODE_ROUTER: a router
 */
enum shca_node_kind {
	SHCA_NODE_SWITCH,
	SHCA_NODE_DEVICE,
	SHCA_NODE_HOST,
	SHCA_NODE_ROUTER,
};

/**
 * enum shca_cause - why a QP went to Error
 * @SHCA_CAUSE_NONE: it has not
 * @SHCA_CAUSE_OWNER: its owner modified it
 * @SHCA_CAUSE_SEND: a send request failed with the status
 * @SHCA_CAUSE_RECEIVE: a receive request failed with the status
 * @SHCA_CAUSE_PEER_INVALID: it refused an invalid request of its peer
 * @SHCA_CAUSE_PEER_ACCESS: it refused its peer access to memory
 * @SHCA_CAUSE_CQ_OVERRUN: one of its CQs overran
 * @SHCA_CAUSE_SRQ: its SRQ held an invalid request
 * @SHCA_CAUSE_QP_FATAL: it had a fatal error
 * @SHCA_CAUSE_DEVICE_FATAL: its device had a fatal error
 * @SHCA_CAUSE_MISMATCH: a VERIFY from its peer found another hash
 */
enum shca_cause {
	SHCA_CAUSE_NONE,
	SHCA_CAUSE_OWNER,
	SHCA_CAUSE_SEND,
	SHCA_CAUSE_RECEIVE,
	SHCA_CAUSE_PEER_INVALID,
	SHCA_CAUSE_PEER_ACCESS,
	SHCA_CAUSE_CQ_OVERRUN,
	SHCA_CAUSE_SRQ,
	SHCA_CAUSE_QP_FATAL,
	SHCA_CAUSE_DEVICE_FATAL,
	SHCA_CAUSE_MISMATCH,
};

/**
 * enum shca_injection - the kinds of fault. Those up to port-down are rules
 *   that stay. The rest happen once.
 * @SHCA_INJECT_NONE: not valid
 * @SHCA_INJECT_DROP: lose packets
 * @SHCA_INJECT_CORRUPT: spoil the ICRC of packets
 * @SHCA_INJECT_DUPLICATE: deliver packets twice
 * @SHCA_INJECT_REORDER: let the next packet overtake
 * @SHCA_INJECT_DELAY: hold packets back. It needs a delay.
 * @SHCA_INJECT_RNR: answer requests with an RNR NAK. It takes no directions.
 * @SHCA_INJECT_NAK: answer requests with a NAK. It needs a nak and takes no
 *   directions.
 * @SHCA_INJECT_COMPLETION: fail work requests. It needs a status.
 * @SHCA_INJECT_PORT_DOWN: hold the port down. It takes no other attribute.
 * @SHCA_INJECT_QP_FATAL: fail a QP or all QPs. It takes only a qpn.
 * @SHCA_INJECT_CQ_OVERRUN: overrun the CQs of a QP or of all QPs. It takes
 *   only a qpn.
 * @SHCA_INJECT_DEVICE_FATAL: fail the device. It takes no other attribute.
 */
enum shca_injection {
	SHCA_INJECT_NONE,
	SHCA_INJECT_DROP,
	SHCA_INJECT_CORRUPT,
	SHCA_INJECT_DUPLICATE,
	SHCA_INJECT_REORDER,
	SHCA_INJECT_DELAY,
	SHCA_INJECT_RNR,
	SHCA_INJECT_NAK,
	SHCA_INJECT_COMPLETION,
	SHCA_INJECT_PORT_DOWN,
	SHCA_INJECT_QP_FATAL,
	SHCA_INJECT_CQ_OVERRUN,
	SHCA_INJECT_DEVICE_FATAL,

	/* private: */
	SHCA_NUM_INJECTIONS,
	SHCA_INJECT_MAX = (SHCA_NUM_INJECTIONS - 1)
};

enum shca_attribute {
	SHCA_A_PAD = 1,
	SHCA_A_DEV,
	SHCA_A_NETDEV,
	SHCA_A_ROCE_V1,
	SHCA_A_ACTIVE,
	SHCA_A_MTU,
	SHCA_A_BURSTS,
	SHCA_A_ANSWERS,
	SHCA_A_PKEYS,
	SHCA_A_GID,
	SHCA_A_GID_INDEX,
	SHCA_A_ADDRESS,
	SHCA_A_COUNTER,
	SHCA_A_NAME,
	SHCA_A_VALUE,
	SHCA_A_AGE,
	SHCA_A_QPN,
	SHCA_A_QP_TYPE,
	SHCA_A_QP_STATE,
	SHCA_A_PID,
	SHCA_A_OWNER,
	SHCA_A_PEER,
	SHCA_A_PEER_QPN,
	SHCA_A_PKEY,
	SHCA_A_QKEY,
	SHCA_A_NEXT_PSN,
	SHCA_A_ACKED_PSN,
	SHCA_A_EXPECTED_PSN,
	SHCA_A_WINDOW,
	SHCA_A_ROUND_TRIP,
	SHCA_A_RETRIES,
	SHCA_A_RETRY_LIMIT,
	SHCA_A_TX_PACKETS,
	SHCA_A_TX_BYTES,
	SHCA_A_RX_PACKETS,
	SHCA_A_RX_BYTES,
	SHCA_A_RETRANSMITTED,
	SHCA_A_RNR_SENT,
	SHCA_A_RNR_RECEIVED,
	SHCA_A_FAILURE,
	SHCA_A_CAUSE,
	SHCA_A_STATUS,
	SHCA_A_INJECTED,
	SHCA_A_RKEY,
	SHCA_A_VA,
	SHCA_A_LENGTH,
	SHCA_A_SEQUENCE,
	SHCA_A_TIME,
	SHCA_A_TOS,
	SHCA_A_TOS_BACK,
	SHCA_A_PKEY_MATCHES,
	SHCA_A_DATA,
	SHCA_A_LOST,
	SHCA_A_KIND,
	SHCA_A_DIRECTIONS,
	SHCA_A_OPERATIONS,
	SHCA_A_SHARE,
	SHCA_A_EVERY,
	SHCA_A_LIMIT,
	SHCA_A_SEED,
	SHCA_A_DELAY,
	SHCA_A_NAK,
	SHCA_A_HITS,
	SHCA_A_GUID,
	SHCA_A_LID,
	SHCA_A_SM_LID,
	SHCA_A_MAX_WIDTH,
	SHCA_A_MAX_SPEED,
	SHCA_A_PORT_STATE,
	SHCA_A_PHYS_STATE,
	SHCA_A_WIDTH,
	SHCA_A_SPEED,
	SHCA_A_CABLED,
	SHCA_A_PORTS,
	SHCA_A_PORT,
	SHCA_A_CABLE_ID,
	SHCA_A_PEER_DEV,
	SHCA_A_PEER_PORT,
	SHCA_A_PEER_GUID,
	SHCA_A_PEER_VERSION,
	SHCA_A_PEER_LID,
	SHCA_A_ECN,
	SHCA_A_CLASS,
	SHCA_A_RATE_LIMIT,
	SHCA_A_RATE_MIN,
	SHCA_A_CONGESTED_RATE,
	SHCA_A_MIGRATION,
	SHCA_A_NODE_KIND,
	SHCA_A_SYSTEM_GUID,
	SHCA_A_PORT_GUID,
	SHCA_A_DESCRIPTION,
	SHCA_A_PORT_GUIDS,
	SHCA_A_LIDS,
	SHCA_A_IN_FABRIC,
	SHCA_A_ADAPTIVE,
	SHCA_A_BITS_PER_ERROR,
	SHCA_A_FEC,
	SHCA_A_TX_WAIT,
	SHCA_A_RX_WAIT,
	SHCA_A_DISCARDS,
	SHCA_A_WEIGHT,
	SHCA_A_FRAMING,
	SHCA_A_TRAITS,
	SHCA_A_OFFLOAD_FAILED,

	SHCA_NUM_ATTRIBUTES,
	SHCA_A_MAX = (SHCA_NUM_ATTRIBUTES - 1)
};

enum shca_command {
	SHCA_CMD_LINK_GET = 1,
	SHCA_CMD_LINK_SET,
	SHCA_CMD_STAT_GET,
	SHCA_CMD_QP_GET,
	SHCA_CMD_PROBE,
	SHCA_CMD_ANSWER,
	SHCA_CMD_CAPTURE_START,
	SHCA_CMD_CAPTURE_STOP,
	SHCA_CMD_FRAME,
	SHCA_CMD_FAULT_ADD,
	SHCA_CMD_FAULT_GET,
	SHCA_CMD_FAULT_CLEAR,
	SHCA_CMD_CABLE_ADD = 16,
	SHCA_CMD_CABLE_DELETE,
	SHCA_CMD_CABLE_GET,
	SHCA_CMD_RATE_SET,
	SHCA_CMD_RATE_GET,
	SHCA_CMD_NODE_ADD,
	SHCA_CMD_NODE_DELETE,
	SHCA_CMD_NODE_GET,
	SHCA_CMD_SWITCH_SET,
	SHCA_CMD_CABLE_SET,
	SHCA_CMD_VPORT_ADD,
	SHCA_CMD_VPORT_SET,
	SHCA_CMD_VPORT_GET,

	__SHCA_CMD_MAX,
	SHCA_CMD_MAX = (__SHCA_CMD_MAX - 1)
};

#endif /* _UAPI_LINUX_SHCA_H */
