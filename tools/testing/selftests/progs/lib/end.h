/* SPDX-License-Identifier: GPL-2.0 */
/* The two ends that a case works with, and short ways to drive them. */
#ifndef END_H
#define END_H

#include "harness.h"

#define BUFFER_SIZE	(512 * 1024)
#define QUEUE_DEPTH	64
#define MAX_SGE		8
#define MAX_INLINE	256
#define QKEY		0x1234abcd
#define IMMEDIATE	0x11223344
#define UNTOUCHED	0xa5
#define PAGE		4096UL
#define GRH		sizeof(struct ibv_grh)
#define REMOTE_ACCESS	(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
			 IBV_ACCESS_REMOTE_ATOMIC)
#define ALL_ACCESS	(IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS | \
			 (has_flush ? IBV_ACCESS_FLUSH_GLOBAL : 0))

#define INIT_MASK	(IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS)
#define RTR_MASK	(IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | \
			 IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define RTS_MASK	(IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | \
			 IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)

struct end {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *send_cq, *recv_cq;
	struct ibv_mr *mr;
	uint8_t *buffer;		/* starts out as all UNTOUCHED */
	struct ibv_qp_init_attr init;	/* for create_qps(); a case may change it first */
	uint64_t send_ops;		/* for create_qps(); if not 0, the QP is extended */
	struct ibv_qp_attr attr;	/* for move_to(); a case may change it first */
	struct ibv_qp *qp;
	uint32_t remote_srq;		/* on XRC, the number of the SRQ to send to */
};

/* By convention a requests and b responds. */
extern struct end a, b;

void open_end(struct end *end, int side);
void open_ends(void);
void open_ends_as(enum ibv_qp_type type);
struct ibv_device_attr limits(void);
long long counter(struct end *end, const char *name);	/* reads a counter of the end's device */

void create_qp_of(struct end *end);
struct ibv_cq *create_cq_of(struct end *end, int entries);
struct ibv_srq *create_srq_of(struct end *end, uint32_t max_wr, uint32_t max_sge);
void create_qps(void);
void move_to(struct end *end, enum ibv_qp_state state);
int try_move_to(struct end *end, enum ibv_qp_state state);
void bring_up(struct end *end);
void connect_ends(void);	/* create_qps(), and bring_up() both */
void open_and_connect(void);

uint8_t *map_memory(size_t length, int flags, int fd);	/* anonymous if fd is -1 */
struct ibv_mr *register_memory(struct ibv_pd *pd, void *start, size_t length, int access);
struct ibv_sge sge(struct end *end, size_t offset, uint32_t length);
/* Returns a signalled request. RDMA operations target the start of the other end's buffer. */
struct ibv_send_wr request(struct end *end, enum ibv_wr_opcode opcode, struct ibv_sge *list);
void post(struct end *end, struct ibv_send_wr *wr);
void post_simple(struct end *end, enum ibv_wr_opcode opcode, uint32_t length, uint64_t id);
void post_receive_list(struct end *end, struct ibv_sge *list, int count, uint64_t id);
void post_receive(struct end *end, size_t offset, uint32_t length, uint64_t id);
/* Fills the start of the buffer with new bytes, and sends them to the QP attr.dest_qp_num. */
void post_datagram(struct end *end, struct ibv_ah *ah, enum ibv_wr_opcode opcode, uint32_t length,
		   uint32_t qkey);

extern int patience_ms;		/* timeout for expected completions and events */
struct ibv_wc next_completion(struct ibv_cq *cq);
struct ibv_wc expect_completion(struct ibv_cq *cq, enum ibv_wc_status status, uint64_t id);
void expect_no_completion(struct ibv_cq *cq);
struct ibv_async_event expect_event(struct end *end, enum ibv_event_type type);
void expect_events(struct end *end, uint32_t types);	/* a mask of event types, in any order */
void expect_no_event(struct end *end);
bool becomes_equal(const void *changing, const void *expected, size_t length);
bool becomes_readable(int fd, int milliseconds);
struct ibv_qp_attr qp_attr(struct end *end);
enum ibv_qp_state qp_state(struct end *end);

void fill(uint8_t *data, size_t length);	/* writes different bytes on each call */
bool is_untouched(const uint8_t *data, size_t length);

#endif
