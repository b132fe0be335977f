// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/args.h"
#include "lib/decode.h"

#define NUM_OPERATIONS	32

/*
 * Names for groups of BTH opcodes. In the matching entry of opcode_sets[], bit N stands for the
 * opcodes whose low five bits are N.
 */
static const char * const opcode_names[] = {
	"send", "write", "read", "read-response", "ack", "atomic", "atomic-ack", "flush",
	"atomic-write", "verify",
};

static const uint32_t opcode_sets[] = {
	0xc0003f, 0xfc0, 1 << 0x0c, 0x1e000, 1 << 0x11, 3 << 0x13, 1 << 0x12, 1 << 0x1c, 1 << 0x1d,
	1U << 0x1f,
};

#define NUM_NAMES	ARRAY_SIZE(opcode_names)

/* A parsed "fault add". Options left at 0 (-1 for the seed) get the kernel's default. */
struct fault {
	enum shca_injection kind;
	uint8_t code;			/* NAK code or completion status */
	uint32_t delay;
	uint8_t directions;
	uint32_t qpn, operations, share, every;
	uint64_t count;
	int64_t seed;
};

static uint32_t take_operations(struct args *args)
{
	char *rest = strdupa(take(args, "opcodes, with commas between them")), *item;
	uint32_t operations = 0;

	while ((item = strsep(&rest, ","))) {
		struct args one = { .words = (char *[]){ item, NULL } };

		if (isdigit((unsigned char)*item))
			operations |= 1U << take_number(&one, "an opcode", 0, NUM_OPERATIONS - 1);
		else
			operations |= opcode_sets[take_choice(&one, opcode_names, NUM_NAMES)];
	}
	return operations;
}

static uint32_t take_share(struct args *args)
{
	const char *word = *args->words++, *unit;
	double share;

	unit = parse_decimal(word, SHCA_SHARE_ALL / 100, &share);
	if (!unit || strcmp(unit, "%") || share < 1 || share >= SHCA_SHARE_ALL + 1.0)
		reject(args, word, "a share above 0%% and up to 100%%, such as 0.5%%");
	return share;
}

static void take_selector(struct args *args, struct fault *fault)
{
	bool directed = fault->kind != SHCA_INJECT_RNR && fault->kind != SHCA_INJECT_NAK;
	const char *word = *args->words;

	if (isdigit((unsigned char)*word) || *word == '.')
		fault->share = take_share(args);
	else if (take_word(args, "every"))
		fault->every = take_number(args, "a number", 1, UINT32_MAX);
	else if (directed && take_word(args, "dir"))
		fault->directions = take_choice(args, direction_names, ARRAY_SIZE(direction_names));
	else if (take_word(args, "qp"))
		fault->qpn = take_qpn(args);
	else if (take_word(args, "opcode"))
		fault->operations = take_operations(args);
	else if (take_word(args, "count"))
		fault->count = take_number(args, "a count", 1, INT64_MAX);
	else if (take_word(args, "seed"))
		fault->seed = take_number(args, "a seed", 0, UINT32_MAX);
	else
		reject(args, word, "a percentage, every, %sqp, opcode, count or seed",
		       directed ? "dir, " : "");

	if (fault->share && fault->every)
		reject(args, word, "either a percentage or every, not both");
}

static void take_fault(struct args *args, struct fault *fault)
{
	fault->kind = take_choice(args, fault_names, ARRAY_SIZE(fault_names));

	switch (fault->kind) {
	case SHCA_INJECT_DELAY:
		fault->delay = take_time(args, MICROSECOND, SHCA_MAX_DELAY * MICROSECOND) /
			       MICROSECOND;
		break;
	case SHCA_INJECT_NAK:
		fault->code = take_choice(args, nak_names, ARRAY_SIZE(nak_names));
		break;
	case SHCA_INJECT_COMPLETION:
		if (*args->words && !strncasecmp(*args->words, "IBV_WC_", 7))
			*args->words += 7;
		fault->code = take_choice(args, status_names, ARRAY_SIZE(status_names));
		break;
	case SHCA_INJECT_QP_FATAL:
	case SHCA_INJECT_CQ_OVERRUN:
		if (take_word(args, "qp"))
			fault->qpn = take_qpn(args);
		finish(args, fault->qpn ? "nothing more" : "qp, or nothing more");
		break;
	case SHCA_INJECT_PORT_DOWN:
	case SHCA_INJECT_DEVICE_FATAL:
		finish(args, "nothing more");
		break;
	default:
		break;
	}

	while (*args->words)
		take_selector(args, fault);
}

