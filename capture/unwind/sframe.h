// The rules in an .sframe section of version 1, 2 or 3, for x86-64 and arm64.
#pragma once

#include "capture/unwind/unwind_rule.h"

/** Returns the rule, which the caller frees, or NULL. @section is loaded at @address. */
struct unwind_rule *sframe_rule(struct cursor section, uint64_t address, struct rule_query *query);
