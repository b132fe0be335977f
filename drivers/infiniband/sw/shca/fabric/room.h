/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Waiting for a full remote cable. A sender does not know which cable its way ends in, so all
 * that wait try again when any has room.
 */
#ifndef SHCA_FABRIC_ROOM_H
#define SHCA_FABRIC_ROOM_H

#include "link/port.h"

void shca_room_subscribe(wait_queue_entry_t *entry, struct shca_port *port);
void shca_room_unsubscribe(wait_queue_entry_t *entry);

/* Take a mark before sending, and wait with it after a refusal: news between is not lost. */
u32 shca_room_mark(void);
void shca_room_wait(struct shca_port *port, struct shca_path *path, u32 mark);

/* From any context. */
void shca_room_announce(void);

#endif
