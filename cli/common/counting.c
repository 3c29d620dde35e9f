#include "cli/common/counting.h"

#include <string.h>

#include "base/text.h"

unsigned count_nr_targets(const struct counting_options *options)
{
	const struct target_options *target = &options->target;
	return !!target->command + !!target->nr_pids + !!options->nr_tids + !!target->cgroup +
	       target->all;
}

char *count_describe_target(const struct counting_options *options)
{
	const struct target_options *target = &options->target;
	g_autoptr(GString) text = g_string_new(target->command ? target->command[0] : NULL);
	for (unsigned i = 0; i < target->nr_pids; i++)
		g_string_append_printf(text, "%s%d", i ? "," : "pid ", target->pids[i]);
	for (unsigned i = 0; i < options->nr_tids; i++)
		g_string_append_printf(text, "%s%d", i ? "," : "thread ", options->tids[i]);
	if (target->cgroup)
		g_string_append_printf(text, "cgroup %s", target->cgroup);
	if (target->cpus)
		g_string_append_printf(text, "%sCPUs %s", target->all ? "" : " on ", target->cpus);
	else if (target->all)
		g_string_append(text, "the whole system");
	return text_clean(text->str);
}

char *count_group_digits(double value, int decimals)
{
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%.*f", decimals, value);
	for (ssize_t at = (ssize_t)strspn(text->str, "0123456789") - 3; at > 0; at -= 3)
		g_string_insert_c(text, at, ',');
	return g_string_free(text, false);
}
