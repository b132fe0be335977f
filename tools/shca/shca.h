/* SPDX-License-Identifier: GPL-2.0 */
/* The entry points of the tool's commands, and the definitions that they share. */
#ifndef SHCA_H
#define SHCA_H

#include <stdbool.h>
#include <stdint.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

/* Exit statuses. */
enum { OK, FAILED, BAD_USAGE };

struct args;

/*
 * Command handlers. Each parses all its arguments first, and exits if one is wrong. Unless
 * args->only_check is set, it then does its work and returns the exit status.
 */
int link_show(struct args *args);
int link_set(struct args *args);
int link_add(struct args *args);
int qp_show(struct args *args);
int rate_show(struct args *args);
int rate_set(struct args *args);
int stat_show(struct args *args);
int top(struct args *args);
int probe(struct args *args);
int doctor(struct args *args);
int capture(struct args *args);
int fault_add(struct args *args);
int fault_show(struct args *args);
int fault_clear(struct args *args);
int switch_show(struct args *args);
int switch_add(struct args *args);
int switch_delete(struct args *args);
int switch_set(struct args *args);
int cable_show(struct args *args);
int cable_add(struct args *args);
int cable_delete(struct args *args);
int cable_set(struct args *args);
int fabric_show(struct args *args);
int fabric_up(struct args *args);
int fabric_down(struct args *args);
int fabric_set(struct args *args);
int fabric_generate(struct args *args);
int router_show(struct args *args);
int router_add(struct args *args);
int router_delete(struct args *args);
int vport_show(struct args *args);
int vport_add(struct args *args);
int vport_set(struct args *args);
int vport_delete(struct args *args);
int run(struct args *args);

/* Entry points for when the tool runs as init or as ssh inside the sandbox of "shca run". */
int sandbox_init(void);
int sandbox_ssh(int argc, char **argv);

/* Looks up the command that @args start with and runs it. Returns the exit status. */
int run_command(struct args *args);

/*
 * Runs a batch file, and returns the exit status. With @watch it keeps running, and sets up each
 * device when its interface appears.
 */
int run_batch(const char *file, bool watch);

/* Optional hook, called before a batch line is checked or run, with the device that it names. */
extern void (*before_batch_line)(const char *device);

#endif
