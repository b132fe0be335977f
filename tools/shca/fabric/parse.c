// SPDX-License-Identifier: GPL-2.0
/*
 * Parser for topology files. The output of ibnetdiscover is also a valid ibsim net file, with
 * descriptions, LIDs and link rates in comments of a fixed form. Other comments are ignored.
 */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/decode.h"
#include "lib/file.h"
#include "fabric/topology.h"

#define HEX_DIGITS	"0123456789abcdefABCDEF"
#define FIRST_MLID	0xc000
#define MAX_ID		255

static const struct kind {
	const char *word, *guid_word;
	enum shca_node_kind kind;
} kinds[] = {
	{ "Switch", "switchguid", SHCA_NODE_SWITCH },
	{ "Ca", "caguid", SHCA_NODE_HOST },
	{ "Hca", "hcaguids", SHCA_NODE_HOST },
	{ "Rt", "rtguid", SHCA_NODE_ROUTER },
};

/* GUID allocator for one kind of node. Like ibsim, it counts up from the last GUID in the file. */
struct guids {
	uint64_t base, next;
	bool given;			/* the file set a GUID for the next node */
};

/* Bit masks of supported link widths, speeds and extended speeds, in ibsim's encoding. */
struct masks {
	uint64_t widths, speeds, extended;
};

struct parser {
	struct topology *topology;
	char *at;
	struct node *node;		/* the node that port lines belong to */
	struct guids guids[SHCA_NODE_ROUTER + 1];
	uint64_t system_guid, port0_guid;
	struct masks usual;
};

static char *rest(struct parser *parser)
{
	parser->at += strspn(parser->at, BLANKS);
	return parser->at;
}

static noreturn void refuse_rest(struct parser *parser, const char *what)
{
	if (!*rest(parser))
		refuse(output.line, "the line ends early, expected %s", what);
	refuse(output.line, "found \"%s\", expected %s", printable(format("%.40s", parser->at)),
	       what);
}

static bool skip(struct parser *parser, char sign)
{
	if (*rest(parser) != sign)
		return false;

	parser->at++;
	return true;
}

static void expect(struct parser *parser, char sign)
{
	if (!skip(parser, sign))
		refuse_rest(parser, format("%c", sign));
}

static bool skip_word(struct parser *parser, const char *word)
{
	size_t len = strlen(word);

	if (strncasecmp(rest(parser), word, len) || isalpha((unsigned char)parser->at[len]))
		return false;

	parser->at += len;
	return true;
}

static bool at_end(struct parser *parser)
{
	return !*rest(parser) || *parser->at == '#';
}

/* Parses a number in @base, or in hexadecimal after 0x. Returns false if there is none. */
static bool scan_number(struct parser *parser, int base, uint64_t *value)
{
	char *end;

	if (!isxdigit((unsigned char)*rest(parser)))
		return false;

	errno = 0;
	*value = strtoull(parser->at, &end, strncasecmp(parser->at, "0x", 2) ? base : 16);
	if (errno || end == parser->at)
		return false;

	parser->at = end;
	return true;
}

static uint64_t take_in_range(struct parser *parser, const char *what, uint64_t min, uint64_t max)
{
	char *start = parser->at;
	uint64_t value;

	if (scan_number(parser, 10, &value) && value >= min && value <= max)
		return value;

	parser->at = start;
	refuse_rest(parser, format("%s from %ju to %ju", what, (uintmax_t)min, (uintmax_t)max));
}

static uint64_t take_guid(struct parser *parser, int base)
{
	uint64_t guid;

	if (!scan_number(parser, base, &guid))
		refuse_rest(parser, "a GUID of up to 16 hex digits");
	return guid;
}

/* Parses an optional port GUID in parentheses. Returns 0 if there is none. */
static uint64_t take_port_guid(struct parser *parser)
{
	uint64_t guid;

	if (!skip(parser, '('))
		return 0;

	guid = take_guid(parser, 16);
	expect(parser, ')');
	return guid;
}

/* Returns true if a node ID is derived from its GUID, such as "H-0002c9030001a2b0". */
static bool is_made_of_guid(const char *id)
{
	return strlen(id) == 18 && strchr("SHRshr", *id) && id[1] == '-' &&
	       strspn(id + 2, HEX_DIGITS) == 16;
}

static const char *take_id(struct parser *parser)
{
	char *id, *end;

	if (!skip(parser, '"'))
		refuse_rest(parser, "a node's name in quotes");

	id = parser->at;
	end = strchr(id, '"');
	if (!end)
		refuse(output.line, "the name has no closing quote");
	if (end == id || end - id > MAX_ID)
		refuse(output.line, "a name has 1 to %d bytes", MAX_ID);

	*end = 0;
	parser->at = end + 1;
	if (is_made_of_guid(id))
		for (char *at = id; *at; at++)
			*at = at == id ? toupper(*at) : tolower(*at);
	return id;
}

/*
 * Parses a quoted node description, or returns NULL. A description may itself contain quotes, so it
 * ends at the first quote that is followed by valid ibnetdiscover syntax.
 */
