# SPDX-License-Identifier: GPL-2.0
"""Breaks protocol and access checks on purpose, one at a time. KUnit must notice each."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .. import build, kernel, kunit
from ..cache import BedError

DRIVER = Path(build.MODULE).parent


@dataclass(frozen=True)
class Mutation:
    name: str
    suites: str
    file: str
    right: str
    wrong: str

    def mutated(self, folder: Path) -> str:
        text = (folder / DRIVER / self.file).read_text()
        if text.count(self.right) != 1:
            raise BedError(f"{self.file} does not have just one '{self.right}'")
        return text.replace(self.right, self.wrong)

    def apply(self, folder: Path) -> None:
        (folder / DRIVER / self.file).write_text(self.mutated(folder))

    def check(self) -> None:
        outcome = kunit.load(kernel.get("uml"), self.suites, self.apply)
        if not re.search(r"\bnot ok \d", outcome.kernel_log):
            raise BedError(f"No case of {self.suites} fails with '{self.wrong}' in {self.file}\n"
                           f"{outcome.failure}")


MUTATIONS = [
    Mutation("key_tag", "shca_rc_error", "mem/access.c", "mr->key == key &&", ""),
    Mutation("access", "shca_rc_error", "mem/access.c", "(mr->access & access) == access", "true"),
    Mutation("range", "shca_rc_error", "mem/access.c", "sge->addr, length))", "sge->addr, 1))"),
    Mutation("dma_key_for_programs", "shca_mem", "mem/access.c", "ctx->kernel &&", ""),
    Mutation("dma_key_for_peers", "shca_mem", "mem/access.c",
             " && !(cursor->access & SHCA_REMOTE_ACCESS)", ""),
    Mutation("window_of_another_qp", "shca_mw", "mem/access.c",
             "mr->mw.ctx_id != ctx->id", "false"),
    Mutation("qp_right_to_write", "shca_rc_error", "transport/resp/execute.c",
             "!shca_qp_allows(qp, IB_ACCESS_REMOTE_WRITE) ||", ""),
    Mutation("qp_right_to_read", "shca_rc_error", "transport/resp/execute.c",
             "!shca_qp_allows(qp, IB_ACCESS_REMOTE_READ) ||", ""),
    Mutation("write_length", "shca_rc_error", "transport/resp/execute.c",
             "burst->length != left :", "burst->length > left :"),
    Mutation("receive_length", "shca_rc_error", "transport/resp/execute.c",
             "wqe->length - qp->resp.offset", "wqe->length"),
    Mutation("opcode_sequence", "shca_rc_error", "transport/resp/execute.c",
             "if (qp->resp.op != (place", "if (false && qp->resp.op != (place"),
    Mutation("atomic_alignment", "shca_atomic", "transport/resp/execute.c",
             " && IS_ALIGNED((uintptr_t)word, SHCA_ATOMIC_LEN)", ""),
    Mutation("duplicate_read_psns", "shca_rc_recovery", "transport/resp/execute.c",
             "reply.packets > resp->psn - hdr->psn", "false"),
    Mutation("xrc_domain", "shca_xrc", "transport/ext/target.c",
             " || srq->ibsrq.ext.xrc.xrcd != to_target(qp)->domain", ""),
    Mutation("rd_qkey", "shca_rd", "transport/ext/target.c",
             "== READ_ONCE(to_rd(to_target(qp)->rd_qp)->qkey)", "|| qp->ext"),
    Mutation("verify_mismatch", "shca_verify", "transport/ext/verify.c",
             "hash == be64_to_cpu(expected)", "(u32)hash == (u32)be64_to_cpu(expected)"),
    Mutation("reads_at_once", "shca_rc_*", "transport/resp/reply.c",
             "< qp->attr.max_dest_rd_atomic", "< 2 * qp->attr.max_dest_rd_atomic"),
    Mutation("ack_of_the_future", "shca_rc_*", "transport/req/acks.c",
             " || shca_psn_after(end, req->sent_psn)", ""),
    Mutation("reply_length", "shca_rc_error", "transport/req/acks.c",
             "burst->length == min(left", "burst->length <= min(left"),
    Mutation("peer_address", "shca_pacer", "transport/receive.c",
             "shca_same_gid(&origin->sgid, &qp->attr.av.dgid) &&", "true &&"),
    Mutation("pkey", "shca_pacer", "transport/receive.c", "? index : -ENOENT", "? index : 0"),
    Mutation("qkey", "shca_ud", "transport/datagram.c", "burst->hdr.qkey != qp->attr.qkey",
             "false"),
    Mutation("mad_handlers", "shca_ud", "queue/cq.c", "flush_work(&cq->ibcq.work);", "barrier();"),
    Mutation("queued_answers", "shca_rc_path", "transport/req/timeout.c",
             "2 * min(usual,", "0 * min(usual,"),
    Mutation("fair_shares", "shca_rc_path", "link/fair_queue.c", "sender->vtime += cost;",
             "sender->vtime -= cost;"),
    Mutation("pad", "shca_wire", "wire/packet.c", " || pad > padded", ""),
]

CHECKS: dict[str, Callable[[], None]] = {
    f"mutation.{mutation.name}": mutation.check for mutation in MUTATIONS}