static void put_if_set(struct nlmsghdr *request, uint16_t type, uint32_t value)
{
	if (value)
		mnl_attr_put_u32(request, type, value);
}

int fault_add(struct args *args)
{
	struct fault fault = { .seed = -1 };
	struct nlmsghdr *request;

	take_device(args);
	take_fault(args, &fault);
	args->changes = true;
	if (args->only_check)
		return OK;

	request = prepare(SHCA_CMD_FAULT_ADD, args->device);
	mnl_attr_put_u8(request, SHCA_A_KIND, fault.kind);
	if (fault.kind == SHCA_INJECT_NAK)
		mnl_attr_put_u8(request, SHCA_A_NAK, fault.code);
	if (fault.kind == SHCA_INJECT_COMPLETION)
		mnl_attr_put_u8(request, SHCA_A_STATUS, fault.code);
	if (fault.directions)
		mnl_attr_put_u8(request, SHCA_A_DIRECTIONS, fault.directions);
	if (fault.count)
		mnl_attr_put_u64(request, SHCA_A_LIMIT, fault.count);
	if (fault.seed >= 0)
		mnl_attr_put_u32(request, SHCA_A_SEED, fault.seed);
	put_if_set(request, SHCA_A_DELAY, fault.delay);
	put_if_set(request, SHCA_A_QPN, fault.qpn);
	put_if_set(request, SHCA_A_OPERATIONS, fault.operations);
	put_if_set(request, SHCA_A_SHARE, fault.share);
	put_if_set(request, SHCA_A_EVERY, fault.every);
	return submit();
}

int fault_clear(struct args *args)
{
	take_device(args);
	finish(args, "nothing more");
	args->changes = true;
	if (args->only_check)
		return OK;

	prepare(SHCA_CMD_FAULT_CLEAR, args->device);
	return submit();
}

static json_object *name_operations(uint32_t operations)
{
	json_object *names = json_object_new_array();

	for (size_t i = 0; i < ARRAY_SIZE(opcode_sets); i++) {
		if ((operations & opcode_sets[i]) == opcode_sets[i]) {
			json_object_array_add(names, json_object_new_string(opcode_names[i]));
			operations &= ~opcode_sets[i];
		}
	}
	for (int i = 0; i < NUM_OPERATIONS; i++)
		if (operations & 1U << i)
			json_object_array_add(names, json_object_new_string(format("0x%02x", i)));
	return names;
}

/* Converts a fault's "share" and "operations" to the percentage and opcodes of "fault add". */
static void translate(json_object *fault)
{
	double percent = 100.0 * number(fault, "share") / SHCA_SHARE_ALL;
	char *digits = (char *)format("%.7f", percent), *end = digits + strlen(digits);

	while (end[-1] == '0')
		*--end = 0;
	if (end[-1] == '.')
		end[-1] = 0;

	if (has(fault, "share"))
		json_object_object_add(fault, "percent", json_object_new_double_s(percent, digits));
	if (has(fault, "operations"))
		json_object_object_add(fault, "opcodes",
				       name_operations(number(fault, "operations")));
	json_object_object_del(fault, "share");
	json_object_object_del(fault, "operations");
}

static void print_if_set(json_object *fault, const char *key, const char *form)
{
	if (has(fault, key))
		printf(form, text(fault, key));
}

static void print_fault(json_object *fault)
{
	json_object *opcode;

	printf("%s: %s", colored(CYAN, text(fault, "dev")), colored(RED, text(fault, "fault")));
	print_if_set(fault, "delay_us", " %sus");
	print_if_set(fault, "nak", " %s");
	print_if_set(fault, "status", " %s");
	print_if_set(fault, "percent", " %s%%");
	print_if_set(fault, "every", " every %s");
	print_if_set(fault, "dir", " dir %s");
	print_if_set(fault, "qpn", " qp %s");
	for_each(opcode, member(fault, "opcodes"))
		printf("%s%s", opcode_index ? "," : " opcode ", json_object_get_string(opcode));
	print_if_set(fault, "count", " count %s");
	print_if_set(fault, "seed", " seed %s");
	print_if_set(fault, "hits", " # hits %s\n");
}

int fault_show(struct args *args)
{
	json_object *faults, *fault;

	while (*args->words)
		take_device_once(args, "nothing more");
	if (args->only_check)
		return OK;

	faults = dump(SHCA_CMD_FAULT_GET, args->device);
	for_each(fault, faults)
		translate(fault);
	return print_list(faults, print_fault);
}
