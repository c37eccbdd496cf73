/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An access to a BAR raises SIGSEGV. The handler does what the instruction meant and skips it.
 * An instruction that the decoder does not know is single-stepped on the opened page instead.
 */
#include "trap.h"

#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "decode.h"

enum {
	PAGE = 4096,
	TRAP_FLAG = 1 << 8, /* of EFLAGS */
	FAULT_WAS_WRITE = 1 << 1, /* of the page fault's error code */
	WIDEST_STEP = 4, /* registers that one stepped instruction may write */
};

static struct window {
	struct nic *nic;
	uint8_t *bar;
} windows[MAX_NICS];

static struct sigaction earlier_action;

/* The lock is held from the fault to the trap that ends the step. */
static struct {
	struct nic *nic;
	uint32_t offset, *words;
	unsigned count;
	bool write;
} step;

static void emulate(struct nic *nic, uint32_t offset, const struct move *move, mcontext_t *cpu)
{
	static const int by_encoding[] = {
		REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
		REG_R8,	 REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
	};
	greg_t *reg = &cpu->gregs[by_encoding[move->reg]];
	const int64_t constant = move->constant;
	uint32_t words[4] = {0};

	switch (move->kind) {
	case LOAD:
		for (unsigned i = 0; i < move->size / 4; i++)
			words[i] = nic_read(nic, offset + 4 * i);
		memcpy(reg, words, sizeof(*reg));
		return;
	case STORE:
		memcpy(words, reg, sizeof(*reg));
		break;
	case STORE_CONSTANT:
		memcpy(words, &constant, sizeof(constant));
		break;
	case STORE_XMM:
		memcpy(words, &cpu->fpregs->_xmm[move->reg], sizeof(words));
		break;
	}
	for (unsigned i = 0; i < move->size / 4; i++)
		nic_write(nic, offset + 4 * i, words[i]);
}

static void protect(const void *address, int protection)
{
	if (mprotect((void *)((uintptr_t)address & -PAGE), PAGE, protection) < 0)
		die("cannot change the protection of a BAR");
}

static void begin_step(const struct window *window, uint32_t offset, mcontext_t *cpu)
{
	step.nic = window->nic;
	step.offset = offset & -4;
	step.words = (uint32_t *)(window->bar + step.offset);
	step.count = offset % sizeof(uint32_t[WIDEST_STEP]) ? 1 : WIDEST_STEP;
	step.write = cpu->gregs[REG_ERR] & FAULT_WAS_WRITE;
	protect(step.words, PROT_READ | PROT_WRITE);
	memcpy(step.words, &REG(step.nic, step.offset), 4 * step.count);
	if (!step.write)
		step.words[0] = nic_read(step.nic, step.offset);
	cpu->gregs[REG_EFL] |= TRAP_FLAG;
}

static void end_step(int signal, siginfo_t *info, void *context)
{
	uint32_t before[WIDEST_STEP];

	if (!step.nic)
		die("SIGTRAP from elsewhere");
	((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
	memcpy(before, &REG(step.nic, step.offset), 4 * step.count);
	for (unsigned i = 0; step.write && i < step.count; i++)
		if (i == 0 || step.words[i] != before[i])
			nic_write(step.nic, step.offset + 4 * i, step.words[i]);
	protect(step.words, PROT_NONE);
	nic_publish(step.nic);
	step.nic = NULL;
	models_unlock();
}

static const struct window *find_window(const uint8_t *address)
{
	for (const struct window *w = windows; w < windows + MAX_NICS && w->nic; w++)
		if (w->bar && (uintptr_t)address - (uintptr_t)w->bar < w->nic->model->bar_size)
			return w;
	return NULL;
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
	mcontext_t *cpu = &((ucontext_t *)context)->uc_mcontext;
	const struct window *window = find_window(info->si_addr);
	struct move move;

	if (!window) {
		/* A real crash: let it happen again, for a sanitizer or the kernel to report. */
		sigaction(SIGSEGV, &earlier_action, NULL);
		return;
	}

	const uint32_t offset = (uint8_t *)info->si_addr - window->bar;

	models_lock();
	if (!decode_move((const uint8_t *)cpu->gregs[REG_RIP], &move)) {
		begin_step(window, offset, cpu);
		return;
	}
	emulate(window->nic, offset, &move, cpu);
	cpu->gregs[REG_RIP] += move.length;
	nic_publish(window->nic);
	models_unlock();
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *), struct sigaction *earlier)
{
	struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO};

	sigfillset(&action.sa_mask);
	sigaction(signal, &action, earlier);
}

void trap_watch(struct nic *nic, void *bar)
{
	struct window *window = windows;

	if (!window->nic) {
		handle(SIGSEGV, on_fault, &earlier_action);
		handle(SIGTRAP, end_step, NULL);
	}
	/* A device that was removed may have had this address. */
	for (struct window *old = windows; old < windows + MAX_NICS; old++)
		if (old->bar == bar)
			old->bar = NULL;
	while (window->nic && window->nic != nic)
		window++;
	window->bar = bar;
	window->nic = nic;
}
