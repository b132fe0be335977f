// SPDX-License-Identifier: GPL-2.0
/* "shca fabric show": prints all nodes and cables with their load, as a list or for Graphviz. */
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "fabric/infiniband.h"

#define DEFAULT_INTERVAL	(200 * MILLISECOND)

/* A link is drawn as congested if it waits for credits at least this percentage of the time. */
#define CONGESTED		10

static double rise(json_object *cable, json_object *before, const char *key)
{
	if (!before || number(cable, key) < number(before, key))
		return 0;
	return number(cable, key) - number(before, key);
}

static unsigned int percent(double us, uint64_t ns)
{
	return us * MICROSECOND < ns ? 100 * us * MICROSECOND / ns : 100;
}

static void add_load(json_object *cable, json_object *before, uint64_t ns)
{
	set_number(cable, "tx_bps", rise(cable, before, "tx_bytes") * 8 * SECOND / ns);
	set_number(cable, "rx_bps", rise(cable, before, "rx_bytes") * 8 * SECOND / ns);
	set_number(cable, "tx_wait_percent", percent(rise(cable, before, "tx_wait_us"), ns));
	set_number(cable, "rx_wait_percent", percent(rise(cable, before, "rx_wait_us"), ns));
}

static json_object *measure_cables(uint64_t interval)
{
	const struct timespec pause = { interval / SECOND, interval % SECOND };
	uint64_t start = now(), ns;
	json_object *cables = dump(SHCA_CMD_CABLE_GET, NULL), *before, *cable;

	if (!cables)
		return NULL;

	before = json_object_new_object();
	for_each(cable, cables)
		json_object_object_add(before, place_of(cable), json_object_get(cable));
	json_object_put(cables);

	nanosleep(&pause, NULL);
	ns = now() - start;
	cables = dump(SHCA_CMD_CABLE_GET, NULL);
	for_each(cable, cables)
		add_load(cable, member(before, place_of(cable)), ns);
	json_object_put(before);
	return cables;
}

static const char *rough_rate(uint64_t bps)
{
	uint64_t unit = 1;

	while (bps / unit >= 1000)
		unit *= 10;
	return bit_rate(bps / unit * unit);
}

static unsigned long long larger(json_object *cable, const char *one, const char *other)
{
	return number(cable, number(cable, one) > number(cable, other) ? one : other);
}

static void print_fabric(json_object *nodes, json_object *cables)
{
	json_object *node, *cable;

	for_each(node, nodes)
		printf("%s: %s ports %llu guid %s lid %llu%s \"%s\"\n",
		       colored(CYAN, text(node, "dev")), text(node, "kind"), number(node, "ports"),
		       text(node, "guid"), number(node, "lid"),
		       number(node, "adaptive") ? " adaptive on" : "", text(node, "description"));

	for_each(cable, cables) {
		print_cable(cable);
		if (larger(cable, "tx_bps", "rx_bps"))
			printf(" tx %s rx %s", rough_rate(number(cable, "tx_bps")),
			       rough_rate(number(cable, "rx_bps")));
		if (larger(cable, "tx_wait_percent", "rx_wait_percent"))
			printf(" waits tx %llu%% rx %llu%%", number(cable, "tx_wait_percent"),
			       number(cable, "rx_wait_percent"));
		if (number(cable, "discards"))
			printf(" discards %llu", number(cable, "discards"));
		printf("\n");
	}
}

/* Returns @name escaped for use inside a quoted DOT string. */
static const char *escaped(const char *name)
{
	char buffer[512], *to = buffer;

	for (const char *at = printable(name); *at && to < buffer + sizeof(buffer) - 2; at++) {
		if (*at == '"' || *at == '\\')
			*to++ = '\\';
		*to++ = *at;
	}
	*to = 0;
	return format("%s", buffer);
}

static bool lift(json_object *levels, const char *from, const char *to, uint64_t level)
{
	if (number(levels, from) != level || has(levels, to))
		return false;

	set_number(levels, to, level + 1);
	return true;
}

/*
 * Returns each node's tier in the drawing, keyed by name. Adapters are in tier 1, and any other
 * node is one tier above its lowest neighbour.
 */
static json_object *find_levels(json_object *nodes, json_object *cables)
{
	json_object *levels = json_object_new_object(), *node, *cable;
	bool grown = true;

	for_each(node, nodes)
		if (is(node, "kind", "host") || is(node, "kind", "device"))
			set_number(levels, string(node, "dev"), 1);

	for (uint64_t level = 1; grown; level++) {
		grown = false;
		for_each(cable, cables) {
			const char *here = string(cable, "dev"), *there = string(cable, "peer_dev");

			if (*there)
				grown |= lift(levels, here, there, level) ||
					 lift(levels, there, here, level);
		}
	}
	return levels;
}

static void write_node(FILE *file, json_object *node)
{
	const char *name = escaped(string(node, "dev"));

	fprintf(file, "\t\"%s\" [label=\"%s\\nlid %llu\", shape=%s, fillcolor=%s];\n", name, name,
		number(node, "lid"),
		is(node, "kind", "switch") ? "box" : is(node, "kind", "router") ? "diamond" :
		"ellipse", is(node, "kind", "device") ? "lightblue" : "whitesmoke");
}

