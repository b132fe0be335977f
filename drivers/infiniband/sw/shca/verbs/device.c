// SPDX-License-Identifier: GPL-2.0
/* The ib_device_ops for the device and its ports, and for user contexts, PDs and XRC domains. */
#include <rdma/ib_mad.h>

#include "compat/compat.h"
#include "verbs/verbs.h"

/* The version of the user ABI that the stock provider in every rdma-core release accepts. */
#define ABI_VERSION	2

/*
 * The local CA ACK delay is 4.096 us times two to this power. An ACK waits for a softirq at most.
 */
#define ACK_DELAY_CODE	12

#define DEVICE_CAPS	(IB_DEVICE_BAD_PKEY_CNTR | IB_DEVICE_BAD_QKEY_CNTR |		\
			 IB_DEVICE_CURR_QP_STATE_MOD | IB_DEVICE_PORT_ACTIVE_EVENT |	\
			 IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_RC_RNR_NAK_GEN |		\
			 IB_DEVICE_SRQ_RESIZE | IB_DEVICE_MEM_MGT_EXTENSIONS |		\
			 IB_DEVICE_MEM_WINDOW | IB_DEVICE_MEM_WINDOW_TYPE_2B |		\
			 IB_DEVICE_ATOMIC_WRITE)

/* The extensions of the ABI that a provider can ask for. */
#define SERVICES	(SHCA_EXT_XRC | SHCA_EXT_RD | SHCA_EXT_VERIFY)
#define EXTENSIONS	(SHCA_EXT_BUSY_FLAG | SHCA_EXT_TIMESTAMPS | SHCA_EXT_RATE_LIMIT |	\
			 (IS_ENABLED(CONFIG_SHCA_EXTENSIONS) ? SERVICES : 0))

struct shca_pd {
	struct ib_pd ibpd;
	bool user;
};

struct shca_xrcd {
	struct ib_xrcd ibxrcd;
};

static void shca_query_odp_caps(struct ib_device_attr *attr)
{
	const u32 ud = IB_ODP_SUPPORT_SEND | IB_ODP_SUPPORT_RECV | IB_ODP_SUPPORT_SRQ_RECV;
	const u32 uc = ud | IB_ODP_SUPPORT_WRITE;
	const u32 rc = uc | IB_ODP_SUPPORT_READ | IB_ODP_SUPPORT_ATOMIC | SHCA_ODP_FLUSH_CAPS;
	struct ib_odp_caps *caps = &attr->odp_caps;

	attr->kernel_cap_flags |= IBK_ON_DEMAND_PAGING;
	caps->general_caps = IB_ODP_SUPPORT | IB_ODP_SUPPORT_IMPLICIT;
	caps->per_transport_caps.rc_odp_caps = rc;
	caps->per_transport_caps.uc_odp_caps = uc;
	caps->per_transport_caps.ud_odp_caps = ud;
}

static int shca_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			     struct ib_udata *udata)
{
	const u32 *limit = to_shca_hca(ibdev)->quota.limit;

	if (shca_check_no_udata(udata))
		return -EINVAL;

	*attr = (struct ib_device_attr){
		.vendor_id = SHCA_VENDOR_ID,
		.sys_image_guid = to_shca_hca(ibdev)->system_guid ?: ibdev->node_guid,
		.device_cap_flags = DEVICE_CAPS,
		.kernel_cap_flags = IBK_ALLOW_USER_UNREG | IBK_LOCAL_DMA_LKEY | IBK_SG_GAPS_REG,
		.max_pd = limit[SHCA_PD],
		.max_ah = limit[SHCA_AH],
		.max_mr = limit[SHCA_MR],
		.max_mw = limit[SHCA_MW],
		.max_mr_size = U64_MAX,
		.page_size_cap = GENMASK_ULL(30, 12),
		.max_fast_reg_page_list_len = SHCA_MAX_FAST_REG_PAGES,
		.max_cq = limit[SHCA_CQ],
		.max_cqe = SHCA_MAX_CQE,
		.max_qp = limit[SHCA_QP],
		.max_qp_wr = SHCA_MAX_WR,
		.max_send_sge = SHCA_MAX_SGE,
		.max_recv_sge = SHCA_MAX_SGE,
		.max_sge_rd = SHCA_MAX_SGE,
		.max_qp_rd_atom = SHCA_MAX_RD_ATOMIC,
		.max_qp_init_rd_atom = SHCA_MAX_RD_ATOMIC,
		.max_res_rd_atom = SHCA_MAX_RD_ATOMIC * limit[SHCA_QP],
		.atomic_cap = IB_ATOMIC_GLOB,
		.max_srq = limit[SHCA_SRQ],
		.max_srq_wr = SHCA_MAX_WR,
		.max_srq_sge = SHCA_MAX_SGE,
		.max_mcast_grp = limit[SHCA_GROUP],
		.max_mcast_qp_attach = SHCA_MAX_GROUP_MEMBERS,
		.max_total_mcast_qp_attach = SHCA_MAX_GROUP_MEMBERS * limit[SHCA_GROUP],
		.max_pkeys = SHCA_PKEY_TABLE_LEN,
		.local_ca_ack_delay = ACK_DELAY_CODE,
	};

	if (!shca_is_roce(shca_hca_port(ibdev, SHCA_PORT_NUM)))
		attr->device_cap_flags |= IB_DEVICE_AUTO_PATH_MIG;
	if (SHCA_HAS_FLUSH)
		attr->device_cap_flags |= IB_DEVICE_FLUSH_GLOBAL;
	if (SHCA_HAS_FLUSH && IS_ENABLED(CONFIG_ARCH_HAS_PMEM_API))
		attr->device_cap_flags |= IB_DEVICE_FLUSH_PERSISTENT;
	if (SHCA_HAS_ODP)
		shca_query_odp_caps(attr);
	return 0;
}

