// The sandbox's side of tail calls. A call names the function that it entered. If the next frame is
// in another, the functions that lie on every way by jumps from the one to the other have run.
#pragma once

#include "archive/symbols/tables/jump_graph.h"
#include "archive/symbols/tail_steps.h"

/** It lasts until the sandbox ends. */
struct tail_search;

/** Follows the jumps that the ascending @questions bear on. @symbols may be NULL. */
struct tail_search *tail_search_new(const struct object_files *files,
				    const struct elf_symbols *symbols,
				    const struct tail_question *questions, size_t count);

/** Whether any answer may have a function. */
bool tail_search_has_leads(const struct tail_search *search);

/** The computed jumps that were met, ascending, for their is_switch to be set. */
const GPtrArray *tail_search_computed_jumps(const struct tail_search *search);

/** Returns the struct tail_step rows that answer all the questions. */
GArray *tail_search_finish(struct tail_search *search);
