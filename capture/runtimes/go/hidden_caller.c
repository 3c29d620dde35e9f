#include "capture/runtimes/go/hidden_caller.h"

#include "base/hash.h"

#define LIMIT_SEARCHED_CODE (64 * KIB) // of one function

// A function literal starts on the line of the call that takes it. One that needs no frame starts
// with its first statement.
#define MAX_LINES_TO_LITERAL 3

struct question {
	const struct go_table *table;
	const struct code *code;
	struct go_function callee, closure; // the closure's name may be NULL
};

/** Some calls within one function. */
struct calls {
	unsigned count;
	uint64_t return_address; // of the last
};

static void find_calls(const struct question *question, const struct go_function *function,
		       struct calls *all, struct calls *with_closure)
{
	const struct go_function *closure = &question->closure;
	uint32_t line = closure->name ? go_table_line(question->table, closure, closure->start) : 0;
	if (function->end - function->start > LIMIT_SEARCHED_CODE)
		return;
	struct instruction instruction;
	for (uint64_t at = function->start; at < function->end; at += instruction.size) {
		if (!code_decode(question->code, at, &instruction)) {
			*all = *with_closure = (struct calls){ 0 };
			return;
		}
		if (instruction.flow != FLOW_CALL || instruction.target != question->callee.start)
			continue;
		*all = (struct calls){ all->count + 1, at + instruction.size };
		if (line - go_table_line(question->table, function, at) <= MAX_LINES_TO_LITERAL)
			*with_closure =
				(struct calls){ with_closure->count + 1, at + instruction.size };
	}
}

/** The literals in a function are named after it, with ".func" and a number. */
static bool find_parent(const struct question *question, struct go_function *parent)
{
	const char *name = question->closure.name, *suffix = name ? g_strrstr(name, ".func") : NULL;
	for (uint32_t i = 0; suffix && go_table_function(question->table, i, parent); i++)
		if (strncmp(parent->name, name, suffix - name) == 0 && !parent->name[suffix - name])
			return true;
	return false;
}

static void work_out(const struct walk *walk, const struct go_frame *outer,
		     struct go_known_caller *known)
{
	const struct go_table *table = &outer->program->table;
	struct code_at code = walk_code_at(walk, outer->inside);
	struct question question = { table };
	if (!code.study || !go_table_find(table, table->text + known->callee, &question.callee))
		return;
	question.code = study_code(code.study);
	if (!known->closure ||
	    !go_table_find(table, table->text + known->closure, &question.closure))
		question.closure.name = NULL;

	struct call_site site = *study_call_site(code.study, code.address + 1);
	struct go_function caller;
	bool is_direct = site.is_direct && go_table_find(table, site.target, &caller) &&
			 caller.start == site.target;
	if (!is_direct && !find_parent(&question, &caller))
		return;
	struct calls all = { 0 }, with_closure = { 0 };
	find_calls(&question, &caller, &all, &with_closure);
	const struct calls *calls = with_closure.count || !is_direct ? &with_closure : &all;
	known->is_return = calls->count == 1;
	if (calls->count)
		known->caller =
			(known->is_return ? calls->return_address : caller.start) - table->text;
}

/** Stands for the function of @frame, so that all its addresses share an answer. */
static uint32_t start_of(const struct go_frame *frame)
{
	const struct go_table *table = &frame->program->table;
	struct go_function function;
	return go_table_find(table, table->text + frame->offset, &function)
		       ? function.start - table->text
		       : 0;
}

bool go_find_hidden_caller(const struct walk *walk, const struct go_frame *inner,
			   const struct go_frame *callee, const struct go_frame *outer,
			   struct trace_entry *caller)
{
	if (callee->program != outer->program)
		return false;
	struct go_known_caller key = { start_of(callee),
				       inner->program == outer->program ? start_of(inner) : 0,
				       outer->offset + 1 };
	struct go_known_caller *known = &outer->program->callers[hash_slot(
		key.callee + key.closure + key.return_address, GO_KNOWN_CALLER_BITS)];
	if (known->callee != key.callee || known->closure != key.closure ||
	    known->return_address != key.return_address) {
		*known = key;
		work_out(walk, outer, known);
	}
	*caller = (struct trace_entry){ outer->inside - outer->offset + known->caller, REALM_USER,
					known->is_return };
	return known->caller;
}