static const char *take_description(struct parser *parser)
{
	char *start = rest(parser) + 1;

	if (*parser->at != '"')
		return NULL;

	for (char *end = strchr(start, '"'); end; end = strchr(end + 1, '"')) {
		struct parser after = { .at = end + 1 };

		if (at_end(&after) || skip(&after, '(') || skip_word(&after, "lid") ||
		    skip_word(&after, "base") || skip_word(&after, "enhanced")) {
			*end = 0;
			parser->at = end + 1;
			return start;
		}
	}
	return NULL;
}

/* Parses "lid N [lmc M]". Returns the LID, or 0 if it is absent or not a unicast LID. */
static uint16_t take_lid(struct parser *parser)
{
	uint64_t lid = 0, lmc;

	if (skip_word(parser, "lid") && scan_number(parser, 10, &lid) && skip_word(parser, "lmc"))
		scan_number(parser, 10, &lmc);
	return lid < FIRST_MLID ? lid : 0;
}

/*
 * Parses a link width and speed such as "4xHDR". FDR10 is a vendor-specific speed that PortInfo
 * reports as QDR.
 */
static void take_link(struct parser *parser, struct abilities *link)
{
	const char *speed;
	uint64_t lanes;

	if (!scan_number(parser, 10, &lanes) || !(skip(parser, 'x') || skip(parser, 'X')))
		return;
	if (lanes >= ARRAY_SIZE(width_names) || !width_names[lanes])
		refuse(output.line, "a link has 1, 2, 4, 8 or 12 lanes, not %ju", (uintmax_t)lanes);

	speed = rest(parser);
	speed = format("%.*s", (int)strcspn(speed, BLANKS "#"), speed);
	link->width = lanes;
	link->speed = !strcasecmp(speed, "FDR10") ? SHCA_QDR :
		      find_name(speed, speed_names, ARRAY_SIZE(speed_names));
}

static struct abilities best_of(const struct masks *masks)
{
	static const uint8_t lanes_and_bits[][2] = {
		{ 1, 0x01 }, { 2, 0x10 }, { 4, 0x02 }, { 8, 0x04 }, { 12, 0x08 },
	};
	struct abilities best = NO_ABILITIES;

	for (size_t i = 0; i < ARRAY_SIZE(lanes_and_bits); i++)
		if (masks->widths & lanes_and_bits[i][1])
			best.width = lanes_and_bits[i][0];
	for (int speed = SHCA_SDR; speed <= SHCA_NDR; speed++)
		if ((masks->extended << SHCA_FDR | masks->speeds) >> speed & 1)
			best.speed = speed;
	return best;
}

/*
 * Parses one KEYWORD=MASK setting, or returns false. @words are the keywords for widths, speeds and
 * extended speeds, in that order.
 */
static bool take_mask(struct parser *parser, const char * const words[3], struct masks *masks)
{
	int which = 0;

	while (which < 3 && !skip_word(parser, words[which]))
		which++;
	if (which == 3)
		return false;

	expect(parser, '=');
	if (which == 0)
		masks->widths = take_in_range(parser, "a set of widths", 1, 31);
	else if (which == 1)
		masks->speeds = take_in_range(parser, "a set of speeds", 0, 7) ?: 1 << SHCA_QDR;
	else
		masks->extended = take_in_range(parser, "a set of extended speeds", 0, 15);
	return true;
}

/*
 * Parses a port number after its "[". An "[ext N]" may follow, which is the port's number on the
 * front of a chassis, and is ignored.
 */
static uint8_t take_port_number(struct parser *parser, uint8_t max)
{
	uint8_t num = take_in_range(parser, "a port", 1, max);

	expect(parser, ']');
	if (skip(parser, '[')) {
		if (!skip_word(parser, "ext"))
			refuse_rest(parser, "ext");
		take_in_range(parser, "a number", 0, UINT16_MAX);
		expect(parser, ']');
	}
	return num;
}

static void parse_port(struct parser *parser)
{
	static const char * const options[] = { "w", "s", "e" };
	struct masks masks = {};
	struct port *port;

	if (!parser->node)
		refuse(output.line, "a port comes before the first node");

	port = &parser->node->ports[take_port_number(parser, parser->node->num_ports)];
	if (port->line)
		refuse(output.line, "that port is listed in line %u already", port->line);

	port->line = output.line;
	port->guid = take_port_guid(parser);
	port->peer_id = take_id(parser);
	port->peer_port = skip(parser, '[') ? take_port_number(parser, SHCA_MAX_PORTS) : 1;
	take_port_guid(parser);
	while (!at_end(parser))
		if (!take_mask(parser, options, &masks))
			refuse_rest(parser, "w=, s=, e= or a comment");

	port->link = best_of(&masks);
	if (!skip(parser, '#'))
		return;

	port->lid = take_lid(parser);
	if (take_description(parser)) {
		take_lid(parser);
		take_link(parser, &port->link);
	}
}

