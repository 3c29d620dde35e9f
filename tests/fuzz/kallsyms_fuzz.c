// The input as a listing of kernel symbols.
#include "capture/convert/kernel/kallsyms.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) text = g_bytes_new(data, size);
	struct kallsyms *kallsyms = kallsyms_parse(text);
	const uint64_t addresses[] = { kallsyms_address(kallsyms, "_stext"), UINT64_MAX };
	for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++) {
		struct kernel_symbol symbol;
		if (!kallsyms_find(kallsyms, addresses[i], &symbol))
			continue;
		g_assert(symbol.address <= addresses[i]);
		g_free(g_memdup2(symbol.name, symbol.name_size));
		g_free(g_memdup2(symbol.module, symbol.module_size));
	}
	kallsyms_free(kallsyms);
	return 0;
}
