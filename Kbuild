# SPDX-License-Identifier: GPL-2.0
# Builds the driver's folder outside a kernel tree.
export CONFIG_RDMA_SHCA := m
subdir-ccflags-y := -I$(src)/include

# The driver's Kconfig describes these. Leave one out with, for example, "make CONFIG_SHCA_IB=n".
shca-options := CONFIG_SHCA_IB CONFIG_SHCA_EXTENSIONS CONFIG_SHCA_DIAG
$(foreach option,$(shca-options),$(eval export $(option) ?= y))
subdir-ccflags-y += $(foreach option,$(shca-options),$(if $(filter y,$($(option))),-D$(option)=1))

# A vendor's RDMA stack replaces the kernel's RDMA core, so its headers and symbol versions win.
ifneq ($(RDMA_STACK),)
$(if $(wildcard $(RDMA_STACK)/Module.symvers),,$(error RDMA_STACK=$(RDMA_STACK) has no Module.symvers))
NOSTDINC_FLAGS += -I$(RDMA_STACK)/include -I$(RDMA_STACK)/include/uapi
subdir-ccflags-y += $(addprefix -include ,$(wildcard $(RDMA_STACK)/include/linux/compat-2.6.h))
KBUILD_EXTRA_SYMBOLS += $(RDMA_STACK)/Module.symvers
endif

obj-m += drivers/infiniband/sw/shca/
