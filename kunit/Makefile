# SPDX-License-Identifier: GPL-2.0
# The driver's Makefile includes this, so the suites are part of shca.ko.

shca-y += $(addprefix $(shca-kunit)/, rig.o rig_link.o)
shca-y += $(addprefix $(shca-kunit)/, rc_transfer_test.o)
