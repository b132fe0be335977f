# SPDX-License-Identifier: GPL-2.0
# Kbuild describes the module. Documentation/testing.rst describes the targets that run in a guest.

KVER ?= $(shell uname -r)
KDIR ?= /lib/modules/$(KVER)/build
DEBDIR ?= $(CURDIR)/dist
PREFIX ?= /usr/local
# The folder that make shell mounts: where make was called, also with -C.
DIR ?= $(or $(PWD),$(CURDIR))

module := drivers/infiniband/sw/shca/shca.ko
provider := tools/provider/libshca.so.1
installed := $(DESTDIR)/lib/modules/$(KVER)/updates/shca.ko
image := sandbox/image
installed_image := $(DESTDIR)$(PREFIX)/lib/shca/sandbox
depmod := $(if $(DESTDIR),,depmod $(KVER))
has_tool := $(MAKE) --silent -C tools/shca libraries 2>/dev/null
bed := scripts/bed/enter python3 -m
option = $(if $(2),$(1) '$(2)')
between_hosts = PYTHONPATH=scripts:tools python3 -m bench.hosts \
	$(call option,--here,$(HERE)) $(call option,--there,$(THERE))
test_options = $(call option,--kernel,$(KERNEL)) $(call option,--provider,$(PROVIDER)) \
	$(call option,--,$(T))

.PHONY: all module tool provider sandbox headers install install-sandbox uninstall deb dist clean \
	netlink demo test test-full kunit lint fuzz coverage bench shell

all: module tool

module: headers
	@$(dir $(module))compat/check-kernel.sh $(KDIR)
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

# The adapter works without it.
tool:
	@if $(has_tool); then $(MAKE) -C tools/shca; else \
		echo "Leaving out the shca tool, which needs pkg-config and the headers of libmnl"; \
		echo "and json-c: pkgconf libmnl-dev libjson-c-dev in Debian."; fi

# These two are optional, and need the network the first time.
provider:
	$(MAKE) -C tools/provider

sandbox:
	$(MAKE) -C tools/shca
	@sandbox/build $(image)

headers:
	@test -f $(KDIR)/Makefile || { \
		echo "The headers of kernel $(KVER) are not in $(KDIR)."; \
		echo "Install linux-headers-$(KVER) (Debian, Ubuntu) or kernel-devel (Fedora),"; \
		echo "or pick another kernel with KVER=."; \
		exit 1; } >&2

install: all
	install -D -m 644 $(module) $(installed)
	$(depmod)
	@if $(has_tool); then $(MAKE) -C tools/shca install; fi
	@if test -f $(provider); then $(MAKE) -C tools/provider install; fi
	@if test -f $(image)/linux; then $(MAKE) install-sandbox; fi

# For a host that is to have no module. It builds no kernel, since it may run as root.
install-sandbox:
	@test -f $(image)/linux || { echo 'Run "make sandbox" first.' >&2; exit 1; }
	$(MAKE) -C tools/shca install
	rm -rf '$(installed_image)'
	mkdir -p '$(installed_image)'
	cp --recursive --preserve=mode $(image)/. '$(installed_image)'

uninstall:
	rm -f $(installed)
	rm -rf '$(DESTDIR)$(PREFIX)/lib/shca'
	$(depmod)
	$(MAKE) -C tools/shca uninstall
	$(MAKE) -C tools/provider uninstall

deb:
	@scripts/build-deb '$(DEBDIR)'

dist:
	@sandbox/make-dist '$(DEBDIR)'

clean: headers
	$(MAKE) -C $(KDIR) M=$(CURDIR) clean
	$(MAKE) -C tools/shca clean
	$(MAKE) -C tools/provider clean
	rm -rf $(image)

netlink:
	@SHCA_FOLDER=$(CURDIR) $(bed) bed.checks.netlink

demo:
	@scripts/in-guest scripts/demo

test:
	@$(bed) bed.runner $(test_options)

test-full:
	@$(bed) bed.runner --full $(test_options)

kunit:
	@$(bed) bed.runner $(call option,--suites,$(T)) kunit

lint:
	@$(bed) bed.runner lint

fuzz:
	@$(bed) bed.checks.fuzz $(call option,--seconds,$(TIME)) $(call option,--,$(T))

coverage:
	@$(bed) bed.coverage

bench:
	@$(if $(HERE)$(THERE),$(between_hosts),$(bed) bench $(call option,--kernel,$(KERNEL))) \
		$(call option,--rounds,$(ROUNDS)) $(call option,--,$(value T))

shell:
	@cd '$(DIR)' && '$(CURDIR)/scripts/with-rdma' $(call option,--kernel,$(KERNEL))
