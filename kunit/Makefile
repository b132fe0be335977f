# SPDX-License-Identifier: GPL-2.0
# The driver's Makefile includes this, so the suites are part of shca.ko.

# Each layer by itself.
shca-y += $(addprefix $(shca-kunit)/, wire_test.o roce_test.o link_test.o mem_test.o \
	queue_test.o task_test.o inlet_test.o pacing_test.o rate_test.o verbs_test.o)

# The transport against the protocol, on the scripted link that rig.h describes.
shca-y += $(addprefix $(shca-kunit)/, rig.o rig_link.o model.o crowd.o state_test.o ud_test.o \
	rc_transfer_test.o rc_recovery_test.o rc_error_test.o rc_path_test.o \
	rc_repair_test.o pacer_test.o uc_test.o srq_test.o atomic_test.o mw_test.o train_test.o \
	xrc_test.o rd_test.o verify_test.o)
shca-$(CONFIG_INFINIBAND_ON_DEMAND_PAGING) += $(shca-kunit)/odp_test.o

# InfiniBand, on the nodes that subnet.h describes.
shca-y += $(addprefix $(shca-kunit)/, native_test.o subnet.o training_test.o agent_test.o \
	switch_test.o lanes_test.o cable_test.o congestion_test.o reach_test.o)
