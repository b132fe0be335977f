# SPDX-License-Identifier: GPL-2.0
obj-$(CONFIG_RDMA_SHCA) += shca.o

ccflags-y += -I$(src) -I$(obj)

shca-y := main.o
shca-y += $(addprefix netlink/, family.o generated.o link.o message.o qp.o rate.o)
shca-y += $(addprefix device/, device.o newlink.o roce_device.o rxe_guard.o)
shca-y += $(addprefix verbs/, ah.o cq.o device.o mr.o post.o qp.o quota.o restrack.o \
	srq.o)
shca-y += $(addprefix transport/, batch.o complete.o datagram.o migration.o modify.o \
	multicast.o ooo_queue.o payload.o qp.o receive.o reorder.o run.o state.o timers.o \
	transmit.o)
shca-y += $(addprefix transport/req/, acks.o chunk.o doorbell.o peer.o recovery.o \
	requester.o resend.o split.o timeout.o user_wqe.o wqe_batch.o)
shca-y += $(addprefix transport/resp/, execute.o reply.o responder.o)
shca-y += $(addprefix transport/cc/, cwnd.o dcqcn.o pacer.o shaper.o)
shca-y += $(addprefix queue/, cq.o ring.o rq.o sq.o srq.o)
shca-y += $(addprefix mem/, access.o fast_reg.o mr.o mw.o)
shca-$(CONFIG_INFINIBAND_ON_DEMAND_PAGING) += mem/odp.o
shca-y += $(addprefix roce/, address.o gid.o group.o loopback.o peer.o pma.o \
	roce.o route.o rx.o trial.o tx.o tx_sock.o)
shca-y += $(addprefix udp/, listener.o rx_queue.o txbuf.o udp.o)
shca-y += $(addprefix link/, av.o burst.o fair_queue.o port.o)
shca-y += $(addprefix wire/, aeth.o crc.o icrc.o opcode.o packet.o)
shca-y += $(addprefix base/, events.o stats.o steering.o table.o task.o)

shca-$(CONFIG_SHCA_IB) += $(addprefix netlink/, cable.o infiniband.o node.o vport.o)
shca-$(CONFIG_SHCA_IB) += $(addprefix device/, ib_device.o parent.o)
shca-$(CONFIG_SHCA_IB) += $(addprefix ib/, adapter.o node.o)
shca-$(CONFIG_SHCA_IB) += $(addprefix ib/topo/, adaptive.o cable.o neighbour.o router.o \
	switch.o topology.o vport.o)
shca-$(CONFIG_SHCA_IB) += $(addprefix ib/mgmt/, cca.o key.o pma.o port0.o port_info.o \
	sma.o switch_tables.o trap.o vl_tables.o)
shca-$(CONFIG_SHCA_IB) += $(addprefix ib/port/, arbiter.o credits.o egress.o errors.o \
	forward.o lifetime.o marking.o packets.o tap.o throttle.o training.o vl_queue.o)
shca-$(CONFIG_SHCA_IB) += $(addprefix ib/tunnel/, credits.o remote.o rx.o tx.o)
shca-$(CONFIG_SHCA_IB) += $(addprefix wire/, directed.o native.o vcrc.o)

shca-$(CONFIG_SHCA_EXTENSIONS) += $(addprefix transport/ext/, ext.o rd.o target.o \
	verify.o)

shca-$(CONFIG_SHCA_DIAG) += $(addprefix netlink/, capture.o echo.o fault.o)
shca-$(CONFIG_SHCA_DIAG) += roce/frame.o
shca-$(CONFIG_SHCA_DIAG) += $(addprefix diag/, delay.o echo.o inject.o watch.o)

ifeq ($(CONFIG_SHCA_KUNIT_TEST),y)
shca-kunit := $(if $(KBUILD_EXTMOD),../../../../kunit,tests)
include $(src)/$(shca-kunit)/Makefile
endif

# The kernel's release is part of the command, so that another kernel is tested anew.
quiet_cmd_features = TEST    $@
      cmd_features = : $(KERNELRELEASE); $(CONFIG_SHELL) $< $(CC) \
	$(filter-out -Wp$(comma)-MMD%,$(c_flags)) $(if $(CONFIG_CC_IS_CLANG),-ferror-limit=0) >$@

$(obj)/features.h: $(src)/compat/features.sh $(src)/compat/feature_tests.c FORCE
	$(call if_changed,features)

$(addprefix $(obj)/,$(shca-y)): $(obj)/features.h
targets += features.h
