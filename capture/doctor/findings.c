#include "base/text.h"
#include "capture/doctor/doctor.h"

static void finding_free(struct finding *finding)
{
	g_free(finding->topic);
	g_free(finding->subject);
	g_free(finding->detail);
	g_free(finding->remedy);
	g_free(finding);
}

GPtrArray *findings_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)finding_free);
}

static char *copy(const char *text)
{
	return text && *text ? text_clean(text) : NULL;
}

void findings_add(GPtrArray *findings, const char *topic, const char *subject, bool is_ok,
		  const char *detail, const char *remedy)
{
	struct finding finding = { text_clean(topic), copy(subject), is_ok, text_clean(detail),
				   is_ok ? NULL : copy(remedy) };
	g_ptr_array_add(findings, g_memdup2(&finding, sizeof(finding)));
}
