# SPDX-License-Identifier: GPL-2.0
# Builds the driver's folder outside a kernel tree.
export CONFIG_RDMA_SHCA := m
subdir-ccflags-y := -I$(src)/include
obj-m += drivers/infiniband/sw/shca/
