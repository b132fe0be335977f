/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Equivalents of ip(8) and rdma(8) commands, which act on the current network namespace. Each exits
 * the process on failure.
 */
#ifndef NETWORK_H
#define NETWORK_H

/* A policy routing rule. A NULL address or interface matches any packet. */
struct rule {
	unsigned int priority;
	const char *from;
	const char *to;
	const char *in;
	const char *out;
	unsigned int table;
};

/*
 * Adds a veth pair, with MAC addresses derived from @number and @peer_number (random for 0). @peer
 * is created in the network namespace @peer_namespace, unless that is -1.
 */
void add_veth(const char *name, unsigned int number, const char *peer, unsigned int peer_number,
	      int peer_namespace);
void add_bridge(const char *name);

/* Brings the interface @name up, and attaches it to @bridge unless that is NULL. */
void bring_up(const char *name, const char *bridge);

/* Gives the interface @name the IPV4_ADDRESS and IPV6_ADDRESS for @number. */
void add_addresses(const char *name, unsigned int number);

/* Adds a permanent neighbour entry for @address on @name, with the MAC address for @number. */
void add_neighbour(const char *name, const char *address, unsigned int number);
void add_route(const char *name, const char *address, unsigned int table);

void add_rule(int family, const struct rule *rule);
void delete_first_rule(int family);

/* Sets the RDMA core's netns mode to exclusive: each device is visible in one namespace only. */
void set_exclusive_mode(void);
void move_rdma_device(unsigned int index, int namespace);

#endif
