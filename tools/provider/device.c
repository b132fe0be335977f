// SPDX-License-Identifier: GPL-2.0
/* Provider registration with libibverbs, and the verbs for devices, PDs, XRCDs and AHs. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "provider.h"

#define ABI_VERSION	2
#define EXTENSIONS	(SHCA_EXT_BUSY_FLAG | SHCA_EXT_XRC | SHCA_EXT_RD | SHCA_EXT_VERIFY | \
			 SHCA_EXT_TIMESTAMPS | SHCA_EXT_RATE_LIMIT)
#define NS_PER_SECOND	1000000000LL

/*
 * Returns true if @field lies within the @size bytes of @attr. An application built against an
 * older libibverbs passes a shorter structure.
 */
static bool fits(const void *field, size_t length, const void *attr, size_t size)
{
	return field + length <= attr + size;
}

#define HAS_ROOM(field)	fits(&(field), sizeof(field), attr, size)

static void describe_extensions(struct ibv_device_attr_ex *attr, size_t size, uint32_t extensions)
{
	if (extensions & SHCA_EXT_XRC)
		attr->orig_attr.device_cap_flags |= IBV_DEVICE_XRC;
	if (HAS_ROOM(attr->device_cap_flags_ex))
		attr->device_cap_flags_ex |= attr->orig_attr.device_cap_flags;

	/* XRC has the ODP capabilities of RC, except RECV: it receives only through an SRQ. */
	if (HAS_ROOM(attr->xrc_odp_caps) && (extensions & SHCA_EXT_XRC))
		attr->xrc_odp_caps = attr->odp_caps.per_transport_caps.rc_odp_caps &
				     ~IBV_ODP_SUPPORT_RECV;
	if (HAS_ROOM(attr->hca_core_clock) && (extensions & SHCA_EXT_TIMESTAMPS)) {
		attr->completion_timestamp_mask = UINT64_MAX;
		attr->hca_core_clock = NS_PER_SECOND / 1000;
	}
	if (HAS_ROOM(attr->packet_pacing_caps) && (extensions & SHCA_EXT_RATE_LIMIT))
		attr->packet_pacing_caps = (struct ibv_packet_pacing_caps){
			.qp_rate_limit_min = SHCA_MIN_RATE_LIMIT,
			.qp_rate_limit_max = UINT32_MAX,
			.supported_qpts = 1 << IBV_QPT_RC | 1 << IBV_QPT_UC | 1 << IBV_QPT_UD |
					  1 << IBV_QPT_XRC_SEND,
		};
	if (HAS_ROOM(attr->cq_mod_caps))
		attr->cq_mod_caps = (struct ibv_cq_moderation_caps){ UINT16_MAX, UINT16_MAX };
}

static int query_device(struct ibv_context *ibv, const struct ibv_query_device_ex_input *input,
			struct ibv_device_attr_ex *attr, size_t size)
{
	struct ib_uverbs_ex_query_device_resp response;
	size_t response_size = sizeof(response);
	int error = ibv_cmd_query_device_any(ibv, input, attr, size, &response, &response_size);

	if (error)
		return error;

	/* A software adapter has no firmware, so report version 0.0.0. */
	snprintf(attr->orig_attr.fw_ver, sizeof(attr->orig_attr.fw_ver), "0.0.0");
	describe_extensions(attr, size, to_context(ibv)->extensions);
	return 0;
}

int shcadv_query_device(struct ibv_context *ibv, struct shcadv_device_attr *attr)
{
	if (!shcadv_is_supported(ibv->device))
		return EOPNOTSUPP;

	*attr = (struct shcadv_device_attr){
		.caps = (has_extension(ibv, SHCA_EXT_RD) ? SHCADV_CAP_RD : 0) |
			(has_extension(ibv, SHCA_EXT_VERIFY) ? SHCADV_CAP_VERIFY : 0),
		.max_verify_length = to_context(ibv)->max_verify_length,
	};
	return 0;
}

static int query_port(struct ibv_context *ibv, uint8_t port, struct ibv_port_attr *attr)
{
	struct ibv_query_port cmd;

	return ibv_cmd_query_port(ibv, port, attr, &cmd, sizeof(cmd));
}

/*
 * Returns the raw clock entirely in tv_nsec, because hardware providers do so and applications
 * expect it.
 */
static int query_clock(struct ibv_context *ibv, struct ibv_values_ex *values)
{
	struct timespec now;

	if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK)
		return EINVAL;

	clock_gettime(CLOCK_MONOTONIC, &now);
	values->raw_clock = (struct timespec){ 0, now.tv_sec * NS_PER_SECOND + now.tv_nsec };
	return 0;
}

static struct ibv_pd *alloc_pd(struct ibv_context *ibv)
{
	struct ibv_pd *pd = calloc(1, sizeof(*pd));
	struct ib_uverbs_alloc_pd_resp response;
	struct ibv_alloc_pd cmd;

