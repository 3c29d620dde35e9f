// How to get from one address to its caller, boiled down from tables or from instructions.
#pragma once

#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "capture/unwind/architecture.h"

#define BASE_CFA 0xfe		// the canonical frame address: the caller's stack pointer
#define BASE_EXPRESSION 0xfd	// the result of ops
#define BASE_LOST MAX_REGISTERS // a value that cannot be had

/** A value: base plus offset, or the word that is stored there. */
struct recipe {
	uint8_t target; // the caller's register that it gives
	uint8_t base;	// a register or one of the above
	uint16_t in_memory;
	union {
		int32_t addend; // to the stored word
		uint32_t nr_ops;
	};
	union {
		int64_t offset;
		const Dwarf_Op *ops; // of the Dwarf_CFI or the set that the rule came from
	};
};

enum rule_kind {
	RULE_NONE,	// nothing is known about the address
	RULE_CALL,	// an ordinary frame
	RULE_SIGNAL,	// a signal's: the next address is where the thread was interrupted
	RULE_OUTERMOST, // there is no caller
};

/** Has no padding, so that rules can be compared as bytes. */
struct unwind_rule {
	uint8_t kind;		 // enum rule_kind
	uint8_t return_register; // holds the return address, once the recipes have been followed
	uint8_t nr_recipes;

	/**
	 * Whether it takes only the stack and frame pointers to find the caller's, and the return
	 * address: the CFA is one of them plus an offset, and the rest is saved below it.
	 */
	bool is_plain;

	/**
	 * How far below the CFA the caller's frame pointer is saved, with the return address above
	 * it, in a function that points its own frame pointer there. Otherwise 0.
	 */
	uint32_t frame_record;
	struct recipe cfa;
	struct recipe recipes[]; // for the registers that differ in the caller
};

struct rule_query {
	uint64_t address; // link-time
	const struct architecture *architecture;
	uint64_t end; // is set with the answer, which holds up to there
};

static inline size_t unwind_rule_size(const struct unwind_rule *rule)
{
	return sizeof(*rule) + rule->nr_recipes * sizeof(struct recipe);
}

static inline unsigned unwind_return_register(const struct architecture *architecture)
{
	return architecture->link == NO_REGISTER ? architecture->pc : architecture->link;
}

/** Whether it is the rule at a function's first instruction. */
static inline bool unwind_rule_is_frameless(const struct unwind_rule *rule,
					    const struct architecture *architecture)
{
	bool on_stack = architecture->link == NO_REGISTER;
	return rule->nr_recipes == on_stack && rule->cfa.base == architecture->sp &&
	       !rule->cfa.in_memory && rule->cfa.offset == on_stack * architecture->word_size;
}

/** How far below the CFA a register is saved, or 0. */
uint32_t unwind_rule_saved_depth(const struct unwind_rule *rule, unsigned number);

/** Appends a rule, for another process. */
void unwind_rule_encode(const struct unwind_rule *rule, GByteArray *out);

/** Returns an empty set, which keeps the expressions of decoded rules. */
GHashTable *unwind_expressions_new(void);

// Each returns a rule that the caller frees with g_free().

/** @head has no recipes of its own, and need not say whether it is plain or has a frame record. */
struct unwind_rule *unwind_rule_new(const struct unwind_rule *head, const struct recipe *recipes,
				    const struct architecture *architecture);

/** Returns NULL if @cfi, which may be NULL, does not cover the address. */
struct unwind_rule *unwind_rule_from_cfi(Dwarf_CFI *cfi, struct rule_query *query);

/**
 * Returns NULL unless @in, which is not trusted, holds a rule that is safe to follow. Without
 * @expressions, it may have none.
 */
struct unwind_rule *unwind_rule_decode(struct cursor *in, const struct architecture *architecture,
				       GHashTable *expressions);

/** For code that has not touched the stack since it was called, such as a PLT entry. */
struct unwind_rule *unwind_rule_for_stub(const struct architecture *architecture);

/** For the architecture's sigreturn_code. */
struct unwind_rule *unwind_rule_for_sigreturn(const struct architecture *architecture);

/** For RULE_NONE and RULE_OUTERMOST. */
struct unwind_rule *unwind_rule_bare(enum rule_kind kind);
