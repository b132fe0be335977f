# SPDX-License-Identifier: GPL-2.0
# The driver's Makefile includes this, so the suites are part of shca.ko.

# Unit tests of single layers.
suites-y := fair_queue_test.o link_test.o mem_test.o pacing_test.o queue_test.o rate_test.o \
	roce_test.o rx_queue_test.o task_test.o verbs_test.o wire_test.o

# The scripted link of rig/rig.h, and the InfiniBand nodes of rig/subnet.h.
suites-y += $(addprefix rig/, crowd.o model.o rig.o rig_link.o subnet.o)

# Protocol tests of the transport.
suites-y += $(addprefix transport/, atomic_test.o batch_test.o mw_test.o pacer_test.o \
	rc_error_test.o rc_hardware_test.o rc_path_test.o rc_recovery_test.o rc_repair_test.o \
	rc_transfer_test.o rd_test.o srq_test.o state_test.o uc_test.o ud_test.o verify_test.o \
	xrc_test.o)
suites-$(CONFIG_INFINIBAND_ON_DEMAND_PAGING) += transport/odp_test.o

# Tests of native InfiniBand: switches, cables and management agents.
suites-y += $(addprefix ib/, agent_test.o cable_test.o congestion_test.o native_test.o \
	reach_test.o switch_test.o training_test.o vl_test.o)

shca-y += $(addprefix $(shca-kunit)/, $(suites-y))

# Only the tests get this flag, so that adding them does not recompile the driver.
$(foreach test, $(suites-y), $(eval CFLAGS_$(shca-kunit)/$(test) := -I$(src)/$(shca-kunit)))
