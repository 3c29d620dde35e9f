// Sections that GNU as and ld wrote, of binutils 2.40, 2.43 and 2.46, for code at 0x1000.
#include "capture/unwind/sframe.h"

struct sample {
	const char *machine;
	uint64_t address;
	const char *hex;
	const char *rules; // at each address at which they change
};

static const struct sample samples[] = {
	{ "aarch64", 0x1038,
	  "e2de0101020000000100000002000000080000000000000011000000c8ffffff0800000000000000"
	  "0200000000000300040720e8e0",
	  "0: r31+0; 4: r31+32 r29=[cfa-32] r30=[cfa-24]; 8: none; " },
	{ "x86_64", 0x2050,
	  "e2de02010300f8000200000006000000160000000000000028000000b0efffff0600000000000000"
	  "0400000000000000b6efffff080000000f0000000200000000000000000308010510f0040410f005"
	  "0508f000030807230810",
	  "0: r7+8 r16=[cfa-8]; 1: r7+16 r6=[cfa-16] r16=[cfa-8]; 4: r6+16 r6=[cfa-16] "
	  "r16=[cfa-8]; "
	  "5: r7+8 r6=[cfa-16] r16=[cfa-8]; 6: r7+8 r16=[cfa-8]; 13: r7+4104 r16=[cfa-8]; 14: "
	  "none; " },
	{ "x86_64", 0x2088,
	  "e2de03050300f800040000000a0000003b00000000000000400000005cefffffffffffff06000000"
	  "0000000052efffffffffffff08000000140000004aefffffffffffff01000000200000003befffff"
	  "ffffffff03000000270000000400000000000308010510f0040410f0050508f00200000000000308"
	  "072308100100000000000003000001000004390801045100020a33f8003300",
	  "0: r7+8 r16=[cfa-8]; 1: r7+16 r6=[cfa-16] r16=[cfa-8]; 4: r6+16 r6=[cfa-16] "
	  "r16=[cfa-8]; "
	  "5: r7+8 r6=[cfa-16] r16=[cfa-8]; 6: r7+8 r16=[cfa-8]; 13: r7+4104 r16=[cfa-8]; "
	  "14: outermost; 15: r7+8 r16=[cfa-8]; 16: r10+0 r16=[cfa-8]; "
	  "17: [r6-8] r6=[r6+0] r16=[cfa-8]; 18: none; " },
};

static void describe(GString *text, const struct recipe *recipe)
{
	g_autofree char *base =
		recipe->base == BASE_CFA ? g_strdup("cfa") : g_strdup_printf("r%u", recipe->base);
	g_string_append_printf(text, recipe->in_memory ? "[%s%+d]" : "%s%+d", base,
			       (int)recipe->offset);
}

static void test_rules(const void *data)
{
	const struct sample *sample = data;
	uint8_t bytes[256];
	size_t size = 0;
	for (const char *at = sample->hex; *at; at += 2)
		bytes[size++] = g_ascii_xdigit_value(at[0]) << 4 | g_ascii_xdigit_value(at[1]);

	g_autoptr(GString) text = g_string_new("");
	struct rule_query query = { 0x1000, architecture_find(sample->machine, false) };
	for (bool has_rule = true; has_rule; query.address = query.end) {
		g_autofree struct unwind_rule *rule =
			sframe_rule(cursor_over(bytes, size), sample->address, &query);
		g_string_append_printf(text, "%d: ", (int)query.address - 0x1000);
		has_rule = rule;
		if (rule && rule->kind == RULE_CALL)
			describe(text, &rule->cfa);
		else
			g_string_append(text, rule ? "outermost" : "none");
		for (unsigned i = 0; rule && i < rule->nr_recipes; i++) {
			g_string_append_printf(text, " r%u=", rule->recipes[i].target);
			describe(text, &rule->recipes[i]);
		}
		g_string_append(text, "; ");
	}
	g_assert_cmpstr(text->str, ==, sample->rules);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_data_func("/sframe/version-1", &samples[0], test_rules);
	g_test_add_data_func("/sframe/version-2", &samples[1], test_rules);
	g_test_add_data_func("/sframe/version-3", &samples[2], test_rules);
	return g_test_run();
}
