# SPDX-License-Identifier: GPL-2.0
# The programs that guest tests run. The test bed builds them in its cache.

CFLAGS := -O2 -Wall -Wextra -Wno-missing-field-initializers -Werror
LDLIBS := -libverbs

objects := $(patsubst %.c,%.o,$(wildcard verbs/*.c))
provider_objects := $(patsubst %.c,%.o,$(wildcard provider/*.c))

install: verbs_test provider_test flows costs timed reorder mpi_collectives
	install -D -t $(BINDIR) $^

verbs_test: $(objects)
	$(CC) -o $@ $^ $(LDLIBS)

# PROVIDER is the prefix under which it is installed.
provider_test: $(provider_objects) $(addprefix verbs/, end.o harness.o operation.o run.o)
	$(CC) -o $@ $^ -L$(PROVIDER)/lib -lshca -lz $(LDLIBS)

$(provider_objects): CPPFLAGS = -isystem $(PROVIDER)/include

flows costs timed: %: path/%.c verbs/end.o verbs/harness.o
	$(CC) $(CFLAGS) -o $@ $^ $(LDLIBS)

reorder: path/reorder.c
	$(CC) $(CFLAGS) -o $@ $<

mpi_collectives: mpi/collectives.c
	mpicc $(CFLAGS) -o $@ $<

$(objects) $(provider_objects): $(wildcard verbs/*.h provider/*.h) Makefile

.PHONY: install
.DELETE_ON_ERROR:
