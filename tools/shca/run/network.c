// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <errno.h>
#include <linux/fib_rules.h>
#include <linux/if_ether.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>
#include <rdma/rdma_netlink.h>
#include <stdlib.h>

#include "lib/netlink.h"
#include "run/network.h"
#include "run/sandbox.h"

/* This interface MTU is enough for the largest RDMA MTU, 4096. */
#define MTU		9000

#define CREATE		(NLM_F_CREATE | NLM_F_EXCL)

/*
 * The channel is reopened for each request, because a netlink socket stays in the network namespace
 * where it was opened.
 */
static struct channel channel;

static struct nlmsghdr *begin(int protocol, uint16_t type, uint16_t flags, const void *header,
			      size_t len)
{
	struct nlmsghdr *request;

	errno = channel_open(&channel, protocol, 0);
	must(-errno, "open a netlink socket");
	request = start_message(&channel, type);
	request->nlmsg_flags |= flags;
	if (len)
		memcpy(mnl_nlmsg_put_extra_header(request, len), header, len);
	return request;
}

static void commit(const char *action, const char *object)
{
	if (talk(&channel, NULL)) {
		complain("cannot %s %s: %s", action, object, channel.cause);
		exit(SANDBOX_FAILED);
	}
	channel_close(&channel);
}

static int family_of(const char *address)
{
	return strchr(address, ':') ? AF_INET6 : AF_INET;
}

static int bits_of(const char *address)
{
	return !address ? 0 : family_of(address) == AF_INET6 ? 128 : 32;
}

static void put_address(struct nlmsghdr *request, uint16_t type, const char *address)
{
	struct in6_addr bytes;

	if (address && inet_pton(family_of(address), address, &bytes))
		mnl_attr_put(request, type, bits_of(address) / 8, &bytes);
}

/* Adds the MAC address for @number. 1 gives 02:00:00:00:00:0a, as in scripts/with-rdma. */
static void put_mac(struct nlmsghdr *request, uint16_t type, unsigned int number)
{
	const uint8_t mac[ETH_ALEN] = { 0x02, [4] = (number + 9) >> 8, number + 9 };

	mnl_attr_put(request, type, sizeof(mac), mac);
}

static void put_link(struct nlmsghdr *request, const char *name, unsigned int number)
{
	mnl_attr_put_strz(request, IFLA_IFNAME, name);
	mnl_attr_put_u32(request, IFLA_MTU, MTU);
	if (number)
		put_mac(request, IFLA_ADDRESS, number);
}

void add_veth(const char *name, unsigned int number, const char *peer, unsigned int peer_number,
	      int peer_namespace)
{
	const struct ifinfomsg header = {};
	struct nlmsghdr *request = begin(NETLINK_ROUTE, RTM_NEWLINK, CREATE, &header,
					 sizeof(header));
	struct nlattr *info, *data, *other;

	put_link(request, name, number);
	info = mnl_attr_nest_start(request, IFLA_LINKINFO);
	mnl_attr_put_strz(request, IFLA_INFO_KIND, "veth");
	data = mnl_attr_nest_start(request, IFLA_INFO_DATA);
	other = mnl_attr_nest_start(request, VETH_INFO_PEER);
	mnl_nlmsg_put_extra_header(request, sizeof(header));
	put_link(request, peer, peer_number);
	if (peer_namespace >= 0)
		mnl_attr_put_u32(request, IFLA_NET_NS_FD, peer_namespace);
	mnl_attr_nest_end(request, other);
	mnl_attr_nest_end(request, data);
	mnl_attr_nest_end(request, info);
	commit("add", name);
}

void add_bridge(const char *name)
{
	const struct ifinfomsg header = {};
	struct nlmsghdr *request = begin(NETLINK_ROUTE, RTM_NEWLINK, CREATE, &header,
					 sizeof(header));
	struct nlattr *info;

	put_link(request, name, 0);
	info = mnl_attr_nest_start(request, IFLA_LINKINFO);
	mnl_attr_put_strz(request, IFLA_INFO_KIND, "bridge");
	mnl_attr_nest_end(request, info);
	commit("add", name);
}

void bring_up(const char *name, const char *bridge)
{
	const struct ifinfomsg header = { .ifi_flags = IFF_UP, .ifi_change = IFF_UP };
	struct nlmsghdr *request = begin(NETLINK_ROUTE, RTM_SETLINK, 0, &header, sizeof(header));

	mnl_attr_put_strz(request, IFLA_IFNAME, name);
	if (bridge)
		mnl_attr_put_u32(request, IFLA_MASTER, if_nametoindex(bridge));
	commit("bring up", name);
}

static void add_address(const char *name, const char *address, int prefix_len)
{
	const struct ifaddrmsg header = {
		.ifa_family = family_of(address),
		.ifa_prefixlen = prefix_len,
		.ifa_flags = IFA_F_NODAD,
		.ifa_index = if_nametoindex(name),
	};

	put_address(begin(NETLINK_ROUTE, RTM_NEWADDR, CREATE, &header, sizeof(header)), IFA_LOCAL,
		    address);
	commit("add", address);
}

void add_addresses(const char *name, unsigned int number)
{
	add_address(name, format(IPV4_ADDRESS, number), 24);
	add_address(name, format(IPV6_ADDRESS, number), 64);
}

void add_neighbour(const char *name, const char *address, unsigned int number)
{
	const struct ndmsg header = {
		.ndm_family = family_of(address),
		.ndm_ifindex = if_nametoindex(name),
		.ndm_state = NUD_PERMANENT,
	};
	struct nlmsghdr *request = begin(NETLINK_ROUTE, RTM_NEWNEIGH, NLM_F_CREATE | NLM_F_REPLACE,
					 &header, sizeof(header));

	put_address(request, NDA_DST, address);
	put_mac(request, NDA_LLADDR, number);
	commit("add the neighbour", address);
}

void add_route(const char *name, const char *address, unsigned int table)
{
	const struct rtmsg header = {
		.rtm_family = family_of(address),
		.rtm_dst_len = bits_of(address),
		.rtm_table = table,
		.rtm_protocol = RTPROT_BOOT,
		.rtm_scope = RT_SCOPE_LINK,
		.rtm_type = RTN_UNICAST,
	};
	struct nlmsghdr *request = begin(NETLINK_ROUTE, RTM_NEWROUTE, CREATE, &header,
					 sizeof(header));

	put_address(request, RTA_DST, address);
	mnl_attr_put_u32(request, RTA_OIF, if_nametoindex(name));
	commit("add a route to", address);
}

void add_rule(int family, const struct rule *rule)
{
	const struct fib_rule_hdr header = {
		.family = family,
		.src_len = bits_of(rule->from),
		.dst_len = bits_of(rule->to),
		.table = rule->table,
		.action = FR_ACT_TO_TBL,
	};
	struct nlmsghdr *request = begin(NETLINK_ROUTE, RTM_NEWRULE, CREATE, &header,
					 sizeof(header));

	mnl_attr_put_u32(request, FRA_PRIORITY, rule->priority);
	put_address(request, FRA_SRC, rule->from);
	put_address(request, FRA_DST, rule->to);
	if (rule->in)
		mnl_attr_put_strz(request, FRA_IIFNAME, rule->in);
	if (rule->out)
		mnl_attr_put_strz(request, FRA_OIFNAME, rule->out);
	commit("add", "a routing rule");
}

void delete_first_rule(int family)
{
	const struct fib_rule_hdr header = { .family = family };

	begin(NETLINK_ROUTE, RTM_DELRULE, 0, &header, sizeof(header));
	commit("delete", "a routing rule");
}

static struct nlmsghdr *begin_rdma(int command)
{
	return begin(NETLINK_RDMA, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), 0, NULL, 0);
}

void set_exclusive_mode(void)
{
	mnl_attr_put_u8(begin_rdma(RDMA_NLDEV_CMD_SYS_SET), RDMA_NLDEV_SYS_ATTR_NETNS_MODE, 0);
	commit("set", "the RDMA core's namespace mode");
}

/*
 * Moves an RDMA device to a network namespace. The caller can predict @index, because the RDMA core
 * numbers devices from 0 in order of creation and the sandbox deletes none.
 */
void move_rdma_device(unsigned int index, int namespace)
{
	struct nlmsghdr *request = begin_rdma(RDMA_NLDEV_CMD_SET);

	mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, index);
	mnl_attr_put_u32(request, RDMA_NLDEV_NET_NS_FD, namespace);
	commit("move", "an RDMA device to its host");
}
