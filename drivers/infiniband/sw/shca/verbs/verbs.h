/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The device as the RDMA core sees it. Each file here that implements verbs has its own
 * ib_device_ops, and device.c combines them.
 */
#ifndef SHCA_VERBS_VERBS_H
#define SHCA_VERBS_VERBS_H

#include <linux/path.h>
#include <rdma/uverbs_ioctl.h>

#include "base/refuse.h"
#include "transport/qp.h"
#include "verbs/quota.h"

/**
 * struct shca_hca - the part of an RDMA device that InfiniBand and RoCE share
 * @ibdev: the RDMA core's part
 * @transport: the QPs and the tables of objects
 * @quota: the limits on the number of objects
 * @qps: all struct shca_verbs_qp, for listing
 * @qps_lock: held to keep the QPs in @qps from being destroyed
 * @fatal_errors: how many device-fatal errors have been injected
 * @system_guid: the system image GUID, or 0 to use the node GUID
 */
struct shca_hca {
	struct ib_device ibdev;
	struct shca_transport transport;
	struct shca_quota quota;

	struct xarray qps;
	struct mutex qps_lock;		/* keeps listed QPs from being destroyed */

	atomic_t fatal_errors;
	__be64 system_guid;
};

struct shca_ucontext {
	struct ib_ucontext ibucontext;
	int fatal_errors;		/* hca->fatal_errors when the context was opened */
	/* The enum shca_extension bits that the provider asked for. */
	u32 extensions;
};

static inline struct shca_hca *to_shca_hca(struct ib_device *ibdev)
{
	return container_of(ibdev, struct shca_hca, ibdev);
}

static inline struct shca_port *shca_hca_port(struct ib_device *ibdev, u32 port_num)
{
	return to_shca_hca(ibdev)->transport.ports[port_num - 1];
}

/*
 * Sets up all of a device that does not depend on its link. It can then get more ports, or be
 * registered.
 */
int shca_verbs_init(struct shca_hca *hca, struct shca_port *port);
void shca_verbs_add_port(struct shca_hca *hca, struct shca_port *port);
void shca_verbs_destroy(struct shca_hca *hca);

int shca_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *change);

extern const struct ib_device_ops shca_ah_ops, shca_cq_ops, shca_mr_ops, shca_paging_ops,
				  shca_post_ops, shca_qp_ops, shca_restrack_ops, shca_srq_ops;

/*
 * The part of a QP that the RDMA core allocates. The core frees it with no grace period, so the
 * struct shca_qp that RCU readers find is allocated apart.
 */
struct shca_verbs_qp {
	struct ib_qp ibqp;
	struct shca_qp *qp;
	/*
	 * Guards "qp" against "rdma resource show", which may run while the QP is being destroyed.
	 */
	struct mutex lock;

	struct path rd_domain;		/* the file that names its RD domain, if any */
	u32 index;			/* the QP's index in hca->qps */
	u32 net;			/* the network namespace of its process */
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

/* Returns the caller's user context, or NULL for a ULP. */
static inline struct ib_ucontext *shca_ucontext_of(struct ib_udata *udata)
{
	return udata ? rdma_udata_to_uverbs_attr_bundle(udata)->context : NULL;
}

/* Returns the device to name in a refusal of @udata, or NULL if the core has not said which. */
static inline struct ib_device *shca_device_of(struct ib_udata *udata)
{
	return shca_ucontext_of(udata) ? shca_ucontext_of(udata)->device : NULL;
}

/* Returns the extensions that the caller's provider has asked for. */
static inline u32 shca_extensions(struct ib_udata *udata)
{
	struct ib_ucontext *ucontext = shca_ucontext_of(udata);

	return ucontext ? container_of(ucontext, struct shca_ucontext, ibucontext)->extensions : 0;
}

/* After a fatal error, a process gets no working QP until it opens the device again. */
static inline int shca_check_ucontext(struct ib_udata *udata)
{
	struct ib_ucontext *ucontext = shca_ucontext_of(udata);

	if (ucontext && container_of(ucontext, struct shca_ucontext, ibucontext)->fatal_errors !=
		       atomic_read(&to_shca_hca(ucontext->device)->fatal_errors))
		return shca_refuse(ucontext->device, -EIO,
				   "open the device again after its fatal error");
	return 0;
}

/* Input past the @known bytes belongs to a later ABI, and is refused unless it is all zeroes. */
static inline int shca_check_trailing(struct ib_udata *udata, size_t known)
{
	if (udata && udata->inlen > known &&
	    !ib_is_udata_cleared(udata, known, udata->inlen - known))
		return shca_refuse(shca_device_of(udata), -EOPNOTSUPP,
				   "the provider's command has unknown fields");
	return 0;
}

/* Checks the input of a verb that has no driver-specific command. */
static inline int shca_check_no_udata(struct ib_udata *udata)
{
	return shca_check_trailing(udata, 0);
}

static inline int shca_get_command(struct ib_udata *udata, void *command, size_t len)
{
	if (udata->inlen < len)
		return shca_refuse(shca_device_of(udata), -EINVAL,
				   "the provider's command is too short");
	return shca_check_trailing(udata, len) ?: ib_copy_from_udata(command, udata, len);
}

static inline int shca_respond(struct ib_udata *udata, void *response, size_t len)
{
	if (udata->outlen < len)
		return shca_refuse(shca_device_of(udata), -EINVAL,
				   "the provider has no room for the response");
	return ib_copy_to_udata(udata, response, len);
}

static inline int shca_charge_object(struct ib_device *ibdev, enum shca_object kind, bool user)
{
	struct shca_quota *quota = &to_shca_hca(ibdev)->quota;

	if (shca_quota_take(quota, kind, user))
		return shca_refuse(ibdev, -ENOMEM, "the device has reached its limit of %u",
				   quota->limit[kind]);
	return 0;
}

static inline void shca_uncharge_object(struct ib_device *ibdev, enum shca_object kind, bool user)
{
	shca_quota_give(&to_shca_hca(ibdev)->quota, kind, user);
}

/*
 * Injects a failure with @cause into QP @qpn, or for a @qpn of 0 into all QPs but QP 0 and QP 1.
 * Returns false if there is no such QP.
 */
bool shca_hca_inject_failure(struct shca_hca *hca, u32 qpn, enum shca_cause cause);

/* Takes all QPs but QP 0 and QP 1 to Error, because the interface is gone for good. Sleeps. */
void shca_hca_abandon_qps(struct shca_hca *hca);

/* Posts as ib_post_send() does, but does not ring the doorbell. */
int shca_post_kernel(struct shca_qp *qp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad);

#endif
