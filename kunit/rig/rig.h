/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A rig is two devices with one QP each, a scripted link and a fake clock. No packet moves and no
 * time passes unless the test says so, and each call returns with the driver idle. Addresses are
 * offsets into an end's memory. PSNs are relative to the requester's first PSN. Completions must
 * arrive in the order of posting.
 */
#ifndef SHCA_KUNIT_RIG_H
#define SHCA_KUNIT_RIG_H

#include <kunit/test.h>

#include "verbs/verbs.h"

#define RIG_MTU		256
#define RIG_MEMORY	SZ_256K
#define RIG_IOVA	0x7700000000ULL
#define RIG_QKEY	0x1badcafe
#define RIG_DEPTH	63
#define RIG_SGES	4
#define RIG_INLINE	512
#define RIG_REGIONS	4
#define RIG_WINDOWS	2
#define RIG_QP_RIGHTS	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)
#define RIG_RIGHTS	(RIG_QP_RIGHTS | IB_ACCESS_LOCAL_WRITE | IB_ACCESS_FLUSH_GLOBAL | \
			 SHCA_ACCESS_REMOTE_VERIFY)
#define RIG_EXTENSIONS	(SHCA_EXT_XRC | SHCA_EXT_RD | SHCA_EXT_VERIFY | SHCA_EXT_BUSY_FLAG)

/* These names let REQUEST() build VERIFY requests. */
#define IB_WR_VERIFY		((enum ib_wr_opcode)SHCA_WR_VERIFY_COMPUTE)
#define IB_WR_VERIFY_CHECK	((enum ib_wr_opcode)SHCA_WR_VERIFY_CHECK)

/* The part of an end's memory that rig_register_process() moves into a process. */
#define RIG_PROCESS	SZ_128K
#define RIG_PROCESS_LEN	(4 * PAGE_SIZE)

/*
 * The size of an end's memory. With large pages it exceeds RIG_MEMORY, the part that rig_end.key
 * covers.
 */
#define RIG_SPACE	max_t(size_t, RIG_MEMORY, RIG_PROCESS + RIG_PROCESS_LEN)

/* The protocol's numbers, spelt out so that they do not come from the driver. */
enum {
	OP_SEND_FIRST = 0x00, OP_SEND_MIDDLE, OP_SEND_LAST, OP_SEND_LAST_IMM,
	OP_SEND_ONLY = 0x04, OP_SEND_ONLY_IMM,
	OP_WRITE_FIRST = 0x06, OP_WRITE_MIDDLE, OP_WRITE_LAST, OP_WRITE_LAST_IMM,
	OP_WRITE_ONLY = 0x0a, OP_WRITE_ONLY_IMM,
	OP_READ = 0x0c, OP_DATA_FIRST, OP_DATA_MIDDLE, OP_DATA_LAST, OP_DATA_ONLY,
	OP_ACK = 0x11, OP_ATOMIC_ACK, OP_COMPARE_SWAP, OP_FETCH_ADD,
	OP_SEND_LAST_INV = 0x16, OP_SEND_ONLY_INV,
	OP_FLUSH = 0x1c, OP_ATOMIC_WRITE,
	OP_UC = 0x20,	/* added to opcodes up to OP_WRITE_ONLY_IMM */
	OP_RD = 0x40, OP_XRC = 0xa0,	/* added to any RC opcode */
	OP_RESYNC = 0x55, OP_EXTENDED = 0xc0,
	OP_UD_SEND = 0x64, OP_UD_SEND_IMM,
	OP_CNP = 0x81,
};

enum { NAK_RNR = 0x20, NAK_SEQUENCE = 0x60, NAK_INVALID, NAK_ACCESS, NAK_OPERATION };

enum { PLACE_GLOBAL = 1, PLACE_PERSISTENT };
enum { SELECT_RANGE, SELECT_REGION };

#define ACK_NO_CREDITS	0x1f

#define ACCESS_EVENT	BIT(IB_EVENT_QP_ACCESS_ERR)
#define REQUEST_EVENT	BIT(IB_EVENT_QP_REQ_ERR)

struct rig_packet {
	struct list_head node;
	struct rig_end *from;
	union ib_gid sgid, dgid;
	struct shca_hdr hdr;		/* the headers, parsed from bytes[] */
	u32 length;			/* payload length in bytes */
	u32 segment;			/* index among the segments of its GSO burst */
	u32 receives_done;		/* its sender's receive completions when it was sent */
	bool marked;			/* ECN CE mark, which a test may set */
	bool rxe_flush;			/* would carry rdma_rxe's ICRC for FLUSH */
	u32 queued;			/* bytes that it adds to rig_end.queued */
	u64 arrives_at;			/* arrival time on a slow link, in ns */
	u32 wire_len;
	u8 bytes[];
};

