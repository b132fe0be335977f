/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CASES_H
#define CASES_H

#include <infiniband/shcadv.h>

#include "lib/operation.h"

extern const struct test_case extra_cases[], rd_cases[], verify_cases[], xrc_cases[];

/* Returns a new file, through which processes can share an XRC or RD domain. */
int domain_file(void);

/* Waits for @count child processes, each of which must succeed. */
void reap(int count);

#endif
