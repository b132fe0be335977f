// SPDX-License-Identifier: GPL-2.0
/* An InfiniBand RDMA device, and the verbs by which the RDMA core's MAD layer uses it. */
#include <linux/kmod.h>
#include <linux/utsname.h>

#include "device/device.h"
#include "ib/adapter.h"
#include "ib/mgmt/agents.h"
#include "ib/node.h"
#include "ib/port/training.h"
#include "ib/topo/topology.h"
#include "ib/topo/vport.h"

struct shca_ib_device {
	struct shca_device device;
	struct shca_adapter adapter;
	netdevice_tracker tracker;
	struct device *parent;
};

static struct shca_ib_device *shca_ib_device_of(struct ib_device *ibdev)
{
	return container_of(ibdev, struct shca_ib_device, device.hca.ibdev);
}

static struct shca_node *shca_ib_node_of(struct ib_device *ibdev)
{
	return &shca_ib_device_of(ibdev)->adapter.node;
}

static struct shca_end_port *shca_ib_end_of(struct ib_device *ibdev, u32 port_num)
{
	return to_end_port(shca_hca_port(ibdev, port_num));
}

static int shca_ib_get_port_immutable(struct ib_device *ibdev, u32 port_num,
				      struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	immutable->gid_tbl_len = SHCA_GUID_TABLE_LEN;
	immutable->pkey_tbl_len = SHCA_PKEY_TABLE_LEN;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static int shca_ib_query_gid(struct ib_device *ibdev, u32 port_num, int index, union ib_gid *gid)
{
	if (shca_check_range(ibdev, "the GID index", index, 0, SHCA_GUID_TABLE_LEN - 1))
		return -EINVAL;

	*gid = shca_adapter_gid(shca_ib_end_of(ibdev, port_num), index);
	return 0;
}

static int shca_ib_modify_port(struct ib_device *ibdev, u32 port_num, int mask,
			       struct ib_port_modify *change)
{
	if (mask)
		return shca_refuse(ibdev, -EOPNOTSUPP, "only the port's capabilities can be set");

	shca_adapter_announce(shca_ib_end_of(ibdev, port_num), change->set_port_cap_mask,
			      change->clr_port_cap_mask, 0);
	return 0;
}

static int shca_ib_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *change)
{
	int err = shca_modify_device(ibdev, mask, change);
	struct shca_end_port *end;

	if (err)
		return err;

	shca_for_each_end(end, shca_ib_node_of(ibdev))
		shca_adapter_announce(end, 0, 0, IB_NOTICE_TRAP_NODE_DESC_CHG);
	return 0;
}

