/* SPDX-License-Identifier: GPL-2.0 */
/* The commands, and what they all share. */
#ifndef SHCA_H
#define SHCA_H

#include <stdbool.h>
#include <stdint.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

/* Exit statuses. */
enum { OK, FAILED, BAD_USAGE };

struct args;

/*
 * Each takes all its arguments first, and ends the program if one is wrong. Unless
 * the arguments are only being checked, it then does its work and returns the status.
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

/* What the tool is inside the sandbox of "shca run": its first process, and its ssh. */
int sandbox_init(void);
int sandbox_ssh(int argc, char **argv);

/* Finds the command that @args start with. */
int run_command(struct args *args);

/* With @watch it does not return, and sets up each device when its interface appears. */
int run_batch(const char *file, bool watch);

/* If set, it is called before a line is checked or run, with the device that the line is about. */
extern void (*before_batch_line)(const char *device);

#endif
