// What users type after the selection's options, and sizes and lengths of time.
#include "analyze/selection/selection.h"
#include "base/cgroup_names.h"
#include "base/nearest.h"
#include "base/quantity.h"
#include "base/text.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size) ?: g_strdup("");
	struct selection selection = { 0 };
	for (enum filter filter = 0; filter < NR_FILTERS; filter++)
		selection_add(&selection, filter, text, NULL);
	struct date_range dates;
	date_range_parse(text, "03:12", 1700000000000000000, &dates, NULL);
	date_range_parse(NULL, text, 1700000000000000000, &dates, NULL);
	selection_clear(&selection);
	struct tenants tenants = tenants_of_cgroup(text);
	tenants_clear(&tenants);
	g_free(unit_name_complete(text));
	uint64_t bytes;
	quantity_parse_size(text, &bytes);

	g_autofree char *clean = text_clean(text);
	g_assert(g_utf8_validate(clean, -1, NULL) && text_is_clean(clean));
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_ptr_array_add(names, clean);
	g_free(nearest_hint(text, names));
	return 0;
}