struct rig_cq {
	struct shca_cq cq;
	u32 posted, polled;		/* counts of work requests; their IDs start at 1 */
	u32 notifications;
	struct ib_wc wc;		/* the last completion polled */
};

/* An additional QP of an end. It shares the end's CQs and SRQ. */
struct rig_qp {
	struct list_head node;
	struct rig_qp *peer;		/* or NULL; only with a peer or on RD do its timers run */
	struct shca_verbs_qp ibqp;
	u32 qpn;
	u32 events;
};

struct rig_end {
	struct rig *rig;
	struct rig_end *peer;
	struct shca_hca dev;
	struct shca_port port;
	struct ib_gid_attr gid;
	struct ib_pd pd, other_pd;
	struct rig_cq send, recv;
	struct shca_verbs_qp ibqp;
	/*
	 * The QP that WRs are posted to. That is ibqp, except on RD, where ibqp is the EE context
	 * and this is a separate RD QP.
	 */
	struct shca_verbs_qp *worker;
	struct ib_xrcd domain;		/* for XRC and RD */
	struct shca_verbs_ah ah;	/* leads to the peer */
	struct shca_qp *qp;
	struct ib_qp_attr attr;		/* QP attributes; change before connecting */
	u32 events;			/* mask of async events not yet checked */
	bool paused;
	struct ib_srq *srq;		/* NULL, or &shared */
	struct shca_srq shared;
	struct list_head others;	/* of rig_qp */

	u8 *memory;
	u8 *model;			/* what the memory should hold */
	u32 key;			/* grants full access to the memory */
	struct ib_mr *regions[RIG_REGIONS];
	struct shca_mr *windows[RIG_WINDOWS];
	unsigned long process;		/* user address of RIG_PROCESS, or 0 */
	u32 mapped;			/* bytes of that range still mapped */
	u64 stalls_seen;

	struct list_head wire;		/* sent packets that are still in flight */
	u32 room;			/* packets that its link takes before it refuses */
	int refusal;			/* -EAGAIN, -ENOBUFS or -EBUSY */
	u32 offered;			/* packets in the last burst that the link saw */
	u32 traits;			/* a bit for each trait that the link was told of */
	u32 expected_at_once;		/* expected PSN right after the last delivery */
	u32 groups;			/* multicast groups joined */
	int join_error;

	struct shca_fair_queue senders;
	u32 queued;			/* bytes that a slow link has yet to carry */
	u32 wake_below;
	u64 idle_at;			/* when the slow link drains, in ns */
};

enum rig_fate { RIG_PASS, RIG_DROP, RIG_DUPLICATE, RIG_DELAY };

struct rig_mishap {
	u32 victim;			/* packet index, counted by rig.carried */
	enum rig_fate fate;
};

struct rig {
	struct kunit *test;
	struct rig_end ends[2];
	struct shca_clock clock;
	u64 now;
	struct list_head taken;		/* packets that the test took; freed on close */

	/* Decides what rig_run() does with each packet. */
	enum rig_fate (*fate)(struct rig *rig, const struct rig_packet *packet);
	void *script;			/* for fate() */
	u32 carried;			/* packets whose fate has been decided */
	bool join;			/* deliver bursts, as after GRO */
	bool takes_batches;		/* the link accepts batches (see link/burst.h) */
	u32 ns_per_byte;		/* if not 0, the link is slow; see rig_step() */
	bool like_hardware;		/* neither end knows the other, or has UDP checksums */
	bool cut;			/* the slow link is cut, and delivers nothing */
};

/*
 * The functions that open a rig return one of its ends. The rig closes with the test at the latest.
 * On XRC the peer has the other QP type, and the receiver has an SRQ. With IB_QPT_DRIVER each end's
 * QP is an EE context, and its worker is an RD QP in RTS.
 */
struct rig_end *rig_open(struct kunit *test, enum ib_qp_type type);	/* in Reset */
struct rig_end *rig_connect(struct rig_end *end);			/* both to RTS */
void rig_close(struct rig_end *end);

static inline struct rig_end *rig_rc(struct kunit *test)
{
	return rig_connect(rig_open(test, IB_QPT_RC));
}

/*
 * Recreates the QP, which must be in Reset, on an SRQ of @pd. Receives are then posted to the SRQ.
 */
void rig_use_srq(struct rig_end *end, struct ib_pd *pd);

/* Adds a QP in RTS with the attributes of the end's first QP. On RD it adds an RD QP. */
struct rig_qp *rig_add_qp(struct rig_end *end);

/* Adds a QP at each end and connects the two. Returns the QP of @end. */
struct rig_qp *rig_add_connection(struct rig_end *end);

