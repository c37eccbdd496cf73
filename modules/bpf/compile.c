/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes a linked program through rte_bpf's verifier and JIT. */
#include <stdlib.h>

#include <rte_errno.h>
#include <rte_log.h>
#include <rte_mbuf_core.h>

#include "bpf/bpf.h"
#include "core/lock.h"

/* The verifier follows every path, and other commands wait meanwhile. */
enum {
	MAX_VERIFIER_STEPS = 10 * 1000 * 1000
};

/*
 * rte_bpf gives a program one argument. These instructions turn that mbuf into two
 * arguments, the frame and its length, and leave the mbuf itself out of reach.
 */
static const struct ebpf_insn prologue[] = {
	{BPF_LDX | BPF_MEM | BPF_H, EBPF_REG_2, EBPF_REG_1, offsetof(struct rte_mbuf, data_len)},
	{BPF_LDX | BPF_MEM | BPF_H, EBPF_REG_3, EBPF_REG_1, offsetof(struct rte_mbuf, data_off)},
	{BPF_LDX | BPF_MEM | EBPF_DW, EBPF_REG_1, EBPF_REG_1, offsetof(struct rte_mbuf, buf_addr)},
	{EBPF_ALU64 | BPF_ADD | BPF_X, EBPF_REG_1, EBPF_REG_3},
};

struct survey {
	const struct weft_bpf_program *program;
	const char *fault;
	/*
	 * For each instruction, this is the length of all paths from it, or 0 until it is reached.
	 */
	uint32_t steps[WEFT_BPF_MAX_INSTRUCTIONS];
};

/*
 * Counts the steps that the verifier would take, and finds faults that it overlooks. Loops are
 * left for the verifier to report.
 */
static uint32_t survey_from(struct survey *survey, long at)
{
	if (at < 0 || at >= survey->program->length) {
		survey->fault = "it jumps or runs past its own end";
		return 0;
	}
	if (survey->steps[at])
		return survey->steps[at];

	const struct ebpf_insn *insn = &survey->program->code[at];
	const unsigned class = BPF_CLASS(insn->code), op = BPF_OP(insn->code);
	uint32_t steps = survey->steps[at] = 1;

	/* These loads dereference an mbuf pointer, and a table's handle has that type. */
	if (class == BPF_LD && BPF_MODE(insn->code) != BPF_IMM)
		survey->fault = "it uses classic BPF's packet loads; read the frame directly";
	if (class == BPF_JMP && op != EBPF_CALL && op != EBPF_EXIT)
		steps += survey_from(survey, at + 1 + insn->off);
	if (class != BPF_JMP || (op != BPF_JA && op != EBPF_EXIT))
		steps += survey_from(survey, at + (class == BPF_LD ? 2 : 1));
	if (steps > MAX_VERIFIER_STEPS) {
		survey->fault =
			"it has too many paths to verify; let more branches end in a return";
		steps = MAX_VERIFIER_STEPS;
	}
	return survey->steps[at] = steps;
}

/* Keeps the verifier's first line, and passes on what other threads log meanwhile. */
static ssize_t intercept_log(void *cookie, const char *text, size_t size)
{
	struct weft_bpf_listener *listener = cookie;

	if (!pthread_equal(pthread_self(), listener->thread))
		return fwrite(text, 1, size, listener->displaced);
	if (!*listener->reason && rte_log_cur_msg_loglevel() <= (int)RTE_LOG_WARNING)
		snprintf(listener->reason, sizeof(listener->reason), "%.*s", (int)size, text);
	return size;
}

/* The verifier tells its reason only to DPDK's log, of which a process has one. */
static struct rte_bpf *load_with_log(struct weft_bpf_listener *listener,
				     const struct rte_bpf_prm *parameters)
{
	flockfile(stderr); /* The lock of stderr is one that all engines share. */
	listener->displaced = rte_log_get_stream();
	listener->thread = pthread_self();
	listener->reason[0] = '\0';
	rte_openlog_stream(listener->stream);

	struct rte_bpf *compiled = rte_bpf_load(parameters);
	rte_openlog_stream(listener->displaced == stderr ? NULL : listener->displaced);
	funlockfile(stderr);
	return compiled;
}

