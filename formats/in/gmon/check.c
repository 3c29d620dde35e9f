#include "formats/in/gmon/check.h"

#include "archive/code/decode.h"
#include "archive/elf/section.h"
#include "base/sorted.h"

#define LONGEST_CALL 7
#define LONGEST_PROLOGUE 1024
#define TARGET_UNKNOWN 0

struct code {
	struct section *text;
	uint64_t address;
	unsigned machine;
	unsigned site_width; // to which the C library rounds a call site
	const struct symbol_list *symbols;
	GHashTable *callees; // a set of the struct listed_symbol that some arc leads to
};

static bool holds(const struct code *code, uint64_t address)
{
	return address >= code->address + LONGEST_CALL &&
	       address - code->address < code->text->size;
}

/** Whether the bytes before @address can be a call. If so, sets *@target. */
static bool call_before(const struct code *code, uint64_t address, uint64_t *target)
{
	*target = TARGET_UNKNOWN;
	if (!holds(code, address))
		return false;
	struct cursor in = section_view(code->text, address - LONGEST_CALL - code->address);
	const uint8_t *start = cursor_bytes(&in, LONGEST_CALL + 1);
	if (!start)
		return false;
	bool is_arm = code->machine == EM_AARCH64, is_call = false;
	if (is_arm && address % 4)
		return false;
	for (unsigned size = is_arm ? 4 : 2; size <= (is_arm ? 4 : LONGEST_CALL); size++) {
		struct cursor bytes = cursor_over(start + LONGEST_CALL - size, size);
		struct instruction call;
		bool is_known = is_arm ? arm64_decode(bytes, address - size, &call)
				       : x86_decode(bytes, address - size,
						    code->machine == EM_X86_64, &call);
		if (!is_known || call.size != size || !instruction_is_call(&call))
			continue;
		// Bytes that read as calls in two ways may lead anywhere.
		bool is_direct = call.flow == FLOW_CALL && (!is_call || *target == call.target);
		*target = is_direct ? call.target : TARGET_UNKNOWN;
		is_call = true;
	}
	return is_call;
}

/**
 * Whether the calls at the site of @arcs all lead to functions that count their calls, and that yet
 * have no arc from there. Any other function may have jumped on to the callees of @arcs.
 */
static bool calls_only_others(const struct code *code, const struct gmon_arc *arcs, unsigned count)
{
	bool has_call = false;
	for (unsigned offset = 0; offset < code->site_width; offset++) {
		uint64_t target;
		if (!call_before(code, arcs->site + offset, &target))
			continue;
		const struct listed_symbol *called = symbol_list_find(code->symbols, target);
		if (!called || !g_hash_table_contains(code->callees, called))
			return false;
		for (unsigned i = 0; i < count; i++)
			if (arcs[i].callee >= called->address && arcs[i].callee < called->end)
				return false;
		has_call = true;
	}
	// A site may have no call at all: that of a signal handler in a static program.
	return has_call;
}

DEFINE_RISING_ORDER(compare_callees, struct gmon_arc, callee)

static unsigned count_false_callees(const struct code *code, GArray *arcs)
{
	g_array_sort(arcs, compare_callees);
	unsigned count = 0;
	for (unsigned i = 0; i < arcs->len; i++) {
		uint64_t callee = g_array_index(arcs, struct gmon_arc, i).callee, mcount;
		count += holds(code, callee) && !call_before(code, callee, &mcount);
		g_hash_table_add(code->callees, (void *)symbol_list_find(code->symbols, callee));
	}
	return count;
}

static unsigned count_false_sites(const struct code *code, GArray *arcs)
{
	g_array_sort(arcs, sorted_compare);
	const struct gmon_arc *all = (void *)arcs->data;
	unsigned count = 0;
	for (unsigned first = 0, end = 0; first < arcs->len; first = end) {
		while (end < arcs->len && all[end].site == all[first].site)
			end++;
		if (calls_only_others(code, all + first, end - first))
			count += end - first;
	}
	return count;
}

unsigned gmon_count_impossible_arcs(GArray *arcs, int fd, const struct symbol_list *symbols)
{
	g_autoptr(Elf) elf = elf_open(fd);
	Elf_Scn *section = elf ? elf_section_find(elf, ".text", NULL) : NULL;
	GElf_Ehdr file;
	GElf_Shdr header;
	if (!section || !gelf_getehdr(elf, &file) || !gelf_getshdr(section, &header) ||
	    (file.e_machine != EM_X86_64 && file.e_machine != EM_386 &&
	     file.e_machine != EM_AARCH64))
		return 0;
	g_autoptr(Section) text = section_open(elf, fd, section);
	g_autoptr(GHashTable) callees = g_hash_table_new(NULL, NULL);
	struct code code = {
		.text = text,
		.address = header.sh_addr,
		.machine = file.e_machine,
		.site_width = gelf_getclass(elf) == ELFCLASS64 ? 16 : 8,
		.symbols = symbols,
		.callees = callees,
	};
	return count_false_callees(&code, arcs) ?: count_false_sites(&code, arcs);
}

unsigned gmon_count_misplaced_callees(GArray *arcs, const struct symbol_list *symbols)
{
	g_array_sort(arcs, compare_callees);
	const struct listed_symbol *previous = NULL;
	uint64_t first = 0; // the lowest callee in that function
	unsigned count = 0;
	for (unsigned i = 0; i < arcs->len; i++) {
		uint64_t callee = g_array_index(arcs, struct gmon_arc, i).callee;
		const struct listed_symbol *function = symbol_list_find(symbols, callee);
		if (function != previous)
			first = callee;
		previous = function;
		count += !function || callee != first ||
			 callee - function->address > LONGEST_PROLOGUE;
	}
	return count;
}
