#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# check-kernel.sh KDIR: fails with one line if that kernel lacks something that shca needs. Any
# other trouble, such as a missing compiler, is left for the build to report.
work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT

# Distributions backport, so a version number does not tell. The first line with an error does.
cat >"$work/needs.c" <<'EOF'
#include <linux/mutex.h>
#include <rdma/ib_verbs.h>
static void __maybe_unused needs(const struct ib_device_attr *attr)
{
	(void)attr->kernel_cap_flags;		/* its RDMA core is older than that of Linux 6.1 */
	(void)skb_len_add;			/* its network stack is older than that of Linux 6.1 */
	(void)sizeof(class_mutex_t);		/* it is too old to have <linux/cleanup.h> */
	char core[IS_ENABLED(CONFIG_INFINIBAND) - 1];	/* it has no RDMA core (CONFIG_INFINIBAND) */
	(void)CONFIG_INFINIBAND_VIRT_DMA;	/* it lacks CONFIG_INFINIBAND_VIRT_DMA */
}
EOF
echo 'obj-m := needs.o' >"$work/Kbuild"

line=$(LC_ALL=C make -C "$1" M="$work" KCFLAGS=-w needs.o 2>&1 |
	sed -n 's/.*needs\.c:\([0-9]*\):[0-9]*: error: .*/\1/p' | head -n 1)
reason=$(sed -n "${line:-1}s|.*/\* \(.*\) \*/|\1|p" "$work/needs.c")
[ -z "$reason" ] && exit 0
echo "shca cannot be built for the kernel in $1: $reason." >&2
exit 1
