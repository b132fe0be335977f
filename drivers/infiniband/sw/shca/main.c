// SPDX-License-Identifier: GPL-2.0
/* shca: a software InfiniBand and RoCE adapter. Documentation/architecture.rst is the map. */
#include <linux/module.h>
#include <rdma/rdma_netlink.h>

#include "base/events.h"
#include "base/task.h"
#include "device/device.h"
#include "ib/topo/topology.h"
#include "mem/odp.h"
#include "netlink/netlink.h"
#include "roce/roce.h"
#include "transport/qp.h"
#include "wire/crc.h"
#include "wire/icrc.h"
#include "wire/opcode.h"
#include "wire/vcrc.h"

static int __init shca_init(void)
{
	int err;

	err = shca_rxe_guard_init();
	if (err)
		return err;

	shca_opcodes_init();
	shca_crc_init();
	shca_icrc_tables_init();
	if (IS_ENABLED(CONFIG_SHCA_IB))
		shca_vcrc_init();

	err = shca_tasks_init();
	if (err)
		goto err_crc;

	err = shca_events_module_init();
	if (err)
		goto err_tasks;

	err = shca_transport_module_init();
	if (err)
		goto err_events;

	err = shca_roce_module_init();
	if (err)
		goto err_transport;

	err = IS_ENABLED(CONFIG_SHCA_IB) ? shca_topology_module_init() : 0;
	if (err)
		goto err_roce;

	err = shca_devices_init();
	if (err)
		goto err_topology;

	err = shca_netlink_init();
	if (err)
		goto err_devices;

	shca_link_types_register();
	return 0;

err_devices:
	shca_devices_exit();
err_topology:
	if (IS_ENABLED(CONFIG_SHCA_IB))
		shca_topology_module_exit();
err_roce:
	shca_roce_module_exit();
err_transport:
	shca_transport_module_exit();
err_events:
	shca_events_module_exit();
err_tasks:
	shca_tasks_exit();
err_crc:
	shca_crc_exit();
	shca_rxe_guard_exit();
	return err;
}

static void __exit shca_exit(void)
{
	shca_link_types_unregister();
	shca_netlink_exit();
	shca_devices_exit();
	if (IS_ENABLED(CONFIG_SHCA_IB)) {
		shca_parents_exit();
		shca_topology_module_exit();
	}
	shca_roce_module_exit();
	shca_transport_module_exit();
	if (SHCA_HAS_ODP)
		shca_odp_module_exit();
	shca_events_module_exit();
	shca_tasks_exit();
	shca_crc_exit();
	shca_rxe_guard_exit();
}

late_initcall(shca_init);
module_exit(shca_exit);

MODULE_DESCRIPTION("Software InfiniBand and RoCE adapter");
MODULE_LICENSE("GPL");
MODULE_ALIAS_RDMA_LINK("shca");
MODULE_ALIAS_RDMA_LINK("shca_v1");
MODULE_ALIAS_RDMA_LINK("shca_ib");
