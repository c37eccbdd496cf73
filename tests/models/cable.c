/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The test asks and the model answers, so neither waits for the other with the lock held. A
 * request is a command byte, a 32-bit length and a body; an answer is a length and a body.
 * Frames travel one after another, each after a 16-bit length.
 */
#include "cable.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>

enum command {
	RECEIVE = 'R', /* frames; answers a signed byte for each: its queue or an `enum loss` */
	TAKE_SENT = 'T', /* answers the frames sent since the last time */
	SET_LINK = 'L', /* 0 or 1 */
	SET_STALL = 'S', /* 0 or 1 */
	SET_PF = 'P', /* a `struct pf_settings` */
	COUNT = 'C', /* answers TX doorbells and RX queue interrupts, 64 bits each */
};

struct message {
	uint32_t length;
	uint8_t body[CAPTURE_SIZE];
};

static void receive(struct nic *nic, const struct message *request, struct message *answer)
{
	for (uint32_t at = 0; at < request->length;) {
		const unsigned length = get_le(request->body + at, 2);

		at += 2 + length;
		if (at > request->length)
			die("%s: the test sent half a frame", nic->address);
		answer->body[answer->length++] =
			nic_receive(nic, request->body + at - length, length);
	}
}

static void obey(struct nic *nic, uint8_t command, const struct message *request,
		 struct message *answer)
{
	switch (command) {
	case RECEIVE:
		receive(nic, request, answer);
		break;
	case TAKE_SENT:
		memcpy(answer->body, nic->capture, nic->captured);
		answer->length = nic->captured;
		nic->captured = 0;
		break;
	case SET_LINK:
		nic->link_up = request->body[0];
		nic->model->link_changed(nic);
		break;
	case SET_STALL:
		nic->stalled = request->body[0];
		break;
	case SET_PF:
		if (!nic->model->pf_changed || request->length != sizeof(nic->pf))
			die("%s: the test's PF settings do not fit this device", nic->address);
		memcpy(&nic->pf, request->body, sizeof(nic->pf));
		nic->model->pf_changed(nic);
		break;
	case COUNT:
		put_le(answer->body, 8, nic->doorbells);
		put_le(answer->body + 8, 8, nic->queue_interrupts);
		answer->length = 16;
		break;
	default:
		die("%s: unknown command %#x from the test", nic->address, command);
	}
	for (unsigned queue = 0; queue < MAX_QUEUES; queue++)
		nic_drain(nic, queue);
}

static bool read_all(int socket, void *buffer, size_t size)
{
	return size == 0 || recv(socket, buffer, size, MSG_WAITALL) == (ssize_t)size;
}

static void *serve(void *argument)
{
	struct nic *nic = argument;
	struct message *request = malloc(sizeof(*request)), *answer = malloc(sizeof(*answer));
	uint8_t command;

	if (!request || !answer)
		die("out of memory");
	while (read_all(nic->cable, &command, 1)) {
		if (!read_all(nic->cable, &request->length, sizeof(request->length)) ||
		    request->length > sizeof(request->body) - 2 ||
		    !read_all(nic->cable, request->body, request->length))
			die("%s: a malformed request from the test", nic->address);
		answer->length = 0;
		models_lock();
		obey(nic, command, request, answer);
		nic_publish(nic);
		models_unlock();
		send(nic->cable, answer, sizeof(answer->length) + answer->length, MSG_NOSIGNAL);
	}
	free(request);
	free(answer);
	return NULL;
}

/* The thread must not take the program's signals, nor be tied to the core of a poller. */
static void start_thread(struct nic *nic)
{
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t signals;
	cpu_set_t cpus;

	sigfillset(&signals);
	memset(&cpus, 0xff, sizeof(cpus));
	if (pthread_attr_init(&attributes) || pthread_attr_setsigmask_np(&attributes, &signals) ||
	    pthread_attr_setaffinity_np(&attributes, sizeof(cpus), &cpus) ||
	    pthread_create(&thread, &attributes, serve, nic) || pthread_detach(thread))
		die("%s: cannot start a thread", nic->address);
	pthread_attr_destroy(&attributes);
}

void cable_plug(struct nic *nic, const char *folder)
{
	struct sockaddr_un name = {.sun_family = AF_UNIX};

	snprintf(name.sun_path, sizeof(name.sun_path), "%s/cable", folder);
	nic->cable = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (nic->cable < 0 || connect(nic->cable, (struct sockaddr *)&name, sizeof(name)) < 0)
		die("no test listens on %s", name.sun_path);
	start_thread(nic);
}
