// SPDX-License-Identifier: GPL-2.0
#include <linux/bitfield.h>
#include <linux/string.h>

#include "wire/packet.h"

static void shca_packet_parse_extensions(const void *at, unsigned int flags, struct shca_hdr *hdr)
{
	if (flags & SHCA_HAS_NUMBER) {
		const struct shca_number_eth *eth = at;

		hdr->number = be32_to_cpu(eth->number) & SHCA_QPN_MASK;
		at = eth + 1;
	}
	if (flags & SHCA_HAS_DETH) {
		const struct shca_deth *deth = at;

		hdr->qkey = be32_to_cpu(deth->qkey);
		hdr->src_qpn = be32_to_cpu(deth->src_qpn) & SHCA_QPN_MASK;
		at = deth + 1;
	}
	if (flags & SHCA_HAS_EXTENDED) {
		const struct shca_extended_eth *eth = at;

		hdr->extended = be16_to_cpu(eth->operation);
		hdr->variant = eth->variant;
		at = eth + 1;
	}
	if (flags & SHCA_HAS_FETH) {
		const struct shca_feth *feth = at;

		hdr->selectivity = be32_get_bits(feth->word, SHCA_FETH_SELECTIVITY);
		hdr->placement = be32_get_bits(feth->word, SHCA_FETH_PLACEMENT);
		at = feth + 1;
	}
	if (flags & SHCA_HAS_ATOMIC) {
		const struct shca_atomic_eth *atomic = at;

		hdr->va = be64_to_cpu(atomic->va);
		hdr->rkey = be32_to_cpu(atomic->rkey);
		hdr->swap_add = be64_to_cpu(atomic->swap_add);
		hdr->compare = be64_to_cpu(atomic->compare);
	}
	if (flags & SHCA_HAS_RETH) {
		const struct shca_reth *reth = at;

		hdr->va = be64_to_cpu(reth->va);
		hdr->rkey = be32_to_cpu(reth->rkey);
		hdr->dma_len = be32_to_cpu(reth->length);
		at = reth + 1;
	}
	if (flags & SHCA_HAS_AETH) {
		const struct shca_aeth *aeth = at;

		hdr->syndrome = be32_get_bits(aeth->word, SHCA_AETH_SYNDROME);
		hdr->msn = be32_get_bits(aeth->word, SHCA_AETH_MSN);
		at = aeth + 1;
	}
	if (flags & SHCA_HAS_RESULT)
		hdr->original = be64_to_cpu(((const struct shca_atomic_ack_eth *)at)->original);
	if (flags & (SHCA_HAS_IMM | SHCA_HAS_INV)) {
		const struct shca_imm *imm = at;

		if (flags & SHCA_HAS_IMM)
			hdr->imm = imm->value;
		else
			hdr->inv_key = be32_to_cpu(imm->value);
	}
}

enum shca_parse_result shca_packet_parse(const void *bytes, u32 len, struct shca_hdr *hdr,
					 u32 *payload_len)
{
	const struct shca_opcode_info *info;
	const struct shca_bth *bth = bytes;
	u32 padded, pad;

	if (len < sizeof(*bth) + SHCA_ICRC_LEN)
		return SHCA_PARSE_SHORT;
	if (bth->flags & SHCA_BTH_VERSION)
		return SHCA_PARSE_BAD_VERSION;

	info = &shca_opcodes[bth->opcode];
	if (info->op == SHCA_OP_UNKNOWN)
		return SHCA_PARSE_BAD_OPCODE;
	if (len < info->hdr_len + SHCA_ICRC_LEN)
		return SHCA_PARSE_SHORT;

	padded = len - info->hdr_len - SHCA_ICRC_LEN;
	pad = FIELD_GET(SHCA_BTH_PAD, bth->flags);
	if (padded % 4 || pad > padded || (pad && !(info->flags & SHCA_LAST)) ||
	    padded > (info->flags & SHCA_HAS_DATA ? SHCA_MAX_PAYLOAD : 0))
		return SHCA_PARSE_BAD_LENGTH;

	*payload_len = padded - pad;
	*hdr = (struct shca_hdr){
		.opcode = bth->opcode,
		.solicited = bth->flags & SHCA_BTH_SOLICITED,
		.ack_req = be32_to_cpu(bth->psn) & SHCA_BTH_ACK_REQ,
		.pkey = be16_to_cpu(bth->pkey),
		.migreq_clear = !(bth->flags & SHCA_BTH_MIGRATED),
		.fecn_becn = be32_get_bits(bth->qpn, SHCA_BTH_MARKS),
		.dest_qpn = be32_to_cpu(bth->qpn) & SHCA_QPN_MASK,
		.psn = be32_to_cpu(bth->psn) & SHCA_PSN_MASK,
	};
	shca_packet_parse_extensions(bth + 1, info->flags, hdr);
	return SHCA_PARSE_OK;
}

