/* SPDX-License-Identifier: GPL-2.0 */
/*
 * User Mode Linux finds thread_info at the bottom of its stack, but a fuzzer has an ordinary stack.
 */
#ifndef FUZZ_ASM_THREAD_INFO_H
#define FUZZ_ASM_THREAD_INFO_H

#define current_thread_info thread_info_on_stack
#include_next <asm/thread_info.h>
#undef current_thread_info

extern struct thread_info only_thread;
#define current_thread_info() (&only_thread)

#endif
