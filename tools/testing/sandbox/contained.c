// SPDX-License-Identifier: GPL-2.0
/* contained COMMAND...: runs it under a seccomp filter like a container runtime's default. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field)	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define FAIL(error)	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))
#define NO_SUCH_CALL	38
#define IF(value, skip)	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skip)

#define NEW_NAMESPACES	(CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | \
			 CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET)

/*
 * The system calls that Docker denies to a container with no added capability, plus ptrace, which
 * it used to deny.
 */
static const int refused[] = {
	SYS_acct, SYS_add_key, SYS_bpf, SYS_chroot, SYS_clock_settime, SYS_delete_module,
	SYS_fanotify_init, SYS_finit_module, SYS_fsconfig, SYS_fsmount, SYS_fsopen, SYS_fspick,
	SYS_get_mempolicy, SYS_init_module, SYS_io_uring_enter, SYS_io_uring_register,
	SYS_io_uring_setup, SYS_ioperm, SYS_iopl, SYS_kcmp, SYS_kexec_file_load, SYS_kexec_load,
	SYS_keyctl, SYS_mbind, SYS_migrate_pages, SYS_mount, SYS_mount_setattr, SYS_move_mount,
	SYS_move_pages, SYS_open_by_handle_at, SYS_open_tree, SYS_perf_event_open,
	SYS_pidfd_getfd, SYS_pivot_root, SYS_process_madvise, SYS_process_vm_readv,
	SYS_process_vm_writev, SYS_ptrace, SYS_quotactl, SYS_reboot, SYS_request_key,
	SYS_set_mempolicy, SYS_setdomainname, SYS_sethostname, SYS_setns, SYS_settimeofday,
	SYS_swapoff, SYS_swapon, SYS_syslog, SYS_umount2, SYS_unshare, SYS_userfaultfd,
	SYS_vhangup,
};

#define REFUSED		(sizeof(refused) / sizeof(*refused))

int main(int argc, char **argv)
{
	static const struct sock_filter rest[] = {
		IF(SYS_clone3, 1), FAIL(NO_SUCH_CALL),

		/* personality() may not turn address randomization off. */
		IF(SYS_personality, 6), LOAD(args[0]), IF(0, 1), ALLOW, IF(0xffffffff, 1), ALLOW,
		FAIL(EPERM),

		IF(SYS_clone, 3), LOAD(args[0]),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, NEW_NAMESPACES, 0, 1), FAIL(EPERM),
		ALLOW,
	};
	struct sock_filter filter[256] = { LOAD(nr) };
	struct sock_fprog program = { 1, filter };

	for (size_t i = 0; i < REFUSED; i++) {
		filter[program.len++] = (struct sock_filter)IF(refused[i], 1);
		filter[program.len++] = (struct sock_filter)FAIL(EPERM);
	}
	for (size_t i = 0; i < sizeof(rest) / sizeof(*rest); i++)
		filter[program.len++] = rest[i];

	if (argc > 1 && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	    !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		execvp(argv[1], argv + 1);
	perror("contained");
	return 126;
}
