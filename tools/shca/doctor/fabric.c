// SPDX-License-Identifier: GPL-2.0
/* Checks of InfiniBand adapters, and of the cables of adapters and switches. */
#include <unistd.h>

#include "doctor/doctor.h"
#include "fabric/infiniband.h"

void check_adapter(json_object *link)
{
	bool has_port = has(link, "port");

	if (!number(link, "cabled")) {
		problem(link, "no-cable", "%s has no cable.",
			has_port ? format("Its port %llu", number(link, "port")) : "It");
		fix("shca cable add %s%s OTHER  # an adapter or a switch; or: remote ADDRESS",
		    dev_of(link), has_port ? format("/%llu", number(link, "port")) : "");
	} else if (is(link, "state", "INIT") || is(link, "state", "ARMED")) {
		problem(link, "no-subnet-manager",
			"Its link is up, but no subnet manager has made it active.");
		fix("opensm --daemon --guid %s  # on one adapter of the subnet",
		    text(link, "port_guid"));
	}

	if (access("/sys/class/infiniband_mad", F_OK)) {
		problem(link, "no-umad",
			"OpenSM and the InfiniBand tools need the module ib_umad.");
		fix("modprobe ib_umad");
	}
	check_faults(link, string(link, "dev"));
}

static void explain_down(json_object *cable)
{
	unsigned long long port = number(cable, "port");

	if (is(cable, "phys_state", "DISABLED")) {
		problem(cable, "port-disabled", "Its port %llu is disabled.", port);
		fix("ibportstate LID %llu enable  # for an adapter: shca link set NAME speed HDR",
		    port);
	} else if (has(cable, "peer_version")) {
		problem(cable, "cable-version",
			"The cable at its port %llu leads to %s, which speaks version %llu of the protocol.",
			port, text(cable, "peer"), number(cable, "peer_version"));
		fix("modinfo shca  # on both hosts, and install the same release");
	} else if (has(cable, "peer") && !has(cable, "peer_guid")) {
		problem(cable, "cable-silent",
			"The cable at its port %llu hears nothing from %s: that has no cable with the ID %llu to this address, or a firewall drops UDP port 14791.",
			port, text(cable, "peer"), number(cable, "id"));
		fix("shca cable add NAME remote THIS_ADDRESS id %llu  # on the peer",
		    number(cable, "id"));
	} else {
		problem(cable, "link-down",
			"The link at its port %llu does not come up: an end is disabled or held down, the two have no width and speed in common, or a remote end does not hear this one.",
			port);
		fix("iblinkinfo  # and \"shca doctor\" for the other end");
	}
}

void check_cables(const char *device)
{
	json_object *cables = try_dump(SHCA_CMD_CABLE_GET, device), *cable;

	for_each(cable, cables) {
		json_object *far = json_object_new_object();

		if (is(cable, "state", "DOWN"))
			explain_down(cable);
		check_faults(cable, place_of(cable));

		set_string(far, "dev", string(cable, "peer_dev"));
		set_number(far, "port", number(cable, "peer_port"));
		if (has(cable, "peer_dev"))
			check_faults(far, place_of(far));
		json_object_put(far);
	}
	json_object_put(cables);
}
