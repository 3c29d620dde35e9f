// The functions of one file, and the jumps by which each may leave for another. It is read from the
// instructions, only as far as it is asked about, and lasts until the sandbox ends.
#pragma once

#include "archive/symbols/tables/elf_symbols.h"

struct jump_edge {
	struct jump_node *to;	 // NULL if it may be anywhere
	uint64_t address, after; // of the jump and of what follows it; 0 if none was seen
	bool is_computed;	 // so it may be a switch instead
	bool is_by_register;
	bool is_switch;
};

struct jump_node {
	uint64_t start, end;
	bool is_stub;		      // a mere passage, as in the PLT
	uint64_t import;	      // the name_digest() of what a stub leads to, or 0
	GArray *edges;		      // of struct jump_edge; NULL until jump_graph_expand()
	struct jump_node *definition; // this file's own function of that name, or NULL
	uint64_t visit;		      // for whoever walks the graph
	bool is_noted;		      // likewise
};

struct jump_graph;

struct jump_graph *jump_graph_new(const struct elf_image *binary,
				  const struct elf_symbols *symbols);

/** The function that holds @address, or NULL. */
struct jump_node *jump_graph_at(struct jump_graph *graph, uint64_t address);

/** What the call that ends at @address surely calls, or NULL. */
struct jump_node *jump_graph_callee(struct jump_graph *graph, uint64_t address);

/** The one function that is exported under a name with @digest, or NULL. */
struct jump_node *jump_graph_export(struct jump_graph *graph, uint64_t digest);

/** The digest of the exported name number @index, or 0 past the last. Equal ones are adjacent. */
uint64_t jump_graph_export_digest(struct jump_graph *graph, size_t index);

void jump_graph_expand(struct jump_graph *graph, struct jump_node *node);
