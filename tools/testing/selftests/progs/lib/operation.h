/* SPDX-License-Identifier: GPL-2.0 */
/* Each operation that end a can request of end b, on any memory, with its results checked. */
#ifndef OPERATION_H
#define OPERATION_H

#include "end.h"

/* What post_operation() compares with, and what it swaps in or adds. */
#define COMPARED	0x80c0e0f0f8fcfeffULL
#define OPERAND		0x0123456789abcdefULL

struct operation {
	enum ibv_wr_opcode opcode;
	enum ibv_wc_opcode completes_as;
	enum ibv_wc_opcode arrives_as;	/* 0 if it consumes no receive */
	bool immediate;
	bool on_word;			/* acts on one 8-byte word */
};

enum {
	SEND, SEND_WITH_IMM, WRITE, WRITE_WITH_IMM, READ, COMPARE_SWAP, FETCH_ADD, ATOMIC_WRITE,
	FLUSH,
	UC_OPERATIONS = READ,
	DATA_OPERATIONS = COMPARE_SWAP,
};

#define ALL_OPERATIONS	(FLUSH + has_flush)
#define EXTENDED_OPS	(IBV_QP_EX_WITH_ATOMIC_WRITE | (has_flush ? IBV_QP_EX_WITH_FLUSH : 0))

extern const struct operation operations[FLUSH + 1];

/* A location in memory: the program's pointer to it, and the device's address and keys. */
struct place {
	uint8_t *bytes;
	uint64_t address;
	uint32_t lkey, rkey;
};

struct place place_in(const struct ibv_mr *mr, size_t offset);

/* Opens and connects the ends, with an extended QP at a, which ATOMIC WRITE and FLUSH need. */
void open_for_every_operation(void);
struct ibv_qp_ex *start_requests(struct end *end);
void finish_request(struct ibv_qp_ex *qp);	/* for a request of end a */
void post_flush(struct place remote, size_t length, int placement, int selectivity);

void post_request(int operation, struct place local, struct place remote, uint32_t length);
/* Like post_request(), but also posts the receive that the operation needs. */
void post_operation(int operation, struct place local, struct place remote, uint32_t length);
void expect_done(const struct operation *op, uint32_t length);
void exercise(int operation, struct place local, struct place remote, uint32_t length);
void exercise_each(int count, struct place local, struct place remote, uint32_t length);
void exercise_buffers(int count, uint32_t length);

/*
 * These two checks leave both QPs in Error. expect_refusal() also checks that b's buffer is
 * unchanged.
 */
void expect_nak(enum ibv_wc_status status);
void expect_refusal(int operation, struct place remote, uint32_t length, enum ibv_wc_status status);

/* A type 2 MW is bound with @key, and a type 1 MW chooses its own key. */
void post_bind(struct end *end, struct ibv_mw *mw, struct ibv_mw_bind_info info, uint32_t key);
struct place bind_window(struct end *end, struct ibv_mw *mw, struct ibv_mw_bind_info info);
void post_invalidation(struct end *end, enum ibv_wr_opcode opcode, uint32_t key);

#endif