	if (!pd)
		return NULL;
	return unless_failed(ibv_cmd_alloc_pd(ibv, pd, &cmd, sizeof(cmd), &response,
					      sizeof(response)), pd);
}

static int dealloc_pd(struct ibv_pd *pd)
{
	return free_unless_failed(ibv_cmd_dealloc_pd(pd), pd);
}

static struct ibv_xrcd *open_xrcd(struct ibv_context *ibv, struct ibv_xrcd_init_attr *attr)
{
	struct verbs_xrcd *xrcd = calloc(1, sizeof(*xrcd));
	struct ib_uverbs_open_xrcd_resp response;
	struct ibv_open_xrcd cmd;

	if (!xrcd)
		return NULL;
	return unless_failed(ibv_cmd_open_xrcd(ibv, xrcd, sizeof(*xrcd), attr, &cmd, sizeof(cmd),
					       &response, sizeof(response)), xrcd);
}

static int close_xrcd(struct ibv_xrcd *ibv)
{
	struct verbs_xrcd *xrcd = container_of(ibv, struct verbs_xrcd, xrcd);

	return free_unless_failed(ibv_cmd_close_xrcd(xrcd), xrcd);
}

static struct ibv_ah *create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct ah *ah = calloc(1, sizeof(*ah));
	struct {
		struct ib_uverbs_create_ah_resp core;
		struct rxe_create_ah_resp own;
	} response = {};
	int error;

	if (!ah)
		return NULL;

	error = ibv_cmd_create_ah(pd, &ah->ibv, attr, &response.core, sizeof(response));
	ah->number = response.own.ah_num;
	return unless_failed(error, ah);
}

static int destroy_ah(struct ibv_ah *ah)
{
	return free_unless_failed(ibv_cmd_destroy_ah(ah), ah);
}

static void free_context(struct ibv_context *ibv)
{
	struct context *context = to_context(ibv);

	verbs_uninit_context(&context->verbs);
	free(context);
}

static const struct verbs_context_ops device_ops = {
	.alloc_pd = alloc_pd,
	.close_xrcd = close_xrcd,
	.create_ah = create_ah,
	.dealloc_pd = dealloc_pd,
	.destroy_ah = destroy_ah,
	.free_context = free_context,
	.open_xrcd = open_xrcd,
	.query_device_ex = query_device,
	.query_port = query_port,
	.query_rt_values = query_clock,
};

static struct verbs_context *alloc_context(struct ibv_device *device, int fd, void *private_data)
{
	struct {
		struct ibv_get_context core;
		struct shca_alloc_context_cmd own;
	} cmd = { .own.extensions = EXTENSIONS };
	struct {
		struct ib_uverbs_get_context_resp core;
		struct shca_alloc_context_resp own;
	} response = {};
	struct context *context;
	int error;

	context = verbs_init_and_alloc_context(device, fd, context, verbs, RDMA_DRIVER_RXE);
	if (!context)
		return NULL;

	error = ibv_cmd_get_context(&context->verbs, &cmd.core, sizeof(cmd), &response.core,
				    sizeof(response));
	if (error) {
		verbs_uninit_context(&context->verbs);
		return refuse(error, context);
	}

	context->extensions = response.own.extensions;
	context->max_verify_length = response.own.max_verify_length;
	verbs_set_ops(&context->verbs, &device_ops);
	verbs_set_ops(&context->verbs, &cq_ops);
	verbs_set_ops(&context->verbs, &memory_ops);
	verbs_set_ops(&context->verbs, &qp_ops);
	verbs_set_ops(&context->verbs, &receive_ops);
	verbs_set_ops(&context->verbs, &send_ops);
	return &context->verbs;
}

/* Matches on hca_type as well as the driver ID, because rdma_rxe has the same driver ID. */
static bool match_device(struct verbs_sysfs_dev *found)
{
	char type[16];

	return found->match &&
	       ibv_read_ibdev_sysfs_file(type, sizeof(type), found, "hca_type") > 0 &&
	       !strcmp(type, "shca");
}

static struct verbs_device *alloc_device(struct verbs_sysfs_dev *found)
{
	return calloc(1, sizeof(struct verbs_device));
}

static void free_device(struct verbs_device *device)
{
	free(device);
}

static const struct verbs_match_ent driver_ids[] = { VERBS_DRIVER_ID(RDMA_DRIVER_RXE), {} };

static const struct verbs_device_ops provider = {
	.name = "shca",
	.match_min_abi_version = ABI_VERSION,
	.match_max_abi_version = ABI_VERSION,
	.match_table = driver_ids,
	.match_device = match_device,
	.alloc_device = alloc_device,
	.uninit_device = free_device,
	.alloc_context = alloc_context,
};

bool shcadv_is_supported(struct ibv_device *device)
{
	return verbs_get_device(device)->ops == &provider;
}

/*
 * A device goes to the first registered provider that matches it. This one precedes the stock rxe
 * provider, because libibverbs loads the stock providers last.
 */
static __attribute__((constructor)) void register_provider(void)
{
	verbs_register_driver(&provider);
}
