/* SPDX-License-Identifier: GPL-2.0 */
/* User Mode Linux finds this at the bottom of its stacks. Ours is an ordinary one. */
#ifndef FUZZ_ASM_THREAD_INFO_H
#define FUZZ_ASM_THREAD_INFO_H

#define current_thread_info thread_info_on_stack
#include_next <asm/thread_info.h>
#undef current_thread_info

extern struct thread_info only_thread;
#define current_thread_info() (&only_thread)

#endif
