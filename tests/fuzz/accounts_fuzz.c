// Whatever is taken for the saved accounts of `opar metrics` can be turned and written.
#include "formats/out/tables/accounts_text.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_auto_t *saved = json_loadb((const char *)data, size, 0, NULL);
	g_autoptr(Accounts) accounts = accounts_restore(saved);
	if (!accounts)
		return 0;
	for (guint i = 0; i < accounts->all->len; i++)
		((struct account *)accounts->all->pdata[i])->is_met = i % 3;
	accounts_cool(accounts, 1000);
	accounts_turn(accounts, &(struct account_turn){ 1000, 2, true });
	FILE *out = fopen("/dev/null", "we");
	accounts_write(accounts, "store", out);
	fclose(out);
	json_decref(accounts_save(accounts));
	return 0;
}
