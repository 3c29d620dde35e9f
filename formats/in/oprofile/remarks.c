#include "formats/in/oprofile/legacy.h"

void legacy_remark(struct legacy *session, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	feedback_note(session->feedback, "%s", text);
	g_ptr_array_add(session->remarks, g_steal_pointer(&text));
}
