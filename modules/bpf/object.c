/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reads a program from clang's object file, and links it to the helpers and its tables.
 * rte_bpf_elf_load() will not do: it needs to know the tables and the section beforehand.
 */
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "bpf/bpf.h"

#define HOW_TO_BUILD "build it with 'clang -O2 -target bpf -mcpu=v2 -c'"

static const char *const table_sections[] = {
	[WEFT_BPF_ARRAY] = "weft.arrays",
	[WEFT_BPF_COUNTERS] = "weft.counters",
	[WEFT_BPF_PREFIXES] = "weft.prefixes",
};

struct object {
	Elf *elf;
	struct weft_bpf_program *program;
	struct weft_error *error;
	bool linked[WEFT_BPF_MAX_INSTRUCTIONS];
};

static int fail_damaged(const struct object *object)
{
	return weft_fail(object->error, ENOEXEC, "the object file is damaged; " HOW_TO_BUILD);
}

/* Returns zeros if there is no such section. */
static GElf_Shdr header_of(Elf_Scn *section)
{
	GElf_Shdr header;

	return gelf_getshdr(section, &header) ? header : (GElf_Shdr){0};
}

static const char *name_of(const struct object *object, Elf_Scn *section)
{
	size_t names;

	if (elf_getshdrstrndx(object->elf, &names))
		return "";
	return elf_strptr(object->elf, names, header_of(section).sh_name) ?: "";
}

static int find_code(const struct object *object, const char *wanted, Elf_Scn **code)
{
	char names[256] = "";
	unsigned found = 0;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
		const GElf_Shdr header = header_of(section);
		const size_t used = strlen(names);

		if (header.sh_type != SHT_PROGBITS || !(header.sh_flags & SHF_EXECINSTR) ||
		    !header.sh_size)
			continue;
		snprintf(names + used, sizeof(names) - used, "%s%s", used ? ", " : "",
			 name_of(object, section));
		if (!wanted || !strcmp(wanted, name_of(object, section))) {
			*code = section;
			found++;
		}
	}
	if (found == 1)
		return 0;
	if (!*names)
		return weft_fail(object->error, ENOEXEC, "it has no code; " HOW_TO_BUILD);
	if (found)
		return weft_fail(object->error, EINVAL,
				 "it has several programs; add 'section' and one of: %s", names);
	return weft_fail(object->error, ENOENT, "it has no program in section '%.64s', only in: %s",
			 wanted, names);
}

static int use_table(struct object *object, const struct weft_bpf_table_info *wanted,
		     struct weft_bpf_table **table)
{
	struct weft_bpf_program *program = object->program;

	for (unsigned i = 0; i < program->table_count; i++)
		if (!strcmp(program->tables[i]->info.name, wanted->name)) {
			*table = program->tables[i];
			return 0;
		}
	if (program->table_count == WEFT_BPF_MAX_TABLES)
		return weft_fail(object->error, E2BIG, "a program may use at most %u tables",
				 WEFT_BPF_MAX_TABLES);

	const int status = weft_bpf_table_acquire(&program->host->tables, wanted,
						  program->host->rcu, table, object->error);
	if (!status)
		program->tables[program->table_count++] = *table;
	return status;
}

static int find_table(struct object *object, const GElf_Sym *symbol, const char *name,
		      struct weft_bpf_table **table)
{
	const char *section = name_of(object, elf_getscn(object->elf, symbol->st_shndx));
	const uint32_t size = RTE_MIN(symbol->st_size / sizeof(uint64_t), UINT32_MAX);

	if (symbol->st_shndx == SHN_UNDEF && !strcmp(name, "weft_fib")) {
		*table = &object->program->host->fib;
		return 0;
	}
	for (enum weft_bpf_table_kind kind = 0; kind < RTE_DIM(table_sections); kind++)
		if (*name && !strcmp(section, table_sections[kind])) {
			const struct weft_bpf_table_info wanted = {
				name, kind, kind == WEFT_BPF_PREFIXES ? 0 : size};

			return use_table(object, &wanted, table);
		}
	return weft_fail(
		object->error, ENOEXEC,
		"it uses data outside its tables ('%.64s'); declare globals with WEFT_ARRAY, "
		"WEFT_COUNTERS or WEFT_PREFIXES, and not as static",
		*name ? name : section);
}

static int link_call(const struct object *object, struct ebpf_insn *call, const char *name)
{
	for (unsigned i = 0; i < WEFT_BPF_HELPERS; i++)
		if (!strcmp(name, weft_bpf_helpers[i].name)) {
			*call = (struct ebpf_insn){.code = call->code, .imm = i};
			return 0;
		}
	return weft_fail(object->error, ENOEXEC,
			 "it calls '%.64s', which is not a helper; make its own functions "
			 "static and always_inline",
			 *name ? name : "a static function");
}

