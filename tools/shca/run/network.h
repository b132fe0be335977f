/* SPDX-License-Identifier: GPL-2.0 */
/* What ip(8) and rdma(8) would do, in the current network namespace. Failure ends the process. */
#ifndef NETWORK_H
#define NETWORK_H

/* A routing rule. What is NULL or 0 matches all. */
struct rule {
	unsigned int priority;
	const char *from;
	const char *to;
	const char *in;
	const char *out;
	unsigned int table;
};

/* The ends have the MAC addresses of those numbers. @peer goes to @peer_namespace, unless -1. */
void add_veth(const char *name, unsigned int number, const char *peer, unsigned int peer_number,
	      int peer_namespace);
void add_bridge(const char *name);

/* @bridge may be NULL. */
void bring_up(const char *name, const char *bridge);

/* Gives the interface the IPv4 and IPv6 address of that number. */
void add_addresses(const char *name, unsigned int number);

/* The owner of @address, whose MAC address has that number, is at the other end of @name. */
void add_neighbour(const char *name, const char *address, unsigned int number);
void add_route(const char *name, const char *address, unsigned int table);

void add_rule(int family, const struct rule *rule);
void delete_first_rule(int family);

/* Each RDMA device is then visible in one namespace only. */
void set_exclusive_mode(void);
void move_rdma_device(unsigned int index, int namespace);

#endif