static const char *style_of(json_object *cable)
{
	if (is(cable, "state", "DOWN"))
		return "color=red, style=dashed";
	if (!is(cable, "state", "ACTIVE"))
		return "color=goldenrod, style=dotted";
	if (larger(cable, "tx_wait_percent", "rx_wait_percent") >= CONGESTED)
		return "color=darkorange";
	return "color=forestgreen";
}

/* Writes a cable as a DOT edge. Its thickness shows its load relative to @busiest, in bit/s. */
static void write_cable(FILE *file, json_object *cable, json_object *levels, uint64_t busiest)
{
	const char *ends[2] = { string(cable, "dev"), string(cable, "peer_dev") };
	unsigned long long ports[] = { number(cable, "port"), number(cable, "peer_port") };
	unsigned long long load = larger(cable, "tx_bps", "rx_bps");
	bool upper;

	if (!has(cable, "peer_dev"))
		ends[1] = format("remote %s id %llu", string(cable, "peer"), number(cable, "id"));
	upper = number(levels, ends[1]) > number(levels, ends[0]);

	fprintf(file, "\t\"%s\" -- \"%s\" [taillabel=%llu, headlabel=%llu, %s, penwidth=%.1f",
		escaped(ends[upper]), escaped(ends[!upper]), ports[upper], ports[!upper],
		style_of(cable), 1 + 5.0 * load / (busiest ?: 1));
	if (load)
		fprintf(file, ", label=\"%s\"", rough_rate(load));
	if (number(levels, ends[0]) > 1 && number(levels, ends[0]) == number(levels, ends[1]))
		fprintf(file, ", constraint=false");
	fprintf(file, ", tooltip=\"%s %s %s\"];\n", string(cable, "state"), string(cable, "width"),
		string(cable, "speed"));
}

static void write_dot(FILE *file, json_object *nodes, json_object *cables)
{
	json_object *levels = find_levels(nodes, cables), *node, *cable;
	uint64_t busiest = 0;

	fprintf(file, "graph fabric {\n\tranksep=1;\n\tnode [style=filled, fontname=sans];\n");
	fprintf(file, "\tedge [fontname=sans, fontsize=9];\n");
	for_each(node, nodes)
		write_node(file, node);
	for_each(cable, cables)
		if (larger(cable, "tx_bps", "rx_bps") > busiest)
			busiest = larger(cable, "tx_bps", "rx_bps");
	for_each(cable, cables)
		write_cable(file, cable, levels, busiest);
	fprintf(file, "}\n");
	json_object_put(levels);
}

static int run_dot(FILE *graph, const char *path)
{
	const char *type = format("-T%s", strrchr(path, '.') + 1);
	const char *argv[5] = { "dot", type, "-o", path, NULL };
	posix_spawn_file_actions_t actions;
	int error, status;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fileno(graph), STDIN_FILENO);
	error = posix_spawnp(&pid, argv[0], &actions, NULL, (char * const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);

	if (error == ENOENT)
		return complain("drawing needs the program dot: install graphviz");
	if (error)
		return complain("cannot run dot: %s", strerror(error));
	if (waitpid(pid, &status, 0) < 0 || status)
		return complain("dot could not draw %s", printable(path));
	return OK;
}

static int draw(const char *path, json_object *nodes, json_object *cables)
{
	FILE *graph = tmpfile();
	int status;

	if (!graph)
		return complain("cannot make a temporary file: %m");

	write_dot(graph, nodes, cables);
	if (ferror(graph) || fseek(graph, 0, SEEK_SET))
		status = complain("cannot write a temporary file: %m");
	else
		status = run_dot(graph, path);
	fclose(graph);
	return status;
}

static const char *take_picture(struct args *args)
{
	static const char * const endings[] = { ".svg", ".png", ".pdf" };
	const char *expected = "a file whose name ends in .svg, .png or .pdf";
	const char *path = take(args, expected);

	if (find_name(strrchr(path, '.') ?: "", endings, ARRAY_SIZE(endings)) < 0)
		reject(args, path, "%s", expected);
	return path;
}

int fabric_show(struct args *args)
{
	uint64_t interval = DEFAULT_INTERVAL;
	json_object *fabric, *nodes, *cables;
	const char *picture = NULL;
	bool dot = false;
	int status = OK;

	while (*args->words) {
		if (take_word(args, "interval"))
			interval = take_time(args, MILLISECOND, 3600 * SECOND);
		else if (take_word(args, "draw"))
			picture = take_picture(args);
		else if (take_word(args, "dot"))
			dot = true;
		else
			finish(args, "dot, draw or interval");
	}
	if (dot + !!picture + output.json > 1)
		reject(args, dot ? "dot" : "draw", "only one of dot, draw and -json");
	if (args->only_check)
		return OK;

	nodes = dump(SHCA_CMD_NODE_GET, NULL);
	cables = nodes ? measure_cables(interval) : NULL;
	fabric = json_object_new_object();
	json_object_object_add(fabric, "nodes", nodes);
	json_object_object_add(fabric, "cables", cables);

	if (!cables)
		status = FAILED;
	else if (picture)
		status = draw(picture, nodes, cables);
	else if (dot)
		write_dot(stdout, nodes, cables);
	else if (output.json)
		print_json(fabric);
	else
		print_fabric(nodes, cables);
	json_object_put(fabric);
	return status;
}
