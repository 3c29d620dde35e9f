#include "capture/target/clock.h"

#include <glib.h>
#include <string.h>

#include "base/os/file.h"

static void *read_offset(void *offset)
{
	static const char key[] = "monotonic";
	g_autofree char *text = file_text("/proc/self/timens_offsets");
	char *at = text ? strstr(text, key) : NULL;
	if (at) {
		int64_t seconds = g_ascii_strtoll(at + strlen(key), &at, 10);
		*(int64_t *)offset = seconds * SECOND + g_ascii_strtoll(at, NULL, 10);
	}
	return offset;
}

int64_t clock_namespace_offset(void)
{
	static int64_t offset;
	static GOnce once = G_ONCE_INIT;
	return *(int64_t *)g_once(&once, read_offset, &offset);
}
