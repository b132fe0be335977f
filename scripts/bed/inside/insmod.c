// SPDX-License-Identifier: GPL-2.0
/* The only program of an arm64 guest: it loads and unloads the module, and powers off. */

enum {
	OPENAT = 56, WRITE = 64, DELETE_MODULE = 106, REBOOT = 142, FINIT_MODULE = 273,
};

static long call(long number, long first, const void *second, long third)
{
	register long x8 asm("x8") = number;
	register long x0 asm("x0") = first;
	register const void *x1 asm("x1") = second;
	register long x2 asm("x2") = third;

	asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
	return x0;
}

void _start(void)
{
	static const char done[] = "bed: loaded and unloaded\n";

	if (!call(FINIT_MODULE, call(OPENAT, 0, "/shca.ko", 0), "", 0) &&
	    !call(DELETE_MODULE, (long)"shca", 0, 0))
		call(WRITE, 1, done, sizeof(done) - 1);

	/* The two magic numbers, and "power off". */
	call(REBOOT, 0xfee1dead, (void *)0x28121969, 0x4321fedc);
}