/* `reason` is like "evaluate: memory boundary violation at pc: 9" or "validate(0x1) loops...;". */
static int fail_rejected(char *reason, struct weft_error *error)
{
	reason[strcspn(reason, ";\n")] = '\0';
	for (char *space;
	     (space = strchr(reason, ' ')) && space > reason && strchr(":)", space[-1]);)
		reason = space + 1;

	const char *place = strstr(reason, " at pc: ");
	if (!place)
		return weft_fail(error, ENOEXEC, "the verifier rejects it: %s",
				 *reason ? reason : "raise DPDK's lib.bpf log level to see why");
	return weft_fail(error, ENOEXEC,
			 "the verifier rejects it: %.*s at instruction %lu; see 'llvm-objdump -d'",
			 (int)(place - reason), reason,
			 strtoul(place + strlen(" at pc: "), NULL, 10) - RTE_DIM(prologue));
}

static struct rte_bpf_xsym symbol_of(struct weft_bpf_table *table)
{
	/* The verifier does not know that a masked offset is aligned, so it needs 7 more bytes. */
	const struct rte_bpf_arg cells = {RTE_BPF_ARG_PTR, table->info.size * sizeof(uint64_t) + 7};
	const struct rte_bpf_arg handle = {WEFT_BPF_HANDLE};

	return (struct rte_bpf_xsym){
		"table", RTE_BPF_XTYPE_VAR,
		.var = {weft_bpf_table_address(table), table->cells ? cells : handle}};
}

static struct rte_bpf *load(struct weft_bpf_program *program)
{
	struct ebpf_insn code[RTE_DIM(prologue) + WEFT_BPF_MAX_INSTRUCTIONS];
	struct rte_bpf_xsym symbols[WEFT_BPF_HELPERS + 1 + WEFT_BPF_MAX_TABLES];
	struct rte_bpf_prm parameters = {
		.ins = code,
		.nb_ins = RTE_DIM(prologue) + program->length,
		.xsym = symbols,
		.nb_xsym = WEFT_BPF_HELPERS,
		.prog_arg = {RTE_BPF_ARG_PTR_MBUF, sizeof(struct rte_mbuf),
			     RTE_PKTMBUF_HEADROOM + WEFT_BPF_WINDOW},
	};

	memcpy(code, prologue, sizeof(prologue));
	memcpy(code + RTE_DIM(prologue), program->code, program->length * sizeof(*code));
	memcpy(symbols, weft_bpf_helpers, sizeof(weft_bpf_helpers));
	symbols[parameters.nb_xsym++] = symbol_of(&program->host->fib);
	for (unsigned i = 0; i < program->table_count; i++)
		symbols[parameters.nb_xsym++] = symbol_of(program->tables[i]);
	return load_with_log(&program->host->listener, &parameters);
}

int weft_bpf_compile(struct weft_bpf_program *program, struct weft_error *error)
{
	struct weft_bpf_listener *listener = &program->host->listener;
	struct survey survey = {program};
	struct rte_bpf_jit jit;

	survey_from(&survey, 0);
	if (survey.fault)
		return weft_fail(error, ENOEXEC, "%s", survey.fault);

	/* The stream stays open, since another thread may have fetched it and not yet written. */
	if (!listener->stream)
		listener->stream =
			fopencookie(listener, "w", (cookie_io_functions_t){.write = intercept_log});
	if (!listener->stream)
		return weft_fail_memory(error, "the verifier's log");

	const struct weft_hold hold = weft_pause(program->host->weft);
	program->compiled = load(program);
	weft_resume(program->host->weft, hold);
	if (!program->compiled)
		return rte_errno == ENOMEM ? weft_fail_memory(error, "the verifier")
					   : fail_rejected(listener->reason, error);
	if (rte_bpf_get_jit(program->compiled, &jit) || !jit.func)
		return weft_fail(
			error, ENOTSUP,
			"the JIT cannot compile it; it needs x86-64 or arm64, and leave to "
			"map executable memory");
	program->run = jit.func;
	return 0;
}

void weft_bpf_host_fini(struct weft_bpf_host *host)
{
	if (host->listener.stream)
		fclose(host->listener.stream);
}
