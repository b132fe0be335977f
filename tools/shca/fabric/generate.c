// SPDX-License-Identifier: GPL-2.0
/* Generates topology files for fat trees, tori and rings. Each cable is listed at both ends. */
#include <stdio.h>
#include <string.h>

#include "lib/decode.h"
#include "fabric/topology.h"

#define DEFAULT_RADIX	36
#define MAX_DIMENSIONS	3

struct shape {
	struct abilities link;
	uint64_t hosts;			/* fat tree: in total; torus: per switch */
	uint64_t radix;
	uint64_t sizes[MAX_DIMENSIONS];
	int dimensions;
};

static void write_switch(const char *name, uint64_t ports)
{
	printf("\nSwitch\t%ju \"%s\"\n", (uintmax_t)ports, name);
}

static void write_port(const struct shape *shape, uint64_t num, const char *peer, uint64_t port)
{
	printf("[%ju]\t\"%s\"[%ju]\t# \"%s\" lid 0 %s%s\n", (uintmax_t)num, peer, (uintmax_t)port,
	       peer, width_names[shape->link.width], speed_names[shape->link.speed]);
}

/* Returns the name of node @index of a kind. Names count from 1: index 0 of "h" is "h1". */
static const char *nth(const char *kind, uint64_t index)
{
	return format("%s%ju", kind, (uintmax_t)index + 1);
}

static void write_host(const struct shape *shape, uint64_t index, const char *peer, uint64_t port)
{
	printf("\nCa\t1 \"%s\"\n", nth("h", index));
	write_port(shape, 1, peer, port);
}

static void check_size(struct args *args, uint64_t hosts, uint64_t switches, uint64_t radix)
{
	if (hosts + switches > MAX_NODES || hosts + switches * radix > MAX_ALL_PORTS)
		reject(args, args->words[-1], "a fabric of at most %d nodes and %d ports",
		       MAX_NODES, MAX_ALL_PORTS);
}

/*
 * Dimensions of a fat tree. Half of the ports of a leaf or spine switch are downlinks. A pod is a
 * two-level tree, and core switches join the pods if there are several. Hosts are spread evenly
 * over the leaves, as OpenSM's ftree routing requires.
 */
struct tree {
	uint64_t half, pods, leaves;	/* radix / 2; number of pods; leaves per pod */
};

static uint64_t first_host(const struct shape *shape, const struct tree *tree, uint64_t leaf)
{
	return leaf * shape->hosts / (tree->pods * tree->leaves);
}

static void write_leaf(const struct shape *shape, const struct tree *tree, uint64_t leaf)
{
	uint64_t first = first_host(shape, tree, leaf), pod = leaf / tree->leaves;
	uint64_t hosts = first_host(shape, tree, leaf + 1) - first;

	write_switch(nth("leaf", leaf), shape->radix);
	for (uint64_t i = 0; i < hosts; i++)
		write_port(shape, i + 1, nth("h", first + i), 1);
	for (uint64_t i = 0; i < tree->half; i++)
		write_port(shape, tree->half + i + 1, nth("spine", pod * tree->half + i),
			   leaf % tree->leaves + 1);
	for (uint64_t i = 0; i < hosts; i++)
		write_host(shape, first + i, nth("leaf", leaf), i + 1);
}

static void write_spine(const struct shape *shape, const struct tree *tree, uint64_t spine)
{
	uint64_t pod = spine / tree->half, place = spine % tree->half;

	write_switch(nth("spine", spine), shape->radix);
	for (uint64_t i = 0; i < tree->leaves; i++)
		write_port(shape, i + 1, nth("leaf", pod * tree->leaves + i),
			   tree->half + place + 1);
	for (uint64_t i = 0; tree->pods > 1 && i < tree->half; i++)
		write_port(shape, tree->half + i + 1, nth("core", place * tree->half + i), pod + 1);
}

static void write_core(const struct shape *shape, const struct tree *tree, uint64_t core)
{
	write_switch(nth("core", core), shape->radix);
	for (uint64_t pod = 0; pod < tree->pods; pod++)
		write_port(shape, pod + 1, nth("spine", pod * tree->half + core / tree->half),
			   tree->half + core % tree->half + 1);
}

