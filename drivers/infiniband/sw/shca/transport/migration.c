// SPDX-License-Identifier: GPL-2.0
#include "transport/migration.h"
#include "transport/state.h"

static struct shca_port *shca_migration_alternate_port(const struct shca_qp *qp)
{
	return qp->transport->ports[qp->alternate->av.port_index];
}

void shca_migrate(struct shca_qp *qp)
{
	struct shca_alternate *alternate = qp->alternate;

	shca_qp_set_port(qp, shca_migration_alternate_port(qp));
	qp->attr.av = alternate->av;
	qp->attr.pkey_index = alternate->pkey_index;
	qp->attr.timeout = alternate->timeout;
	qp->migration = IB_MIG_MIGRATED;
	alternate->loaded = false;
	shca_qp_raise(qp, IB_EVENT_PATH_MIG);

	/* Packets in flight on the old path may be lost or refused, so resend them all. */
	if (shca_qp_reliable(qp) && shca_qp_sends(qp))
		shca_recovery_start_over(qp);
}

void shca_migration_follow(struct shca_qp *qp, const struct shca_burst *burst)
{
	const struct shca_local_route *route = &burst->origin->route;
	const struct shca_alternate *alternate = qp->alternate;
	const struct shca_port *port = shca_migration_alternate_port(qp);

	if (!burst->hdr.migreq_clear && shca_opcode_service(burst->hdr.opcode) == qp->service &&
	    burst->port_index == port->index &&
	    shca_av_is_native_source(&alternate->av, burst) &&
	    !((route->dlid ^ alternate->av.path_bits) & burst->lmc_mask) &&
	    shca_pkey_match(shca_port_pkey(port, alternate->pkey_index), burst->hdr.pkey))
		shca_migrate(qp);
}

void shca_migration_check_port(struct shca_qp *qp)
{
	if (!READ_ONCE(qp->port->active) && READ_ONCE(shca_migration_alternate_port(qp)->active))
		shca_migrate(qp);
}

int shca_migration_prepare(struct shca_qp *qp, const struct ib_qp_attr *attr, int mask,
			   struct shca_alternate *alternate)
{
	bool loaded = qp->alternate && qp->alternate->loaded;

	if (!(mask & IB_QP_ALT_PATH)) {
		if ((mask & IB_QP_PATH_MIG_STATE) && attr->path_mig_state != IB_MIG_MIGRATED &&
		    !loaded)
			return shca_qp_refuse(qp, -EINVAL, "there is no alternate path to arm");
		return 0;
	}

	*alternate = (struct shca_alternate){
		.pkey_index = attr->alt_pkey_index, .timeout = attr->alt_timeout, .loaded = true,
	};
	if (shca_is_roce(qp->port))
		return shca_qp_refuse(qp, -EINVAL, "RoCE has no path migration");
	if (shca_av_init(qp->ibqp->device, qp->port, &alternate->av, &attr->alt_ah_attr) ||
	    alternate->av.port_index != attr->alt_port_num - 1)
		return shca_qp_refuse(qp, -EINVAL, "the alternate address does not suit its port");

	if (!qp->alternate)
		qp->alternate = kzalloc(sizeof(*qp->alternate), GFP_KERNEL_ACCOUNT);
	return qp->alternate ? 0 : -ENOMEM;
}

void shca_migration_commit(struct shca_qp *qp, const struct ib_qp_attr *attr, int mask,
			   const struct shca_alternate *alternate)
{
	if (mask & IB_QP_ALT_PATH)
		*qp->alternate = *alternate;
	if (!(mask & IB_QP_PATH_MIG_STATE))
		return;

	if (attr->path_mig_state != IB_MIG_MIGRATED)
		qp->migration = attr->path_mig_state;
	else if (qp->migration != IB_MIG_MIGRATED)
		shca_migrate(qp);
}

void shca_migration_query(const struct shca_qp *qp, struct ib_qp_attr *attr)
{
	const struct shca_alternate *alternate = qp->alternate;

	attr->path_mig_state = qp->migration;
	if (!alternate || !alternate->loaded)
		return;

	attr->alt_port_num = alternate->av.port_index + 1;
	attr->alt_pkey_index = alternate->pkey_index;
	attr->alt_timeout = alternate->timeout;
	shca_av_query(shca_migration_alternate_port(qp), &alternate->av, &attr->alt_ah_attr);
}
