// SPDX-License-Identifier: GPL-2.0
/* Batch files of shca commands. Every line is checked before the first is run. */
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/file.h"
#include "fabric/topology.h"

#define MAX_MIB		1
#define MAX_WORDS	32

/*
 * How many times -watch tries to set up a device. The old device of an interface that was just
 * removed may take a moment to disappear.
 */
#define ATTEMPTS	3

struct line {
	struct line *next;
	unsigned int number;
	char *words[MAX_WORDS + 1];
	struct args about;

	/* State for -watch, used only in lines that add a device, a node or a fabric. */
	unsigned int ifindex;
	int attempts;			/* set-up attempts left */
	bool added;
	bool due;			/* being set up in this pass; cleared if a command fails */
};

void (*before_batch_line)(const char *device);

/* Returns the next word of a line, or NULL. A quoted word may contain blanks and #. */
static char *next_word(char **at)
{
	char *word = *at + strspn(*at, BLANKS), *end;

	if (!*word || *word == '#')
		return NULL;

	if (*word == '"' || *word == '\'') {
		end = strchr(word + 1, *word);
		if (!end || (end[1] && !strchr(BLANKS, end[1])))
			reject(NULL, word, "a closing quote at the end of the word");
		word++;
	} else {
		end = word + strcspn(word, BLANKS);
	}
	*at = *end ? end + 1 : end;
	*end = 0;
	return word;
}

/* Parses one line and checks its syntax. Returns NULL if the line has no command. */
static struct line *parse_line(char *text)
{
	struct line line = { .number = output.line }, *copy;
	int count = 0;

	while ((line.words[count] = next_word(&text)))
		if (count++ == MAX_WORDS)
			reject(NULL, line.words[MAX_WORDS], "at most %d words", MAX_WORDS);
	if (!count)
		return NULL;

	copy = allocate(sizeof(*copy));
	*copy = line;
	copy->about = (struct args){ .words = copy->words, .only_check = true };
	run_command(&copy->about);
	return copy;
}

static struct line *parse(char *content)
{
	struct line *first = NULL, **last = &first;
	char *text;

	output.line = 0;
	while ((text = next_line(&content))) {
		*last = parse_line(text);
		if (*last)
			last = &(*last)->next;
	}
	return first;
}

static bool adds(const struct line *line)
{
	return line->about.netdev || line->about.adds_node || line->about.topology;
}

/* Returns the line before @user that adds the node or device named in @place, or NULL. */
static struct line *adder_of(struct line *line, const struct line *user, const char *place)
{
	for (; place && line != user; line = line->next)
		if (adds(line) && line->about.device &&
		    !strcmp(node_name(place), line->about.device))
			return line;
	return NULL;
}

/*
 * Returns the line before @user that creates @place: the one from adder_of(), or else the last
 * "fabric up", because a fabric may contain any name. Returns NULL if there is neither.
 */
static struct line *source_of(struct line *lines, const struct line *user, const char *place)
{
	struct line *fabric = NULL;

	for (struct line *line = lines; line != user; line = line->next)
		if (line->about.topology)
			fabric = line;
	return adder_of(lines, user, place) ?: fabric;
}

static void check_place(struct line *lines, const struct line *line, const char *place, bool watch)
{
	if (place && !source_of(lines, line, place) && (watch || !exists(node_name(place))))
		reject(&line->about, place, "a device that %san earlier line adds",
		       watch ? "" : "exists, or that ");
}

static void check_names(struct line *lines, const struct line *line, bool watch)
{
	const struct args *about = &line->about;

	if (watch && !about->changes)
		reject(about, line->words[0], "a command that changes something, with -watch");

	if (!adds(line))
		check_place(lines, line, about->device, watch);
	else if (adder_of(lines, line, about->device))
		reject(about, about->device, "a device that no earlier line adds");
	else if (about->netdev && !watch && !if_nametoindex(about->netdev))
		reject(about, about->netdev, "an interface that exists; -watch waits for one");
	check_place(lines, line, about->peer, watch);

	if (watch && !adds(line) && !source_of(lines, line, about->device))
		reject(about, line->words[0], "\"fabric up\" in an earlier line, with -watch");
}

