// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "lib/args.h"
#include "lib/netlink.h"

int rate_set(struct args *args)
{
	uint64_t limit = UNCHANGED, min = UNCHANGED;
	struct nlmsghdr *request;
	uint32_t qpn = 0;
	int class = -1;
	bool whole;

	take_device(args);
	if (take_word(args, "qp"))
		qpn = take_qpn(args);
	else if (take_word(args, "class"))
		class = take_number(args, "a traffic class", 0, UINT8_MAX);
	whole = !qpn && class < 0;

	do {
		const char *word = *args->words;

		if (take_word(args, "limit"))
			limit = take_rate(args);
		else if (!whole && take_word(args, "min"))
			min = take_rate(args);
		else
			reject(args, word, !whole ? "limit or min" :
					   "limit; or first qp or class, which also take min");
		if (limit && min != UNCHANGED && min > limit)
			reject(args, args->words[-1], "a minimum that is not above the limit");
	} while (*args->words);
	args->changes = true;
	if (args->only_check)
		return OK;

	request = prepare(SHCA_CMD_RATE_SET, args->device);
	if (qpn)
		mnl_attr_put_u32(request, SHCA_A_QPN, qpn);
	if (class >= 0)
		mnl_attr_put_u8(request, SHCA_A_CLASS, class);
	if (limit != UNCHANGED)
		mnl_attr_put_u64(request, SHCA_A_RATE_LIMIT, limit);
	if (min != UNCHANGED)
		mnl_attr_put_u64(request, SHCA_A_RATE_MIN, min);
	return submit();
}

/* Prints a rate setting in the syntax of "rate set". */
static void print_rate(json_object *rate)
{
	printf("%s:", colored(CYAN, text(rate, "dev")));
	if (has(rate, "qpn"))
		printf(" qp %llu", number(rate, "qpn"));
	if (has(rate, "class"))
		printf(" class %llu", number(rate, "class"));
	if (has(rate, "limit_bps"))
		printf(" limit %s", bit_rate(number(rate, "limit_bps")));
	if (has(rate, "min_bps"))
		printf(" min %s", bit_rate(number(rate, "min_bps")));
	printf("\n");
}

int rate_show(struct args *args)
{
	while (*args->words)
		take_device_once(args, "nothing more");
	if (args->only_check)
		return OK;

	return print_list(dump(SHCA_CMD_RATE_GET, args->device), print_rate);
}
