/* SPDX-License-Identifier: BSD-3-Clause */
#include "reset.h"

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t child;
static int trigger = -1;

/* The child is made now and waits, because starting one in a trial would stall the tester. */
void reset_prepare(const char *command)
{
	int ends[2];
	char go;

	if (!command)
		return;
	if (pipe(ends) != 0 || (child = fork()) < 0)
		err(EXIT_FAILURE, "cannot prepare the reset command");
	close(ends[child ? 0 : 1]);
	if (child) {
		trigger = ends[1];
		return;
	}
	if (read(ends[0], &go, 1) != 1)
		_exit(EXIT_SUCCESS);
	close(ends[0]);
	dup2(STDERR_FILENO, STDOUT_FILENO); /* Standard output is kept for the table. */
	execl("/bin/sh", "sh", "-c", command, (char *)NULL);
	_exit(127);
}

int reset_poll(void *context, struct weft_error *error)
{
	int status = 0;

	if (!child) {
		fputs("\nweft-rfc2544: reset the device now\n", stderr);
		return 0;
	}
	if (trigger >= 0 && write(trigger, "", 1) == 1)
		close(trigger);
	trigger = -1;
	if (waitpid(child, &status, WNOHANG) == 0)
		return 1;
	if (!status)
		return 0;
	snprintf(error->message, sizeof(error->message), "the reset command %s %d",
		 WIFEXITED(status) ? "failed with status" : "was killed by signal",
		 WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	return error->code = -EIO;
}
