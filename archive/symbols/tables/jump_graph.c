#include "archive/symbols/tables/jump_graph.h"

#include "archive/symbols/tables/bounds.h"
#include "archive/symbols/tables/plt.h"
#include "archive/symbols/tables/sweep.h"
#include "archive/symbols/tail_steps.h"
#include "base/hash.h"
#include "base/sorted.h"

#define MAX_FUNCTION_SIZE (4 * MIB)
#define MAX_X86_CALL_SIZE 7

struct export
{
	uint64_t digest, address;
	bool is_chosen_at_run_time;
};

struct jump_graph {
	const struct elf_image *binary;
	const struct elf_symbols *symbols;
	GHashTable *nodes;	 // a set, by start
	GArray *plts;		 // of struct code_range
	GArray *slots, *exports; // NULL until they are needed
};

struct jump_graph *jump_graph_new(const struct elf_image *binary, const struct elf_symbols *symbols)
{
	struct jump_graph *graph = g_new(struct jump_graph, 1);
	*graph = (struct jump_graph){ binary, symbols, g_hash_table_new(hash_int64, g_int64_equal),
				      g_array_new(false, false, sizeof(struct code_range)) };
	for (size_t i = 0; i < binary->nr_sections; i++) {
		const struct elf_section *section = &binary->sections[i];
		struct code_range range = { section->header.sh_addr,
					    section->header.sh_addr + section->header.sh_size };
		if (g_str_has_prefix(section->name, ".plt") || g_str_equal(section->name, ".iplt"))
			g_array_append_val(graph->plts, range);
	}
	g_array_sort(graph->plts, sorted_compare);
	return graph;
}

static struct jump_node *get_node(struct jump_graph *graph, struct jump_node node,
				  const char *import)
{
	struct jump_node *known = g_hash_table_lookup(graph->nodes, &node);
	if (known)
		return known;
	node.import = import ? name_digest(import) : 0;
	known = g_memdup2(&node, sizeof(node));
	g_hash_table_add(graph->nodes, known);
	return known;
}

/** Retpolines, and what linkers add to reach a far function. */
static bool is_thunk(const char *name)
{
	return g_str_has_prefix(name, "__") &&
	       (strstr(name, "_indirect_thunk") || strstr(name, "_retpoline_") ||
		g_str_has_suffix(name, "_veneer") || g_str_has_prefix(name, "__AArch64"));
}

struct jump_node *jump_graph_at(struct jump_graph *graph, uint64_t address)
{
	const struct elf_symbol *symbol = elf_symbols_find(graph->symbols, address);
	const struct code_range *plt = bounds_at(graph->plts, address);
	if (symbol)
		return get_node(graph,
				(struct jump_node){ symbol->address, symbol->address + symbol->size,
						    plt || is_thunk(symbol->name) },
				g_str_has_suffix(symbol->name, "@plt") ? symbol->name : NULL);
	if (plt)
		return get_node(graph, (struct jump_node){ address, address + 1, true }, NULL);
	const struct code_range *range = bounds_at(graph->symbols->bounds, address);
	return range ? get_node(graph, (struct jump_node){ range->start, range->end }, NULL) : NULL;
}

/** Where a call or jump through the slot of the GOT that an x86-64 instruction names leads. */
static struct jump_node *through_slot(struct jump_graph *graph, const struct sweep *sweep)
{
	struct cursor in = cursor_over(sweep->bytes, sweep->instruction.size);
	cursor_bytes(&in, sweep->instruction.size - 6);
	bool is_relative = cursor_u8(&in) == 0xff && (cursor_u8(&in) & 0xc7) == 5;
	if (graph->binary->identity->machine != EM_X86_64 || !is_relative)
		return NULL;
	uint64_t address = sweep->next + (int32_t)cursor_u32(&in);
	graph->slots = graph->slots ?: plt_read_slots(graph->binary);
	const struct got_slot *slots = (const void *)graph->slots->data;
	size_t at = sorted_find(slots, graph->slots->len, address);
	if (at == graph->slots->len || slots[at].address != address)
		return NULL;
	if (slots[at].type == R_X86_64_RELATIVE)
		return jump_graph_at(graph, slots[at].addend);
	return get_node(graph, (struct jump_node){ address, address, true }, slots[at].target);
}

static struct jump_node *target_of_call(struct jump_graph *graph, const struct sweep *call)
{
	if (call->instruction.flow != FLOW_CALL)
		return through_slot(graph, call);
	struct jump_node *node = jump_graph_at(graph, call->instruction.target);
	return node && node->start == call->instruction.target ? node : NULL;
}