int shca_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *change)
{
	if (mask != IB_DEVICE_MODIFY_NODE_DESC)
		return shca_refuse(ibdev, -EOPNOTSUPP, "only the node description can be set");

	memcpy(ibdev->node_desc, change->node_desc, sizeof(ibdev->node_desc));
	return 0;
}

/* The P_Key and Q_Key violation counters have 16 bits, and saturate. */
static u32 shca_port_violations(struct shca_port *port, enum shca_stat stat)
{
	return min_t(u64, shca_stats_read(port->stats, stat), U16_MAX);
}

static int shca_query_port(struct ib_device *ibdev, u32 port_num, struct ib_port_attr *attr)
{
	struct shca_port *port = shca_hca_port(ibdev, port_num);

	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = ib_mtu_int_to_enum(shca_port_mtu(port));
	attr->max_msg_sz = SHCA_MAX_MESSAGE;
	attr->gid_tbl_len = SHCA_GID_TABLE_LEN;
	attr->pkey_tbl_len = SHCA_PKEY_TABLE_LEN;
	attr->bad_pkey_cntr = shca_port_violations(port, SHCA_DROP_BAD_PKEY);
	attr->qkey_viol_cntr = shca_port_violations(port, SHCA_DROP_BAD_QKEY);
	attr->max_vl_num = 1;
	port->ops->query(port, attr);
	return 0;
}

static int shca_query_pkey(struct ib_device *ibdev, u32 port_num, u16 index, u16 *pkey)
{
	if (shca_check_range(ibdev, "the P_Key index", index, 0, SHCA_PKEY_TABLE_LEN - 1))
		return -EINVAL;

	*pkey = shca_port_pkey(shca_hca_port(ibdev, port_num), index);
	return 0;
}

static int shca_add_gid(const struct ib_gid_attr *attr, void **ucontext)
{
	struct shca_port *port = shca_hca_port(attr->device, attr->port_num);

	return port->ops->add_gid(port, attr);
}

static int shca_del_gid(const struct ib_gid_attr *attr, void **ucontext)
{
	struct shca_port *port = shca_hca_port(attr->device, attr->port_num);

	port->ops->del_gid(port, attr);
	return 0;
}

static struct rdma_hw_stats *shca_alloc_port_stats(struct ib_device *ibdev, u32 port_num)
{
	return rdma_alloc_hw_stats_struct(shca_stat_descs, SHCA_NUM_STATS,
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

static int shca_get_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port_num,
			  int index)
{
	for (int i = 0; i < SHCA_NUM_STATS; i++)
		stats->value[i] = shca_stats_read(shca_hca_port(ibdev, port_num)->stats, i);
	return SHCA_NUM_STATS;
}

/*
 * shca's provider negotiates extensions here. The stock provider sends no command, and gets no
 * response.
 */
static int shca_alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata)
{
	struct shca_ucontext *ucontext = container_of(ibucontext, struct shca_ucontext, ibucontext);
	struct shca_alloc_context_resp response = { .max_verify_length = SHCA_MAX_VERIFY };
	struct shca_alloc_context_cmd cmd;
	int err;

	ucontext->fatal_errors = atomic_read(&to_shca_hca(ibucontext->device)->fatal_errors);
	if (udata->inlen < sizeof(cmd))
		return shca_check_no_udata(udata);

	err = shca_get_command(udata, &cmd, sizeof(cmd));
	if (err)
		return err;
	if (cmd.reserved)
		return shca_refuse(ibucontext->device, -EOPNOTSUPP, "a reserved field is not 0");

	ucontext->extensions = cmd.extensions & EXTENSIONS;
	response.extensions = ucontext->extensions;
	return shca_respond(udata, &response, sizeof(response));
}

