# SPDX-License-Identifier: GPL-2.0
# The programs that guest tests run. The test bed builds them in its cache.

CFLAGS := -Iprogs -O2 -Wall -Wextra -Wno-missing-field-initializers -Werror
LDLIBS := -libverbs

objects := $(patsubst %.c,%.o,$(wildcard $(addprefix progs/, lib/*.c verbs/*.c memory/*.c \
	robustness/*.c)))
provider_objects := $(patsubst %.c,%.o,$(wildcard progs/provider/*.c))

install: verbs_test provider_test flows costs timed relay mpi_collectives mpi_stream
	install -D -t $(BINDIR) $^

verbs_test: $(objects)
	$(CC) -o $@ $^ $(LDLIBS)

# PROVIDER is the prefix under which shca's provider is installed.
provider_test: $(provider_objects) $(filter progs/lib/%,$(objects))
	$(CC) -o $@ $^ -L$(PROVIDER)/lib -lshca -lz $(LDLIBS)

$(provider_objects): CPPFLAGS = -isystem $(PROVIDER)/include

flows costs timed: %: progs/path/%.c progs/lib/end.o progs/lib/harness.o
	$(CC) $(CFLAGS) -o $@ $^ $(LDLIBS)

relay: progs/path/relay.c
	$(CC) $(CFLAGS) -o $@ $< -lz

mpi_%: progs/mpi/%.c
	mpicc $(CFLAGS) -o $@ $<

$(objects) $(provider_objects): $(wildcard progs/*/*.h) Makefile

.PHONY: install
.DELETE_ON_ERROR:
