// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "lib/decode.h"

const char * const fault_names[] = {
	[SHCA_INJECT_DROP] = "drop", "corrupt", "duplicate", "reorder", "delay", "rnr", "nak",
	"completion", "port-down", "qp-fatal", "cq-overrun", "device-fatal",
};

const char * const direction_names[] = { NULL, "tx", "rx", "both" };

const char * const nak_names[] = {
	"sequence", "invalid-request", "remote-access", "remote-operation",
};

const char * const status_names[] = {
	NULL, "loc-len-err", "loc-qp-op-err", "loc-eec-op-err", "loc-prot-err", "wr-flush-err",
	"mw-bind-err", "bad-resp-err", "loc-access-err", "rem-inv-req-err", "rem-access-err",
	"rem-op-err", "retry-exc-err", "rnr-retry-exc-err", "loc-rdd-viol-err",
	"rem-inv-rd-req-err", "rem-abort-err", "inv-eecn-err", "inv-eec-state-err", "fatal-err",
	"resp-timeout-err", "general-err",
};

const char * const speed_names[] = { "SDR", "DDR", "QDR", "FDR", "EDR", "HDR", "NDR", "XDR" };

const char * const width_names[] = { [1] = "1x", [2] = "2x", [4] = "4x", [8] = "8x", [12] = "12x" };

const char * const fec_names[] = { "none", "firecode", "rs", "rs544" };

static const char * const node_kinds[] = { "switch", "device", "host", "router" };
static const char * const migrations[] = { "MIGRATED", "REARM", "ARMED" };
static const char * const port_states[] = { NULL, "DOWN", "INIT", "ARMED", "ACTIVE" };
static const char * const phys_states[] = { [2] = "POLLING", "DISABLED", [5] = "LINK_UP" };

static const char * const qp_types[] = {
	"SMI", "GSI", "RC", "UC", "UD", [9] = "XRC-SEND", "XRC-RECV", [SHCA_QPT_RD] = "RD", "EEC",
};

