// SPDX-License-Identifier: GPL-2.0
#include <linux/jhash.h>

#include "diag/delay.h"
#include "diag/inject.h"
#include "wire/aeth.h"

#define REFUSALS	(BIT(SHCA_INJECT_RNR) | BIT(SHCA_INJECT_NAK))
#define HOLDS_BACK	(BIT(SHCA_INJECT_REORDER) | BIT(SHCA_INJECT_DELAY))
#define LOSES		(BIT(SHCA_INJECT_DROP) | BIT(SHCA_INJECT_PORT_DOWN))
#define PACKET_FAULTS	(HOLDS_BACK | LOSES | BIT(SHCA_INJECT_CORRUPT) | BIT(SHCA_INJECT_DUPLICATE))

struct shca_injector {
	struct shca_filter filter;
	spinlock_t lock;	/* guards the rules; taken with bottom halves off */
	u32 num_rules;
	struct shca_rule rules[SHCA_MAX_RULES];
	struct shca_delay_queue delayed;
};

/* Serialises the changes to the injector of any port. */
static DEFINE_MUTEX(injectors_lock);

static struct shca_injector *shca_injector_of(struct shca_port *port)
{
	struct shca_filter *filter;

	filter = rcu_dereference_check(port->diag.filter, lockdep_is_held(&injectors_lock));
	return filter ? container_of(filter, struct shca_injector, filter) : NULL;
}

/* The packet or WQE that rules are matched against. */
struct subject {
	enum shca_direction direction;
	u32 qpn;
	int opcode;		/* -1 for a WQE that sends no packet */
};

static bool shca_inject_rule_applies(const struct shca_rule *rule, const struct subject *subject)
{
	u32 operation = subject->opcode < 0 ? U32_MAX :
					      BIT(shca_opcode_operation(subject->opcode));

	return (rule->directions & BIT(subject->direction)) &&
	       (!rule->qpn || rule->qpn == subject->qpn) &&
	       (rule->operations & operation) == operation &&
	       (!rule->limit || rule->hits < rule->limit);
}

static bool shca_inject_rule_selects(struct shca_rule *rule, enum shca_direction direction)
{
	u64 n = ++rule->seen[direction];

	if (rule->every)
		return !do_div(n, rule->every);
	return reciprocal_scale(jhash_3words(n, n >> 32, direction, rule->seed), SHCA_SHARE_ALL) <
	       rule->share;
}

static const enum shca_stat counters[] = {
	[SHCA_INJECT_DROP] = SHCA_INJECTED_DROPS,
	[SHCA_INJECT_CORRUPT] = SHCA_INJECTED_CORRUPTIONS,
	[SHCA_INJECT_DUPLICATE] = SHCA_INJECTED_DUPLICATES,
	[SHCA_INJECT_REORDER] = SHCA_INJECTED_REORDERINGS,
	[SHCA_INJECT_DELAY] = SHCA_INJECTED_DELAYS,
	[SHCA_INJECT_RNR ... SHCA_INJECT_COMPLETION] = SHCA_INJECTED_ERRORS,
	[SHCA_INJECT_PORT_DOWN] = SHCA_INJECTED_DROPS,
};

struct verdict {
	u32 kinds;		/* a bit for each kind of fault to inject */
	/* The highest delay, NAK code or status among the rules that fired. */
	u32 value;
	u64 matched;	/* a bit for each rule whose filter matched */
	u64 fired;	/* a bit for each rule that fired */
};

static struct verdict shca_inject_match_rules(struct shca_injector *injector, u32 kinds,
					      const struct subject *subject)
{
	struct verdict verdict = {};

	if (!injector)
		return verdict;

	spin_lock(&injector->lock);
	for (u32 i = 0; i < injector->num_rules; i++) {
		struct shca_rule *rule = &injector->rules[i];

		if (!(kinds & BIT(rule->kind)) || !shca_inject_rule_applies(rule, subject))
			continue;
		verdict.matched |= BIT_ULL(i);
		if (!shca_inject_rule_selects(rule, subject->direction))
			continue;

		rule->hits++;
		shca_count(injector->delayed.port, counters[rule->kind], 1);
		verdict.fired |= BIT_ULL(i);
		verdict.kinds |= BIT(rule->kind);
		verdict.value = max(verdict.value, rule->value);
	}
	spin_unlock(&injector->lock);
	return verdict;
}

/*
 * Undoes the rules' counts for a packet that could not be sent, delivered or queued, so that the
 * packet gets the same faults if it is offered again.
 */
static void shca_inject_undo(struct shca_injector *injector, const struct verdict *verdict,
			     enum shca_direction direction)
{
	spin_lock(&injector->lock);
	for (u32 i = 0; i < injector->num_rules; i++) {
		struct shca_rule *rule = &injector->rules[i];

		rule->seen[direction] -= verdict->matched >> i & 1;
		if (verdict->fired & BIT_ULL(i)) {
			rule->hits--;
			this_cpu_dec(injector->delayed.port->stats->value[counters[rule->kind]]);
		}
	}
	spin_unlock(&injector->lock);
}

u8 shca_inject_refusal(struct shca_port *port, u32 qpn, u8 opcode)
{
	const struct subject request = { SHCA_RX, qpn, opcode };
	struct verdict verdict = shca_inject_match_rules(shca_injector_of(port), REFUSALS,
							 &request);

	if (verdict.kinds & BIT(SHCA_INJECT_NAK))
		return SHCA_NAK | verdict.value;
	return verdict.kinds ? SHCA_RNR_NAK : 0;
}

