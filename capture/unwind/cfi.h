// The call frame information of one ELF file: .eh_frame, then .debug_frame, then .sframe.
#pragma once

#include "archive/model/rows.h"
#include "capture/unwind/unwind_rule.h"

struct cfi;

/**
 * Reads all that it needs from @fd, which may then change or go. Of a ROLE_DEBUGINFO, that is
 * .debug_frame alone. Returns NULL if the file cannot be read safely.
 */
struct cfi *cfi_read(int fd, enum link_role role);

// @cfi may be NULL.

void cfi_free(struct cfi *cfi);

/** Returns the rule at an address, or NULL. Its expressions last as long as @cfi. */
struct unwind_rule *cfi_rule(const struct cfi *cfi, struct rule_query *query);
