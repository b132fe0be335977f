/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Automatic path migration, on InfiniBand. A program gives a connected QP an alternate path and
 * rearms it. It is armed once its peer's packets show that the peer has done the same. Then it
 * migrates when its retries run out, when its port goes down, when its program says so, or when
 * its peer has. All of this is for the QP's owner.
 */
#ifndef SHCA_TRANSPORT_MIGRATION_H
#define SHCA_TRANSPORT_MIGRATION_H

#include "transport/qp.h"

struct shca_alternate {
	struct shca_av av;
	u16 pkey_index;
	u8 timeout;
	bool loaded;			/* and not yet used */
	bool mismatched;		/* its program has had the error event */
};

static inline bool shca_qp_is_armed(const struct shca_qp *qp)
{
	return unlikely(qp->migration == IB_MIG_ARMED);
}

/* It has an alternate path, which becomes its only one. */
void shca_migrate(struct shca_qp *qp);

/* These are for an armed QP. The first is for each burst, before any check. */
void shca_migration_follow(struct shca_qp *qp, const struct shca_burst *burst);
void shca_migration_check_port(struct shca_qp *qp);

/* Sleeps. Checks what a modify_qp asks for and makes room for it, and then does it. */
int shca_migration_prepare(struct shca_qp *qp, const struct ib_qp_attr *attr, int mask,
			   struct shca_alternate *alternate);
void shca_migration_commit(struct shca_qp *qp, const struct ib_qp_attr *attr, int mask,
			   const struct shca_alternate *alternate);

void shca_migration_query(const struct shca_qp *qp, struct ib_qp_attr *attr);

#endif
