/* SPDX-License-Identifier: GPL-2.0 */
/* Queue pairs, and the transport that holds those of one device. */
#ifndef SHCA_TRANSPORT_QP_H
#define SHCA_TRANSPORT_QP_H

#include "base/refuse.h"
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

/**
 * struct shca_transport - the QPs of one device, and the tables that they share
 * @ports: the device's ports
 * @num_ports: their number
 * @clock: the time source
 * @qps: the QPs by number, except QP 0 and QP 1
 * @mgmt_qps: QP 0 and QP 1 of each port; read under RCU
 * @keys: the MRs and MWs by number
 * @srqs: the XRC SRQs by number
 * @ahs: the struct shca_user_ah by number
 * @groups: the multicast groups
 * @peers: the response times that reliable QPs to one destination share
 * @shaper: the rate limits of the device and of its traffic classes
 * @ooo_pool: the bytes that all out-of-order queues pin
 * @backlog_pool: the bytes that the backlogs of all user QPs pin
 * @rd_lock: guards the links between RD QPs and EE contexts; taken with bottom halves off
 */
struct shca_transport {
	struct shca_port *ports[SHCA_MAX_DEVICE_PORTS];
	u8 num_ports;
	const struct shca_clock *clock;
	struct shca_table qps;
	struct shca_qp __rcu *mgmt_qps[SHCA_MAX_DEVICE_PORTS][SHCA_GSI_QPN + 1];
	struct shca_table keys;
	struct shca_table srqs;
	struct shca_table ahs;
	struct shca_groups groups;
	struct shca_peers peers;
	struct shca_shaper shaper;
	atomic_t ooo_pool;
	atomic_t backlog_pool;
	spinlock_t rd_lock;		/* guards parts of each struct shca_rd */
};

/* The events of a QP's task. Each run also sends and flushes what it can. */
enum {
	SHCA_QP_ROOM	= SHCA_SENDER_WOKEN,	/* a link that was full has room for this QP */
	SHCA_QP_WORK	= BIT(1),
	SHCA_QP_BACKLOG	= BIT(2),
	SHCA_QP_TIMER	= BIT(3),
	SHCA_QP_BROKEN	= BIT(4),	/* an EE context failed to receive for this RD QP */
};

/* The attributes that modify_qp sets. */
struct shca_qp_attr {
	struct shca_av av;
	u32 dest_qpn;
	u32 qkey;
	u32 access;
	u32 mtu;		/* the path MTU, in bytes */
	u32 rate_limit;		/* in kbit/s, or 0 for none */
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
	u64 tx_bytes;		/* payload bytes only */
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
	struct ib_sge memory;	/* the remote memory that the request named */
	unsigned long when;	/* in jiffies */
};

#define SHCA_BACKLOG_POOL_BYTES	SZ_64M

/* The bursts that arrived while the QP was busy or paused. */
struct shca_backlog {
	spinlock_t lock;	/* guards the backlog; taken with bottom halves off */
	struct list_head bursts;
	u32 cost;		/* also read without the lock */
	bool closed;
};

/*
 * What has lately been posted, which decides on which CPU the WQEs are sent. Under
 * sq.post_lock.
 */
struct shca_doorbell {
	union {
		u32 posted_at;	/* the low bits of jiffies at the last post */
		bool bulk;	/* for a storage ULP: the last post moves much data */
	};
	u16 peer_messages;	/* the low bits of the responder's MSN at that time */
	u8 streak;		/* how many small posts came in a row, with no wait between */
	union {
		bool signalled;	/* the last post asked for a completion */
		u8 sleeps;	/* for a storage ULP: the low bits of the poster's nvcsw */
	};
};

/**
 * struct shca_qp - a queue pair, or an EE context
 * @entry: the place in the device's table. Its id is the QP number.
 * @ibqp: the RDMA core's QP
 * @transport: the device's transport
 * @access_ctx: for the access check. An XRC target QP or EE context changes its PDs for each
 *	request.
 * @ext: the state of XRC or RD, or NULL
 * @srq: the SRQ, or NULL. With one, @rq is unused.
 * @send_cq: the send CQ
 * @recv_cq: the receive CQ
 * @net: the namespace whose datagrams a UD QP takes, or 0 for any: see shca_qp_net_of()
 * @service: IB_OPCODE_RC or the opcode prefix of another service
 * @extensions: the enum shca_extension bits that the provider asked for
 * @reliable: the QP runs the RC protocol. An RD QP does not: its EE contexts do.
 * @signal_all: each send WQE gives a completion
 * @storage_ulp: the QP belongs to a storage ULP: see shca_doorbell_ring()
 * @process: the process that created the QP, or NULL for a ULP
 * @sq: the send queue
 * @doorbell: the recent pattern of posts; under sq.post_lock
 * @rq: the receive queue
 * @backlog: the bursts that wait for the owner; under its own lock
 * @pager: serves ODP page faults
 * @deferred_kick: runs the QP once a storage ULP has stopped posting
 * @rcu: frees the QP after a grace period
 * @events: calls the event handler
 * @pause_lock: serialises those who pause @task
 * @task: runs the QP. The CPU that owns it uses the fields below with no lock.
 * @port: the present port. Posters read it too.
 * @state: the QP state. Posters read it too.
 * @draining: the QP is in SQD, and started WQEs are not yet complete
 * @last_wqe_due: the QP is in Error, and IB_EVENT_QP_LAST_WQE_REACHED is yet to be raised
 * @has_recv_wqe: @recv_wqe has been taken from its queue, and is not complete
 * @fault_injected: an injected fault is about to fail the QP
 * @idle_flushes: how many polls in a row found no receive WQE to flush
 * @migration: an enum ib_mig_state
 * @alternate: the alternate path, or NULL if the QP has never had one
 * @attr: the attributes that modify_qp sets
 * @peer: the response times shared by reliable QPs to this destination, or NULL
 * @req: the requester
 * @resp: the responder
 * @tx: the state of the transmit path
 * @timers: all the QP's timers
 * @recv_wqe: the receive WQE of the message in progress
 * @failure: why the QP last failed
 * @stats: the counters that "shca qp" shows
 *
 * The fields up to @process are constant. Those from @sq to @pause_lock are shared, each by its own
 * rules.
 */
