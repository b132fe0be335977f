// SPDX-License-Identifier: GPL-2.0
/*
 * migrate DEVICE DEVICE
 *
 * Automatic path migration. An RC connection between the first ports of two adapters gets their
 * second ports as its alternate path. It writes and compares data until both ends have migrated,
 * and then some more.
 */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <infiniband/verbs.h>

#define WRITES_AFTER	100

static struct end {
	struct ibv_context *context;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	bool migrated;
	char data[65536];
} a, b;

static void open_end(struct end *end, const char *name)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1 } };
	struct ibv_device **device = ibv_get_device_list(NULL);
	struct ibv_pd *pd;

	while (device && *device && strcmp(ibv_get_device_name(*device), name))
		device++;
	end->context = device && *device ? ibv_open_device(*device) : NULL;
	pd = end->context ? ibv_alloc_pd(end->context) : NULL;
	if (!pd)
		errx(1, "cannot open %s", name);

	end->mr = ibv_reg_mr(pd, end->data, sizeof(end->data),
			     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	init.send_cq = ibv_create_cq(end->context, 1, NULL, NULL, 0);
	init.recv_cq = init.send_cq;
	end->qp = end->mr && init.send_cq ? ibv_create_qp(pd, &init) : NULL;
	if (!end->qp)
		err(1, "cannot make a QP on %s", name);
	fcntl(end->context->async_fd, F_SETFL, O_NONBLOCK);
}

static struct ibv_ah_attr path_to(const struct end *peer, uint8_t port_num)
{
	struct ibv_port_attr port;

	if (ibv_query_port(peer->context, port_num, &port) || port.state != IBV_PORT_ACTIVE)
		errx(1, "%s has no active port %d", peer->context->device->name, port_num);
	return (struct ibv_ah_attr){ .dlid = port.lid, .port_num = port_num };
}

static void move(struct end *end, struct ibv_qp_attr *attr, enum ibv_qp_state state, int mask)
{
	attr->qp_state = state;
	if (ibv_modify_qp(end->qp, attr, IBV_QP_STATE | mask))
		err(1, "cannot bring the QP to state %d", state);
}

static void connect_to(struct end *end, const struct end *peer)
{
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.path_mtu = IBV_MTU_2048,
		.dest_qp_num = peer->qp->qp_num,
		.ah_attr = path_to(peer, 1),
		.timeout = 16,
		.retry_cnt = 3,

		.alt_ah_attr = path_to(peer, 2),
		.alt_port_num = 2,
		.alt_timeout = 16,
		.path_mig_state = IBV_MIG_REARM,
	};

	move(end, &attr, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
	move(end, &attr, IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
	     IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
	move(end, &attr, IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
	     IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE);
}

static void write_and_compare(void)
{
	struct ibv_sge sge = { (uintptr_t)a.data, sizeof(a.data), a.mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
		.sg_list = &sge,
		.num_sge = 1,
		.wr.rdma = { (uintptr_t)b.data, b.mr->rkey },
	};
	struct ibv_wc wc;

	memset(a.data, a.data[0] + 1, sizeof(a.data));
	if (ibv_post_send(a.qp, &wr, &bad))
		errx(1, "cannot post");
	while (!ibv_poll_cq(a.qp->send_cq, 1, &wc))
		usleep(1000);
	if (wc.status)
		errx(1, "a write failed: %s", ibv_wc_status_str(wc.status));
	if (memcmp(a.data, b.data, sizeof(a.data)))
		errx(1, "the data differs");
}

static bool is_armed(struct end *end)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	return !ibv_query_qp(end->qp, &attr, IBV_QP_PATH_MIG_STATE, &init) &&
	       attr.path_mig_state == IBV_MIG_ARMED;
}

static void take_events(struct end *end)
{
	struct ibv_async_event event;

	while (!ibv_get_async_event(end->context, &event)) {
		printf("%s: %s\n", end->context->device->name,
		       ibv_event_type_str(event.event_type));
		end->migrated |= event.event_type == IBV_EVENT_PATH_MIG;
		ibv_ack_async_event(&event);
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: migrate DEVICE DEVICE");

	setlinebuf(stdout);
	open_end(&a, argv[1]);
	open_end(&b, argv[2]);
	connect_to(&a, &b);
	connect_to(&b, &a);

	/*
	 * A QP goes from Rearm to Armed when a packet shows that its peer has an alternate path
	 * too, so keep sending.
	 */
	while (!is_armed(&a) || !is_armed(&b))
		write_and_compare();
	printf("both ends are armed\n");

	while (!a.migrated || !b.migrated) {
		write_and_compare();
		take_events(&a);
		take_events(&b);
	}
	for (int i = 0; i < WRITES_AFTER; i++)
		write_and_compare();
	printf("all data arrived\n");
	return 0;
}
