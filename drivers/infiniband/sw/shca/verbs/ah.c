// SPDX-License-Identifier: GPL-2.0
/* Address handles. Posting copies the address vector, so a WQE never refers to its handle. */
#include "transport/req/doorbell.h"
#include "verbs/verbs.h"

static int shca_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
			  struct ib_udata *udata)
{
	struct shca_port *port = shca_hca_port(ibah->device, rdma_ah_get_port_num(init->ah_attr));

	return shca_av_init(ibah->device, port, &to_shca_verbs_ah(ibah)->av, init->ah_attr) ?:
	       shca_charge_object(ibah->device, SHCA_AH, udata);
}

static int shca_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	struct shca_user_ah *user = to_shca_verbs_ah(ibah)->user;

	if (user) {
		shca_table_remove(&to_shca_hca(ibah->device)->transport.ahs, &user->entry);
		kfree_rcu(user, rcu);
	}
	shca_uncharge_object(ibah->device, SHCA_AH, user);
	return 0;
}

static int shca_publish_ah(struct shca_verbs_ah *ah)
{
	struct shca_user_ah *user = kzalloc(sizeof(*user), GFP_KERNEL_ACCOUNT);
	int err;

	if (!user)
		return -ENOMEM;

	user->pd = ah->ibah.pd;
	user->av = ah->av;
	err = shca_table_add(&to_shca_hca(ah->ibah.device)->transport.ahs, &user->entry);
	if (err)
		kfree(user);
	else
		ah->user = user;
	return err;
}

static int shca_create_user_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
			       struct ib_udata *udata)
{
	struct shca_verbs_ah *ah = to_shca_verbs_ah(ibah);
	struct rxe_create_ah_resp response = {};
	int err;

	err = shca_check_no_udata(udata) ?: shca_create_ah(ibah, init, udata);
	if (err)
		return err;

	err = shca_publish_ah(ah);
	if (err) {
		shca_uncharge_object(ibah->device, SHCA_AH, true);
		return err;
	}

	response.ah_num = ah->user->entry.id;
	err = shca_respond(udata, &response, sizeof(response));
	if (err)
		shca_destroy_ah(ibah, 0);
	return err;
}

static int shca_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	const struct shca_av *av = &to_shca_verbs_ah(ibah)->av;

	shca_av_query(shca_hca_port(ibah->device, av->port_index + 1), av, attr);
	return 0;
}

const struct ib_device_ops shca_ah_ops = {
	.create_ah = shca_create_ah,
	.create_user_ah = shca_create_user_ah,
	.destroy_ah = shca_destroy_ah,
	.query_ah = shca_query_ah,

	INIT_RDMA_OBJ_SIZE(ib_ah, shca_verbs_ah, ibah),
};