static const char * const qp_states[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

static const char * const causes[] = {
	[SHCA_CAUSE_OWNER] = "owner", "send", "receive", "peer-invalid", "peer-access",
	"cq-overrun", "srq", "qp-fatal", "device-fatal", "mismatch",
};

enum form { NUMBER, BOOL, STRING, ADDRESS, GUID, PKEYS, OBJECT, ITEM };

static const struct field {
	const char *key;
	enum form form;
	const char * const *names;
	size_t num_names;
} fields[SHCA_NUM_ATTRIBUTES] = {
	[SHCA_A_DEV]		= { "dev", STRING },
	[SHCA_A_NETDEV]		= { "netdev", STRING },
	[SHCA_A_ROCE_V1]	= { "roce_v1", BOOL },
	[SHCA_A_ACTIVE]		= { "active", BOOL },
	[SHCA_A_MTU]		= { "mtu" },
	[SHCA_A_BURSTS]		= { "bursts", BOOL },
	[SHCA_A_ANSWERS]	= { "answer", BOOL },
	[SHCA_A_PKEYS]		= { "pkeys", PKEYS },
	[SHCA_A_GID]		= { "gids", ITEM },
	[SHCA_A_GID_INDEX]	= { "index" },
	[SHCA_A_ADDRESS]	= { "address", ADDRESS },
	[SHCA_A_COUNTER]	= { "counters", ITEM },
	[SHCA_A_NAME]		= { "name", STRING },
	[SHCA_A_VALUE]		= { "value" },
	[SHCA_A_AGE]		= { "age_ms" },
	[SHCA_A_QPN]		= { "qpn" },
	[SHCA_A_QP_TYPE]	= { "type", NUMBER, qp_types, ARRAY_SIZE(qp_types) },
	[SHCA_A_QP_STATE]	= { "state", NUMBER, qp_states, ARRAY_SIZE(qp_states) },
	[SHCA_A_PID]		= { "pid" },
	[SHCA_A_OWNER]		= { "owner", STRING },
	[SHCA_A_PEER]		= { "peer", ADDRESS },
	[SHCA_A_PEER_QPN]	= { "peer_qpn" },
	[SHCA_A_PKEY]		= { "pkey" },
	[SHCA_A_QKEY]		= { "qkey" },
	[SHCA_A_NEXT_PSN]	= { "next_psn" },
	[SHCA_A_ACKED_PSN]	= { "unacked_psn" },
	[SHCA_A_EXPECTED_PSN]	= { "expected_psn" },
	[SHCA_A_WINDOW]		= { "window" },
	[SHCA_A_ROUND_TRIP]	= { "round_trip_ns" },
	[SHCA_A_RETRIES]	= { "retries" },
	[SHCA_A_RETRY_LIMIT]	= { "retry_limit" },
	[SHCA_A_TX_PACKETS]	= { "tx_packets" },
	[SHCA_A_TX_BYTES]	= { "tx_bytes" },
	[SHCA_A_RX_PACKETS]	= { "rx_packets" },
	[SHCA_A_RX_BYTES]	= { "rx_bytes" },
	[SHCA_A_RETRANSMITTED]	= { "retransmitted_packets" },
	[SHCA_A_RNR_SENT]	= { "rnr_sent" },
	[SHCA_A_RNR_RECEIVED]	= { "rnr_received" },
	[SHCA_A_FAILURE]	= { "failure", OBJECT },
	[SHCA_A_CAUSE]		= { "cause", NUMBER, causes, ARRAY_SIZE(causes) },
	[SHCA_A_STATUS]		= { "status", NUMBER, status_names, ARRAY_SIZE(status_names) },
	[SHCA_A_INJECTED]	= { "injected", BOOL },
	[SHCA_A_RKEY]		= { "rkey" },
	[SHCA_A_VA]		= { "va" },
	[SHCA_A_LENGTH]		= { "length" },
	[SHCA_A_SEQUENCE]	= { "sequence" },
	[SHCA_A_TIME]		= { "time_ns" },
	[SHCA_A_TOS]		= { "tos" },
	[SHCA_A_TOS_BACK]	= { "tos_back" },
	[SHCA_A_PKEY_MATCHES]	= { "pkey_matches", BOOL },
	[SHCA_A_LOST]		= { "lost" },
	[SHCA_A_KIND]		= { "fault", NUMBER, fault_names, ARRAY_SIZE(fault_names) },
	[SHCA_A_DIRECTIONS]	= { "dir", NUMBER, direction_names, ARRAY_SIZE(direction_names) },
	[SHCA_A_OPERATIONS]	= { "operations" },
	[SHCA_A_SHARE]		= { "share" },
	[SHCA_A_EVERY]		= { "every" },
	[SHCA_A_LIMIT]		= { "count" },
	[SHCA_A_SEED]		= { "seed" },
	[SHCA_A_DELAY]		= { "delay_us" },
	[SHCA_A_NAK]		= { "nak", NUMBER, nak_names, ARRAY_SIZE(nak_names) },
	[SHCA_A_HITS]		= { "hits" },
	[SHCA_A_GUID]		= { "guid", GUID },
	[SHCA_A_LID]		= { "lid" },
	[SHCA_A_SM_LID]		= { "sm_lid" },
	[SHCA_A_MAX_WIDTH]	= { "max_width", NUMBER, width_names, ARRAY_SIZE(width_names) },
	[SHCA_A_MAX_SPEED]	= { "max_speed", NUMBER, speed_names, ARRAY_SIZE(speed_names) },
	[SHCA_A_PORT_STATE]	= { "state", NUMBER, port_states, ARRAY_SIZE(port_states) },
	[SHCA_A_PHYS_STATE]	= { "phys_state", NUMBER, phys_states, ARRAY_SIZE(phys_states) },
	[SHCA_A_WIDTH]		= { "width", NUMBER, width_names, ARRAY_SIZE(width_names) },
	[SHCA_A_SPEED]		= { "speed", NUMBER, speed_names, ARRAY_SIZE(speed_names) },
	[SHCA_A_CABLED]		= { "cabled", BOOL },
	[SHCA_A_PORTS]		= { "ports" },
	[SHCA_A_PORT]		= { "port" },
	[SHCA_A_CABLE_ID]	= { "id" },
	[SHCA_A_PEER_DEV]	= { "peer_dev", STRING },
	[SHCA_A_PEER_PORT]	= { "peer_port" },
	[SHCA_A_PEER_GUID]	= { "peer_guid", GUID },
	[SHCA_A_PEER_VERSION]	= { "peer_version" },
	[SHCA_A_ECN]		= { "ecn", BOOL },
	[SHCA_A_CLASS]		= { "class" },
	[SHCA_A_RATE_LIMIT]	= { "limit_bps" },
	[SHCA_A_RATE_MIN]	= { "min_bps" },
	[SHCA_A_CONGESTED_RATE]	= { "congested_bps" },
	[SHCA_A_PEER_LID]	= { "peer_lid" },
	[SHCA_A_MIGRATION]	= { "migration", NUMBER, migrations, ARRAY_SIZE(migrations) },
	[SHCA_A_NODE_KIND]	= { "kind", NUMBER, node_kinds, ARRAY_SIZE(node_kinds) },
	[SHCA_A_PORT_GUID]	= { "port_guid", GUID },
	[SHCA_A_DESCRIPTION]	= { "description", STRING },
	[SHCA_A_IN_FABRIC]	= { "in_fabric", BOOL },
	[SHCA_A_ADAPTIVE]	= { "adaptive", BOOL },
	[SHCA_A_BITS_PER_ERROR]	= { "bits_per_error" },
	[SHCA_A_FEC]		= { "fec", NUMBER, fec_names, ARRAY_SIZE(fec_names) },
	[SHCA_A_TX_WAIT]	= { "tx_wait_us" },
	[SHCA_A_RX_WAIT]	= { "rx_wait_us" },
	[SHCA_A_DISCARDS]	= { "discards" },
	[SHCA_A_WEIGHT]		= { "weight" },
	[SHCA_A_TRAITS]		= { "traits" },
	[SHCA_A_OFFLOAD_FAILED]	= { "offload_failed", BOOL },
};

static json_object *decode_attributes(const void *start, size_t len);

static uint64_t number_in(const struct nlattr *attr)
{
	switch (mnl_attr_get_payload_len(attr)) {
	case sizeof(uint8_t):
		return mnl_attr_get_u8(attr);
	case sizeof(uint32_t):
		return mnl_attr_get_u32(attr);
	case sizeof(uint64_t):
		return mnl_attr_get_u64(attr);
	default:
		return 0;
	}
}

static json_object *decode_value(const struct field *field, const struct nlattr *attr)
{
	const void *payload = mnl_attr_get_payload(attr);
	size_t len = mnl_attr_get_payload_len(attr);
	uint64_t value = number_in(attr);
	json_object *array;

	switch (field->form) {
	case BOOL:
		return json_object_new_boolean(value);
	case STRING:
		return json_object_new_string_len(payload, strnlen(payload, len));
	case ADDRESS:
		return json_object_new_string(address_text(payload));
	case GUID:
		return json_object_new_string(format("0x%016jx", (uintmax_t)value));
	case PKEYS:
		array = json_object_new_array();
		for (size_t i = 0; i < len / sizeof(uint16_t); i++)
			json_object_array_add(array, json_object_new_int(((uint16_t *)payload)[i]));
		return array;
	case OBJECT:
	case ITEM:
		return decode_attributes(payload, len);
	default:
		if (value < field->num_names && field->names[value])
			return json_object_new_string(field->names[value]);
		return json_object_new_uint64(value);
	}
}

static json_object *decode_attributes(const void *start, size_t len)
{
	json_object *object = json_object_new_object();
	const struct nlattr *attr;

	mnl_attr_for_each_payload(start, len) {
		unsigned int type = mnl_attr_get_type(attr);
		const struct field *field = &fields[type < ARRAY_SIZE(fields) ? type : 0];

		if (field->form == ITEM) {
			if (!has(object, field->key))
				json_object_object_add(object, field->key, json_object_new_array());
			json_object_array_add(member(object, field->key),
					      decode_value(field, attr));
		} else if (field->key) {
			json_object_object_add(object, field->key, decode_value(field, attr));
		}
	}
	return object;
}

json_object *decode(const struct nlmsghdr *message)
{
	return decode_attributes(mnl_nlmsg_get_payload_offset(message, GENL_HDRLEN),
				 mnl_nlmsg_get_payload_len(message) - GENL_HDRLEN);
}
