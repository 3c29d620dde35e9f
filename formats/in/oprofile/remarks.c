#include "formats/in/oprofile/legacy.h"

#include "base/text.h"

void legacy_remark(struct legacy *session, const char *format, ...)
{
	g_autofree char *text = TEXT_OF_ARGUMENTS(format);
	feedback_note(session->feedback, "%s", text);
	g_ptr_array_add(session->remarks, g_steal_pointer(&text));
}