struct shca_qp {
	struct shca_table_entry entry;
	struct ib_qp *ibqp;
	struct shca_transport *transport;
	struct shca_access_ctx access_ctx;
	struct shca_ext *ext;
	struct shca_srq *srq;
	struct shca_cq *send_cq;
	struct shca_cq *recv_cq;
	u32 net;
	u8 service;
	u8 extensions;
	bool reliable;
	bool signal_all:1;
	bool storage_ulp:1;
	struct pid *process;

	struct shca_sq sq;
	struct shca_doorbell doorbell;
	struct shca_rq rq;
	struct shca_backlog backlog;
	struct shca_pager pager;
	union {
		struct work_struct deferred_kick;
		struct rcu_head rcu;
	};
	struct shca_events events;
	struct mutex pause_lock;	/* held while the task is paused */

	struct shca_task task;
	struct shca_port *port;
	enum ib_qp_state state;
	bool draining:1;
	bool last_wqe_due:1;
	bool has_recv_wqe:1;
	bool fault_injected:1;
	u8 idle_flushes;
	u8 migration;
	struct shca_alternate *alternate;
	struct shca_qp_attr attr;
	struct shca_peer *peer;
	struct shca_requester req;
	struct shca_responder resp;
	struct shca_transmitter tx;
	struct shca_timers timers;
	struct shca_recv_wqe *recv_wqe;
	struct shca_failure failure;
	struct shca_qp_stats stats;
};

/* As shca_refuse(), for a verb on @qp. */
#define shca_qp_refuse(qp, err, format, ...) ({						\
	const struct ib_qp *__ibqp = (qp)->ibqp;					\
	shca_refuse(__ibqp->device, err, "QP %u: " format, __ibqp->qp_num, ##__VA_ARGS__); \
})

int shca_transport_module_init(void);
void shca_transport_module_exit(void);

int shca_transport_init(struct shca_transport *transport, struct shca_port *port,
			const struct shca_clock *clock);
void shca_transport_add_port(struct shca_transport *transport, struct shca_port *port);
void shca_transport_destroy(struct shca_transport *transport);

/* Returns the QP with the number @qpn on @port, or NULL. Under RCU. */
struct shca_qp *shca_qp_find(const struct shca_port *port, u32 qpn);

/* What creating a QP needs beyond struct ib_qp_init_attr. */
struct shca_qp_origin {
	struct ib_ucontext *ucontext;	/* the context that will map the rings */
	bool user;			/* for user space, even an XRC target QP with no ucontext */
	struct pid *process;
	u32 net;			/* the process's network namespace */
	u32 extensions;
	enum shca_driver_qp kind;	/* for IB_QPT_DRIVER: an RD QP or an EE context */
	const void *rd_domain;
};

/* Creates a QP, whose sizes the caller has checked. Sets @init->cap to what the QP really got. */
struct shca_qp *shca_qp_create(struct shca_transport *transport, struct ib_qp *ibqp,
			       struct ib_qp_init_attr *init, const struct shca_qp_origin *origin);
void shca_qp_destroy(struct shca_qp *qp);
void shca_qp_get_cap(const struct shca_qp *qp, struct ib_qp_cap *cap);

/* modify.c. These implement ib_modify_qp() and ib_query_qp(). A failed modify changes nothing. */
int shca_qp_modify(struct shca_qp *qp, const struct ib_qp_attr *attr, int mask);
void shca_qp_query(struct shca_qp *qp, struct ib_qp_attr *attr);

/*
 * shca_qp_pause() makes a caller in process context the CPU that runs the QP. shca_qp_resume() ends
 * that, and runs the QP with @events.
 */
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

/* Returns the CPUs to which work for @qp may be steered. Under RCU. */
static inline const struct cpumask *shca_qp_cpus(const struct shca_qp *qp)
{
	const struct task_struct *leader = pid_task(qp->process, PIDTYPE_PID);

	return leader ? &leader->cpus_mask : cpu_possible_mask;
}

/* Runs @qp after a post, from any context. */
static inline void shca_qp_kick(struct shca_qp *qp)
{
	shca_task_run(&qp->task, SHCA_QP_WORK);
}

/* Returns whether @qp is QP 0 or QP 1, which carry MADs. */
static inline bool shca_qp_is_mgmt(const struct shca_qp *qp)
{
	return qp->entry.id <= SHCA_GSI_QPN;
}

static inline bool shca_qp_reliable(const struct shca_qp *qp)
{
	return qp->reliable;
}

/* Returns whether @qp is an RD QP, as opposed to an EE context. */
static inline bool shca_qp_is_rd(const struct shca_qp *qp)
{
	return qp->service == IB_OPCODE_RD && !qp->reliable;
}

/* Returns whether @qp has a receive queue of its own. */
static inline bool shca_qp_has_rq(const struct shca_qp *qp)
{
	return qp->rq.ring.buf;
}

/* Returns how many replies may be outstanding. As on ConnectX, a max_rd_atomic of 0 means 1. */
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
