/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family, which <uapi/rdma/shca_netlink.h> describes. */
#ifndef SHCA_NETLINK_NETLINK_H
#define SHCA_NETLINK_NETLINK_H

#include <net/genetlink.h>

#include "device/device.h"
#include "diag/watch.h"
#include "ib/node.h"
#include "roce/gid.h"

int shca_netlink_init(void);
void shca_netlink_exit(void);

/* A request about one device or one port of the fabric, which stays until it is served. */
struct shca_request {
	struct shca_device *device;
	struct shca_ibport *ibport;	/* or else this, with the topology lock held */
	struct shca_port *port;		/* the device's first, or that of a tap there */
	const char *name;		/* for the answer */
	struct net *net;		/* the caller's */
	bool admin;
	struct nlattr **attrs;
	struct netlink_ext_ack *extack;
	const struct sock *sk;		/* the caller's, in a command */
	u32 portid;
	u32 seq;
	u8 command;

	/* In a dump. */
	struct sk_buff *skb;
	bool whole;			/* it names nothing */
	unsigned long *position;	/* 0 at first; kept if a message does not fit */
};

/* Commands. */
int shca_nl_link_set(struct shca_request *request);
int shca_nl_probe(struct shca_request *request);
int shca_nl_capture_start(struct shca_request *request);
int shca_nl_capture_stop(struct sk_buff *skb, struct genl_info *info);
int shca_nl_fault_add(struct shca_request *request);
int shca_nl_fault_clear(struct shca_request *request);
int shca_nl_rate_set(struct shca_request *request);

/* Commands that find their own subjects, under the topology lock. */
int shca_nl_switch_set(struct shca_request *request);
int shca_nl_vport_set(struct shca_request *request);
int shca_nl_cable_set(struct shca_request *request);
int shca_nl_cable_add(struct shca_request *request);
int shca_nl_cable_delete(struct shca_request *request);

/* These take that lock themselves, since an RDMA device cannot come or go under it. */
int shca_nl_node_add(struct shca_request *request);
int shca_nl_node_delete(struct shca_request *request);
int shca_nl_vport_add(struct shca_request *request);

/* Dumps. They return -EMSGSIZE when the skb is full. */
int shca_nl_link_get(struct shca_request *request);
int shca_nl_stat_get(struct shca_request *request);
int shca_nl_qp_get(struct shca_request *request);
int shca_nl_fault_get(struct shca_request *request);
int shca_nl_node_get(struct shca_request *request);
int shca_nl_vport_get(struct shca_request *request);
int shca_nl_cable_get(struct shca_request *request);
int shca_nl_rate_get(struct shca_request *request);

/* rate.c. Sets @bytes, a second, if there is an @attr. False if that is out of range. */
bool shca_nl_take_rate(const struct nlattr *attr, u64 *bytes);

/* qp.c. Is it in the caller's namespaces? */
bool shca_nl_sees_qp(const struct shca_request *request, const struct shca_ibqp *outer);

/* Sets the text that the caller gets with @err. */
#define shca_nl_refuse(request, err, text) ({		\
	NL_SET_ERR_MSG((request)->extack, text);	\
	(err);						\
})

/* A message that is being written. Once something has not fitted, the rest is passed over. */
struct shca_message {
	struct sk_buff *skb;
	void *hdr;
	bool full;
};

/* One of a dump, which starts with the device's name. Ending takes it back if it is not whole. */
void shca_message_begin(struct shca_message *message, const struct shca_request *request);
int shca_message_end(struct shca_message *message);

/* One by itself, with room for @len bytes of attributes. Sending never waits, and frees it. */
void shca_message_new(struct shca_message *message, u8 command, u32 seq, size_t len, gfp_t gfp);
int shca_message_send(struct shca_message *message, struct net *net, u32 portid);

/* NULL if there is no room. */
void *shca_reserve(struct shca_message *message, int type, int len);
void shca_put(struct shca_message *message, int type, const void *value, int len);
void shca_put_u64(struct shca_message *message, int type, u64 value);
struct nlattr *shca_nest_begin(struct shca_message *message, int type);
void shca_nest_end(struct shca_message *message, struct nlattr *nest);

static inline void shca_put_u8(struct shca_message *message, int type, u8 value)
{
	shca_put(message, type, &value, sizeof(value));
}

static inline void shca_put_u32(struct shca_message *message, int type, u32 value)
{
	shca_put(message, type, &value, sizeof(value));
}

static inline void shca_put_gid(struct shca_message *message, int type, const union ib_gid *gid)
{
	shca_put(message, type, gid, sizeof(*gid));
}

/* Of at most IB_DEVICE_NAME_MAX bytes, which a rename may be changing. */
void shca_put_name(struct shca_message *message, int type, const char *name);

static inline void shca_put_age(struct shca_message *message, unsigned long when)
{
	shca_put_u64(message, SHCA_A_AGE, jiffies64_to_msecs(jiffies - when));
}

/* place.c. What "NAME" or "NAME/N" stands for. */
struct shca_place {
	struct shca_node *node;
	struct shca_ibport *port;	/* NULL if a node that has several is named without one */
};

int shca_nl_find_place(struct shca_request *request, const char *name, struct shca_place *place);

/* The same, where the port must be known. */
int shca_nl_find_port(struct shca_request *request, const char *name, struct shca_ibport **port);

/* Changes @abilities by MAX_WIDTH and MAX_SPEED. */
int shca_nl_abilities(struct shca_request *request, struct shca_abilities *abilities);

void shca_put_abilities(struct shca_message *message, struct shca_abilities abilities);
void shca_put_end(struct shca_message *message, const struct shca_endport *end);
void shca_put_link(struct shca_message *message, const struct shca_ibport *port);

/* node.c. For the RDMA device that the request names, without the topology lock. */
int shca_nl_add_device(struct shca_request *request, struct net_device *ndev,
		       const struct shca_plan *plan);
int shca_nl_delete_device(struct shca_request *request);

/* The ports that a request about a device or a tap covers. NULL past the last. */
static inline struct shca_port *shca_nl_port(const struct shca_request *request, u32 index)
{
	if (!request->device)
		return index ? NULL : request->port;
	return index < SHCA_MAX_DEVICE_PORTS ? request->device->dev.transport.ports[index] : NULL;
}

/* Says which it is, if there are several. */
static inline void shca_put_port(struct shca_message *message, const struct shca_request *request,
				 const struct shca_port *port)
{
	if (shca_nl_port(request, 1))
		shca_put_u8(message, SHCA_A_PORT, port->index + 1);
}

/* Makes the caller's socket a watcher of the device. */
int shca_nl_watch(struct shca_request *request, const struct shca_watch_ops *ops, u32 *cookie);

extern struct genl_family shca_family;

#endif
