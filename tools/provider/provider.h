/* SPDX-License-Identifier: GPL-2.0 */
/* The provider's objects. Each begins with what libibverbs knows of it. */
#ifndef PROVIDER_H
#define PROVIDER_H

#include <errno.h>
#include <stdlib.h>
#include <infiniband/driver.h>
#include <rdma/shca-abi.h>

#include "ring.h"
#include "shcadv.h"

struct context {
	struct verbs_context verbs;
	uint32_t extensions;		/* that the adapter has granted */
	uint32_t max_verify_length;
};

struct ah {
	struct ibv_ah ibv;
	uint32_t number;		/* by which requests name it */
};

struct receive_queue {
	struct ring ring;
	uint32_t max_sge;
};

struct send_queue {
	struct ring ring;
	uint32_t max_sge;
	uint32_t max_inline;

	/* The requests that are being built, which the adapter does not see yet. */
	uint32_t next;			/* the index after them */
	struct rxe_send_wqe *last;
	int error;			/* the first that they had */
};

struct qp {
	struct verbs_qp verbs;
	struct send_queue sq;
	struct receive_queue rq;
	struct ibv_cq *own_cq;		/* of an end-to-end context: the core insists on one */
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

/* For verbs that return an object: sets errno, frees what was to be one, and gives NULL. */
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

/* Removes the completions of a QP that is in Reset. */
void forget_completions(struct ibv_cq *cq, uint32_t qp_num);

/* Gives it the ibv_wr_ calls. */
void offer_builders(struct qp *qp);

#endif
