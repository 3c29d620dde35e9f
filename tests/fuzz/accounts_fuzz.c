// Whatever is taken for the saved meters of `opar metrics` can be turned and written.
#include "formats/out/tables/meters_text.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_auto_t *saved = json_loadb((const char *)data, size, 0, NULL);
	g_autoptr(Meters) meters = meters_restore(saved);
	if (!meters)
		return 0;
	for (guint i = 0; i < meters->all->len; i++)
		((struct meter *)meters->all->pdata[i])->is_met = i % 3;
	meters_turn(meters, &(struct meter_turn){ 1000, 1000, 2, true });
	FILE *out = fopen("/dev/null", "we");
	meters_write(meters, "store", out);
	fclose(out);
	json_decref(meters_save(meters));
	return 0;
}