/* Returns the attribute mask required to enter Init, RTR or RTS, and 0 for other states. */
int rig_required(const struct rig_end *end, enum ib_qp_state state);
int rig_modify(struct rig_end *end, enum ib_qp_state state, int mask);
int rig_modify_other(struct rig_end *end, struct shca_verbs_qp *other, enum ib_qp_state state);
void rig_move(struct rig_end *end, enum ib_qp_state state);
void rig_raise_to(struct rig_end *end, enum ib_qp_state state);		/* from Reset */

/* Packets for a paused QP wait in its backlog, as if another CPU were running the QP. */
void rig_pause(struct rig_end *end);
void rig_resume(struct rig_end *end);
void rig_settle(struct rig *rig);

/*
 * rig_alloc() returns a new MR, and rig_map() an MR that is mapped but not yet registered.
 * rig_register() maps and fast-registers a new MR, and returns its key.
 */
struct ib_mr *rig_alloc(struct rig_end *end, struct ib_pd *pd, enum ib_mr_type type, u32 entries);
struct ib_mr *rig_map(struct rig_end *end, struct ib_pd *pd, u32 offset, u32 length);
u32 rig_register(struct rig_end *end, struct ib_pd *pd, u32 offset, u32 length, u32 access);
void rig_revoke(struct rig_end *end, u32 key);

/*
 * Returns true if @key grants @access to the range, for a QP with the access context @domain. @addr
 * is an IOVA, not an offset.
 */
bool rig_may(const struct shca_access_ctx *domain, u32 access, u64 addr, u32 length, u32 key);

/* Registers the memory at offset RIG_PROCESS as user space would. Returns the MR, or an ERR_PTR. */
struct shca_mr *rig_try_register_process(struct rig_end *end, struct ib_pd *pd, u32 access);
u32 rig_register_process(struct rig_end *end, u32 access);

/* A work request. Keys, the QP number and the Q_Key default to valid values if left 0. */
struct rig_request {
	enum ib_wr_opcode opcode;
	u32 length;
	u32 flags;
	bool unsignaled;
	u32 local, lkey;
	u64 remote;
	u32 rkey;
	const struct ib_sge *sges;	/* in place of length, local and lkey */
	int num_sge;
	u32 imm, invalidate;
	u64 compare_add, swap;
	struct ib_mr *mr;
	u32 access;
	u32 qpn, qkey;
	u16 pkey_index;
	u32 number;			/* XRC SRQ number or EE context number */
	u64 hash;			/* VERIFY_CHECK's expected hash of length bytes */
};

int rig_try_post(struct rig_end *end, const struct rig_request *request);
void rig_post(struct rig_end *end, const struct rig_request *request);

/* Writes a WQE straight into the send queue, for requests that only user space may post. */
void rig_enqueue(struct rig_end *end, const struct shca_send_wqe *request);
void rig_flush(struct rig_end *end, u32 rkey, u32 remote, u32 length, u8 placement, u8 selectivity);

int rig_try_recv(struct rig_end *end, struct ib_sge *sges, int num_sge);
void rig_recv(struct rig_end *end, u32 offset, u32 length);

