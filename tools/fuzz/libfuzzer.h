/* SPDX-License-Identifier: GPL-2.0 */
/* What libFuzzer calls, under names in the kernel's style. */
#ifndef FUZZ_LIBFUZZER_H
#define FUZZ_LIBFUZZER_H

int before_inputs(int *argc, char ***argv) __asm__("LLVMFuzzerInitialize");
int try_input(const unsigned char *bytes, size_t len) __asm__("LLVMFuzzerTestOneInput");

#endif
