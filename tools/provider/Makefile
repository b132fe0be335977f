# SPDX-License-Identifier: GPL-2.0
# The libibverbs provider. The Makefile at the top passes on these variables.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
# Where the private headers of rdma-core go.
HEADERS ?= rdma-core

flags := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wno-missing-field-initializers \
	-Wno-unused-parameter -fPIC -fno-semantic-interposition -fno-strict-aliasing \
	-I../../include/uapi -isystem $(HEADERS)/include
features = $(shell grep -q IBV_WR_FLUSH $(HEADERS)/include/infiniband/verbs.h && echo -DHAVE_FLUSH)
objects := $(patsubst %.c,%.o,$(wildcard *.c))
library := libshca.so.1
interface = $(shell awk '$$2 == "IBVERBS_PABI_VERSION" { print $$3 }' $(HEADERS)/include/config.h)

libraries := $(DESTDIR)$(LIBDIR)
providers = $(DESTDIR)$(shell $(PKG_CONFIG) --variable=libdir libibverbs 2>/dev/null)/libibverbs
header := $(DESTDIR)$(PREFIX)/include/infiniband/shcadv.h
manual := $(DESTDIR)$(PREFIX)/share/man
ldconfig := $(if $(DESTDIR),,ldconfig)

$(library): $(objects) libshca.map
	$(CC) $(LDFLAGS) -shared -Wl,-soname,$@,--version-script=libshca.map,--no-undefined \
		-o $@ $(objects) -libverbs

%.o: %.c $(wildcard *.h) ../../include/uapi/rdma/shca-abi.h $(HEADERS)/version
	$(CC) $(flags) $(features) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

# It changes only with the installed rdma-core.
$(HEADERS)/version: FORCE
	@./fetch-rdma-core $(HEADERS)

# What was last built. A file in /etc/libibverbs.d would give it to each process, so there is none.
install:
	install -D -m 644 $(library) $(libraries)/$(library)
	ln -sf $(library) $(libraries)/libshca.so
	install -d $(providers)
	rm -f $(providers)/libshca-rdmav*.so
	ln -sr $(libraries)/$(library) $(providers)/libshca-rdmav$(interface).so
	install -D -m 644 shcadv.h $(header)
	install -D -m 644 -t $(manual)/man3 man/*.3
	install -D -m 644 -t $(manual)/man7 man/*.7
	$(ldconfig)

uninstall:
	rm -f $(libraries)/libshca.so $(libraries)/$(library) $(providers)/libshca-rdmav*.so \
		$(header) $(manual)/man3/shcadv_*.3 $(manual)/man7/shcadv.7

clean:
	rm -rf $(library) *.o rdma-core

.PHONY: install uninstall clean FORCE
.DELETE_ON_ERROR:
