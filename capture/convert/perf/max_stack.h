// The length at which the running kernel ends a call chain, unless attr.sample_max_stack is set.
#pragma once

#include <glib.h>
#include <stdint.h>

/** Returns 0 if it is not known. */
static inline uint16_t max_stack_of_this_kernel(void)
{
	g_autofree char *text = NULL;
	g_file_get_contents("/proc/sys/kernel/perf_event_max_stack", &text, NULL, NULL);
	return text ? (uint16_t)g_ascii_strtoull(text, NULL, 10) : 0; // as the kernel narrows it
}
