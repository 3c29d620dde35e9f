// Stacks merged into a tree of functions: the shape of flame graphs, folded stacks and --tree.
#pragma once

#include "analyze/analysis.h"

#define NO_ROUTINE UINT32_MAX

struct call_tree_options {
	bool inverted;	  // sampled functions next to the root, their callers further out
	bool by_command;  // a first level of thread names, for samples that have one
	bool by_name;	  // functions of one label are one; it is shown only between siblings
	bool by_weight;	  // siblings heaviest first; otherwise by name
	double threshold; // leave out the branches that reach this percentage of no event
	const uint32_t *functions; // or NULL: by routine, a number; those that share it are one
};

struct call_node {
	const char *name;
	uint32_t routine; // NO_ROUTINE for the root and for commands
	uint32_t parent;
	uint32_t depth;
};

/** Nodes are in depth-first order. Node 0 is the root, "all", and has depth 0. */
struct call_tree {
	struct call_node *nodes;
	uint32_t nr_nodes, nr_events;
	struct cost *self, *total; // nr_events for each node
};

/** Events without stacks give a tree of one level: their arcs are never made into stacks. */
struct call_tree *call_tree_build(const struct analysis *analysis,
				  const struct call_tree_options *options);
void call_tree_free(struct call_tree *tree);
typedef struct call_tree CallTree;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)

/** The cost of the samples whose path ends at @node. */
static inline struct cost call_tree_self(const struct call_tree *tree, uint32_t node,
					 uint32_t event)
{
	return tree->self[(size_t)node * tree->nr_events + event];
}

static inline struct cost call_tree_total(const struct call_tree *tree, uint32_t node,
					  uint32_t event)
{
	return tree->total[(size_t)node * tree->nr_events + event];
}