/*
 * A user context owns nothing, and its mappings hold their own pages. Having this as
 * disassociate_ucontext lets a device be removed while processes have it open.
 */
static void shca_release_ucontext(struct ib_ucontext *ucontext)
{
}

static int shca_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	container_of(ibpd, struct shca_pd, ibpd)->user = udata;
	return shca_check_no_udata(udata) ?: shca_charge_object(ibpd->device, SHCA_PD, udata);
}

static int shca_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	shca_uncharge_object(ibpd->device, SHCA_PD, container_of(ibpd, struct shca_pd, ibpd)->user);
	return 0;
}

/* The RDMA core shares an XRC domain between processes. The driver only compares its address. */
static int shca_alloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata)
{
	if (!(shca_extensions(udata) & SHCA_EXT_XRC))
		return shca_refuse(xrcd->device, -EOPNOTSUPP, "XRC needs shca's provider");
	return shca_check_no_udata(udata) ?: shca_charge_object(xrcd->device, SHCA_PD, true);
}

static int shca_dealloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata)
{
	shca_uncharge_object(xrcd->device, SHCA_PD, true);
	return 0;
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_RXE,
	.uverbs_abi_ver = ABI_VERSION,

	.add_gid = shca_add_gid,
	.alloc_hw_port_stats = shca_alloc_port_stats,
	.alloc_pd = shca_alloc_pd,
	.alloc_ucontext = shca_alloc_ucontext,
	.alloc_xrcd = shca_alloc_xrcd,
	.dealloc_pd = shca_dealloc_pd,
	.dealloc_ucontext = shca_release_ucontext,
	.dealloc_xrcd = shca_dealloc_xrcd,
	.del_gid = shca_del_gid,
	.disassociate_ucontext = shca_release_ucontext,
	.get_hw_stats = shca_get_stats,
	.mmap = shca_ring_mmap,
	.mmap_free = shca_ring_mmap_free,
	.modify_device = shca_modify_device,
	.query_device = shca_query_device,
	.query_pkey = shca_query_pkey,
	.query_port = shca_query_port,

	INIT_RDMA_OBJ_SIZE(ib_pd, shca_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, shca_ucontext, ibucontext),
	INIT_RDMA_OBJ_SIZE(ib_xrcd, shca_xrcd, ibxrcd),
};

int shca_verbs_init(struct shca_hca *hca, struct shca_port *port)
{
	struct ib_device *ibdev = &hca->ibdev;
	int err;

	err = shca_transport_init(&hca->transport, port, &shca_real_clock);
	if (err)
		return err;

	xa_init_flags(&hca->qps, XA_FLAGS_ALLOC);
	mutex_init(&hca->qps_lock);
	shca_quota_init(&hca->quota);
	hca->transport.groups.max = hca->quota.limit[SHCA_GROUP];

	strscpy(ibdev->node_desc, "shca", sizeof(ibdev->node_desc));
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->phys_port_cnt = 1;
	ibdev->num_comp_vectors = num_possible_cpus();
	ibdev->local_dma_lkey = SHCA_DMA_LKEY;
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
				  BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);

	ib_set_device_ops(ibdev, &device_ops);
	ib_set_device_ops(ibdev, &shca_ah_ops);
	ib_set_device_ops(ibdev, &shca_cq_ops);
	ib_set_device_ops(ibdev, &shca_mr_ops);
	ib_set_device_ops(ibdev, &shca_post_ops);
	ib_set_device_ops(ibdev, &shca_qp_ops);
	ib_set_device_ops(ibdev, &shca_restrack_ops);
	ib_set_device_ops(ibdev, &shca_srq_ops);
	if (SHCA_HAS_ODP)
		ib_set_device_ops(ibdev, &shca_paging_ops);
	return 0;
}

void shca_verbs_add_port(struct shca_hca *hca, struct shca_port *port)
{
	shca_transport_add_port(&hca->transport, port);
	hca->ibdev.phys_port_cnt++;
}

void shca_verbs_destroy(struct shca_hca *hca)
{
	xa_destroy(&hca->qps);
	shca_transport_destroy(&hca->transport);
}
