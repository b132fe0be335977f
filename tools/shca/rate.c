// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "args.h"
#include "netlink.h"

#define UNCHANGED	UINT64_MAX

static uint64_t take_rate(struct args *args)
{
	static const char * const units[] = { "kbit", "mbit", "gbit" };
	static const double scales[] = { 1e3, 1e6, 1e9 };
	const char *word = *args->words, *unit = word ? word + strspn(word, "0123456789.") : "";
	int index = find_name(unit, units, ARRAY_SIZE(units));
	double value;

	if (take_word(args, "none"))
		return 0;
	if (index < 0 || !parse_decimal(word, scales[index], &value) || value < SHCA_LOWEST_RATE ||
	    value >= SHCA_HIGHEST_RATE + 1.0)
		reject(args, word, "none, or a rate from %s to %s, in kbit, mbit or gbit",
		       bit_rate(SHCA_LOWEST_RATE), bit_rate(SHCA_HIGHEST_RATE));
	args->words++;
	return value;
}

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

/* In the terms that "rate set" takes. */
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
