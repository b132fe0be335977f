/* SPDX-License-Identifier: GPL-2.0 */
/* Direct verbs of shca: reliable datagrams and VERIFY. See shcadv(7), and link with -lshca. */
#ifndef INFINIBAND_SHCADV_H
#define INFINIBAND_SHCADV_H

#include <stdbool.h>
#include <stdint.h>
#include <infiniband/verbs.h>

#ifdef __cplusplus
extern "C" {
#endif

bool shcadv_is_supported(struct ibv_device *device);

enum shcadv_device_caps {
	SHCADV_CAP_RD		= 1 << 0,
	SHCADV_CAP_VERIFY	= 1 << 1,
};

struct shcadv_device_attr {
	uint64_t comp_mask;		/* no bits are defined yet */
	uint32_t caps;
	uint32_t max_verify_length;
};

int shcadv_query_device(struct ibv_context *context, struct shcadv_device_attr *attr);

enum shcadv_rd_attr_mask {
	SHCADV_RD_ATTR_DOMAIN_FD = 1 << 0,
};

struct shcadv_rd_attr {
	uint64_t comp_mask;
	int domain_fd;
};

struct ibv_qp *shcadv_create_eec(struct ibv_pd *pd, const struct shcadv_rd_attr *attr);
struct ibv_qp *shcadv_create_rd_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *init,
				   const struct shcadv_rd_attr *attr);
int shcadv_wr_set_rd_addr(struct ibv_qp_ex *qp, uint32_t eec_num, uint32_t remote_qpn,
			  uint32_t remote_qkey);

static inline uint32_t shcadv_wc_eec_num(const struct ibv_wc *wc)
{
	return wc->vendor_err;
}

#define SHCADV_ACCESS_REMOTE_VERIFY	0x20000000
#define SHCADV_WC_VERIFY		IBV_WC_DRIVER1

int shcadv_wr_verify(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, uint32_t length);
int shcadv_wr_verify_check(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr,
			   uint32_t length, uint64_t expected);

#ifdef __cplusplus
}
#endif

#endif
