/* SPDX-License-Identifier: GPL-2.0 */
/* The provider's objects. Each one starts with the libibverbs structure that it extends. */
#ifndef PROVIDER_H
#define PROVIDER_H

#include <errno.h>
#include <stdlib.h>
#include <rdma/shca-abi.h>

#include "compat.h"
#include "ring.h"
#include "shcadv.h"

struct context {
	struct verbs_context verbs;
	uint32_t extensions;		/* SHCA_EXT_* bits that the kernel granted */
	uint32_t max_verify_length;
};

struct ah {
	struct ibv_ah ibv;
	uint32_t number;		/* the kernel's AH number, used in UD WQEs */
};

struct receive_queue {
	struct ring ring;
	uint32_t max_sge;
};

struct send_queue {
	struct ring ring;
	uint32_t max_sge;
	uint32_t max_inline;

	/* State of the WQEs under construction, which the kernel cannot see yet. */
	uint32_t next;			/* ring index after the last of these WQEs */
	struct rxe_send_wqe *last;
	int error;			/* first errno while building them, or 0 */
};

struct qp {
	struct verbs_qp verbs;
	struct send_queue sq;
	struct receive_queue rq;
	struct ibv_cq *own_cq;		/* dummy CQ of an EE context; the RDMA core requires one */
};

static inline struct context *to_context(struct ibv_context *ibv)
{
	return container_of(ibv, struct context, verbs.context);
}

static inline struct qp *to_qp(struct ibv_qp *ibv)
{
	return container_of(ibv, struct qp, verbs.qp);
}

static inline bool has_extension(struct ibv_context *ibv, enum shca_extension extension)
{
	return shcadv_is_supported(ibv->device) && (to_context(ibv)->extensions & extension);
}

/* Error path of a verb that returns an object: frees @object, sets errno and returns NULL. */
static inline void *refuse(int error, void *object)
{
	free(object);
	errno = error;
	return NULL;
}

static inline void *unless_failed(int error, void *object)
{
	return error ? refuse(error, object) : object;
}

static inline int free_unless_failed(int error, void *object)
{
	if (!error)
		free(object);
	return error;
}

extern const struct verbs_context_ops cq_ops, memory_ops, qp_ops, receive_ops, send_ops;

/* Removes from @cq the completions of a QP that has moved to the Reset state. */
void forget_completions(struct ibv_cq *cq, uint32_t qp_num);

/* Installs the ibv_wr_*() operations in @qp. */
void offer_builders(struct qp *qp);

#endif
