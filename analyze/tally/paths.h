// Stacks as users see them: with inlined calls as steps, and equal if they differ only by address.
#pragma once

#include "analyze/analysis.h"

/** A path is the id of its last node. Parents come first, and 0 is the parent of the outermost. */
struct path_node {
	uint32_t parent;
	uint32_t step; // a routine or a site
};

enum path_step {
	STEP_SITE, // stacks that differ by address stay apart
	STEP_ROUTINE,
};

struct paths {
	struct table nodes;  // of the stacks that were asked for
	uint32_t most_nodes; // unless 0, paths are cut short once there are more

	// Private.
	const struct analysis *analysis;
	uint32_t *steps; // by site
	uint32_t *of_stack;
	GArray *pending;
};

void paths_init(struct paths *paths, const struct analysis *analysis, enum path_step step);

/** Keeps the nodes, and goes on with the stacks of @analysis. Any @steps are by routine. */
void paths_take_from(struct paths *paths, const struct analysis *analysis, const uint32_t *steps);

void paths_clear(struct paths *paths);
typedef struct paths Paths;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Paths, paths_clear)

/** The path of @stack, which is never 0. */
uint32_t paths_add(struct paths *paths, uint32_t stack);

static inline const struct path_node *paths_node(const struct paths *paths, uint32_t path)
{
	return (const struct path_node *)paths->nodes.rows + path;
}

/** Gives the text of paths, which are asked for many times over. */
struct path_speller {
	const struct paths *paths; // by routine
	char separator;

	// Private.
	struct path_word *words;
	GStringChunk *bytes;
	GString *text;
	GPtrArray *spelt; // by path: its text in `bytes`, or NULL
	size_t room;	  // for more of those
};

/** Routines are spelt by name, with a colon for any @separator in it, or else by their index. */
void path_speller_init(struct path_speller *speller, const struct paths *paths, char separator,
		       bool by_name);
void path_speller_clear(struct path_speller *speller);
typedef struct path_speller PathSpeller;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PathSpeller, path_speller_clear)

/** The steps of @path, outermost first. The text holds until the next call. */
const char *path_spell(struct path_speller *speller, uint32_t path);

/** Starts to fetch the text of @path from memory, if it has been spelt before. */
void path_speller_prefetch(const struct path_speller *speller, uint32_t path);
