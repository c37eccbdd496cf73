/* SPDX-License-Identifier: BSD-3-Clause */
#include "command.h"

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Runs the command for each byte that arrives, and answers with its wait status. */
_Noreturn static void serve(int socket, const char *text)
{
	char go;

	dup2(STDERR_FILENO, STDOUT_FILENO); /* Standard output is kept for the table. */
	while (read(socket, &go, 1) == 1) {
		const int status = system(text);

		if (send(socket, &status, sizeof(status), MSG_NOSIGNAL) < 0)
			break;
	}
	_exit(EXIT_SUCCESS);
}

/* The child is made now and waits, because starting one in a trial would stall the tester. */
struct command command_prepare(const char *name, const char *text)
{
	int ends[2];
	pid_t child = -1;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0)
		child = fork();
	if (child < 0)
		err(EXIT_FAILURE, "cannot prepare the %s command", name);
	close(ends[child ? 0 : 1]);
	if (!child)
		serve(ends[0], text);
	return (struct command){name, ends[1]};
}

int command_poll(struct command *command, struct weft_error *error)
{
	int status = 0;

	if (!command->running)
		send(command->socket, "", 1, MSG_NOSIGNAL);

	const ssize_t size = recv(command->socket, &status, sizeof(status), MSG_DONTWAIT);
	command->running = size < 0 && errno == EAGAIN;
	if (command->running)
		return 1;
	if (size > 0 && !status)
		return 0;
	if (size <= 0 || status == -1)
		snprintf(error->message, sizeof(error->message), "the %s command could not be run",
			 command->name);
	else
		snprintf(error->message, sizeof(error->message), "the %s command %s %d",
			 command->name,
			 WIFEXITED(status) ? "failed with status" : "was killed by signal",
			 WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	return error->code = -EIO;
}
