/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHCA_LINK_RX_H
#define SHCA_LINK_RX_H

#include <linux/skbuff.h>

#include "link/port.h"

/*
 * Under RCU with bottom halves off. @skb starts after its UDP header, and stays
 * the caller's. Returns the port that it was for, or NULL.
 */
struct shca_port *shca_roce_receive(struct net *net, struct sk_buff *skb);

#endif
