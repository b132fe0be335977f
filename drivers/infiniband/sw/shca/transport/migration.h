/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Automatic path migration (APM), on InfiniBand. The user gives a connected QP an alternate path
 * and sets it to Rearm. The QP is Armed once its peer's packets show that the peer has done the
 * same. It then migrates when its retries run out, when its port goes down, when the user asks, or
 * when the peer has migrated. All of this is for the CPU that runs the QP.
 */
#ifndef SHCA_TRANSPORT_MIGRATION_H
#define SHCA_TRANSPORT_MIGRATION_H

#include "transport/qp.h"

struct shca_alternate {
	struct shca_av av;
	u16 pkey_index;
	u8 timeout;
	bool loaded;			/* the path is set, and has not been used yet */
	bool mismatched;		/* IB_EVENT_PATH_MIG_ERR has been raised */
};

static inline bool shca_qp_is_armed(const struct shca_qp *qp)
{
	return unlikely(qp->migration == IB_MIG_ARMED);
}

/* Makes the alternate path, which must be loaded, the QP's primary path. */
void shca_migrate(struct shca_qp *qp);

/*
 * These two are for an Armed QP. shca_migration_follow() sees each burst before any check, and
 * migrates if the peer has. shca_migration_check_port() migrates if the port is down.
 */
void shca_migration_follow(struct shca_qp *qp, const struct shca_burst *burst);
void shca_migration_check_port(struct shca_qp *qp);

/*
 * These are the APM part of modify_qp. shca_migration_prepare() checks and allocates, and sleeps.
 * shca_migration_commit() cannot fail.
 */
int shca_migration_prepare(struct shca_qp *qp, const struct ib_qp_attr *attr, int mask,
			   struct shca_alternate *alternate);
void shca_migration_commit(struct shca_qp *qp, const struct ib_qp_attr *attr, int mask,
			   const struct shca_alternate *alternate);

void shca_migration_query(const struct shca_qp *qp, struct ib_qp_attr *attr);

#endif