enum ib_wc_status shca_inject_status(struct shca_port *port, enum shca_direction direction, u32 qpn,
				     int opcode)
{
	const struct subject request = { direction, qpn, opcode };

	return shca_inject_match_rules(shca_injector_of(port), BIT(SHCA_INJECT_COMPLETION),
				       &request).value;
}

/* Where the packets of a burst go once they have passed the rules. */
struct destination {
	struct shca_port *port;
	struct shca_delay_queue *delayed;
	struct shca_path *path;
	const struct shca_av *av;
	enum shca_direction direction;
};

static int shca_inject_pass(const struct destination *dest, struct shca_burst *packet)
{
	int err;

	if (dest->av)
		err = dest->port->ops->transmit(dest->port, dest->path, dest->av, packet);
	else
		err = shca_port_deliver(dest->port, packet) ? 0 : -ENOBUFS;

	if (!err)
		shca_delay_passed(dest->delayed, dest->direction, 0);
	return err;
}

static int shca_inject_apply(const struct destination *dest, struct shca_burst *packet,
			     const struct verdict *verdict)
{
	u32 fired = verdict->kinds;
	struct shca_delay delay = {
		.av = dest->av,
		.ns = (u64)verdict->value * NSEC_PER_USEC,
		.copies = fired & BIT(SHCA_INJECT_DUPLICATE) ? 2 : 1,
		.yield = fired & BIT(SHCA_INJECT_REORDER),
	};
	struct shca_held *held;
	struct shca_view view;

	if (fired & LOSES)
		return 0;

	packet->corrupt |= !!(fired & BIT(SHCA_INJECT_CORRUPT));
	if (!(fired & HOLDS_BACK) && delay.copies == 1)
		return shca_inject_pass(dest, packet);

	held = shca_burst_hold(packet);
	if (!held)
		return -ENOBUFS;

	/*
	 * When a packet is only duplicated, the original goes at once and just the copy is queued.
	 */
	if (!(fired & HOLDS_BACK) && !shca_inject_pass(dest, shca_held_view(held, &view)))
		delay.copies--;
	shca_delay_packet(dest->delayed, held, &delay);
	return 0;
}

static int shca_inject_packets(struct shca_filter *filter, struct shca_path *path,
			       const struct shca_av *av, struct shca_burst *burst)
{
	struct shca_injector *injector = container_of(filter, struct shca_injector, filter);
	struct destination dest = {
		injector->delayed.port, &injector->delayed, path, av, av ? SHCA_TX : SHCA_RX
	};
	struct subject subject = { dest.direction, av ? burst->hdr.src_qpn : burst->hdr.dest_qpn };

	for (burst->sent = 0; burst->sent < burst->packets; burst->sent++) {
		struct shca_watched_payload watched;
		struct shca_burst packet = *burst;
		struct verdict verdict;
		int err;

		packet.length = shca_burst_packet(burst, burst->sent, &packet.hdr);
		packet.hdr.psn &= SHCA_PSN_MASK;
		packet.packets = 1;
		packet.sent = 0;
		shca_payload_watch(&watched, &packet);

		subject.opcode = packet.hdr.opcode;
		verdict = shca_inject_match_rules(injector, PACKET_FAULTS, &subject);
		err = shca_inject_apply(&dest, &packet, &verdict);
		if (err)
			shca_inject_undo(injector, &verdict, dest.direction);
		if (watched.failed || (!err && !shca_payload_finish(&watched)))
			return -EFAULT;
		if (err)
			return err;
		burst->lost = packet.lost;
	}
	return 0;
}

int shca_inject_add(struct shca_port *port, const struct shca_rule *rule)
{
	struct shca_injector *injector;

	guard(mutex)(&injectors_lock);

	injector = shca_injector_of(port);
	if (!injector) {
		injector = kzalloc(sizeof(*injector), GFP_KERNEL);
		if (!injector)
			return -ENOMEM;

		injector->filter.pass = shca_inject_packets;
		spin_lock_init(&injector->lock);
		shca_delay_queue_init(&injector->delayed, port);
		rcu_assign_pointer(port->diag.filter, &injector->filter);
		static_branch_inc(&shca_filters_in_use);
	}
	if (injector->num_rules == SHCA_MAX_RULES)
		return -ENOSPC;

	spin_lock_bh(&injector->lock);
	injector->rules[injector->num_rules++] = *rule;
	spin_unlock_bh(&injector->lock);

	if (rule->kind == SHCA_INJECT_PORT_DOWN)
		WRITE_ONCE(port->diag.forced_down, true);
	return 0;
}

void shca_inject_clear(struct shca_port *port)
{
	struct shca_injector *injector;

	guard(mutex)(&injectors_lock);

	injector = shca_injector_of(port);
	if (!injector)
		return;

	RCU_INIT_POINTER(port->diag.filter, NULL);
	WRITE_ONCE(port->diag.forced_down, false);
	static_branch_dec(&shca_filters_in_use);
	synchronize_rcu();
	shca_delay_queue_destroy(&injector->delayed);
	kfree(injector);
}

bool shca_inject_get(struct shca_port *port, u32 index, struct shca_rule *rule)
{
	struct shca_injector *injector;

	guard(mutex)(&injectors_lock);

	injector = shca_injector_of(port);
	if (!injector || index >= injector->num_rules)
		return false;

	spin_lock_bh(&injector->lock);
	*rule = injector->rules[index];
	spin_unlock_bh(&injector->lock);
	return true;
}
