/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CASES_H
#define CASES_H

#include <infiniband/shcadv.h>

#include "lib/operation.h"

extern const struct test_case extra_cases[], rd_cases[], verify_cases[], xrc_cases[];

/* A fresh file, by which processes can share a domain. */
int domain_file(void);

/* For as many child processes. Each must have ended well. */
void reap(int count);

#endif
