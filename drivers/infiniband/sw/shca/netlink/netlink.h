/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family, which Documentation/netlink/specs/shca.yaml describes. */
#ifndef SHCA_NETLINK_NETLINK_H
#define SHCA_NETLINK_NETLINK_H

#include "device/device.h"
#include "diag/watch.h"
#include "ib/node.h"
#include "netlink/generated.h"
#include "roce/gid.h"

int shca_netlink_init(void);
void shca_netlink_exit(void);

/**
 * enum shca_nl_subject - what the name in a request is looked up as
 * @SHCA_NL_DEVICE: an RDMA device
 * @SHCA_NL_DEVICE_OR_TAP: the same, or with "NAME/N" the tap on the cable at that port
 * @SHCA_NL_PORT: the physical ports of an InfiniBand node
 * @SHCA_NL_TOPOLOGY: nothing. The command does its own look-ups, under the topology lock.
 * @SHCA_NL_NAME: nothing, and no lock is held, since an RDMA device cannot be added or removed
 *	under the topology lock
 */
enum shca_nl_subject {
	SHCA_NL_DEVICE,
	SHCA_NL_DEVICE_OR_TAP,
	SHCA_NL_PORT,
	SHCA_NL_TOPOLOGY,
	SHCA_NL_NAME,
};

/**
 * struct shca_dump_state - where a dump goes on when its next skb is filled
 * @done: the last subject that is complete. Devices come first, and then the ports of nodes.
 * @subject: the subject that @position is of
 * @position: the command's own place within that subject, 0 at first
 */
struct shca_dump_state {
	u64 done;
	u64 subject;
	unsigned long position;
};

static inline void shca_dump_move_to(struct shca_dump_state *dump, u64 subject)
{
	if (subject != dump->subject)
		dump->position = 0;
	dump->subject = subject;
}

/**
 * struct shca_request - a netlink request, and the device or port (subject) being served
 * @serve: the command. In a dump it returns -EMSGSIZE when the skb is full.
 * @subject: what the name in the request is looked up as
 * @device: the RDMA device, with a reference, or NULL
 * @phys: or else the physical port, with the topology lock held
 * @port: the first port of @device, or the port of the tap at @phys
 * @name: the name of the subject, for the reply
 * @message: the caller's skb
 * @net: the caller's network namespace
 * @admin: the caller has CAP_NET_ADMIN over the namespace of the subject
 * @attrs: outside a dump, the attributes up to the highest that the spec gives the command
 * @extack: takes the text of an error
 * @portid: the caller's socket
 * @seq: the sequence number of the request
 * @command: an enum shca_command
 * @nlh: in a dump, the request
 * @skb: in a dump, the skb that is being filled
 * @dump: in a dump, its state
 * @whole: the dump names no subject
 */
struct shca_request {
	int (*serve)(struct shca_request *request);
	enum shca_nl_subject subject;

	struct shca_device *device;
	struct shca_phys_port *phys;
	struct shca_port *port;
	const char *name;

	const struct sk_buff *message;
	struct net *net;
	bool admin;
	struct nlattr **attrs;
	struct netlink_ext_ack *extack;
	u32 portid;
	u32 seq;
	u8 command;

	const struct nlmsghdr *nlh;
	struct sk_buff *skb;
	struct shca_dump_state *dump;
	bool whole;
};

/*
 * These find the devices or ports that a request is about, check the caller's privilege, and call
 * @serve for each.
 */
int shca_nl_do(struct sk_buff *skb, struct genl_info *info, enum shca_nl_subject subject,
	       int (*serve)(struct shca_request *request));
int shca_nl_dump(struct sk_buff *skb, struct netlink_callback *cb, enum shca_nl_subject subject,
		 int (*serve)(struct shca_request *request));

/*
 * Sets request->admin for the device or port that is being served. Fails if the command needs
 * privilege that the caller lacks.
 */
int shca_nl_authorize(struct shca_request *request);

/* infiniband.c. The parts of shca_nl_do() and shca_nl_dump() for InfiniBand nodes. */
int shca_nl_do_in_fabric(struct shca_request *request);
int shca_nl_dump_fabric(struct shca_request *request, const char *name);

/*
 * In capture.c. These register and unregister the netlink notifier that ends a socket's watch on a
 * port (struct shca_watcher) when the socket closes.
 */
int shca_nl_watchers_init(void);
void shca_nl_watchers_exit(void);

/*
 * rate.c. Converts @attr, if present, from bits to bytes a second. Returns false if the rate is out
 * of range.
 */
bool shca_nl_take_rate(const struct nlattr *attr, u64 *bytes);

/* qp.c. Returns whether @vqp is in the caller's network and PID namespaces. */
bool shca_nl_sees_qp(const struct shca_request *request, const struct shca_verbs_qp *vqp);

/* Sets the extack message of the request to @text, and evaluates to @err. */
#define shca_nl_refuse(request, err, text) ({		\
	NL_SET_ERR_MSG((request)->extack, text);	\
	(err);						\
})

/*
 * A netlink message that is being written. Once an attribute has not fitted, later ones are
 * skipped.
 */
struct shca_message {
	struct sk_buff *skb;
	void *hdr;
	bool full;
};

/*
 * These start and finish one message of a dump, whose first attribute is request->name.
 * shca_message_end() cancels the message, and returns -EMSGSIZE, if it did not fit.
 */
void shca_message_begin(struct shca_message *message, const struct shca_request *request);
int shca_message_end(struct shca_message *message);

/*
 * These write a single message, with room for @len bytes of attributes. shca_message_send() never
 * waits, and always consumes the skb.
 */
void shca_message_new(struct shca_message *message, u8 command, u32 seq, size_t len, gfp_t gfp);
int shca_message_send(struct shca_message *message, struct net *net, u32 portid);

/* Reserves an attribute of @len bytes, and returns its data. Returns NULL if there is no room. */
void *shca_put_reserve(struct shca_message *message, int type, int len);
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

/*
 * Puts a name of at most IB_DEVICE_NAME_MAX bytes. It is copied first, since a rename may be
 * changing it.
 */
void shca_put_name(struct shca_message *message, int type, const char *name);

static inline void shca_put_age(struct shca_message *message, unsigned long when)
{
	shca_put_u64(message, SHCA_A_AGE, jiffies64_to_msecs(jiffies - when));
}

/* infiniband.c. The node and port that "NAME" or "NAME/N" stands for. */
struct shca_nl_place {
	struct shca_node *node;
	struct shca_phys_port *port;	/* NULL if the name has no port, and the node has several */
};

int shca_nl_find_place(struct shca_request *request, const char *name, struct shca_nl_place *place);

/* Does as shca_nl_find_place(), but fails unless the name identifies one port. */
int shca_nl_find_port(struct shca_request *request, const char *name, struct shca_phys_port **port);

/* Updates @abilities from SHCA_A_MAX_WIDTH and SHCA_A_MAX_SPEED. */
int shca_nl_abilities(struct shca_request *request, struct shca_abilities *abilities);

void shca_put_abilities(struct shca_message *message, struct shca_abilities abilities);
void shca_put_end(struct shca_message *message, const struct shca_end_port *end);
void shca_put_link(struct shca_message *message, const struct shca_phys_port *port);

/*
 * node.c. These add and delete the RDMA device that the request names. Call them without
 * shca_topology_lock.
 */
int shca_nl_add_device(struct shca_request *request, struct net_device *ndev,
		       const struct shca_node_spec *spec);
int shca_nl_delete_device(struct shca_request *request);

/* Returns port @index of the device or tap that the request is about, or NULL past the last. */
static inline struct shca_port *shca_nl_port(const struct shca_request *request, u32 index)
{
	if (!request->device)
		return index ? NULL : request->port;
	return index < SHCA_MAX_DEVICE_PORTS ? request->device->hca.transport.ports[index] : NULL;
}

/* Puts the number of @port, if its device has several. */
static inline void shca_put_port(struct shca_message *message, const struct shca_request *request,
				 const struct shca_port *port)
{
	if (shca_nl_port(request, 1))
		shca_put_u8(message, SHCA_A_PORT, port->index + 1);
}

/*
 * Makes the caller's socket a struct shca_watcher of request->port, so that it gets the port's
 * captured frames or probe answers.
 */
int shca_nl_watch(struct shca_request *request, const struct shca_watch_ops *ops, u32 *cookie);

extern struct genl_family shca_family;

#endif
