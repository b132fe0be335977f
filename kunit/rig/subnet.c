// SPDX-License-Identifier: GPL-2.0
#include "ib/node.h"
#include "ib/topo/switch.h"
#include "ib/topo/topology.h"
#include "rig/subnet.h"

static const u8 zeroes[SZ_4K];

struct subnet {
	struct shca_node *nodes[8];
	int count;
};

static struct subnet_host *to_host(struct shca_node *node)
{
	return container_of(node, struct subnet_host, node);
}

static int serve(struct shca_phys_port *in, struct shca_burst *burst)
{
	struct subnet_host *host = to_host(in->node);

	if (host->blocked & BIT(burst->vl))
		return -ENOBUFS;

	host->out_of_order += burst->hdr.psn < host->hdr.psn;
	host->marked += burst->hdr.fecn_becn & SHCA_FECN ? burst->packets : 0;
	host->route = burst->origin->route;
	host->vl = burst->vl;
	host->hop_limit = burst->origin->grh.ibgrh.hop_limit;
	host->hdr = burst->hdr;
	if (burst->length == sizeof(host->mad))
		burst->payload->read(burst->payload, &host->mad, sizeof(host->mad));
	host->packets += burst->packets;
	return 0;
}

static void tell(struct shca_end_port *end, u32 news)
{
	to_host(end->phys->node)->news |= news;
}

static void destroy(struct shca_node *node)
{
	if (to_host(node)->blocked)
		shca_task_resume(&node->ports[0].egress.task, 0);
	shca_node_stop(node);
	shca_node_destroy(node);
}

static const struct shca_node_ops host_ops = {
	.kind = SHCA_NODE_DEVICE, .serve = serve, .send = shca_port0_send, .notify = tell,
	.destroy = destroy,
};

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

	for (int i = 0; subnet && i < subnet->count; i++)
		subnet->nodes[i]->ops->destroy(subnet->nodes[i]);
}

static struct shca_node *keep(struct kunit *test, struct shca_node *node)
{
	struct subnet *subnet = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, node);
	subnet->nodes[subnet->count++] = node;
	node->guid = cpu_to_be64(subnet->count);
	node->ends->address.guids[0] = node->guid;
	return node;
}

struct subnet_host *subnet_host(struct kunit *test)
{
	struct subnet_host *host = kunit_kzalloc(test, sizeof(*host), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, host);
	KUNIT_ASSERT_EQ(test, shca_node_init(&host->node, "host", &host_ops, NULL, 1), 0);
	keep(test, &host->node);
	return host;
}

struct shca_node *subnet_switch(struct kunit *test, u8 ports)
{
	return keep(test, shca_switch_create("switch", ports));
}

struct shca_node *subnet_router(struct kunit *test)
{
	return keep(test, shca_router_create("router", 2));
}

void subnet_plug(struct shca_node *a, u8 a_port, struct shca_node *b, u8 b_port)
{
	guard(mutex)(&shca_topology_lock);
	shca_cable_add(&a->ports[a_port], &b->ports[b_port], &SHCA_PERFECT_CABLE);
}

void subnet_pull(struct shca_node *node, u8 port)
{
	guard(mutex)(&shca_topology_lock);
	shca_cable_delete(&node->ports[port]);
}

void subnet_set_cable(struct shca_node *node, u8 port, struct shca_cable cable)
{
	guard(mutex)(&shca_topology_lock);
	cable.abilities = SHCA_PERFECT_CABLE.abilities;
	shca_cable_change(&node->ports[port], &cable);
}

/* Makes @host refuse the VLs in @vls. Its egress task is paused, since it would retry forever. */
void subnet_block(struct kunit *test, struct subnet_host *host, u16 vls)
{
	host->blocked = vls;
	if (vls)
		shca_task_pause(&host->node.ports[0].egress.task);
	else
		shca_task_resume(&host->node.ports[0].egress.task, 0);
	subnet_settle(test);
}

static bool is_idle(struct shca_node *node)
{
	bool blocked = shca_is_device(node) && to_host(node)->blocked;
	struct shca_end_port *end;

	shca_for_each_end(end, node)
		if (!shca_task_idle(&end->task))
			return false;
	for (int num = blocked; num <= node->num_ports; num++)
		if (!shca_task_idle(&node->ports[num].egress.task))
			return false;
	return true;
}

