// SPDX-License-Identifier: GPL-2.0
/* An InfiniBand adapter, and the verbs by which the RDMA core's management layer uses it. */
#include <linux/kmod.h>
#include <linux/utsname.h>

#include "device.h"
#include "fabric/adapter.h"
#include "fabric/agents.h"
#include "fabric/topology.h"
#include "fabric/training.h"
#include "newlink.h"
#include "parent.h"

struct ib_dev {
	struct shca_device device;
	struct shca_adapter adapter;
	netdevice_tracker tracker;
	struct device *parent;
};

static struct ib_dev *to_ib_dev(struct ib_device *ibdev)
{
	return container_of(ibdev, struct ib_dev, device.dev.ibdev);
}

static struct shca_node *node_of(struct ib_device *ibdev)
{
	return &to_ib_dev(ibdev)->adapter.node;
}

static int get_port_immutable(struct ib_device *ibdev, u32 port_num,
			      struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	immutable->gid_tbl_len = SHCA_GUID_TABLE_LEN;
	immutable->pkey_tbl_len = SHCA_PKEY_TABLE_LEN;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static int query_gid(struct ib_device *ibdev, u32 port_num, int index, union ib_gid *gid)
{
	if (index < 0 || index >= SHCA_GUID_TABLE_LEN)
		return -EINVAL;

	*gid = shca_adapter_gid(&to_ib_dev(ibdev)->adapter, index);
	return 0;
}

static int modify_port(struct ib_device *ibdev, u32 port_num, int mask,
		       struct ib_port_modify *change)
{
	if (mask)
		return -EOPNOTSUPP;

	shca_adapter_announce(&to_ib_dev(ibdev)->adapter, change->set_port_cap_mask,
			      change->clr_port_cap_mask, 0);
	return 0;
}

static int modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *change)
{
	struct shca_adapter *adapter = &to_ib_dev(ibdev)->adapter;
	int err = shca_modify_device(ibdev, mask, change);

	if (!err)
		shca_adapter_announce(adapter, 0, 0, IB_NOTICE_TRAP_NODE_DESC_CHG);
	return err;
}

static int process_mad(struct ib_device *ibdev, int flags, u32 port_num, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *out_size, u16 *out_pkey_index)
{
	switch (in->mad_hdr.mgmt_class) {
	case IB_MGMT_CLASS_SUBN_LID_ROUTED:
	case IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE:
		*out = *in;
		return shca_sma(shca_end_port(node_of(ibdev)), (struct ib_smp *)out);
	case IB_MGMT_CLASS_PERF_MGMT:
		*out = *in;
		return shca_pma(node_of(ibdev), (struct ib_pma_mad *)out);
	default:
		return SHCA_MAD_PASSED;
	}
}

/* While a device moves to another namespace it gets no events, so the core must look again. */
static int enable_driver(struct ib_device *ibdev)
{
	shca_node_tell(node_of(ibdev), SHCA_NEWS_PKEYS | SHCA_NEWS_GIDS | SHCA_NEWS_ACTIVE);
	return 0;
}

static const struct ib_device_ops management_ops = {
	.device_group = &shca_device_attributes,
	.enable_driver = enable_driver,
	.get_port_immutable = get_port_immutable,
	.modify_device = modify_device,
	.modify_port = modify_port,
	.process_mad = process_mad,
	.query_gid = query_gid,
};

/* The core has destroyed every object by now. */
static void dealloc_driver(struct ib_device *ibdev)
{
	struct ib_dev *idev = to_ib_dev(ibdev);

	shca_device_unlist(&idev->device);
	scoped_guard(mutex, &shca_topology_lock)
		shca_topology_remove(node_of(ibdev));
	shca_node_stop(node_of(ibdev));
	shca_verbs_destroy(&idev->device.dev);
	shca_adapter_destroy(&idev->adapter);
	netdev_put(idev->device.ndev, &idev->tracker);
	shca_parent_remove(idev->parent);
}

static const struct ib_device_ops final_ops = { .dealloc_driver = dealloc_driver };

static void refresh(struct shca_device *device)
{
	shca_link_refresh(shca_end_port(node_of(&device->dev.ibdev)));
}

static const struct shca_device_ops device_ops = { .refresh = refresh };

static int init(struct ib_dev *idev, struct net_device *ndev)
{
	struct ib_device *ibdev = &idev->device.dev.ibdev;
	int err;

	idev->parent = shca_parent_add();
	if (IS_ERR(idev->parent))
		return PTR_ERR(idev->parent);

	err = shca_adapter_init(&idev->adapter, ibdev, ndev);
	if (err)
		goto err_parent;

	/* The first to set an operation wins. */
	ib_set_device_ops(ibdev, &management_ops);
	err = shca_verbs_init(&idev->device.dev, &idev->adapter.node.port);
	if (err)
		goto err_node;

	/* From here on ib_dealloc_device() undoes it all. */
	ibdev->dev.parent = idev->parent;
	idev->device.ops = &device_ops;
	idev->device.ndev = ndev;
	netdev_hold(ndev, &idev->tracker, GFP_KERNEL);
	ib_set_device_ops(ibdev, &final_ops);
	return 0;

err_node:
	shca_adapter_destroy(&idev->adapter);
err_parent:
	shca_parent_remove(idev->parent);
	return err;
}

static int add(struct ib_dev *idev, const char *name)
{
	struct ib_device *ibdev = &idev->device.dev.ibdev;
	int err;

	/* As rdma-ndd would have it. */
	scnprintf(ibdev->node_desc, sizeof(ibdev->node_desc), "%s %s", utsname()->nodename, name);

	mutex_lock(&shca_topology_lock);
	err = shca_topology_add(node_of(ibdev), name);
	mutex_unlock(&shca_topology_lock);
	ibdev->node_guid = node_of(ibdev)->guid;
	return err ?: shca_device_list(&idev->device) ?: shca_device_register(&idev->device, name);
}

int shca_ib_device_add(const char *name, struct net_device *ndev)
{
	struct ib_dev *idev = ib_alloc_device(ib_dev, device.dev.ibdev);
	int err;

	if (!idev)
		return -ENOMEM;

	/* No subnet manager or tool works without it, and udev loads it only for hardware. */
	request_module("ib_umad");

	err = init(idev, ndev) ?: add(idev, name);
	if (err)
		ib_dealloc_device(&idev->device.dev.ibdev);
	return err;
}
