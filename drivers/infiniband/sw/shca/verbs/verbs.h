/* SPDX-License-Identifier: GPL-2.0 */
/* The device as the RDMA core sees it. Each file here brings its own ib_device_ops. */
#ifndef SHCA_VERBS_VERBS_H
#define SHCA_VERBS_VERBS_H

#include <linux/path.h>
#include <rdma/uverbs_ioctl.h>

#include "transport/qp.h"
#include "verbs/quota.h"

struct shca_hca {
	struct ib_device ibdev;
	struct shca_transport transport;
	struct shca_quota quota;

	struct xarray qps;		/* of shca_verbs_qp, for listing */
	struct mutex qps_lock;		/* none of them is destroyed while it is held */

	atomic_t fatal_errors;		/* injected */
	__be64 system_guid;		/* 0 if it is the node's */
};

struct shca_ucontext {
	struct ib_ucontext ibucontext;
	int fatal_errors;		/* of the device, when it was opened */
	u32 extensions;			/* enum shca_extension */
};

static inline struct shca_hca *to_shca_hca(struct ib_device *ibdev)
{
	return container_of(ibdev, struct shca_hca, ibdev);
}

static inline struct shca_port *shca_hca_port(struct ib_device *ibdev, u32 port_num)
{
	return to_shca_hca(ibdev)->transport.ports[port_num - 1];
}

/* All but what depends on the link. The device can then get more ports, or be registered. */
int shca_verbs_init(struct shca_hca *hca, struct shca_port *port);
void shca_verbs_add_port(struct shca_hca *hca, struct shca_port *port);
void shca_verbs_destroy(struct shca_hca *hca);

int shca_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *change);

extern const struct ib_device_ops shca_ah_ops, shca_cq_ops, shca_mr_ops, shca_paging_ops,
				  shca_post_ops, shca_qp_ops, shca_restrack_ops, shca_srq_ops;

/* The core frees these at once, so what RCU readers find is allocated apart. */
struct shca_verbs_qp {
	struct ib_qp ibqp;
	struct shca_qp *qp;
	/* Guards "qp" for "rdma resource show", which may come while it is being destroyed. */
	struct mutex lock;

	struct path rd_domain;		/* the file that stands for it, if any does */
	u32 index;			/* in the device's list */
	u32 net;			/* the program's network namespace */
	char owner[TASK_COMM_LEN];
};

struct shca_verbs_ah {
	struct ib_ah ibah;
	struct shca_av av;
	struct shca_user_ah *user;
};

static inline struct shca_verbs_qp *to_shca_verbs_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct shca_verbs_qp, ibqp);
}

static inline struct shca_qp *to_shca_qp(struct ib_qp *ibqp)
{
	return to_shca_verbs_qp(ibqp)->qp;
}

static inline struct shca_verbs_ah *to_shca_verbs_ah(struct ib_ah *ibah)
{
	return container_of(ibah, struct shca_verbs_ah, ibah);
}

/* NULL for a kernel consumer. */
static inline struct ib_ucontext *shca_ucontext_of(struct ib_udata *udata)
{
	return udata ? rdma_udata_to_uverbs_attr_bundle(udata)->context : NULL;
}

/* Those that the caller's provider has asked for. */
static inline u32 shca_extensions(struct ib_udata *udata)
{
	struct ib_ucontext *ucontext = shca_ucontext_of(udata);

	return ucontext ? container_of(ucontext, struct shca_ucontext, ibucontext)->extensions : 0;
}

/* After a fatal error, a program gets no working QP until it opens the device again. */
static inline int shca_check_ucontext(struct ib_udata *udata)
{
	struct ib_ucontext *ucontext = shca_ucontext_of(udata);

	if (ucontext && container_of(ucontext, struct shca_ucontext, ibucontext)->fatal_errors !=
		       atomic_read(&to_shca_hca(ucontext->device)->fatal_errors))
		return -EIO;
	return 0;
}

/* Whatever a provider sends past the @known bytes is of a later ABI, unless it is all zeroes. */
static inline int shca_check_trailing(struct ib_udata *udata, size_t known)
{
	if (udata && udata->inlen > known &&
	    !ib_is_udata_cleared(udata, known, udata->inlen - known))
		return -EOPNOTSUPP;
	return 0;
}

/* For the verbs to which providers add nothing. */
static inline int shca_check_no_udata(struct ib_udata *udata)
{
	return shca_check_trailing(udata, 0);
}

static inline int shca_get_command(struct ib_udata *udata, void *command, size_t len)
{
	if (udata->inlen < len)
		return -EINVAL;
	return shca_check_trailing(udata, len) ?: ib_copy_from_udata(command, udata, len);
}

static inline int shca_respond(struct ib_udata *udata, void *response, size_t len)
{
	return udata->outlen < len ? -EINVAL : ib_copy_to_udata(udata, response, len);
}

static inline int shca_charge_object(struct ib_device *ibdev, enum shca_object kind, bool user)
{
	return shca_quota_take(&to_shca_hca(ibdev)->quota, kind, user);
}

static inline void shca_uncharge_object(struct ib_device *ibdev, enum shca_object kind, bool user)
{
	shca_quota_give(&to_shca_hca(ibdev)->quota, kind, user);
}

/*
 * Injects a failure of that cause into QP @qpn, or for 0 into each but QP 0 and
 * QP 1. False if there is no such QP.
 */
bool shca_hca_inject_failure(struct shca_hca *hca, u32 qpn, enum shca_cause cause);

/* Sleeps. The link is gone for good, so each QP but those two goes to Error. */
void shca_hca_abandon_qps(struct shca_hca *hca);

/* As ib_post_send(), but without the doorbell. */
int shca_post_kernel(struct shca_qp *qp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad);

#endif
