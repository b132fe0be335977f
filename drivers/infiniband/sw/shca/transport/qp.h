/* SPDX-License-Identifier: GPL-2.0 */
/* Queue pairs, and the transport that holds those of one device. */
#ifndef SHCA_TRANSPORT_QP_H
#define SHCA_TRANSPORT_QP_H

#include "base/steering.h"
#include "mem/access.h"
#include "queue/cq.h"
#include "queue/sq.h"
#include "queue/srq.h"
#include "transport/multicast.h"
#include "transport/req/peer.h"
#include "transport/req/requester.h"
#include "transport/resp/responder.h"
#include "transport/timers.h"
#include "transport/transmit.h"
#include "wire/aeth.h"

struct shca_transport {
	struct shca_port *ports[SHCA_MAX_DEVICE_PORTS];
	u8 num_ports;
	const struct shca_clock *clock;
	struct shca_table qps;		/* all but QPs 0 and 1, which each port has */
	struct shca_qp __rcu *mgmt_qps[SHCA_MAX_DEVICE_PORTS][SHCA_GSI_QPN + 1];
	struct shca_table keys;
	struct shca_table srqs;		/* those of XRC */
	struct shca_table ahs;		/* of struct shca_user_ah */
	struct shca_groups groups;
	struct shca_peers peers;
	struct shca_shaper shaper;
	atomic_t ooo_pool;
	atomic_t backlog_pool;
	spinlock_t rd_lock;		/* see rd.h; taken with bottom halves off */
};

/* Why a QP needs a turn. Each turn also sends and flushes what it can. */
enum {
	SHCA_QP_ROOM	= SHCA_SENDER_WOKEN,	/* it is its turn on a link that was full */
	SHCA_QP_WORK	= BIT(1),
	SHCA_QP_BACKLOG	= BIT(2),
	SHCA_QP_TIMER	= BIT(3),
	SHCA_QP_BROKEN	= BIT(4),	/* a context could not receive for this RD QP */
};

/* What modify_qp sets. */
struct shca_qp_attr {
	struct shca_av av;
	u32 dest_qpn;
	u32 qkey;
	u32 access;
	u32 mtu;		/* in bytes */
	u32 rate_limit;		/* in kbit/s, or 0 */
	u16 pkey_index;
	u8 timeout;
	u8 retry_cnt;
	u8 rnr_retry;
	u8 min_rnr_timer;
	u8 max_rd_atomic;
	u8 max_dest_rd_atomic;
	bool notify_drained;
};

struct shca_qp_stats {
	u64 tx_packets;
	u64 tx_bytes;		/* of payload */
	u64 rx_packets;
	u64 rx_bytes;
	u64 retransmitted;
	u64 rnr_sent;
	u64 rnr_received;
};

/* Why the QP last went to Error, or to SQE. */
struct shca_failure {
	enum shca_cause cause:16;
	enum ib_wc_status status:16;
	bool injected;
	bool has_memory;
	struct ib_sge memory;	/* that the request named by its remote key */
	unsigned long when;	/* in jiffies */
};

#define SHCA_BACKLOG_POOL_BYTES	SZ_64M

/* Bursts that arrived while another CPU owned the QP. */
struct shca_backlog {
	spinlock_t lock;	/* taken with bottom halves off */
	struct list_head bursts;
	u32 cost;
	bool closed;
};

/* What user space has lately posted. Under sq.post_lock. */
struct shca_doorbell {
	u32 posted_at;		/* the low bits of jiffies */
	u16 peer_messages;	/* those of the responder's MSN then */
	u8 streak;		/* small posts in a row, with no wait between them */
	bool signalled;
};

struct shca_qp {
	/* Constant. */
	struct shca_table_entry entry;	/* the id is the QP number */
	struct ib_qp *ibqp;
	struct shca_transport *transport;
	struct shca_access_ctx access_ctx;	/* but a broker changes its PDs */
	struct shca_ext *ext;		/* NULL unless its service is XRC or RD */
	struct shca_srq *srq;		/* if set, "rq" is unused */
	struct shca_cq *send_cq;
	struct shca_cq *recv_cq;
	u32 net;			/* whose datagrams it takes, or 0 for any: see qp.c */
	u8 service;			/* IB_OPCODE_RC and so on */
	u8 extensions;			/* enum shca_extension: those of its program */
	bool reliable;			/* an RD QP leaves that to its contexts */
	bool signal_all:1;
	bool storage_ulp:1;		/* see shca_qp_kick_batch() */
	struct pid *process;		/* that made it, or NULL for the kernel */

	/* Shared, each by rules of its own. */
	struct shca_sq sq;
	struct shca_doorbell doorbell;
	struct shca_rq rq;
	struct shca_backlog backlog;
	struct shca_pager pager;
	union {
		struct work_struct deferred_kick;
		struct rcu_head rcu;
	};
	struct shca_task events;	/* calls the consumer's event handler */
	struct mutex pause_lock;	/* among those who pause the task */