static int shca_ib_process_mad(struct ib_device *ibdev, int flags, u32 port_num,
			       const struct ib_wc *wc, const struct ib_grh *grh,
			       const struct ib_mad *in, struct ib_mad *out, size_t *out_size,
			       u16 *out_pkey_index)
{
	struct shca_phys_port *port = shca_ib_end_of(ibdev, port_num)->phys;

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

/*
 * A device gets no events while it moves to another namespace, so have the RDMA core query it
 * again.
 */
static int shca_ib_enable_driver(struct ib_device *ibdev)
{
	struct shca_end_port *end;

	shca_for_each_end(end, shca_ib_node_of(ibdev))
		shca_end_post(end,
			      SHCA_END_PKEY_CHANGE | SHCA_END_GID_CHANGE | SHCA_END_PORT_ACTIVE);
	return 0;
}

static const struct ib_device_ops management_ops = {
	.device_group = &shca_device_attributes,
	.enable_driver = shca_ib_enable_driver,
	.get_port_immutable = shca_ib_get_port_immutable,
	.modify_device = shca_ib_modify_device,
	.modify_port = shca_ib_modify_port,
	.process_mad = shca_ib_process_mad,
	.query_gid = shca_ib_query_gid,
};

static void shca_ib_leave_topology(struct shca_node *node)
{
	struct shca_phys_port *port;

	guard(mutex)(&shca_topology_lock);

	shca_for_each_port(port, node)
		shca_vports_remove(port);
	shca_topology_remove(node);
}

/* The RDMA core has destroyed every object by now. */
static void shca_ib_dealloc_driver(struct ib_device *ibdev)
{
	struct shca_ib_device *idev = shca_ib_device_of(ibdev);

	shca_device_unlist(&idev->device);
	shca_ib_leave_topology(shca_ib_node_of(ibdev));
	shca_node_stop(shca_ib_node_of(ibdev));
	shca_verbs_destroy(&idev->device.hca);
	shca_node_destroy(&idev->adapter.node);
	netdev_put(idev->device.ndev, &idev->tracker);
	shca_parent_remove(idev->parent);
}

static const struct ib_device_ops final_ops = { .dealloc_driver = shca_ib_dealloc_driver };

static void shca_ib_refresh(struct shca_device *device)
{
	struct shca_phys_port *port;

	shca_for_each_port(port, shca_ib_node_of(&device->hca.ibdev))
		shca_link_refresh(port);
}

static void shca_ib_follow(struct shca_device *device)
{
	struct shca_phys_port *port;

	guard(mutex)(&shca_topology_lock);

	shca_for_each_port(port, shca_ib_node_of(&device->hca.ibdev))
		shca_cable_follow_interface(port->uplink ?: port);
}

static const struct shca_device_ops device_ops = { .refresh = shca_ib_refresh,
						   .follow = shca_ib_follow };

static int shca_ib_device_init(struct shca_ib_device *idev, struct net_device *ndev, u8 num_ports)
{
	struct ib_device *ibdev = &idev->device.hca.ibdev;
	int err;

	idev->parent = shca_parent_add();
	if (IS_ERR(idev->parent))
		return PTR_ERR(idev->parent);

	err = shca_adapter_init(&idev->adapter, ibdev, ndev, num_ports);
	if (err)
		goto err_parent;

	/*
	 * Set management_ops before shca_verbs_init() sets the common operations, because
	 * ib_set_device_ops() does not replace an operation that is already set.
	 */
	ib_set_device_ops(ibdev, &management_ops);
	err = shca_verbs_init(&idev->device.hca, &idev->adapter.node.ends[0].port);
	if (err)
		goto err_node;
	for (int i = 1; i < num_ports; i++)
		shca_verbs_add_port(&idev->device.hca, &idev->adapter.node.ends[i].port);

	/* From here on, ib_dealloc_device() undoes everything. */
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

static int shca_ib_device_publish(struct shca_ib_device *idev, const char *name,
				  const struct shca_node_spec *spec)
{
	struct ib_device *ibdev = &idev->device.hca.ibdev;
	int err;

	/* Use the node description that rdma-ndd would set. */
	scnprintf(ibdev->node_desc, sizeof(ibdev->node_desc), "%s %s", utsname()->nodename, name);
	shca_node_apply_spec(spec, shca_ib_node_of(ibdev));

	mutex_lock(&shca_topology_lock);
	err = shca_topology_add(shca_ib_node_of(ibdev), name);
	mutex_unlock(&shca_topology_lock);
	ibdev->node_guid = shca_ib_node_of(ibdev)->guid;
	idev->device.hca.system_guid = shca_ib_node_of(ibdev)->system_guid;
	return err ?: shca_device_list(&idev->device) ?: shca_device_register(&idev->device, name);
}

int shca_ib_device_add(const char *name, struct net_device *ndev, const struct shca_node_spec *spec)
{
	struct shca_ib_device *idev = ib_alloc_device(shca_ib_device, device.hca.ibdev);
	int err;

	if (!idev)
		return -ENOMEM;

	/*
	 * No subnet manager or diagnostic tool works without ib_umad, and udev loads it only for
	 * hardware.
	 */
	request_module("ib_umad");

	err = shca_ib_device_init(idev, ndev, spec->num_ports) ?:
	      shca_ib_device_publish(idev, name, spec);
	if (err)
		ib_dealloc_device(&idev->device.hca.ibdev);
	return err;
}
