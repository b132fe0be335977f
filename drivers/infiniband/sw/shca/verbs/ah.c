// SPDX-License-Identifier: GPL-2.0
/* Address handles. Posting copies the address, so a request never holds one. */
#include "transport/req/doorbell.h"
#include "verbs/verbs.h"

static int create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	struct shca_port *port = shca_dev_port(ibah->device, rdma_ah_get_port_num(init->ah_attr));

	return shca_av_init(port, &to_shca_ibah(ibah)->av, init->ah_attr) ?:
	       shca_take(ibah->device, SHCA_AH, udata);
}

static int destroy_ah(struct ib_ah *ibah, u32 flags)
{
	struct shca_user_ah *user = to_shca_ibah(ibah)->user;

	if (user) {
		shca_table_remove(&to_shca_dev(ibah->device)->transport.ahs, &user->entry);
		kfree_rcu(user, rcu);
	}
	shca_give(ibah->device, SHCA_AH, user);
	return 0;
}

static int give_number(struct shca_ibah *ah)
{
	struct shca_user_ah *user = kzalloc(sizeof(*user), GFP_KERNEL_ACCOUNT);
	int err;

	if (!user)
		return -ENOMEM;

	user->pd = ah->ibah.pd;
	user->av = ah->av;
	err = shca_table_add(&to_shca_dev(ah->ibah.device)->transport.ahs, &user->entry);
	if (err)
		kfree(user);
	else
		ah->user = user;
	return err;
}

static int create_user_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
			  struct ib_udata *udata)
{
	struct shca_ibah *ah = to_shca_ibah(ibah);
	struct rxe_create_ah_resp response = {};
	int err;

	err = shca_no_command(udata) ?: create_ah(ibah, init, udata);
	if (err)
		return err;

	err = give_number(ah);
	if (err) {
		shca_give(ibah->device, SHCA_AH, true);
		return err;
	}

	response.ah_num = ah->user->entry.id;
	err = shca_respond(udata, &response, sizeof(response));
	if (err)
		destroy_ah(ibah, 0);
	return err;
}

static int query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	const struct shca_av *av = &to_shca_ibah(ibah)->av;

	shca_av_query(shca_dev_port(ibah->device, av->port_index + 1), av, attr);
	return 0;
}

const struct ib_device_ops shca_ah_ops = {
	.create_ah = create_ah,
	.create_user_ah = create_user_ah,
	.destroy_ah = destroy_ah,
	.query_ah = query_ah,

	INIT_RDMA_OBJ_SIZE(ib_ah, shca_ibah, ibah),
};
