// SPDX-License-Identifier: GPL-2.0
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "roce/address.h"
#include "udp/udp.h"

static enum shca_address_role shca_address_role_ipv4(const struct net_device *ndev, __be32 address)
{
	const struct in_device *in_dev = __in_dev_get_rcu(ndev);
	enum shca_address_role role = SHCA_OTHER_ADDRESS;
	const struct in_ifaddr *ifa;

	if (!in_dev)
		return role;

	in_dev_for_each_ifa_rcu(ifa, in_dev) {
		if (ifa->ifa_local == address)
			return SHCA_OWN_ADDRESS;
		if (ifa->ifa_address == address)
			role = SHCA_FAR_END;
	}
	return role;
}

static enum shca_address_role shca_address_role_ipv6(const struct net_device *ndev,
						     const struct in6_addr *address)
{
#if IS_ENABLED(CONFIG_IPV6)
	const struct inet6_dev *in6_dev = __in6_dev_get(ndev);
	const struct inet6_ifaddr *ifa;

	if (in6_dev)
		list_for_each_entry_rcu(ifa, &in6_dev->addr_list, if_list)
			if (ipv6_addr_equal(&ifa->addr, address))
				return SHCA_OWN_ADDRESS;
#endif
	return SHCA_OTHER_ADDRESS;
}

enum shca_address_role shca_address_role(const struct net_device *ndev, const union ib_gid *gid)
{
	guard(rcu)();

	return shca_gid_is_ipv4(gid) ? shca_address_role_ipv4(ndev, shca_gid_ipv4(gid)) :
				       shca_address_role_ipv6(ndev, shca_gid_in6(gid));
}
