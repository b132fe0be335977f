# SPDX-License-Identifier: GPL-2.0
# The driver's own files as programs, for libFuzzer and the model test. They are compiled against
# the headers of User Mode Linux, which need no privilege. "make fuzz" passes LINUX, the kernel's
# source, and UM, where that is prepared.

CC := clang
top := ../..
driver := $(top)/drivers/infiniband/sw/shca

sanitize := -O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all \
	-fsanitize=address,array-bounds,bool,integer-divide-by-zero,shift,unreachable,vla-bound
guided := -fsanitize=fuzzer-no-link

kernel_headers := $(LINUX)/arch/um/include $(UM)/arch/um/include/generated $(LINUX)/include \
	$(UM)/include $(LINUX)/include/uapi $(UM)/include/generated/uapi \
	$(UM)/arch/um/include/generated/uapi $(UM)/arch/x86/include/generated \
	$(UM)/arch/x86/include/generated/uapi $(addprefix $(LINUX)/arch/, x86/um x86/include \
	x86/include/uapi um/include/shared um/include/shared/skas x86/um/shared)
kernel_flags = -nostdinc -Iinclude -I. -I$(driver) -I$(top)/include -I$(top)/kunit \
	$(addprefix -isystem ,$(kernel_headers)) -include linux/kconfig.h \
	-include linux/compiler_types.h -D__KERNEL__ -D__arch_um__ -D__DISABLE_EXPORTS \
	-DKBUILD_BASENAME='"$(basename $(@F))"' -DKBUILD_MODNAME='"shca"' -DKBUILD_MODFILE='"shca"' \
	-DCONFIG_SHCA_IB=1 -DCONFIG_SHCA_EXTENSIONS=1 -DCONFIG_SHCA_DIAG=1 \
	-std=gnu11 -funsigned-char -fno-strict-aliasing -fno-strict-overflow -fno-PIE \
	-ffunction-sections -fdata-sections -Wall -Werror -Wno-gnu -Wno-pointer-sign \
	-Wno-initializer-overrides -Wno-address-of-packed-member $(sanitize)
compile = mkdir -p $(@D) && $(CC) -MMD -MP -c -o $@ $<

# All but what needs a socket, an interface or a process.
driver_sources := $(wildcard $(addprefix $(driver)/, $(addsuffix /*.c, base diag ib ib/* link mem \
	queue transport transport/* verbs wire))) $(driver)/roce/rx.c $(driver)/roce/trial.c
driver_files := $(filter-out ib/adapter ib/tunnel/tx diag/delay, \
	$(driver_sources:$(driver)/%.c=%))
linux_files := drivers/infiniband/core/verbs $(addprefix lib/, bitmap find_bit hweight idr llist \
	radix-tree random32 rbtree rhashtable scatterlist siphash string_helpers xarray)

shared := $(driver_files:%=driver/%.o) $(linux_files:%=linux/%.o) \
	$(addprefix kunit/rig/, rig.o rig_link.o subnet.o) \
	$(patsubst %.c,%.o,$(wildcard runtime/*.c))

# A call to what runtime/ lacks is a jump to 0, which AddressSanitizer reports like any crash.
link = $(CC) -no-pie -Wl,--gc-sections,--unresolved-symbols=ignore-all $(sanitize) -o $@ $^

tool_objects := $(patsubst $(top)/tools/shca/%.c,tool/%.o,\
	$(wildcard $(top)/tools/shca/*.c $(top)/tools/shca/*/*.c))
tool_packages := libmnl json-c
tool_flags := -D_GNU_SOURCE -Dmain=tool_main -Dexit=fuzz_exit \
	-I$(top)/tools/shca -I$(top)/include/uapi \
	$(shell pkg-config --cflags $(tool_packages)) $(sanitize) \
	-fsanitize=undefined $(guided)

all: $(addprefix bin/, batch fabric model requests roce topology)

bin/model: model.o kunit/rig/crowd.o kunit/rig/model.o $(shared) | bin
	$(link) $(guided)

bin/batch: $(filter-out tool/cmd/batch.o,$(tool_objects))
bin/topology: $(tool_objects)
bin/batch bin/topology: bin/%: tool/fuzz_%.o | bin
	$(CC) -fsanitize=fuzzer,address,undefined -o $@ $^ $(shell pkg-config --libs $(tool_packages))

bin/%: %.o fuzzer.o victim.o $(shared) | bin
	$(link) -fsanitize=fuzzer

bin:
	mkdir $@

tool/fuzz_%.o: %.c Makefile
	$(compile) $(tool_flags)

tool/%.o: $(top)/tools/shca/%.c Makefile
	$(compile) $(tool_flags)

driver/%.o: $(driver)/%.c features.h Makefile
	$(compile) $(kernel_flags) $(guided)

linux/%.o: $(LINUX)/%.c Makefile
	$(compile) $(kernel_flags) -w

kunit/%.o: $(top)/kunit/%.c features.h Makefile
	$(compile) $(kernel_flags)

%.o: %.c features.h Makefile
	$(compile) $(kernel_flags)

features.h: $(driver)/compat/features.sh $(driver)/compat/feature_tests.c
	$< $(CC) $(kernel_flags) -Wno-unused -ferror-limit=0 >$@

-include $(shell find . -name '*.d')

.PHONY: all
.SECONDARY:
.DELETE_ON_ERROR:
