/*
 * aspid PID COMMAND... runs a command as the process with that id. On SIGTERM it
 * kills the command, and it exits only once the id is free again.
 */
#include <err.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t pid;

static void stop(int signal)
{
	kill(pid, SIGKILL);
}

int main(int argc, char **argv)
{
	struct clone_args args = { .exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1 };
	int status;

	if (argc < 3 || (pid = atoi(argv[1])) <= 1)
		errx(2, "usage: aspid PID COMMAND...");
	signal(SIGTERM, stop);
	switch (syscall(SYS_clone3, &args, sizeof(args))) {
	case -1:
		err(1, "process %d", pid);
	case 0:
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		execvp(argv[2], argv + 2);
		err(127, "%s", argv[2]);
	}
	if (waitpid(pid, &status, 0) < 0)
		err(1, "wait");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