static void fat_tree(struct args *args, const struct shape *shape)
{
	uint64_t half = shape->radix / 2, cores = 0;
	struct tree tree = { half, 1, (shape->hosts + half - 1) / half };

	if (tree.leaves > shape->radix) {
		tree = (struct tree){ half, (tree.leaves + half - 1) / half, half };
		cores = half * half;
	}
	if (tree.pods > shape->radix)
		reject(args, format("%ju", (uintmax_t)shape->hosts),
		       "at most %ju hosts, or a larger radix", (uintmax_t)(shape->radix * cores));
	check_size(args, shape->hosts, tree.pods * (tree.leaves + half) + cores, shape->radix);
	if (args->only_check)
		return;

	printf("# A fat tree of %ju hosts\n", (uintmax_t)shape->hosts);
	for (uint64_t leaf = 0; leaf < tree.pods * tree.leaves; leaf++)
		write_leaf(shape, &tree, leaf);
	for (uint64_t spine = 0; spine < tree.pods * half; spine++)
		write_spine(shape, &tree, spine);
	for (uint64_t core = 0; core < cores; core++)
		write_core(shape, &tree, core);
}

/* Returns the name of a torus switch, such as "s2-1-3". The first coordinate varies fastest. */
static const char *torus_name(const struct shape *shape, uint64_t index)
{
	const char *name = "s";

	for (int i = 0; i < shape->dimensions; index /= shape->sizes[i++])
		name = nth(i ? format("%s-", name) : name, index % shape->sizes[i]);
	return name;
}

/*
 * Prints a torus switch and its hosts. The hosts take the first ports. Each dimension then takes
 * two: one to the next switch and one to the previous switch.
 */
static void write_torus_switch(const struct shape *shape, uint64_t index)
{
	uint64_t port = shape->hosts + 1, stride = 1;

	write_switch(torus_name(shape, index), shape->radix);
	for (uint64_t i = 0; i < shape->hosts; i++)
		write_port(shape, i + 1, nth("h", index * shape->hosts + i), 1);

	for (int i = 0; i < shape->dimensions; stride *= shape->sizes[i++], port += 2) {
		uint64_t size = shape->sizes[i], at = index / stride % size;
		uint64_t first = index - at * stride;

		write_port(shape, port, torus_name(shape, first + (at + 1) % size * stride),
			   port + 1);
		write_port(shape, port + 1,
			   torus_name(shape, first + (at + size - 1) % size * stride), port);
	}

	for (uint64_t i = 0; i < shape->hosts; i++)
		write_host(shape, index * shape->hosts + i, torus_name(shape, index), i + 1);
}

static void torus(struct args *args, struct shape *shape)
{
	uint64_t switches = 1;

	for (int i = 0; i < shape->dimensions; i++)
		switches *= shape->sizes[i];
	shape->radix = shape->hosts + 2 * shape->dimensions;
	check_size(args, switches * shape->hosts, switches, shape->radix);
	if (args->only_check)
		return;

	printf("# A %s of %ju switches\n", shape->dimensions > 1 ? "torus" : "ring",
	       (uintmax_t)switches);
	for (uint64_t index = 0; index < switches; index++)
		write_torus_switch(shape, index);
}

static void take_sizes(struct args *args, struct shape *shape, int most)
{
	const char *expected = most > 1 ? "up to three sizes, as in 4x4x2" : "a number of switches";
	const char *word = take(args, expected);
	char *rest = strdupa(word), *size;

	while ((size = strsep(&rest, "x"))) {
		if (shape->dimensions == most)
			reject(args, word, "%s", expected);
		shape->sizes[shape->dimensions++] =
			parse_number(args, size, "a number of switches", 2, MAX_NODES);
	}
}

int fabric_generate(struct args *args)
{
	static const char * const shapes[] = { "fat-tree", "torus", "ring" };
	struct shape shape = { .link = { 4, SHCA_HDR }, .hosts = 1, .radix = DEFAULT_RADIX };
	int which = take_choice(args, shapes, ARRAY_SIZE(shapes));
	bool is_tree = !which;

	if (is_tree)
		shape.hosts = take_number(args, "a number of hosts", 1, MAX_NODES);
	else
		take_sizes(args, &shape, which == 1 ? MAX_DIMENSIONS : 1);

	while (*args->words) {
		if (is_tree && take_word(args, "radix"))
			shape.radix = take_number(args, "a number of ports", 4, SHCA_MAX_PORTS);
		else if (!is_tree && take_word(args, "hosts"))
			shape.hosts = take_number(args, "a number of hosts at each switch", 0,
						  SHCA_MAX_PORTS - 2 * shape.dimensions);
		else if (!take_ability(args, &shape.link))
			finish(args, is_tree ? "radix, width or speed" : "hosts, width or speed");
		if (shape.radix % 2)
			reject(args, args->words[-1], "an even number of ports");
	}

	if (is_tree)
		fat_tree(args, &shape);
	else
		torus(args, &shape);
	return OK;
}
