/* SPDX-License-Identifier: GPL-2.0 */
/*
 * PortInfo, the attribute through which a subnet manager configures a port. Call these functions
 * under shca_fabric_lock.
 */
#ifndef SHCA_IB_MGMT_PORT_INFO_H
#define SHCA_IB_MGMT_PORT_INFO_H

#include "ib/node.h"

u32 shca_capabilities(const struct shca_end_port *end);
u16 shca_capabilities2(const struct shca_node *node);

/* Encodes a number of data VLs as VLCap and OperationalVLs do: 1 for one VL, up to 5 for 15. */
u8 shca_vl_cap_code(u8 data_vls);

/*
 * Returns P_KeyViolations if @stat is SHCA_DROP_BAD_PKEY, or Q_KeyViolations if it is
 * SHCA_DROP_BAD_QKEY.
 */
u16 shca_violations(const struct shca_end_port *end, enum shca_stat stat);

/*
 * These return the width and speed of the port's link, or with no link the best that it supports.
 */
u8 shca_active_width(const struct shca_phys_port *port);
enum shca_speed shca_active_speed(const struct shca_phys_port *port);

/* Writes PortInfo to @data, the zeroed data of an SMP. @in_port becomes LocalPortNum. */
void shca_port_info_get(const struct shca_phys_port *port, u8 in_port, void *data);

/*
 * Applies PortInfo. Returns false, with no change, if a value is invalid. @in_use means that the
 * response must leave through this port's link.
 */
bool shca_port_info_set(struct shca_phys_port *port, const void *data, bool in_use);

#endif
