// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

struct ibv_device *devices[2];
union ibv_gid gids[2];
uint16_t lids[2];
bool has_flush;
static char step[128];

void describe(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(step, sizeof(step), format, arguments);
	va_end(arguments);
}

void check(bool holds, const char *text, const char *file, int line)
{
	if (holds)
		return;
	printf("# %s:%d: not true: %s (errno %d) %s\n", file, line, text, errno, step);
	exit(1);
}

void check_equal(long long value, long long expected, const char *text, const char *file, int line)
{
	if (value == expected)
		return;
	printf("# %s:%d: %s is %lld, expected %lld %s\n", file, line, text, value, expected, step);
	exit(1);
}

static struct ibv_device *find_device(struct ibv_device **list, const char *name)
{
	for (; list && *list; list++)
		if (!strcmp(ibv_get_device_name(*list), name))
			return *list;
	errx(2, "no device is named %s", name);
}

static uint16_t lid_of(struct ibv_device *device)
{
	struct ibv_context *context = ibv_open_device(device);
	struct ibv_port_attr port;

	if (!context || ibv_query_port(context, 1, &port))
		err(2, "cannot query %s", ibv_get_device_name(device));
	ibv_close_device(context);
	return port.lid;
}

union ibv_gid parse_gid(const char *address)
{
	union ibv_gid gid = { .raw = { [10] = 0xff, 0xff } };

	if (!inet_pton(AF_INET, address, &gid.raw[12]) && !inet_pton(AF_INET6, address, gid.raw))
		errx(2, "%s is not an IP address", address);
	return gid;
}

void find_devices(char **words)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	for (int side = 0; side < 2; side++) {
		devices[side] = find_device(list, words[2 * side]);
		gids[side] = parse_gid(words[2 * side + 1]);
		lids[side] = lid_of(devices[side]);
	}
	if (getenv("ROUTERS") && sscanf(getenv("ROUTERS"), "%hu %hu", &lids[1], &lids[0]) != 2)
		errx(2, "ROUTERS needs two LIDs");
	has_flush = !getenv("NO_FLUSH");
}