// x86 code cannot be read backwards, so the bytes must read as a call in just one way.
struct jump_node *jump_graph_callee(struct jump_graph *graph, uint64_t address)
{
	bool is_arm = graph->binary->identity->machine == EM_AARCH64;
	struct sweep found = { 0 };
	for (unsigned size = is_arm ? 4 : 2; size <= (is_arm ? 4 : MAX_X86_CALL_SIZE); size++) {
		struct sweep call = { graph->binary, address - size, address };
		if (!sweep_next(&call) || call.next != address ||
		    !instruction_is_call(&call.instruction))
			continue;
		// A longer reading that does not begin with an opcode only adds a prefix.
		if (!found.binary)
			found = call;
		else if (*call.bytes == 0xff || *call.bytes == 0xe8)
			return NULL;
	}
	return found.binary ? target_of_call(graph, &found) : NULL;
}

static void add_export(GArray *exports, const struct elf_symbol *symbol)
{
	if (!symbol->dynamic || symbol->binding == STB_LOCAL)
		return;
	struct export export = { name_digest(symbol->name), symbol->address,
				 symbol->type == STT_GNU_IFUNC };
	g_array_append_val(exports, export);
}

static GArray *list_exports(const struct elf_symbols *table)
{
	GArray *exports = g_array_new(false, false, sizeof(struct export));
	for (size_t i = 0; i < table->symbols->len; i++) {
		const struct elf_symbol *symbol =
			&g_array_index(table->symbols, struct elf_symbol, i);
		size_t nr_aliases;
		const struct elf_symbol *aliases = elf_symbols_aliases(table, symbol, &nr_aliases);
		add_export(exports, symbol);
		for (size_t j = 0; j < nr_aliases; j++)
			add_export(exports, &aliases[j]);
	}
	g_array_sort(exports, sorted_compare);
	return exports;
}

struct jump_node *jump_graph_export(struct jump_graph *graph, uint64_t digest)
{
	graph->exports = graph->exports ?: list_exports(graph->symbols);
	const struct export *all = (const void *)graph->exports->data;
	size_t first = sorted_find(all, graph->exports->len, digest), at = first;
	// Which of several versions a caller wants is not known here.
	for (; at < graph->exports->len && all[at].digest == digest; at++)
		if (all[at].is_chosen_at_run_time || all[at].address != all[first].address)
			return NULL;
	return at > first ? jump_graph_at(graph, all[first].address) : NULL;
}

uint64_t jump_graph_export_digest(struct jump_graph *graph, size_t index)
{
	graph->exports = graph->exports ?: list_exports(graph->symbols);
	return index < graph->exports->len
		       ? g_array_index(graph->exports, struct export, index).digest
		       : 0;
}

static void add_edge(struct jump_graph *graph, struct jump_node *node, const struct sweep *sweep)
{
	const struct instruction *jump = &sweep->instruction;
	struct jump_edge edge = { NULL, sweep->address, sweep->next };
	if (jump->flow == FLOW_JUMP || jump->flow == FLOW_BRANCH) {
		if (jump->target >= node->start && jump->target < node->end)
			return;
		edge.to = jump_graph_at(graph, jump->target);
	} else if (jump->flow == FLOW_LINKED_JUMP) {
		edge.to = through_slot(graph, sweep);
	} else if (jump->flow == FLOW_INDIRECT_JUMP) {
		const uint8_t *last = sweep->bytes + jump->size - 1;
		edge.is_computed = true;
		edge.is_by_register = graph->binary->identity->machine == EM_AARCH64 ||
				      (last[-1] == 0xff && last[0] >> 3 == 0x1c);
	} else {
		return;
	}
	g_array_append_val(node->edges, edge);
}

void jump_graph_expand(struct jump_graph *graph, struct jump_node *node)
{
	if (node->edges)
		return;
	node->edges = g_array_new(false, false, sizeof(struct jump_edge));
	if (node->import)
		node->definition = jump_graph_export(graph, node->import);
	struct sweep sweep = { graph->binary, node->start,
			       MIN(node->end, node->start + MAX_FUNCTION_SIZE) };
	while (!node->is_stub && sweep_next(&sweep))
		add_edge(graph, node, &sweep);
	if (node->is_stub || sweep.next != node->end || sweep.falls_through)
		g_array_append_vals(node->edges, &(struct jump_edge){ 0 }, 1);
}
