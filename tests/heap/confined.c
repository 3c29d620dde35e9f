// Gives up a right, as hardened services do. Exits with 77 where the kernel has no such rule.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SET_MDWE 65 // which old headers lack

static int fork_without_files(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	if (prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules }))
		return 77;
	int status = 0;
	if (fork())
		wait(&status);
	return status != 0;
}

/** A command is run without memory that is both writable and executable. */
int main(int argc, char **argv)
{
	if (argc == 1)
		return fork_without_files();
	return prctl(SET_MDWE, 1UL, 0UL, 0UL, 0UL) ? 77 : execvp(argv[1], argv + 1);
}
