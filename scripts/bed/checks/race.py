# SPDX-License-Identifier: GPL-2.0
"""Which guest tests run under KCSAN, and the proof that it finds a planted race."""

from .. import build, guest, kernel, selftests
from ..cache import BedError
from .mutation import Mutation

# The tests in which several CPUs work on one object.
TESTS = ("hostile", "removal", "verbs.veth", "verbs.others_veth", "verbs.batches", "nvme.loss",
         "memory.paging", "memory.windows", "faults.nvme_under_all_packet_faults",
         "paths.light_loss", "qos.limits", "capture.mebibyte", "tool.qp", "cable.verbs",
         "subnet.reroute", "lifecycle.netdev_delete_in_use", "cable.follows_its_interface")

PLANTED = Mutation("shared_count", "", "base/task.c", "events = task->run(task, mine);",
                   "static int n; for (int i = 0; i < 50; i++) { n++; barrier(); } "
                   "events = task->run(task, mine);")


def find_planted_race() -> None:
    test = build.SELFTESTS / "ulp/nvme.sh"
    with (build.payload(kernel.get("race"), edit=PLANTED.apply) as payload,
          guest.boot(payload) as (machine,)):
        outcome = machine.run(f"SCRATCH=/tmp {selftests.RUN_TEST} {test} test_loss", 300)
    if "KCSAN: data-race" not in outcome.kernel_log:
        raise BedError(f"KCSAN did not notice '{PLANTED.wrong}' in {PLANTED.file}")


def is_about_races(test: selftests.Test) -> bool:
    return test.name in TESTS or test.file.stem in TESTS
