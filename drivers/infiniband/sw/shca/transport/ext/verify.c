// SPDX-License-Identifier: GPL-2.0
/* The responder's side of VERIFY. Documentation/verify.rst describes the operation. */
#include "transport/ext/ext.h"
#include "transport/resp/execute.h"
#include "wire/crc.h"

/* A VERIFY longer than this goes to the out-of-order queue, and is hashed over several runs. */
#define SHORT_VERIFY	SZ_16K

/* Hashes the next part of the range, from where the last call for the same request stopped. */
static int shca_verify_hash_range(struct shca_qp *qp, const struct shca_hdr *hdr, u64 *hash)
{
	struct shca_responder *resp = &qp->resp;
	struct ib_sge range = shca_reth_sge(hdr);
	enum shca_placed placed = SHCA_PLACED;
	struct shca_cursor cursor;
	u32 end;

	if (!shca_key_ok(&qp->access_ctx, SHCA_ACCESS_REMOTE_VERIFY, hdr->rkey))
		return SHCA_NAK_ACCESS;

	if (!resp->verifying || resp->hashed > range.length) {
		resp->hashed = 0;
		resp->crc = ~0;
	}
	end = min(range.length, resp->hashed + SHCA_RUN_BUDGET);

	shca_cursor_init(&cursor, &qp->access_ctx, SHCA_ACCESS_REMOTE_VERIFY, &range, 1,
			 resp->hashed);
	while (resp->hashed < end) {
		u32 len = end - resp->hashed;
		const void *bytes = shca_cursor_next(&cursor, &len);

		if (!bytes) {
			placed = shca_not_placed(&cursor);
			break;
		}
		resp->crc = shca_crc32(resp->crc, bytes, len);
		resp->hashed += len;
	}
	shca_cursor_close(&cursor);

	*hash = ~resp->crc;
	resp->verifying = placed == SHCA_PLACED && resp->hashed < range.length;
	return resp->verifying ? SHCA_EXEC_LATER : shca_execute_result(qp, placed);
}

/* VERIFY is the only extended operation. All earlier requests have been executed by now. */
int shca_execute_verify(struct shca_qp *qp, struct shca_burst *burst, struct shca_reply *reply)
{
	const struct shca_hdr *hdr = &burst->hdr;
	bool checks = hdr->extended == SHCA_VERIFY_CHECK;
	__be64 expected;
	int result;
	u64 hash;

	if ((!checks && hdr->extended != SHCA_VERIFY_COMPUTE) || hdr->variant != SHCA_HASH_CRC32 ||
	    burst->length != (checks ? sizeof(expected) : 0) || hdr->dma_len > SHCA_MAX_VERIFY ||
	    !shca_qp_allows(qp, IB_ACCESS_REMOTE_READ))
		return SHCA_NAK_INVALID;
	if (hdr->dma_len > SHORT_VERIFY && !burst->was_queued)
		return SHCA_EXEC_LATER;
	if (checks && !burst->payload->read(burst->payload, &expected, sizeof(expected)))
		return SHCA_EXEC_IGNORED;

	result = shca_verify_hash_range(qp, hdr, &hash);
	if (result)
		return result;
	if (checks)
		return hash == be64_to_cpu(expected) ? SHCA_EXEC_DONE : SHCA_NAK_OPERATION;

	reply->atomic = true;
	reply->original = hash;
	shca_result_save(&qp->resp, hdr->psn, hash);
	return SHCA_EXEC_DONE;
}