#define REQUEST(op, len, ...) \
	(&(struct rig_request){ .opcode = IB_WR_##op, .length = (len), __VA_ARGS__ })
#define post(end, ...)		rig_post(end, REQUEST(__VA_ARGS__))
#define try_post(end, ...)	rig_try_post(end, REQUEST(__VA_ARGS__))

static inline struct ib_sge rig_sge(u32 offset, u32 length, u32 key)
{
	return (struct ib_sge){ .addr = RIG_IOVA + offset, .length = length, .lkey = key };
}

/* Records in the model that @length bytes of the peer's memory were copied to @end. */
static inline void rig_model_copy(struct rig_end *end, u32 to, u32 from, u32 length)
{
	memcpy(end->model + to, end->peer->model + from, length);
}

static inline u64 *rig_model_word(struct rig_end *end, u32 offset)
{
	return (u64 *)(end->model + offset);
}

/* Applies an atomic @request of @end to the model. The result buffer may have any alignment. */
void rig_model_atomic(struct rig_end *end, const struct rig_request *request);

/* Returns the hash that VERIFY should compute for this range of the model. */
u64 rig_model_hash(const struct rig_end *end, u32 offset, u32 length);

static inline u64 rig_count(const struct rig_end *end, enum shca_stat stat)
{
	return shca_stats_read(end->port.stats, stat);
}

/* rig_link.c */
extern const struct shca_link_ops rig_link_ops;
void rig_link_init(struct rig *rig);
void rig_link_destroy(struct rig *rig);

/* Builds a packet as if @end had sent it, with the start of its memory as the payload. */
struct rig_packet *rig_forge(struct rig_end *end, u32 length, const struct shca_hdr *hdr);
#define forge(end, op, at, len, ...) \
	rig_forge(end, len, &(struct shca_hdr){ .opcode = (op), .psn = (at), __VA_ARGS__ })

/* A rig.fate() that mistreats one packet, as the struct rig_mishap in rig.script says. */
enum rig_fate rig_one_mishap(struct rig *rig, const struct rig_packet *packet);

u32 rig_psn(const struct rig_packet *packet);
void rig_deliver(struct rig_packet *packet);
u32 rig_lose_all(struct rig_end *end);
void rig_carry(struct rig_end *end);		/* applies fate() to what @end has sent */
void rig_run(struct rig_end *end);		/* carries both ways until the link is empty */
void rig_finish(struct rig_end *end);		/* runs and advances time until no timer is left */
void rig_open_link(struct rig_end *end);	/* gives the link room, and wakes senders */

/*
 * For a link with a finite rate (rig.ns_per_byte is not 0): advances the clock to the next packet
 * arrival or timer, and handles it. Returns false if there is none.
 */
bool rig_step(struct rig_end *end);

void rig_wait(struct rig_end *end, u64 ns);
bool rig_tick(struct rig_end *end);		/* fires the next timer; false if there is none */
u64 rig_wait_for_packet(struct rig_end *end);	/* returns the wait in ns */

/*
 * These checks report the caller's line. A check that takes a packet or a completion aborts the
 * test if there is none.
 */
#define RIG_HERE	(KBUILD_BASENAME ".c:" __stringify(__LINE__))

struct rig_packet *rig_take(const char *at, struct rig_end *end);
struct rig_packet *rig_expect_packet(const char *at, struct rig_end *end, u8 opcode, u32 psn,
				     u32 length);
struct rig_packet *rig_expect_answer(const char *at, struct rig_end *end, u8 syndrome, u32 psn,
				     u32 msn);
void rig_expect_silence(const char *at, struct rig_end *end);
struct ib_wc *rig_expect_wc(const char *at, struct rig_end *end, struct rig_cq *cq,
			    struct ib_qp *qp, enum ib_wc_status status);
void rig_expect_no_wc(const char *at, struct rig_end *end);
void rig_expect_state(const char *at, struct rig_end *end, enum ib_qp_state state, u32 events);
void rig_expect_memory(const char *at, struct rig_end *end);
void rig_expect_count(const char *at, struct rig_end *end, enum shca_stat stat, u64 count);
void rig_expect_done(const char *at, struct rig_end *end);
void rig_expect_refusal(const char *at, struct rig_end *a, u8 nak, enum ib_wc_status status,
			u32 events);

static inline struct ib_wc *rig_expect_send(const char *at, struct rig_end *end, int status)
{
	return rig_expect_wc(at, end, &end->send, &end->worker->ibqp, status);
}

static inline struct ib_wc *rig_expect_recv(const char *at, struct rig_end *end, int status)
{
	return rig_expect_wc(at, end, &end->recv, &end->worker->ibqp, status);
}

static inline struct ib_wc *rig_expect_recv_on(const char *at, struct rig_end *end,
					       struct rig_qp *other, int status)
{
	return rig_expect_wc(at, end, &end->recv, &other->ibqp.ibqp, status);
}

#define take(end)			rig_take(RIG_HERE, end)
#define expect_packet(end, op, psn, len) rig_expect_packet(RIG_HERE, end, op, psn, len)
#define expect_ack(end, psn, msn)	rig_expect_answer(RIG_HERE, end, 0, psn, msn)
#define expect_nak(end, nak, psn, msn)	rig_expect_answer(RIG_HERE, end, nak, psn, msn)
#define expect_silence(end)		rig_expect_silence(RIG_HERE, end)
#define expect_send(end, status)	rig_expect_send(RIG_HERE, end, IB_WC_##status)
#define expect_recv(end, status)	rig_expect_recv(RIG_HERE, end, IB_WC_##status)
#define expect_no_wc(end)		rig_expect_no_wc(RIG_HERE, end)
#define expect_state(end, state, events) rig_expect_state(RIG_HERE, end, IB_QPS_##state, events)
#define expect_memory(end)		rig_expect_memory(RIG_HERE, end)
#define expect_count(end, stat, count)	rig_expect_count(RIG_HERE, end, SHCA_##stat, count)

#define expect_recv_on(end, other, status) rig_expect_recv_on(RIG_HERE, end, other, IB_WC_##status)

/* Checks that @a's first request gets @nak, that both QPs fail, and that no memory changes. */
#define expect_refusal(a, nak, status, events) \
	rig_expect_refusal(RIG_HERE, a, nak, IB_WC_##status, events)

/*
 * Checks that both ends are in RTS with the right memory, and that no packet, completion or event
 * is left.
 */
#define expect_done(end)		rig_expect_done(RIG_HERE, end)

static inline bool rig_is_rd(const struct shca_qp *qp)
{
	return qp->service == IB_OPCODE_RD;
}

#endif