	/* The rest belongs to whoever owns this task. Posters also read the next two. */
	struct shca_task task;
	struct shca_port *port;
	enum ib_qp_state state;
	bool draining;			/* in SQD, with requests still under way */
	bool last_wqe_due;		/* in Error, and the event is not yet raised */
	bool has_recv_wqe;		/* it is taken from the queue and not complete */
	bool fault_injected;		/* by an injected fault, which is yet to take effect */
	u8 idle_flushes;
	u8 migration;			/* enum ib_mig_state */
	struct shca_alternate *alternate;	/* NULL until it is first given one */
	struct shca_qp_attr attr;
	struct shca_peer *peer;		/* of a reliable QP, once it has an address */
	struct shca_requester req;
	struct shca_responder resp;
	struct shca_transmitter tx;
	struct shca_timers timers;
	struct shca_recv_wqe *recv_wqe;
	struct shca_failure failure;
	struct shca_qp_stats stats;
};

int shca_transport_module_init(void);
void shca_transport_module_exit(void);

int shca_transport_init(struct shca_transport *transport, struct shca_port *port,
			const struct shca_clock *clock);
void shca_transport_add_port(struct shca_transport *transport, struct shca_port *port);
void shca_transport_destroy(struct shca_transport *transport);

/* Under RCU. */
struct shca_qp *shca_qp_find(const struct shca_port *port, u32 qpn);

/* What ib_qp_init_attr does not say. */
struct shca_qp_origin {
	struct ib_ucontext *ucontext;	/* that maps its rings */
	bool user;			/* an XRC receive QP is a program's, but has no context */
	struct pid *process;
	u32 net;			/* the process's namespace */
	u32 extensions;
	enum shca_driver_qp kind;	/* for IB_QPT_DRIVER, as is the next */
	const void *rd_domain;
};

/* The arguments are within the limits. Sets @init->cap to what the QP got. */
struct shca_qp *shca_qp_create(struct shca_transport *transport, struct ib_qp *ibqp,
			       struct ib_qp_init_attr *init, const struct shca_qp_origin *origin);
void shca_qp_destroy(struct shca_qp *qp);
void shca_qp_get_cap(const struct shca_qp *qp, struct ib_qp_cap *cap);

/* modify.c. As ib_modify_qp() and ib_query_qp(). A failure changes nothing, nor does a query. */
int shca_qp_modify(struct shca_qp *qp, const struct ib_qp_attr *attr, int mask);
void shca_qp_query(struct shca_qp *qp, struct ib_qp_attr *attr);

/* Own the QP from process context, and give it back with @events. */
static inline void shca_qp_pause(struct shca_qp *qp)
{
	mutex_lock(&qp->pause_lock);
	shca_task_pause(&qp->task);
}

static inline void shca_qp_resume(struct shca_qp *qp, u32 events)
{
	shca_task_resume(&qp->task, events);
	mutex_unlock(&qp->pause_lock);
}

/* Under RCU. The CPUs that may be given work on its behalf. */
static inline const struct cpumask *shca_qp_cpus(const struct shca_qp *qp)
{
	const struct task_struct *leader = pid_task(qp->process, PIDTYPE_PID);

	return leader ? &leader->cpus_mask : cpu_possible_mask;
}

/* From any context, after posting. */
static inline void shca_qp_kick(struct shca_qp *qp)
{
	shca_task_run(&qp->task, SHCA_QP_WORK);
}

/* QP 0 and QP 1, which carry management datagrams. */
static inline bool shca_qp_is_mgmt(const struct shca_qp *qp)
{
	return qp->entry.id <= SHCA_GSI_QPN;
}

static inline bool shca_qp_reliable(const struct shca_qp *qp)
{
	return qp->reliable;
}

/* An RD QP, as opposed to an EE context. */
static inline bool shca_qp_is_rd(const struct shca_qp *qp)
{
	return qp->service == IB_OPCODE_RD && !qp->reliable;
}

/* A receive queue of its own, to which its consumer posts. */
static inline bool shca_qp_has_rq(const struct shca_qp *qp)
{
	return qp->rq.ring.buf;
}

/* As on ConnectX, a limit of 0 means 1. */
static inline u32 shca_max_reads(const struct shca_qp *qp)
{
	return qp->attr.max_rd_atomic ?: 1;
}

static inline bool shca_requester_has_work(const struct shca_qp *qp)
{
	return qp->req.next != shca_sq_head(&qp->sq) || shca_recovery_is_due(&qp->req.recovery);
}

static inline bool shca_qp_receives(const struct shca_qp *qp)
{
	return qp->state >= IB_QPS_RTR && qp->state <= IB_QPS_SQE;
}

static inline bool shca_qp_sends(const struct shca_qp *qp)
{
	return qp->state == IB_QPS_RTS || qp->state == IB_QPS_SQD;
}

#endif