static void shca_packet_build_extensions(void *at, unsigned int flags, const struct shca_hdr *hdr)
{
	if (flags & SHCA_HAS_NUMBER) {
		struct shca_number_eth *eth = at;

		eth->number = cpu_to_be32(hdr->number & SHCA_QPN_MASK);
		at = eth + 1;
	}
	if (flags & SHCA_HAS_DETH) {
		struct shca_deth *deth = at;

		deth->qkey = cpu_to_be32(hdr->qkey);
		deth->src_qpn = cpu_to_be32(hdr->src_qpn & SHCA_QPN_MASK);
		at = deth + 1;
	}
	if (flags & SHCA_HAS_EXTENDED) {
		struct shca_extended_eth *eth = at;

		*eth = (struct shca_extended_eth){ cpu_to_be16(hdr->extended), hdr->variant };
		at = eth + 1;
	}
	if (flags & SHCA_HAS_FETH) {
		struct shca_feth *feth = at;

		feth->word = cpu_to_be32(FIELD_PREP(SHCA_FETH_SELECTIVITY, hdr->selectivity) |
					 FIELD_PREP(SHCA_FETH_PLACEMENT, hdr->placement));
		at = feth + 1;
	}
	if (flags & SHCA_HAS_ATOMIC) {
		struct shca_atomic_eth *atomic = at;

		atomic->va = cpu_to_be64(hdr->va);
		atomic->rkey = cpu_to_be32(hdr->rkey);
		atomic->swap_add = cpu_to_be64(hdr->swap_add);
		atomic->compare = cpu_to_be64(hdr->compare);
	}
	if (flags & SHCA_HAS_RETH) {
		struct shca_reth *reth = at;

		reth->va = cpu_to_be64(hdr->va);
		reth->rkey = cpu_to_be32(hdr->rkey);
		reth->length = cpu_to_be32(hdr->dma_len);
		at = reth + 1;
	}
	if (flags & SHCA_HAS_AETH) {
		struct shca_aeth *aeth = at;

		aeth->word = cpu_to_be32(FIELD_PREP(SHCA_AETH_SYNDROME, hdr->syndrome) |
					 (hdr->msn & SHCA_AETH_MSN));
		at = aeth + 1;
	}
	if (flags & SHCA_HAS_RESULT)
		((struct shca_atomic_ack_eth *)at)->original = cpu_to_be64(hdr->original);
	if (flags & (SHCA_HAS_IMM | SHCA_HAS_INV)) {
		struct shca_imm *imm = at;

		imm->value = flags & SHCA_HAS_IMM ? hdr->imm : cpu_to_be32(hdr->inv_key);
	}
}

void shca_packet_build(void *bytes, const struct shca_hdr *hdr, u32 payload_len)
{
	struct shca_bth *bth = bytes;
	bool cnp = shca_hdr_op(hdr) == SHCA_OP_CNP;

	bth->opcode = hdr->opcode;
	bth->flags = (hdr->solicited ? SHCA_BTH_SOLICITED : 0) |
		     (hdr->migreq_clear || cnp ? 0 : SHCA_BTH_MIGRATED) |
		     FIELD_PREP(SHCA_BTH_PAD, shca_pad_len(payload_len));
	bth->pkey = cpu_to_be16(hdr->pkey);
	bth->qpn = cpu_to_be32((hdr->dest_qpn & SHCA_QPN_MASK) |
			       FIELD_PREP(SHCA_BTH_MARKS, hdr->fecn_becn | (cnp ? SHCA_BECN : 0)));
	bth->psn = cpu_to_be32((hdr->psn & SHCA_PSN_MASK) | (hdr->ack_req ? SHCA_BTH_ACK_REQ : 0));

	if (cnp)
		memset(bytes + sizeof(*bth), 0, SHCA_CNP_RESERVED_LEN);
	else
		shca_packet_build_extensions(bytes + sizeof(*bth), shca_hdr_flags(hdr), hdr);
}
