// Unwinding rules from strangers' files. Each file's tables and instructions are read in a sandbox
// of its own, which stays to answer for further addresses.
#pragma once

#include "base/feedback.h"
#include "capture/shared/provider.h"
#include "capture/unwind/code/answer.h"

struct rule_sandboxes;

/** Files are opened through @provider, and again if their sandbox had to make room for others. */
struct rule_sandboxes *rule_sandboxes_new(const struct provider *provider,
					  struct feedback *feedback);
void rule_sandboxes_free(struct rule_sandboxes *sandboxes);

/**
 * As provider.find_rule. If the file ends its sandbox, sets @error, and gives no rule from then on.
 * A rule's expressions last as long as @sandboxes.
 */
struct unwind_rule *rule_sandboxes_ask(struct rule_sandboxes *sandboxes, void *file,
				       enum link_role role, struct rule_query *query,
				       GError **error);

/** Likewise, as provider.ask_code. */
GBytes *rule_sandboxes_ask_code(struct rule_sandboxes *sandboxes, void *file,
				const struct architecture *architecture,
				const struct code_question *question, GError **error);
