# SPDX-License-Identifier: GPL-2.0
# Builds the driver's folder outside a kernel tree.
export CONFIG_RDMA_SHCA := m
subdir-ccflags-y := -I$(src)/include

# The driver's Kconfig describes these. Leave one out with, for example, "make CONFIG_SHCA_IB=n".
shca-options := CONFIG_SHCA_IB CONFIG_SHCA_EXTENSIONS CONFIG_SHCA_DIAG
$(foreach option,$(shca-options),$(eval export $(option) ?= y))
subdir-ccflags-y += $(foreach option,$(shca-options),$(if $(filter y,$($(option))),-D$(option)=1))

obj-m += drivers/infiniband/sw/shca/
