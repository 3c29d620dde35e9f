// Unwinding rules from strangers' files. libdw reads each file in a sandboxed worker of its own,
// which stays to answer for further addresses.
#pragma once

#include "base/feedback.h"
#include "capture/convert/provider.h"
#include "capture/unwind/unwind_rule.h"

struct rule_workers;

/** Files are opened through @provider, and again if their worker had to make room for others. */
struct rule_workers *rule_workers_new(const struct provider *provider, struct feedback *feedback);
void rule_workers_free(struct rule_workers *workers);

/**
 * As provider.find_rule. If the file ends its worker, sets @error, and gives no rule from then on.
 * A rule's expressions last as long as @workers.
 */
struct unwind_rule *rule_workers_ask(struct rule_workers *workers, void *file, enum link_role role,
				     struct rule_query *query, GError **error);
