// SPDX-License-Identifier: GPL-2.0
/*
 * commit serve ADDRESS
 * commit append ADDRESS RECORD...
 *
 * A remote log. Each record is written, flushed, verified and committed in one round trip, and
 * the server's CPU has no part in it. A record that starts with ! is damaged after its hash is
 * taken. Once its client has gone, the server prints what is committed.
 * Link it with -lshca -libverbs -lrdmacm -lz.
 */
#include <endian.h>
#include <err.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>
#include <infiniband/shcadv.h>
#include <rdma/rdma_cma.h>

#define PORT	"7471"

enum step { WRITE, FLUSH, VERIFY, COMMIT, STEPS };

static const char * const step_names[] = { "WRITE", "FLUSH", "VERIFY", "ATOMIC WRITE" };

/* The log. The server holds the real one, and the client prepares its records in its own copy. */
static struct journal {
	__be64 committed;	/* length of the committed text, in bytes */
	char text[65536];
} journal;

struct invitation {
	__be64 address;
	__be32 rkey;
};

static struct ibv_mr *mr;
static struct ibv_cq *cq;

static struct rdma_cm_id *open_endpoint(const char *address, int flags)
{
	struct rdma_addrinfo *found, hints = { .ai_flags = flags, .ai_port_space = RDMA_PS_TCP };
	struct rdma_cm_id *id;

	if (rdma_getaddrinfo(address, PORT, &hints, &found) ||
	    rdma_create_ep(&id, found, NULL, NULL))
		err(1, "cannot use %s", address);
	return id;
}

static void make_qp(struct rdma_cm_id *id, unsigned int rights)
{
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_RC,
		.cap = { STEPS, 1, 1, 1 },
		.sq_sig_all = true,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = id->pd,
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_FLUSH |
				  IBV_QP_EX_WITH_ATOMIC_WRITE,
	};

	mr = ibv_reg_mr(id->pd, &journal, sizeof(journal), rights);
	cq = ibv_create_cq(id->verbs, STEPS, NULL, NULL, 0);
	init.send_cq = cq;
	init.recv_cq = cq;
	if (!mr || !cq || rdma_create_qp_ex(id, &init))
		err(1, "cannot make a QP");
}

static int serve(const char *address)
{
	struct rdma_cm_id *id, *listener = open_endpoint(address, RAI_PASSIVE);
	struct invitation invitation = { htobe64((uintptr_t)&journal) };
	struct rdma_conn_param reply = {
		&invitation, sizeof(invitation), .responder_resources = STEPS,
	};
	struct rdma_cm_event *event;

	if (rdma_listen(listener, 1) || rdma_get_request(listener, &id))
		err(1, "cannot listen");
	if (!shcadv_is_supported(id->verbs->device))
		warnx("%s does not know VERIFY", ibv_get_device_name(id->verbs->device));

	make_qp(id, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_FLUSH_GLOBAL |
		    SHCADV_ACCESS_REMOTE_VERIFY);
	invitation.rkey = htobe32(mr->rkey);
	if (rdma_accept(id, &reply) || rdma_get_cm_event(id->channel, &event))
		err(1, "cannot accept");

	printf("%llu bytes are committed:\n%.*s", (unsigned long long)be64toh(journal.committed),
	       (int)strnlen(journal.text, be64toh(journal.committed) % sizeof(journal.text)),
	       journal.text);
	return 0;
}

static bool commit(struct ibv_qp_ex *qp, const struct invitation *server, const char *record)
{
	size_t start = be64toh(journal.committed), length = strlen(record) + 1;
	__u64 base = be64toh(server->address);
	__u64 place = base + offsetof(struct journal, text) + start;
	__u32 rkey = be32toh(server->rkey), hash;
	char *text = journal.text + start;
	struct ibv_wc wc;

	if (start + length >= sizeof(journal.text))
		errx(1, "the log is full");
	sprintf(text, "%s\n", record);
	hash = crc32(0, (void *)text, length);
	if (*text == '!')
		*text = '?';
	journal.committed = htobe64(start + length);

	ibv_wr_start(qp);
	ibv_wr_rdma_write(qp, rkey, place);
	ibv_wr_set_sge(qp, mr->lkey, (uintptr_t)text, length);
	ibv_wr_flush(qp, rkey, place, length, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE);
	if (shcadv_wr_verify_check(qp, rkey, place, length, hash))
		errx(1, "this device does not know VERIFY");
	ibv_wr_atomic_write(qp, rkey, base, &journal.committed);
	if (ibv_wr_complete(qp))
		errx(1, "cannot post");

	for (enum step step = WRITE; step < STEPS; step++) {
		while (!ibv_poll_cq(cq, 1, &wc))
			continue;
		if (wc.status) {
			warnx("%s: %s: %s", record, step_names[step], ibv_wc_status_str(wc.status));
			return false;
		}
	}
	return true;
}

static int append(const char *address, char **records)
{
	struct rdma_conn_param request = { .initiator_depth = STEPS, .retry_count = 3 };
	struct rdma_cm_id *id = open_endpoint(address, 0);
	struct invitation server;

	make_qp(id, IBV_ACCESS_LOCAL_WRITE);
	if (rdma_connect(id, &request))
		err(1, "cannot connect to %s", address);
	memcpy(&server, id->event->param.conn.private_data, sizeof(server));

	while (*records && commit(ibv_qp_to_qp_ex(id->qp), &server, *records))
		records++;
	rdma_disconnect(id);
	return !!*records;
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "serve"))
		return serve(argv[2]);
	if (argc > 3 && !strcmp(argv[1], "append"))
		return append(argv[2], argv + 3);
	errx(2, "usage: commit serve ADDRESS | commit append ADDRESS RECORD...");
}
