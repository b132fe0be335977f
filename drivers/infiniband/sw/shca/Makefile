# SPDX-License-Identifier: GPL-2.0
obj-$(CONFIG_RDMA_SHCA) += shca.o

ccflags-y += -I$(src) -I$(obj)

shca-y := main.o device.o ib_device.o newlink.o parent.o roce_device.o rxe_guard.o \
	clock.o pipeline.o stats.o table.o task.o trace.o
shca-y += $(addprefix netlink/, cable.o capture.o family.o fault.o link.o message.o \
	node.o place.o probe.o qp.o rate.o vport.o)
shca-y += $(addprefix verbs/, ah.o cq.o device.o mr.o post.o post_kernel.o \
	post_user.o qp.o quota.o restrack.o srq.o)
shca-y += $(addprefix transport/, acks.o broker.o complete.o datagram.o dcqcn.o early.o \
	execute.o migration.o modify.o multicast.o order.o pacer.o payload.o peer.o piece.o \
	qp.o rd.o receive.o recovery.o reply.o requester.o responder.o shaper.o state.o \
	timeout.o timers.o train.o transmit.o turn.o window.o)
shca-y += $(addprefix queue/, cq.o ring.o rq.o sq.o srq.o)
shca-y += $(addprefix mem/, access.o fast_reg.o mr.o mw.o)
shca-$(CONFIG_INFINIBAND_ON_DEMAND_PAGING) += mem/odp.o
shca-y += $(addprefix fabric/, adapter.o adaptive.o arbiter.o cable.o cca.o credits.o \
	egress.o errors.o forward.o host.o key.o lane_tables.o lanes.o lifetime.o marking.o \
	neighbour.o node.o packets.o partition.o plan.o pma.o port0.o port_info.o remote.o \
	remote_credits.o remote_rx.o remote_tx.o router.o sma.o switch.o switch_tables.o \
	tap.o topology.o training.o trap.o vport.o)
shca-y += $(addprefix link/, burst.o delay.o fair_queue.o frame.o gid.o group.o inject.o \
	inlet.o lane.o listener.o loopback.o port.o probe.o roce.o route.o rx.o throttle.o tx.o \
	txbuf.o udp.o watch.o)
shca-y += $(addprefix wire/, aeth.o crc.o directed.o icrc.o native.o opcode.o \
	packet.o vcrc.o)

ifeq ($(CONFIG_SHCA_KUNIT_TEST),y)
shca-kunit := $(if $(KBUILD_EXTMOD),../../../../kunit,tests)
include $(src)/$(shca-kunit)/Makefile
endif

# Each "#ifdef PROBE_x" section of compat/probes.c that compiles defines HAVE_x.
quiet_cmd_probe = PROBE   $@
      cmd_probe = : $(KERNELRELEASE); \
	for name in $$(sed -n 's/^.ifdef PROBE_//p' $<); do \
		if $(CC) $(filter-out -Wp$(comma)-MMD%,$(c_flags)) -DPROBE_$$name \
			-Werror=incompatible-pointer-types -fsyntax-only $< 2>/dev/null; \
		then echo "$(pound)define HAVE_$$name"; fi; \
	done >$@

$(obj)/probed.h: $(src)/compat/probes.c FORCE
	$(call if_changed,probe)

$(addprefix $(obj)/,$(shca-y)): $(obj)/probed.h
targets += probed.h
