// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/if_arp.h>
#include <linux/moduleparam.h>
#include <rdma/rdma_netlink.h>

#include "device/device.h"
#include "ib/node.h"

static bool rxe_compat;
module_param(rxe_compat, bool, 0444);
MODULE_PARM_DESC(rxe_compat, "Also answer to \"rdma link add ... type rxe\" (default: N)");

static bool shca_newlink_has_ethernet_header(const struct net_device *ndev)
{
	return (ndev->type == ARPHRD_ETHER || ndev->type == ARPHRD_LOOPBACK) &&
	       ndev->addr_len == ETH_ALEN;
}

/* tun and WireGuard have the type ARPHRD_NONE. */
static bool shca_newlink_is_ip_tunnel(const struct net_device *ndev)
{
	switch (ndev->type) {
	case ARPHRD_NONE:
	case ARPHRD_TUNNEL:
	case ARPHRD_TUNNEL6:
	case ARPHRD_SIT:
	case ARPHRD_IPGRE:
	case ARPHRD_IP6GRE:
		return true;
	default:
		return false;
	}
}

/* Adds an InfiniBand device if there is a @spec, and otherwise a RoCE device. */
static int shca_newlink_try(const char *name, struct net_device *ndev, bool v1,
			    const struct shca_node_spec *spec)
{
	if (!shca_newlink_has_ethernet_header(ndev) && (v1 || !shca_newlink_is_ip_tunnel(ndev)))
		return -EPROTONOSUPPORT;
	if (!spec)
		return shca_roce_device_add(name, ndev, v1);
	return IS_ENABLED(CONFIG_SHCA_IB) ? shca_ib_device_add(name, ndev, spec) : -ENOPKG;
}

static const char *shca_newlink_refusal(int err, bool infiniband)
{
	switch (err) {
	case -EPROTONOSUPPORT:
		return "it is neither Ethernet nor, except for RoCEv1, an IP tunnel";
	case -ENOPKG:
		return "this build of shca leaves InfiniBand out";
	case -EMSGSIZE:
		return "its MTU is too small for 256 bytes of payload";
	case -EEXIST:
		return "it has an shca device already";
	case -EADDRINUSE:
		return infiniband ? "another node has one of its GUIDs" : "UDP port 4791 is in use";
	case -ENFILE:
		return "an RDMA device of that name exists";
	case -ENOTUNIQ:
		return "an adapter or switch of that name exists";
	default:
		return NULL;
	}
}

/* The RDMA core's newlink has no extack, so the cause of a failure goes to the kernel log. */
static int shca_newlink(const char *name, struct net_device *ndev, bool v1,
			const struct shca_node_spec *spec)
{
	int err = shca_newlink_try(name, ndev, v1, spec);

	if (err && shca_newlink_refusal(err, spec))
		pr_err("cannot add %s on %s: %s\n", name, ndev->name,
		       shca_newlink_refusal(err, spec));
	else if (err)
		pr_err("cannot add %s on %s: %pe\n", name, ndev->name, ERR_PTR(err));

	/*
	 * The core returns -ENFILE for a name that is taken, which would read "Too many open
	 * files".
	 */
	return err == -ENFILE ? -ENOTUNIQ : err;
}

static int shca_newlink_v2(const char *name, struct net_device *ndev)
{
	return shca_newlink(name, ndev, false, NULL);
}

static int shca_newlink_v1(const char *name, struct net_device *ndev)
{
	return shca_newlink(name, ndev, true, NULL);
}

int shca_newlink_ib_spec(const char *name, struct net_device *ndev,
			 const struct shca_node_spec *spec)
{
	return shca_newlink(name, ndev, false, spec);
}

static int shca_newlink_ib(const char *name, struct net_device *ndev)
{
	return shca_newlink_ib_spec(name, ndev, &(struct shca_node_spec){ .num_ports = 1 });
}

/*
 * RoCEv1 is enabled by a separate link type, because on a device with both RoCE versions each IP
 * address takes two GID indices.
 */
static struct rdma_link_ops link_types[] = {
	{ .type = "shca", .newlink = shca_newlink_v2 },
	{ .type = "shca_v1", .newlink = shca_newlink_v1 },
	{ .type = "shca_ib", .newlink = shca_newlink_ib },
	/* "rxe" must be last, because it is left off the end unless rxe_compat is set. */
	{ .type = "rxe", .newlink = shca_newlink_v2 },
};

static int shca_newlink_num_link_types(void)
{
	return ARRAY_SIZE(link_types) - !rxe_compat;
}

void shca_link_types_register(void)
{
	for (int i = 0; i < shca_newlink_num_link_types(); i++)
		rdma_link_register(&link_types[i]);
}

void shca_link_types_unregister(void)
{
	for (int i = 0; i < shca_newlink_num_link_types(); i++)
		rdma_link_unregister(&link_types[i]);
}
