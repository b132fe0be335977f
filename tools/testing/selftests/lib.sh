# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What every guest test, the demo and the benchmark share.

# shellcheck disable=SC2034 # for the files that source this one
A=192.0.2.1 B=192.0.2.2 A6=2001:db8::1 B6=2001:db8::2
MAC_A=02:00:00:00:00:0a MAC_B=02:00:00:00:00:0b
[[ $(</proc/sys/kernel/osrelease) != 6.1.* ]] || export NO_FLUSH=1
V1="IB/RoCE v1" V2="RoCE v2"
SELFTESTS=${BASH_SOURCE%/*}

# shellcheck source=lib/check.sh
source "${BASH_SOURCE%/*}/lib/check.sh"
# shellcheck source=lib/link.sh
source "${BASH_SOURCE%/*}/lib/link.sh"
# shellcheck source=lib/path.sh
source "${BASH_SOURCE%/*}/lib/path.sh"
# shellcheck source=lib/programs.sh
source "${BASH_SOURCE%/*}/lib/programs.sh"
# shellcheck source=lib/recipes.sh
source "${BASH_SOURCE%/*}/lib/recipes.sh"
# shellcheck source=lib/storage.sh
source "${BASH_SOURCE%/*}/lib/storage.sh"
# shellcheck source=lib/nvme.sh
source "${BASH_SOURCE%/*}/lib/nvme.sh"
# shellcheck source=lib/port.sh
source "${BASH_SOURCE%/*}/lib/port.sh"
# shellcheck source=lib/hosts.sh
source "${BASH_SOURCE%/*}/lib/hosts.sh"
# shellcheck source=lib/guests.sh
source "${BASH_SOURCE%/*}/lib/guests.sh"
# shellcheck source=lib/tool.sh
source "${BASH_SOURCE%/*}/lib/tool.sh"
# shellcheck source=lib/capture.sh
source "${BASH_SOURCE%/*}/lib/capture.sh"
# shellcheck source=lib/frames.sh
source "${BASH_SOURCE%/*}/lib/frames.sh"
# shellcheck source=lib/scarcity.sh
source "${BASH_SOURCE%/*}/lib/scarcity.sh"
# shellcheck source=lib/subnet.sh
source "${BASH_SOURCE%/*}/lib/subnet.sh"
