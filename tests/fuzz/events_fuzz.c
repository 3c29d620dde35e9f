// Lists of events, as -e takes them. Nothing is opened.
#include "capture/events/event.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	g_autoptr(GPtrArray) events = kernel_event_list_new();
	// Without an error to fill in, no time goes into suggestions.
	kernel_event_parse_list(events, text, NULL);
	return 0;
}