static int link_one(struct object *object, uint64_t offset, const GElf_Sym *symbol,
		    const char *name)
{
	const uint64_t at = offset / sizeof(struct ebpf_insn);
	struct weft_bpf_table *table = NULL;

	/* A relocation is never at the last instruction, which must be an exit. */
	if (at + 1 >= object->program->length)
		return fail_damaged(object);

	struct ebpf_insn *code = &object->program->code[at];
	object->linked[at] = true;
	if (code->code == (BPF_JMP | EBPF_CALL))
		return link_call(object, code, name);

	const int status = find_table(object, symbol, name, &table);
	if (status)
		return status;
	if (code->code != (BPF_LD | BPF_IMM | EBPF_DW) || code->imm)
		return fail_damaged(object);
	code[0].imm = (uintptr_t)weft_bpf_table_address(table);
	code[1].imm = (uintptr_t)weft_bpf_table_address(table) >> 32;
	return 0;
}

static int link_all(struct object *object, Elf_Scn *relocations)
{
	Elf_Scn *symbols = elf_getscn(object->elf, header_of(relocations).sh_link);
	const uint64_t count = header_of(relocations).sh_size / sizeof(Elf64_Rel);
	int status = 0;

	for (uint64_t i = 0; i < count && !status; i++) {
		GElf_Rel relocation;
		GElf_Sym symbol;

		if (!gelf_getrel(elf_getdata(relocations, NULL), i, &relocation) ||
		    !gelf_getsym(elf_getdata(symbols, NULL), GELF_R_SYM(relocation.r_info),
				 &symbol))
			return fail_damaged(object);
		status = link_one(
			object, relocation.r_offset, &symbol,
			elf_strptr(object->elf, header_of(symbols).sh_link, symbol.st_name) ?: "");
	}
	return status;
}

static int check_calls(const struct object *object)
{
	for (unsigned at = 0; at < object->program->length; at++) {
		const struct ebpf_insn *call = &object->program->code[at];

		if (call->code != (BPF_JMP | EBPF_CALL) || object->linked[at])
			continue;
		if (call->src_reg)
			return link_call(object, &(struct ebpf_insn){0}, "");
		return weft_fail(object->error, ENOEXEC,
				 "it calls Linux's helper %d; write it for <weft/bpf_program.h>",
				 call->imm);
	}
	return 0;
}

static int read_program(struct object *object, const char *wanted)
{
	struct weft_bpf_program *program = object->program;
	GElf_Ehdr header;
	Elf_Scn *code = NULL;

	if (!gelf_getehdr(object->elf, &header) || header.e_machine != EM_BPF ||
	    header.e_type != ET_REL || header.e_ident[EI_DATA] != ELFDATA2LSB)
		return weft_fail(object->error, ENOEXEC, "not an eBPF object file; " HOW_TO_BUILD);

	int status = find_code(object, wanted, &code);
	if (status)
		return status;

	const Elf_Data *data = elf_getdata(code, NULL);
	if (!data || !data->d_buf || data->d_size % sizeof(struct ebpf_insn))
		return fail_damaged(object);
	if (data->d_size > sizeof(program->code))
		return weft_fail(object->error, E2BIG, "a program may have at most %u instructions",
				 WEFT_BPF_MAX_INSTRUCTIONS);
	memcpy(program->code, data->d_buf, data->d_size);
	program->length = data->d_size / sizeof(struct ebpf_insn);
	program->section = strdup(name_of(object, code));
	if (!program->section)
		return weft_fail_memory(object->error, "a program");

	for (Elf_Scn *section = NULL; !status && (section = elf_nextscn(object->elf, section));)
		if (header_of(section).sh_type == SHT_REL &&
		    header_of(section).sh_info == elf_ndxscn(code))
			status = link_all(object, section);
	return status ?: check_calls(object);
}

static int read_file(struct weft_bpf_program *program, const char *section,
		     struct weft_error *error)
{
	/* Opening a pipe would otherwise wait for its writer. */
	const int fd = open(program->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat file;

	if (fd < 0)
		return weft_fail(error, errno ?: EIO, "cannot open it: %s", strerror(errno));
	elf_version(EV_CURRENT);

	const bool regular = !fstat(fd, &file) && S_ISREG(file.st_mode);
	struct object object = {regular ? elf_begin(fd, ELF_C_READ, NULL) : NULL, program, error};
	const int status = read_program(&object, section);
	elf_end(object.elf);
	close(fd);
	return status;
}

int weft_bpf_program_load(struct weft_bpf_host *host, const char *path, const char *section,
			  struct weft_bpf_program **loaded, struct weft_error *error)
{
	struct weft_bpf_program *program = weft_zalloc(sizeof(*program));

	if (!program || !(program->path = strdup(path))) {
		free(program);
		return weft_fail_memory(error, "a program");
	}
	program->host = host;

	const int status = read_file(program, section, error) ?: weft_bpf_compile(program, error);
	if (status) {
		weft_error_prefix(error, "%.200s", path);
		weft_bpf_program_destroy(program);
		return status;
	}
	*loaded = program;
	return 0;
}

void weft_bpf_program_destroy(struct weft_bpf_program *program)
{
	if (!program)
		return;
	rte_bpf_destroy(program->compiled);
	for (unsigned i = 0; i < program->table_count; i++)
		weft_bpf_table_release(&program->host->tables, program->tables[i]);
	free(program->path);
	free(program->section);
	free(program);
}
