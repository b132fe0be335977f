// SPDX-License-Identifier: GPL-2.0
#include "link/port.h"

#define CREATE_TRACE_POINTS
#include <trace/events/shca.h>
