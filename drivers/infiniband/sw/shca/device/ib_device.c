// SPDX-License-Identifier: GPL-2.0
/* An InfiniBand adapter, and the verbs by which the RDMA core's management layer uses it. */
#include <linux/kmod.h>
#include <linux/utsname.h>

#include "device/device.h"
#include "ib/adapter.h"
#include "ib/mgmt/agents.h"
#include "ib/node.h"
#include "ib/port/training.h"
#include "ib/topo/topology.h"
#include "ib/topo/vport.h"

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

static struct shca_endport *end_of(struct ib_device *ibdev, u32 port_num)
{
	return to_endport(shca_dev_port(ibdev, port_num));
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

	*gid = shca_adapter_gid(end_of(ibdev, port_num), index);
	return 0;
}

static int modify_port(struct ib_device *ibdev, u32 port_num, int mask,
		       struct ib_port_modify *change)
{
	if (mask)
		return -EOPNOTSUPP;

	shca_adapter_announce(end_of(ibdev, port_num), change->set_port_cap_mask,
			      change->clr_port_cap_mask, 0);
	return 0;
}

static int modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *change)
{
	int err = shca_modify_device(ibdev, mask, change);
	struct shca_endport *end;

	if (err)
		return err;

	shca_for_each_end(end, node_of(ibdev))
		shca_adapter_announce(end, 0, 0, IB_NOTICE_TRAP_NODE_DESC_CHG);
	return 0;
}

static int process_mad(struct ib_device *ibdev, int flags, u32 port_num, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *out_size, u16 *out_pkey_index)
{
	struct shca_ibport *port = end_of(ibdev, port_num)->at;

	*out = *in;
	switch (in->mad_hdr.mgmt_class) {
	case IB_MGMT_CLASS_SUBN_LID_ROUTED:
	case IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE:
		return shca_sma(port, (struct ib_smp *)out, wc ? wc->slid : 0);
	case IB_MGMT_CLASS_PERF_MGMT:
		return shca_pma(port, (struct ib_pma_mad *)out);
	case IB_MGMT_CLASS_CONG_MGMT:
		return shca_cca(port, (struct shca_congestion_mad *)out);
	default:
		return SHCA_MAD_PASSED;
	}
}

/* While a device moves to another namespace it gets no events, so the core must look again. */
static int enable_driver(struct ib_device *ibdev)
{
	struct shca_endport *end;

	shca_for_each_end(end, node_of(ibdev))
		shca_end_tell(end, SHCA_NEWS_PKEYS | SHCA_NEWS_GIDS | SHCA_NEWS_ACTIVE);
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

static void leave_topology(struct shca_node *node)
{
	struct shca_ibport *port;

	guard(mutex)(&shca_topology_lock);

	shca_for_each_port(port, node)
		shca_vports_remove(port);
	shca_topology_remove(node);
}

/* The core has destroyed every object by now. */
static void dealloc_driver(struct ib_device *ibdev)
{
	struct ib_dev *idev = to_ib_dev(ibdev);

	shca_device_unlist(&idev->device);
	leave_topology(node_of(ibdev));
	shca_node_stop(node_of(ibdev));
	shca_verbs_destroy(&idev->device.dev);
	shca_node_destroy(&idev->adapter.node);
	netdev_put(idev->device.ndev, &idev->tracker);
	shca_parent_remove(idev->parent);
}

static const struct ib_device_ops final_ops = { .dealloc_driver = dealloc_driver };

static void refresh(struct shca_device *device)
{
	struct shca_ibport *port;

	shca_for_each_port(port, node_of(&device->dev.ibdev))
		shca_link_refresh(port);
}

static void follow(struct shca_device *device)
{
	struct shca_ibport *port;

	guard(mutex)(&shca_topology_lock);

	shca_for_each_port(port, node_of(&device->dev.ibdev))
		shca_cable_follow_interface(port->uplink ?: port);
}

static const struct shca_device_ops device_ops = { .refresh = refresh, .follow = follow };

static int init(struct ib_dev *idev, struct net_device *ndev, u8 num_ports)
{
	struct ib_device *ibdev = &idev->device.dev.ibdev;
	int err;

	idev->parent = shca_parent_add();
	if (IS_ERR(idev->parent))
		return PTR_ERR(idev->parent);

	err = shca_adapter_init(&idev->adapter, ibdev, ndev, num_ports);
	if (err)
		goto err_parent;

	/* The first to set an operation wins. */
	ib_set_device_ops(ibdev, &management_ops);
	err = shca_verbs_init(&idev->device.dev, &idev->adapter.node.ends[0].port);
	if (err)
		goto err_node;
	for (int i = 1; i < num_ports; i++)
		shca_verbs_add_port(&idev->device.dev, &idev->adapter.node.ends[i].port);

	/* From here on ib_dealloc_device() undoes it all. */
	ibdev->dev.parent = idev->parent;
	idev->device.ops = &device_ops;
	idev->device.ndev = ndev;
	netdev_hold(ndev, &idev->tracker, GFP_KERNEL);
	ib_set_device_ops(ibdev, &final_ops);
	return 0;

err_node:
	shca_node_destroy(&idev->adapter.node);
err_parent:
	shca_parent_remove(idev->parent);
	return err;
}

static int add(struct ib_dev *idev, const char *name, const struct shca_plan *plan)
{
	struct ib_device *ibdev = &idev->device.dev.ibdev;
	int err;

	/* As rdma-ndd would have it. */
	scnprintf(ibdev->node_desc, sizeof(ibdev->node_desc), "%s %s", utsname()->nodename, name);
	shca_plan_apply(plan, node_of(ibdev));

	mutex_lock(&shca_topology_lock);
	err = shca_topology_add(node_of(ibdev), name);
	mutex_unlock(&shca_topology_lock);
	ibdev->node_guid = node_of(ibdev)->guid;
	idev->device.dev.system_guid = node_of(ibdev)->system_guid;
	return err ?: shca_device_list(&idev->device) ?: shca_device_register(&idev->device, name);
}

int shca_ib_device_add(const char *name, struct net_device *ndev, const struct shca_plan *plan)
{
	struct ib_dev *idev = ib_alloc_device(ib_dev, device.dev.ibdev);
	int err;

	if (!idev)
		return -ENOMEM;

	/* No subnet manager or tool works without it, and udev loads it only for hardware. */
	request_module("ib_umad");

	err = init(idev, ndev, plan->num_ports) ?: add(idev, name, plan);
	if (err)
		ib_dealloc_device(&idev->device.dev.ibdev);
	return err;
}
