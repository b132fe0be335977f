/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A CPU that sends a stream would also have to receive it where the peer is on this host, and
 * whatever else its interface brings it. So while it sends, its neighbour takes the data
 * that arrives, and hands back the sending that those lead to.
 *
 * These are hints: each task is right on any CPU. All but the first need bottom halves off.
 */
#ifndef SHCA_PIPELINE_H
#define SHCA_PIPELINE_H

#include <linux/sizes.h>

/* A shorter burst is dealt with sooner than another CPU is woken, so it makes no stream. */
#define SHCA_PIPELINE_BYTES	SZ_16K

/* These give a CPU's number, or SHCA_THIS_CPU. */
int shca_neighbour_cpu(void);
int shca_pipeline_receiver(void);
int shca_pipeline_sender(void);

void shca_pipeline_note_sending(void);

#endif