void subnet_settle(struct kunit *test)
{
	const struct subnet *subnet = test->priv;

	/* Work can move to a node that was just looked at, so it takes more than one round. */
	for (int idle = 0, i = 0; idle < 3 * subnet->count; i = (i + 1) % subnet->count) {
		idle = is_idle(subnet->nodes[i]) ? idle + 1 : 0;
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
	int result = shca_sma(&node->ports[0], smp, 0);

	subnet_settle(test);
	if (result != SHCA_MAD_ANSWERED)
		return -1;

	KUNIT_EXPECT_EQ(test, smp->method, IB_MGMT_METHOD_GET_RESP);
	return be16_to_cpu(smp->status);
}

static struct ib_smp *get_port_info(struct kunit *test, struct shca_node *node, u8 port)
{
	struct ib_smp *smp = subnet_smp(test, IB_MGMT_METHOD_GET, IB_SMP_ATTR_PORT_INFO, port);

	smp->mkey = node->ends->mkey.value;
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
		if (node->ports[port].link.state != IB_PORT_INIT)
			continue;
		KUNIT_ASSERT_EQ(test, subnet_set(test, node, port, PI_STATE, IB_PORT_ARMED), 0);
		KUNIT_ASSERT_EQ(test, subnet_set(test, node, port, PI_STATE, IB_PORT_ACTIVE), 0);
	}
}

static void send(struct subnet_host *from, struct shca_burst *burst)
{
	local_bh_disable();
	rcu_read_lock();
	shca_port0_send(from->node.ends, burst);
	rcu_read_unlock();
	local_bh_enable();
}

void subnet_send(struct kunit *test, struct subnet_host *from, struct shca_burst *burst)
{
	send(from, burst);
	subnet_settle(test);
}

void subnet_send_data(struct kunit *test, struct subnet_host *from, u16 dlid, u32 length)
{
	struct shca_origin origin = {
		.route = { .dlid = dlid, .slid = from->node.ends->address.lid },
	};
	struct shca_bytes bytes;
	struct shca_burst burst = {
		.hdr = { .opcode = IB_OPCODE_UC_SEND_ONLY, .dest_qpn = 5 },
		.packets = DIV_ROUND_UP(length, 1024),
		.length = length,
		.mtu = 1024,
		.payload = shca_bytes_init(&bytes, zeroes, length),
		.origin = &origin,
	};

	subnet_send(test, from, &burst);
}

void subnet_send_flow(struct kunit *test, struct subnet_host *from, const struct subnet_flow *flow,
		      u32 packets)
{
	struct shca_origin origin = {
		.route = {
			.dlid = flow->dlid, .slid = from->node.ends->address.lid, .sl = flow->sl,
			.global = flow->grh,
		},
	};

	if (flow->grh) {
		origin.grh.ibgrh = *flow->grh;
		origin.dgid = flow->grh->dgid;
	}

	while (packets--) {
		struct shca_bytes bytes;
		struct shca_burst burst = {
			.hdr = {
				.opcode = flow->opcode ?: IB_OPCODE_RC_SEND_ONLY,
				.pkey = flow->pkey,
				.dest_qpn = flow->qpn ?: 5,
				.psn = from->next_psn++,
			},
			.packets = 1,
			.length = 1024,
			.mtu = 1024,
			.payload = shca_bytes_init(&bytes, zeroes, 1024),
			.origin = &origin,
		};

		send(from, &burst);
	}
	subnet_settle(test);
}

void subnet_route(struct kunit *test, struct shca_node *sw, const char *ports)
{
	struct ib_smp *table = subnet_smp(test, IB_MGMT_METHOD_SET,
					  IB_SMP_ATTR_LINEAR_FORWARD_TABLE, 0);
	struct ib_smp *info = subnet_smp(test, IB_MGMT_METHOD_SET, IB_SMP_ATTR_SWITCH_INFO, 0);

	memset(table->data, 2, sizeof(table->data));
	memcpy(table->data + 1, ports, strlen(ports));
	info->data[7] = strlen(ports);
	info->data[11] = 18 << 3 | 0x04;
	KUNIT_ASSERT_EQ(test, subnet_ask(test, sw, table), 0);
	KUNIT_ASSERT_EQ(test, subnet_ask(test, sw, info), 0);
}

struct subnet_line subnet_line(struct kunit *test)
{
	struct subnet_line line = { subnet_host(test), subnet_host(test) };

	line.s1 = subnet_switch(test, 20);
	line.s2 = subnet_switch(test, 20);
	subnet_plug(&line.a->node, 1, line.s1, 1);
	subnet_plug(line.s1, 3, line.s2, 4);
	subnet_plug(line.s2, 2, &line.b->node, 1);
	subnet_activate(test, &line.a->node, 1);
	subnet_activate(test, &line.b->node, 2);
	subnet_activate(test, line.s1, 3);
	subnet_activate(test, line.s2, 4);
	subnet_route(test, line.s1, "\x01\x03\xff\x03\xff\x15\x01\x05");
	subnet_route(test, line.s2, "\x04\x02\x04\xff");
	return line;
}
