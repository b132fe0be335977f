# SPDX-License-Identifier: GPL-2.0
# The shca tool. The Makefile at the top passes on these variables.

PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

packages := libmnl json-c
flags := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wno-missing-field-initializers \
	-Wno-unused-parameter -I. -I../../include/uapi \
	$(shell $(PKG_CONFIG) --silence-errors --cflags $(packages))
objects := $(patsubst %.c,%.o,$(wildcard *.c */*.c))

prefix := $(DESTDIR)$(PREFIX)
program := $(prefix)/bin/shca
manual := $(prefix)/share/man/man8/shca.8
report := $(prefix)/bin/shca-report
report_manual := $(prefix)/share/man/man8/shca-report.8
completion := $(prefix)/share/bash-completion/completions/shca
unit := $(prefix)/lib/systemd/system/shca.service
rule := $(prefix)/lib/udev/rules.d/76-shca.rules

shca: $(objects)
	$(CC) $(LDFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs $(packages)) -ldl

%.o: %.c $(wildcard *.h */*.h) ../../include/uapi/rdma/shca_netlink.h
	$(CC) $(flags) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

# Succeeds if the tool can be built.
libraries:
	@$(PKG_CONFIG) --exists $(packages)

install: shca
	install -D shca $(program)
	install -D -m 644 shca.8 $(manual)
	install -D shca-report $(report)
	install -D -m 644 shca-report.8 $(report_manual)
	install -D -m 644 completion.bash $(completion)
	install -D -m 644 shca.service $(unit)
	install -D -m 644 76-shca.rules $(rule)

uninstall:
	rm -f $(program) $(manual) $(report) $(report_manual) $(completion) $(unit) $(rule)

clean:
	rm -f shca $(objects)

.PHONY: libraries install uninstall clean
.DELETE_ON_ERROR:
