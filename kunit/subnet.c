// SPDX-License-Identifier: GPL-2.0
#include "fabric/switch.h"
#include "fabric/topology.h"
#include "subnet.h"

struct subnet {
	struct shca_node *nodes[8];
	int count;
};

static struct subnet_host *to_host(struct shca_node *node)
{
	return container_of(node, struct subnet_host, node);
}

static struct shca_ibport *receive(struct shca_ibport *in, struct shca_burst *burst)
{
	struct subnet_host *host = to_host(in->node);

	host->packets += burst->packets;
	host->route = burst->origin->route;
	host->hdr = burst->hdr;
	if (burst->length == sizeof(host->mad))
		burst->payload->read(burst->payload, &host->mad, sizeof(host->mad));
	return NULL;
}

static int send(struct shca_node *node, struct shca_burst *burst)
{
	return shca_forward(shca_end_port(node), burst);
}

static void tell(struct shca_node *node, u32 news)
{
	to_host(node)->news |= news;
}

static const struct shca_node_ops host_ops = { .receive = receive, .send = send, .tell = tell };

int subnet_init(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct subnet), GFP_KERNEL);
	return test->priv ? 0 : -ENOMEM;
}

void subnet_exit(struct kunit *test)
{
	struct subnet *subnet = test->priv;

	for (int i = 0; subnet && i < subnet->count; i++)
		for (int port = 1; port <= subnet->nodes[i]->num_ports; port++)
			subnet_pull(subnet->nodes[i], port);
	synchronize_rcu_expedited();

	for (int i = 0; subnet && i < subnet->count; i++) {
		struct shca_node *node = subnet->nodes[i];

		if (node->is_switch) {
			shca_switch_destroy(to_switch(node));
		} else {
			shca_node_stop(node);
			shca_node_destroy(node);
		}
	}
}

static struct shca_node *keep(struct kunit *test, struct shca_node *node)
{
	struct subnet *subnet = test->priv;

	subnet->nodes[subnet->count++] = node;
	node->guid = cpu_to_be64(subnet->count);
	node->address.guids[0] = node->guid;
	return node;
}

struct subnet_host *subnet_host(struct kunit *test)
{
	struct subnet_host *host = kunit_kzalloc(test, sizeof(*host), GFP_KERNEL);
	static const char name[IB_DEVICE_NODE_DESC_MAX] = "host";

	KUNIT_ASSERT_NOT_NULL(test, host);
	KUNIT_ASSERT_EQ(test, shca_node_init(&host->node, name, &host_ops, NULL, 1), 0);
	keep(test, &host->node)->description = name;
	return host;
}

struct shca_node *subnet_switch(struct kunit *test, u8 ports)
{
	struct shca_switch *sw = shca_switch_create(&init_net, "switch", ports);

	KUNIT_ASSERT_NOT_NULL(test, sw);
	return keep(test, &sw->node);
}

void subnet_plug(struct shca_node *a, u8 a_port, struct shca_node *b, u8 b_port)
{
	guard(mutex)(&shca_topology_lock);
	shca_cable_add(&a->ports[a_port], &b->ports[b_port]);
}

void subnet_pull(struct shca_node *node, u8 port)
{
	guard(mutex)(&shca_topology_lock);
	shca_cable_delete(&node->ports[port]);
}

void subnet_settle(struct kunit *test)
{
	const struct subnet *subnet = test->priv;

	/* Work can move to a node that was just looked at, so it takes more than one round. */
	for (int idle = 0, i = 0; idle < 3 * subnet->count; i = (i + 1) % subnet->count) {
		idle = shca_task_idle(&subnet->nodes[i]->task) ? idle + 1 : 0;
		schedule();
	}
}

struct ib_smp *subnet_smp(struct kunit *test, u8 method, __be16 attribute, u32 modifier)
{
	struct ib_smp *smp = kunit_kzalloc(test, sizeof(*smp), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, smp);
	ib_init_query_mad(smp);
	smp->method = method;
	smp->attr_id = attribute;
	smp->attr_mod = cpu_to_be32(modifier);
	return smp;
}

int subnet_ask(struct kunit *test, struct shca_node *node, struct ib_smp *smp)
{
	int result = shca_sma(&node->ports[0], smp);

	subnet_settle(test);
	if (result != SHCA_MAD_ANSWERED)
		return -1;

	KUNIT_EXPECT_EQ(test, smp->method, IB_MGMT_METHOD_GET_RESP);
	return be16_to_cpu(smp->status);
}

static struct ib_smp *get_port_info(struct kunit *test, struct shca_node *node, u8 port)
{
	struct ib_smp *smp = subnet_smp(test, IB_MGMT_METHOD_GET, IB_SMP_ATTR_PORT_INFO, port);

	smp->mkey = node->address.mkey;
	KUNIT_ASSERT_EQ(test, subnet_ask(test, node, smp), 0);
	return smp;
}

u8 *subnet_port_info(struct kunit *test, struct shca_node *node, u8 port)
{
	return get_port_info(test, node, port)->data;
}

struct ib_smp *subnet_edit(struct kunit *test, struct shca_node *node, u8 port)
{
	struct ib_smp *smp = get_port_info(test, node, port);

	smp->method = IB_MGMT_METHOD_SET;
	smp->data[PI_STATE] = 0;
	smp->data[PI_PHYS] = 0;
	return smp;
}

int subnet_set(struct kunit *test, struct shca_node *node, u8 port, int offset, u8 value)
{
	struct ib_smp *smp = subnet_edit(test, node, port);

	smp->data[offset] = value;
	return subnet_ask(test, node, smp);
}

void subnet_activate(struct kunit *test, struct shca_node *node, u8 lid)
{
	KUNIT_ASSERT_EQ(test, subnet_set(test, node, 0, PI_LID + 1, lid), 0);
	for (int port = 1; port <= node->num_ports; port++) {
		if (node->ports[port].state != IB_PORT_INIT)
			continue;
		KUNIT_ASSERT_EQ(test, subnet_set(test, node, port, PI_STATE, IB_PORT_ARMED), 0);
		KUNIT_ASSERT_EQ(test, subnet_set(test, node, port, PI_STATE, IB_PORT_ACTIVE), 0);
	}
}

void subnet_send(struct kunit *test, struct subnet_host *from, struct shca_burst *burst)
{
	local_bh_disable();
	rcu_read_lock();
	send(&from->node, burst);
	rcu_read_unlock();
	local_bh_enable();
	subnet_settle(test);
}

void subnet_send_data(struct kunit *test, struct subnet_host *from, u16 dlid, u32 length)
{
	struct shca_origin origin = { .route = { .dlid = dlid, .slid = from->node.address.lid } };
	struct shca_bytes zeroes;
	struct shca_burst burst = {
		.hdr = { .opcode = IB_OPCODE_UC_SEND_ONLY, .dest_qpn = 5 },
		.packets = DIV_ROUND_UP(length, 1024),
		.length = length,
		.mtu = 1024,
		.payload = shca_bytes_init(&zeroes, "", 0),
		.origin = &origin,
	};

	subnet_send(test, from, &burst);
}