static void give_guids(struct parser *parser, struct node *node)
{
	struct guids *guids = &parser->guids[node->kind];

	if (!guids->given && is_made_of_guid(node->id)) {
		node->guid = strtoull(node->id + 2, NULL, 16);
	} else {
		node->guid = guids->next;
		guids->next += node->kind == SHCA_NODE_SWITCH ? 1 : node->num_ports + 1;
	}
	if (!node->guid)
		refuse(output.line, "its GUID is 0");

	node->system_guid = parser->system_guid;
	node->ports[0].guid = parser->port0_guid;
	guids->given = false;
	parser->system_guid = 0;
	parser->port0_guid = 0;
}

static void parse_node_comment(struct parser *parser, struct node *node)
{
	uint64_t zero;

	node->description = take_description(parser);
	if (!node->description)
		return;
	if (strlen(node->description) > SHCA_MAX_DESCRIPTION)
		refuse(output.line, "a description has at most %d bytes", SHCA_MAX_DESCRIPTION);

	if ((skip_word(parser, "base") || skip_word(parser, "enhanced")) &&
	    skip_word(parser, "port") && scan_number(parser, 10, &zero))
		node->ports[0].lid = take_lid(parser);
}

static void parse_node(struct parser *parser, enum shca_node_kind kind)
{
	uint8_t num_ports = take_in_range(parser, "a number of ports", 1, SHCA_MAX_PORTS);
	struct topology *topology = parser->topology;
	const struct node *first;
	struct node *node;

	topology->num_ports += num_ports;
	if (++topology->num_nodes > MAX_NODES || topology->num_ports > MAX_ALL_PORTS)
		refuse(output.line, "a fabric has at most %d nodes and %d ports", MAX_NODES,
		       MAX_ALL_PORTS);

	node = allocate(sizeof(*node) + (num_ports + 1) * sizeof(*node->ports));
	*(parser->node ? &parser->node->next : &topology->nodes) = node;
	parser->node = node;
	node->kind = kind;
	node->line = output.line;
	node->num_ports = num_ports;
	node->usual = best_of(&parser->usual);
	node->id = take_id(parser);
	first = claim(topology->by_id, node->id, node);
	if (first != node)
		refuse(output.line, "line %u has a node \"%s\" already", first->line,
		       printable(node->id));

	give_guids(parser, node);
	if (!at_end(parser))
		refuse_rest(parser, "a comment or the end of the line");
	if (skip(parser, '#'))
		parse_node_comment(parser, node);
}

static void parse_guids(struct parser *parser, struct guids *guids)
{
	if (skip(parser, '+')) {
		guids->next = guids->base + take_guid(parser, 10);
	} else {
		expect(parser, '=');
		guids->base = take_guid(parser, 10);
		guids->next = guids->base;
	}
	guids->given = true;
	parser->port0_guid = take_port_guid(parser);
}

static bool parse_setting(struct parser *parser)
{
	static const char * const defaults[] = { "width", "speed", "extspeed" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (skip_word(parser, kinds[i].guid_word)) {
			parse_guids(parser, &parser->guids[kinds[i].kind]);
			return true;
		}
	}

	if (skip_word(parser, "sysimgguid")) {
		expect(parser, '=');
		parser->system_guid = take_guid(parser, 10);
	} else if (skip_word(parser, "vendid") || skip_word(parser, "devid")) {
		expect(parser, '=');
		take_in_range(parser, "an ID", 0, 0xffffff);
	} else {
		return take_mask(parser, defaults, &parser->usual);
	}
	return true;
}

static void parse_line(struct parser *parser)
{
	/* Skip blank lines, comments and the headings of "ibnetdiscover --grouping". */
	if (at_end(parser) || skip_word(parser, "Chassis") || skip_word(parser, "Non-Chassis") ||
	    skip_word(parser, "Hostname"))
		return;

	if (skip(parser, '[')) {
		parse_port(parser);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (skip_word(parser, kinds[i].word)) {
			parse_node(parser, kinds[i].kind);
			return;
		}
	}

	if (skip(parser, '@') || skip_word(parser, "include") || skip_word(parser, "module") ||
	    skip_word(parser, "do"))
		refuse(output.line, "ibsim's include, module, do and aliases are not supported: %s",
		       "load the file in ibsim, and use what ibnetdiscover prints there");
	if (!parse_setting(parser))
		refuse_rest(parser, "Switch, Ca, Hca, Rt, a port in [] or a setting");
	if (!at_end(parser))
		refuse_rest(parser, "a comment or the end of the line");
}

void parse_topology(struct topology *topology, char *text)
{
	/*
	 * The default GUIDs, width and speed are ibsim's, so that a configuration written for ibsim
	 * still applies.
	 */
	struct parser parser = {
		.topology = topology,
		.guids[SHCA_NODE_HOST] = { 0x100000, 0x100000 },
		.guids[SHCA_NODE_SWITCH] = { 0x200000, 0x200000 },
		.guids[SHCA_NODE_ROUTER] = { 0x300000, 0x300000 },
		.usual = { .widths = 0x02, .speeds = 1 << SHCA_SDR },
	};

	*topology = (struct topology){ .text = text, .by_id = json_object_new_object() };
	output.line = 0;
	while ((parser.at = next_line(&text)))
		parse_line(&parser);
	if (!topology->nodes)
		refuse(output.line ?: 1, "the file has no node");
}
