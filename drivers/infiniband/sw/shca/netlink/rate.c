// SPDX-License-Identifier: GPL-2.0
/* Rate limits and minimums. The device's qps_lock also serialises the requests that set them. */
#include "netlink/netlink.h"

/* The positions in a dump: the device first, then the traffic classes, and then the QPs. */
#define FIRST_CLASS	1
#define FIRST_QP	(FIRST_CLASS + SHCA_NUM_CLASSES)

bool shca_nl_take_rate(const struct nlattr *attr, u64 *bytes)
{
	u64 bits = attr ? nla_get_u64(attr) : 0;

	if (attr)
		*bytes = bits / BITS_PER_BYTE;
	return !bits || (bits >= SHCA_LOWEST_RATE && bits <= SHCA_HIGHEST_RATE);
}

static int shca_nl_merge_rates(struct shca_request *request, struct shca_rates *rates)
{
	if (!shca_nl_take_rate(request->attrs[SHCA_A_RATE_LIMIT], &rates->limit) ||
	    !shca_nl_take_rate(request->attrs[SHCA_A_RATE_MIN], &rates->min))
		return shca_nl_refuse(request, -ERANGE, "a rate is from 100 kbit/s to 1 Tbit/s");
	if (rates->limit && rates->min > rates->limit)
		return shca_nl_refuse(request, -EINVAL, "the minimum would be above the limit");
	return 0;
}

static int shca_nl_set_qp_rates(struct shca_request *request, struct shca_hca *hca, u32 qpn)
{
	struct shca_verbs_qp *vqp;
	struct shca_rates rates;
	unsigned long index;
	int err;

	xa_for_each(&hca->qps, index, vqp) {
		if (vqp->qp->entry.id != qpn || shca_qp_is_mgmt(vqp->qp))
			continue;

		rates = vqp->qp->tx.pacer.share.rates;
		err = shca_nl_merge_rates(request, &rates);
		if (!err)
			shca_pacer_restart(vqp->qp, &rates);
		return err;
	}
	return shca_nl_refuse(request, -ENOENT,
			      "there is no such QP, or it is the connection manager's");
}

static int shca_nl_set_shared_rates(struct shca_request *request, struct shca_hca *hca,
				    struct shca_share *share)
{
	struct shca_shaper *shaper = &hca->transport.shaper;
	struct shca_rates rates = shca_shaper_get(shaper, share);
	int err = shca_nl_merge_rates(request, &rates);
	struct shca_verbs_qp *vqp;
	unsigned long index;

	if (err)
		return err;

	shca_shaper_set(shaper, share, &rates);
	xa_for_each(&hca->qps, index, vqp) {
		shca_pacer_restart(vqp->qp, NULL);
		cond_resched();
	}
	return 0;
}

static int shca_nl_rate_set(struct shca_request *request)
{
	const struct nlattr *class = request->attrs[SHCA_A_CLASS];
	const struct nlattr *qpn = request->attrs[SHCA_A_QPN];
	struct shca_hca *hca = &request->device->hca;
	struct shca_shaper *shaper = &hca->transport.shaper;

	if (qpn && class)
		return shca_nl_refuse(request, -EINVAL, "give a QP or a class, not both");
	if (!qpn && !class && request->attrs[SHCA_A_RATE_MIN])
		return shca_nl_refuse(request, -EINVAL, "a minimum is for a QP or a class");

	guard(mutex)(&hca->qps_lock);

	if (qpn)
		return shca_nl_set_qp_rates(request, hca, nla_get_u32(qpn));
	return shca_nl_set_shared_rates(request, hca,
					class ? shca_shaper_class(shaper, nla_get_u8(class)) :
					&shaper->device);
}

int shca_nl_rate_set_doit(struct sk_buff *skb, struct genl_info *info)
{
	return shca_nl_do(skb, info, SHCA_NL_DEVICE, shca_nl_rate_set);
}

/*
 * Dumps the rates of one QP, one traffic class or the device. @subject is the QPN or class, and
 * @type is the attribute that carries it, or 0 for the device.
 */
static int shca_nl_put_rates(const struct shca_request *request, struct shca_rates rates, int type,
			     u32 subject)
{
	struct shca_message message;

	if (!shca_rates_are_set(&rates))
		return 0;

	shca_message_begin(&message, request);
	if (type == SHCA_A_QPN)
		shca_put_u32(&message, type, subject);
	else if (type)
		shca_put_u8(&message, type, subject);
	if (rates.limit)
		shca_put_u64(&message, SHCA_A_RATE_LIMIT, rates.limit * BITS_PER_BYTE);
	if (rates.min)
		shca_put_u64(&message, SHCA_A_RATE_MIN, rates.min * BITS_PER_BYTE);
	return shca_message_end(&message);
}

static int shca_nl_put_shared_rates(const struct shca_request *request, struct shca_shaper *shaper,
				    u32 position)
{
	u32 class = position - FIRST_CLASS;

	if (position < FIRST_CLASS)
		return shca_nl_put_rates(request, shca_shaper_get(shaper, &shaper->device), 0, 0);
	return shca_nl_put_rates(request, shca_shaper_get(shaper, &shaper->classes[class]),
				 SHCA_A_CLASS, class << SHCA_CLASS_SHIFT);
}

static int shca_nl_rate_get(struct shca_request *request)
{
	struct shca_hca *hca = &request->device->hca;
	const struct shca_verbs_qp *vqp;
	unsigned long index;

	for (; request->dump->position < FIRST_QP; request->dump->position++)
		if (shca_nl_put_shared_rates(request, &hca->transport.shaper,
					     request->dump->position))
			return -EMSGSIZE;

	guard(mutex)(&hca->qps_lock);

	xa_for_each_start(&hca->qps, index, vqp, request->dump->position - FIRST_QP) {
		const struct shca_qp *qp = vqp->qp;

		request->dump->position = FIRST_QP + index;
		if (shca_nl_sees_qp(request, vqp) &&
		    shca_nl_put_rates(request, qp->tx.pacer.share.rates, SHCA_A_QPN, qp->entry.id))
			return -EMSGSIZE;
		cond_resched();
	}
	return 0;
}

int shca_nl_rate_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return shca_nl_dump(skb, cb, SHCA_NL_DEVICE, shca_nl_rate_get);
}
