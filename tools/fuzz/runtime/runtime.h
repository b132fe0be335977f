/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The minimum of a kernel that the driver needs to run in a process. There is one CPU, and deferred
 * work runs at fixed points, so each input behaves the same every time.
 */
#ifndef FUZZ_RUNTIME_H
#define FUZZ_RUNTIME_H

#include <kunit/test.h>
#include <linux/skbuff.h>

/* The C library's headers do not mix with the kernel's. */
void *malloc(size_t size);
void *aligned_alloc(size_t alignment, size_t size);
void free(void *memory);
void __noreturn abort(void);
void __noreturn exit(int status);
char *getenv(const char *name);
int atoi(const char *digits);
int creat(const char *path, unsigned int mode);
ssize_t write(int fd, const void *bytes, size_t len);
int close(int fd);
__printf(2, 3) int dprintf(int fd, const char *format, ...);
__printf(2, 0) int vdprintf(int fd, const char *format, va_list list);
void __asan_poison_memory_region(const void *start, size_t len);
void __asan_unpoison_memory_region(const void *start, size_t len);
void __sanitizer_set_death_callback(void (*callback)(void));

/* Every run gets the same random numbers. run_end() calls the test's clean-up actions. */
struct kunit *run_begin(void);
void run_end(struct kunit *test);

/* Fires each pending hrtimer and delayed work once. */
void fire_timers(void);

/* If this is not 0, one in this many atomic allocations fails. */
extern u32 atomic_failure_period;

/* Returns a linear skb whose buffer is exactly @len bytes long. */
struct sk_buff *skb_from(const void *bytes, u32 len);

#endif
