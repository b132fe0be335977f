// SPDX-License-Identifier: GPL-2.0
#include "wire/directed.h"

static struct shca_dr_step shca_dr_by_lid(__be16 lid)
{
	return (struct shca_dr_step){ SHCA_DR_LID, be16_to_cpu(lid) };
}

static struct shca_dr_step shca_dr_outbound(struct ib_smp *smp, u8 in_port)
{
	if (smp->hop_ptr > smp->hop_cnt)
		return (struct shca_dr_step){ SHCA_DR_AGENT };

	if (smp->hop_ptr)
		smp->return_path[smp->hop_ptr] = in_port;
	if (++smp->hop_ptr <= smp->hop_cnt)
		return (struct shca_dr_step){ SHCA_DR_PORT, smp->initial_path[smp->hop_ptr] };
	if (smp->dr_dlid != IB_LID_PERMISSIVE)
		return shca_dr_by_lid(smp->dr_dlid);
	return (struct shca_dr_step){ SHCA_DR_AGENT };
}

/* No subnet manager runs on a switch here, so a response that ends at the switch is discarded. */
static struct shca_dr_step shca_dr_returning(struct ib_smp *smp)
{
	if (!smp->hop_ptr)
		return (struct shca_dr_step){ SHCA_DR_DISCARD };

	if (--smp->hop_ptr)
		return (struct shca_dr_step){ SHCA_DR_PORT, smp->return_path[smp->hop_ptr] };
	if (smp->dr_slid != IB_LID_PERMISSIVE)
		return shca_dr_by_lid(smp->dr_slid);
	return (struct shca_dr_step){ SHCA_DR_DISCARD };
}

struct shca_dr_step shca_directed_step(struct ib_smp *smp, u8 in_port)
{
	if (smp->hop_cnt >= IB_SMP_MAX_PATH_HOPS || smp->hop_ptr > smp->hop_cnt + 1)
		return (struct shca_dr_step){ SHCA_DR_DISCARD };
	return ib_get_smp_direction(smp) ? shca_dr_returning(smp) : shca_dr_outbound(smp, in_port);
}