static void check_file(const char *path)
{
	struct topology topology;

	read_topology(&topology, path);
	free_topology(&topology);
}

static void turn_to(const struct line *line)
{
	output.line = line->number;
	if (before_batch_line)
		before_batch_line(line->about.device);
}

static int run_line(struct line *line)
{
	struct args args = { .words = line->words };

	turn_to(line);
	return run_command(&args);
}

static int run_lines(struct line *line)
{
	for (; line; line = line->next)
		if (run_line(line))
			return FAILED;
	return OK;
}

/*
 * Runs @line if a device that it refers to is being set up in this pass. A line that names two
 * nodes, such as "cable add", runs once both have been added.
 */
static void run_if_due(struct line *lines, struct line *line)
{
	struct line *first = adds(line) ? line : source_of(lines, line, line->about.device);
	struct line *second = line->about.peer ? source_of(lines, line, line->about.peer) : first;

	if (!first->due && !second->due)
		return;
	if (adds(line)) {
		line->added = !run_line(line);
		line->due = line->added;
	} else if (first->added && second->added && run_line(line)) {
		first->due = false;
		second->due = false;
	}
}

/*
 * Returns the ifindex of the interface that @line needs, or 0 if it does not exist yet. A virtual
 * port needs its parent's interface. A switch needs none, and gets the constant 1.
 */
static unsigned int interface_of(struct line *lines, const struct line *line)
{
	if (line->about.peer)
		return source_of(lines, line, line->about.peer)->ifindex;
	return line->about.netdev ? if_nametoindex(line->about.netdev) : 1;
}

/* Sets up the devices whose interfaces have appeared. Returns true if a retry is needed soon. */
static bool set_up_devices(struct line *lines)
{
	bool again = false;
	struct line *line;

	for (line = lines; line; line = line->next) {
		unsigned int ifindex = adds(line) ? interface_of(lines, line) : 0;

		if (ifindex != line->ifindex) {
			line->attempts = ifindex ? ATTEMPTS : 0;
			line->added = false;
		}
		line->ifindex = ifindex;
		line->due = line->attempts;
	}

	for (line = lines; line; line = line->next)
		run_if_due(lines, line);

	for (line = lines; line; line = line->next) {
		line->attempts = line->attempts && !line->due ? line->attempts - 1 : 0;
		again |= line->attempts;
	}
	return again;
}

/* Reports readiness to systemd, using the protocol of sd_notify(3). */
static void tell_systemd(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *path = getenv("NOTIFY_SOCKET") ?: "";
	size_t len = strlen(path);
	int fd;

	if (!len || len > sizeof(address.sun_path))
		return;

	memcpy(address.sun_path, path, len);
	if (*path == '@')
		address.sun_path[0] = 0;
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	sendto(fd, "READY=1", 7, 0, (struct sockaddr *)&address,
	       offsetof(struct sockaddr_un, sun_path) + len);
	close(fd);
}

static int watch_interfaces(struct line *lines)
{
	struct channel channel;
	bool again;

	if (channel_open(&channel, NETLINK_ROUTE, RTMGRP_LINK))
		return complain("%s", channel.cause);

	/*
	 * Use a sequence number that matches no notification. Their contents are ignored, because
	 * any link event triggers a rescan of all interfaces.
	 */
	channel.seq = UINT32_MAX;
	again = set_up_devices(lines);
	tell_systemd();
	for (;;) {
		listen_for(&channel, again ? SECOND : 3600 * SECOND);
		again = set_up_devices(lines);
	}
}

int run_batch(const char *file, bool watch)
{
	char *content = read_text(file, MAX_MIB);
	struct line *lines, *line;
	int status;

	if (!content)
		return BAD_USAGE;

	output.file = file;
	lines = parse(content);
	for (line = lines; line; line = line->next) {
		turn_to(line);
		check_names(lines, line, watch);
		if (line->about.topology)
			check_file(line->about.topology);
	}

	output.line = 0;
	status = watch ? watch_interfaces(lines) : run_lines(lines);
	output.line = 0;
	for (; lines; lines = line) {
		line = lines->next;
		free(lines);
	}
	free(content);
	return status;
}
