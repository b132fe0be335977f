// SPDX-License-Identifier: GPL-2.0
#include "base/stats.h"

/* A counter has the name that ConnectX uses, if ConnectX counts the same event. */
const struct rdma_stat_desc shca_stat_descs[SHCA_NUM_STATS] = {
	[SHCA_TX_PACKETS].name		= "tx_packets",
	[SHCA_TX_BYTES].name		= "tx_bytes",
	[SHCA_TX_BURSTS].name		= "tx_bursts",
	[SHCA_TX_DROPPED].name		= "tx_dropped",
	[SHCA_TX_NO_ROUTE].name		= "tx_no_route",
	[SHCA_TX_TOO_BIG].name		= "tx_too_big",
	[SHCA_RX_PACKETS].name		= "rx_packets",
	[SHCA_RX_BYTES].name		= "rx_bytes",
	[SHCA_RX_EARLY].name		= "rx_early_packets",

	[SHCA_RETRANSMITTED].name	= "retransmitted_packets",
	[SHCA_ACK_TIMEOUT].name		= "local_ack_timeout_err",
	[SHCA_SEQ_NAK_SENT].name	= "out_of_sequence",
	[SHCA_SEQ_NAK_RECEIVED].name	= "packet_seq_err",
	[SHCA_IMPLIED_NAK].name		= "implied_nak_seq_err",
	[SHCA_DUPLICATE_REQUEST].name	= "duplicate_request",
	[SHCA_OUT_OF_BUFFER].name	= "out_of_buffer",
	[SHCA_RNR_NAK_RECEIVED].name	= "rnr_nak_received",
	[SHCA_RNR_RETRY_EXCEEDED].name	= "rnr_nak_retry_err",
	[SHCA_RETRY_EXCEEDED].name	= "retry_exceeded_err",
	[SHCA_PAGING_STALLS].name	= "paging_stalls",

	[SHCA_DROP_BAD_IP].name		= "drop_bad_ip",
	[SHCA_DROP_SHORT].name		= "drop_short",
	[SHCA_DROP_BAD_LENGTH].name	= "drop_bad_length",
	[SHCA_DROP_BAD_VERSION].name	= "drop_bad_version",
	[SHCA_DROP_BAD_OPCODE].name	= "drop_bad_opcode",
	[SHCA_DROP_BAD_ICRC].name	= "drop_bad_icrc",
	[SHCA_DROP_BAD_PKEY].name	= "drop_bad_pkey",
	[SHCA_DROP_BAD_QKEY].name	= "drop_bad_qkey",
	[SHCA_DROP_NO_QP].name		= "drop_no_qp",
	[SHCA_DROP_WRONG_SERVICE].name	= "drop_wrong_service",
	[SHCA_DROP_WRONG_PEER].name	= "drop_wrong_peer",
	[SHCA_DROP_QP_STATE].name	= "drop_qp_state",
	[SHCA_DROP_STALE_RESPONSE].name	= "drop_stale_response",
	[SHCA_DROP_AFTER_GAP].name	= "drop_after_gap",
	[SHCA_DROP_REFUSED].name	= "drop_refused",
	[SHCA_DROP_BACKLOG_FULL].name	= "drop_backlog_full",
	[SHCA_DROP_SOCKET_FULL].name	= "drop_socket_full",

	[SHCA_PROBES_ANSWERED].name	= "probes_answered",
	[SHCA_PROBES_IGNORED].name	= "probes_ignored",

	[SHCA_INJECTED_DROPS].name	= "injected_drops",
	[SHCA_INJECTED_CORRUPTIONS].name = "injected_corruptions",
	[SHCA_INJECTED_DUPLICATES].name	= "injected_duplicates",
	[SHCA_INJECTED_REORDERINGS].name = "injected_reorderings",
	[SHCA_INJECTED_DELAYS].name	= "injected_delays",
	[SHCA_INJECTED_ERRORS].name	= "injected_errors",

	[SHCA_DROP_WRONG_ADDRESS].name	= "drop_wrong_address",

	[SHCA_LOSS_PROBES].name		= "loss_probe_packets",
	[SHCA_ECN_MARKED].name		= "np_ecn_marked_roce_packets",
	[SHCA_CNP_SENT].name		= "np_cnp_sent",
	[SHCA_CNP_HANDLED].name		= "rp_cnp_handled",
	[SHCA_CNP_IGNORED].name		= "rp_cnp_ignored",

	[SHCA_STEERED_TX].name		= "steered_tx",
	[SHCA_STEERED_RX].name		= "steered_rx",
	[SHCA_TRIAL_PACKETS].name	= "trial_packets",
};

u64 shca_stats_read(const struct shca_stats __percpu *stats, enum shca_stat stat)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(stats, cpu)->value[stat]);
	return sum;
}
