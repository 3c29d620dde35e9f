#include "archive/symbols/symbolize.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/model/blobs.h"
#include "archive/symbols/cache.h"
#include "archive/symbols/demangle.h"
#include "archive/symbols/object_contents.h"
#include "base/os/file.h"

static uint32_t add_object(struct profile *profile, enum object_kind kind, const char *path)
{
	return profile_add_object(profile,
				  &(struct object){ kind, profile_add_string(profile, path) });
}

static uint32_t add_symbol(struct profile *profile, uint32_t object, uint64_t offset, uint64_t size,
			   const char *name)
{
	struct symbol symbol = { offset, size, object, profile_add_string(profile, name) };
	return profile_add_symbol(profile, &symbol);
}

/** Asserts the functions at @frame, innermost first and joined by spaces. */
static void expect(struct profile *profile, struct frame frame, const char *wanted)
{
	frame.kind = frame.kind ?: FRAME_EXACT;
	uint32_t id = profile_add_frame(profile, &frame);
	struct frame_name name;
	symbolize(profile, &id, 1, &(struct symbolize_options){ .no_cache = true }, NULL, &name);
	g_autoptr(GString) chain = g_string_new(NULL);
	for (id = name.location; id; id = profile_location(profile, id)->inlined_into) {
		uint32_t function = profile_location(profile, id)->function;
		g_string_append_printf(
			chain, " %s",
			profile_string(profile, profile_function(profile, function)->name));
	}
	g_assert_cmpstr(chain->str + !!chain->len, ==, wanted);
}

static void test_symbol_rows(void)
{
	g_autoptr(Profile) profile = profile_new();
	uint32_t kernel = add_object(profile, OBJECT_KERNEL, "[kernel]");
	uint32_t jit = add_object(profile, OBJECT_JIT, "[jit]");
	add_symbol(profile, kernel, 0x100, 0x100, "schedule.isra.0.cold");
	add_symbol(profile, kernel, 0x200, 0x10, "_ZN4core3fmt5write17h0123456789abcdefE");
	add_symbol(profile, kernel, -0x10, 0x10, "before_stext");
	uint32_t old = add_symbol(profile, jit, 0x100, 0x100, "Cache.cold");
	add_symbol(profile, jit, 0x140, 0x10, "newer");

	expect(profile, (struct frame){ 0xff, kernel }, "");
	expect(profile, (struct frame){ 0x1ff, kernel }, "schedule");
	expect(profile, (struct frame){ 0x200, kernel }, "core::fmt::write");
	expect(profile, (struct frame){ 0x200, kernel, FRAME_RETURN }, "schedule");
	expect(profile, (struct frame){ 0x210, kernel }, "");
	expect(profile, (struct frame){ -1, kernel }, "before_stext");
	expect(profile, (struct frame){ 0x140, jit }, "newer");
	expect(profile, (struct frame){ 0x150, jit }, "Cache.cold");
	expect(profile, (struct frame){ 0x140, jit, .symbol = old }, "Cache.cold");
	expect(profile, (struct frame){ .kind = FRAME_TRUNCATED }, "");
}

static void test_kernel_namesakes(void)
{
	g_autoptr(Profile) profile = profile_new();
	uint32_t kernel = add_object(profile, OBJECT_KERNEL, "[kernel]");
	uint32_t jit = add_object(profile, OBJECT_JIT, "[jit]");
	const struct {
		uint32_t object, offset;
		const char *name, *file;
	} rows[] = {
		{ kernel, 0x100, "show", "+0x100" }, { kernel, 0x200, "show", "+0x200" },
		{ kernel, 0x300, "read", "" },	     { kernel, 0x400, "read.cold", "" },
		{ jit, 0x100, "show", "" },	     { jit, 0x200, "show", "" },
	};
	uint32_t frames[G_N_ELEMENTS(rows)];
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		add_symbol(profile, rows[i].object, rows[i].offset, 0x10, rows[i].name);
		frames[i] = profile_add_frame(
			profile, &(struct frame){ rows[i].offset, rows[i].object, FRAME_EXACT });
	}
	struct frame_name names[G_N_ELEMENTS(rows)];
	symbolize(profile, frames, G_N_ELEMENTS(rows),
		  &(struct symbolize_options){ .no_cache = true }, NULL, names);
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		uint32_t function = profile_location(profile, names[i].location)->function;
		g_assert_cmpstr(profile_string(profile, profile_function(profile, function)->file),
				==, rows[i].file);
	}
}

static void test_overlapping_rows(void)
{
	g_autoptr(Profile) profile = profile_new();
	uint32_t jit = add_object(profile, OBJECT_JIT, "[jit]");
	uint32_t frames[500], wanted[G_N_ELEMENTS(frames)] = { 0 };
	g_autoptr(GRand) chance = g_rand_new_with_seed(1);
	for (int i = 0; i < 60; i++) {
		g_autofree char *name = g_strdup_printf("f%d", i);
		uint32_t start = g_rand_int_range(chance, 0, 450),
			 size = g_rand_int_range(chance, 1, 50);
		uint32_t symbol = add_symbol(profile, jit, start, size, name);
		while (size--)
			wanted[start + size] = symbol;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(frames); i++)
		frames[i] = profile_add_frame(profile, &(struct frame){ i, jit, FRAME_EXACT });
	struct frame_name names[G_N_ELEMENTS(frames)];
	symbolize(profile, frames, G_N_ELEMENTS(frames), &(struct symbolize_options){ 0 }, NULL,
		  names);
	for (size_t i = 0; i < G_N_ELEMENTS(frames); i++)
		g_assert_cmpuint(names[i].symbol, ==, wanted[i]);
}

static uint32_t add_call(struct profile *profile, const char *name, const char *linkage_name,
			 uint32_t caller)
{
	struct function function = { profile_add_string(profile, name),
				     profile_add_string(profile, linkage_name) };
	return profile_add_location(
		profile,
		&(struct location){ profile_add_function(profile, &function), 0, 7, caller });
}

static void test_stored_locations(void)
{
	g_autoptr(Profile) profile = profile_new();
	uint32_t location = add_call(profile, NULL, "_ZN2ns5outerEi.part.0", 0);
	location = add_call(profile, "as given", "_Z1fv", location);
	location = add_call(profile, NULL, "_Zbroken", location);
	expect(profile, (struct frame){ .kind = FRAME_NAMED, .location = location },
	       "_Zbroken as given ns::outer(int)");
}

static void test_demangling(void)
{
	static const char *const pairs[][2] = {
		{ "_ZNSt6vectorIiSaIiEE9push_backERKi",
		  "std::vector<int, std::allocator<int> >::push_back(int const&)" },
		{ "_Z3maxIiET_S0_S0_.constprop.0.isra.0", "max<int>(int, int)" },
		{ "_ZN2ns1fEv@plt", "ns::f()@plt" },
		{ "_ZN2ns1fEv@@LIB_1", "ns::f()" },
		{ "_ZNK1A1fIPFivEEEvT_.cold", "A::f<int (*)()>(int (*)()) const" },
		{ "_ZN3std2rt10lang_start17h0123456789abcdefE.llvm.123", "std::rt::lang_start" },
		{ "_RNvCs1234_5crate4main", "crate::main" },
		{ "_D6shapes4growFiZi", "shapes.grow(int)" },
		{ "_ZN4java4lang6String7indexOfEJii", "java.lang.String.indexOf(int)" },
		{ "_DYNAMIC", NULL },
		{ "shapes__grow", NULL },
		{ "main", NULL },
		{ "_Z", NULL },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
		g_autofree char *name = symbol_demangle(pairs[i][0]);
		g_assert_cmpstr(name, ==, pairs[i][1]);
	}
	g_assert_cmpuint(symbol_stem_length("f.lto_priv.0.cold"), ==, 1);
	g_assert_cmpuint(symbol_stem_length("init.0"), ==, 6);
	g_assert_cmpuint(symbol_stem_length(".cold"), ==, 5);
	g_assert_cmpuint(symbol_stem_length("f.clone.0"), ==, 1);
	g_assert_cmpuint(symbol_stem_length("mem.List.clone"), ==, 14);
	g_assert_cmpuint(symbol_stem_length("main.part"), ==, 9);
}

static void test_demangling_bomb(void)
{
	// Each template argument holds the one before it twice.
	g_autoptr(GString) symbol = g_string_new("_Z1fI1AIiiE");
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++) {
		g_string_append_printf(symbol, "S0_IS%c_S%c_E", *digit, *digit);
		g_autofree char *whole = g_strconcat(symbol->str, "Evv", NULL);
		g_autofree char *name = symbol_demangle(whole);
		if (*digit == '4')
			g_assert_nonnull(name);
		if (*digit == 'K') {
			g_assert_null(name);
			break;
		}
	}
}

static uint32_t add_binary(struct profile *profile, enum object_kind kind, const char *path,
			   uint32_t blob)
{
	uint32_t object = add_object(profile, kind, path);
	profile_add_link(profile, &(struct link){ object, ROLE_BINARY, blob });
	return object;
}

static struct symbol find_listed(struct profile *profile, uint32_t object, const char *name)
{
	g_autoptr(GArray) symbols = object_list_symbols(profile, object, NULL, NULL);
	for (size_t i = 0; i < symbols->len; i++) {
		const struct symbol *symbol =
			profile_symbol(profile, g_array_index(symbols, uint32_t, i));
		if (g_str_equal(profile_string(profile, symbol->name), name))
			return *symbol;
	}
	g_assert_not_reached();
}

static void test_own_program(void)
{
	g_autoptr(Profile) profile = profile_new();
	AUTO_CLOSE int fd = open("/proc/self/exe", O_RDONLY);
	uint32_t blob = blob_add_file(profile, fd, NULL);
	uint32_t object = add_binary(profile, OBJECT_FILE, "/one", blob);
	uint32_t twin = add_binary(profile, OBJECT_FILE, "/two", blob);
	struct symbol symbol = find_listed(profile, object, "test_own_program");
	g_assert_cmpuint(profile_len(profile, TABLE_LOAD_SEGMENT), >, 1);

	// The stored file wins over a row, and over a location that a frame brings.
	add_symbol(profile, twin, symbol.offset, 1, "stale");
	uint32_t stale = add_call(profile, "stale", NULL, 0);
	expect(profile, (struct frame){ symbol.offset, twin, .location = stale },
	       "test_own_program");
	expect(profile, (struct frame){ symbol.offset + 1, object, FRAME_RETURN },
	       "test_own_program");

	struct object_code code;
	g_assert_true(object_read_code(profile, object, NULL, &code, NULL));
	g_autoptr(GBytes) bytes = code.bytes;
	g_assert_cmpmem((const char *)g_bytes_get_data(bytes, NULL) + symbol.offset -
				code.first_offset,
			symbol.size, (const void *)test_own_program, symbol.size);
}

// As when a slim archive meets its binary again, but not the .dwo or dwz file.
static void test_richer_location_stays(void)
{
	g_autoptr(Profile) profile = profile_new();
	AUTO_CLOSE int fd = open("/proc/self/exe", O_RDONLY);
	uint32_t object =
		add_binary(profile, OBJECT_FILE, "/one", blob_add_file(profile, fd, NULL));
	struct frame frame = { find_listed(profile, object, "main").offset, object };
	frame.location = add_call(profile, "inlined", NULL, add_call(profile, "main", NULL, 0));
	expect(profile, frame, "inlined main");

	// Here the file has only a symbol, and the frame is in code that belongs to no line.
	struct function defined = { profile_add_string(profile, "defined"), .line = 3 };
	frame.offset = find_listed(profile, object, "_start").offset;
	frame.location = profile_add_location(
		profile, &(struct location){ profile_add_function(profile, &defined) });
	expect(profile, frame, "defined");
}

static void test_bad_file(void)
{
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(GBytes) bytes = g_bytes_new_static("\177ELF and no more", 16);
	uint32_t object = add_binary(profile, OBJECT_FILE, "/bad", blob_add_bytes(profile, bytes));
	uint32_t frame = profile_add_frame(profile, &(struct frame){ 4, object, FRAME_EXACT });
	g_autoptr(Feedback) feedback = feedback_new(NULL, NULL);
	struct frame_name name;
	symbolize(profile, &frame, 1, &(struct symbolize_options){ .no_cache = true }, feedback,
		  &name);
	g_assert_cmpuint(name.location, ==, 0);
	g_assert_cmpstr(feedback_notes(feedback)->pdata[0], ==,
			"/bad: its stored binary cannot be used: it is not an ELF file");
}

static void test_cache_is_bounded(void)
{
	g_autoptr(GBytes) content = g_bytes_new_take(g_malloc0(100 * KIB), 100 * KIB);
	char keys[3][SHA256_HEX_SIZE];
	for (int i = 0; i < 3; i++) {
		sha256_hex(&i, sizeof(i), keys[i]);
		cache_write(keys[i], NULL, content);
		g_autofree char *path =
			g_build_filename(g_get_user_cache_dir(), "opar", keys[i], NULL);
		utimensat(AT_FDCWD, path, (struct timespec[]){ { i + 1 }, { i + 1 } }, 0);
	}
	g_bytes_unref(cache_read(keys[0]));
	cache_trim(250 * KIB);
	for (int i = 0; i < 3; i++) {
		g_autoptr(GBytes) kept = cache_read(keys[i]);
		g_assert_cmpint(kept && g_bytes_equal(kept, content), ==, i != 1);
	}
}

int main(int argc, char **argv)
{
	g_autofree char *scratch = g_dir_make_tmp("opar-test-XXXXXX", NULL);
	g_autofree char *cache = g_build_filename(scratch, "opar", NULL);
	g_setenv("XDG_CACHE_HOME", scratch, true);
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/symbolize/symbol-rows", test_symbol_rows);
	g_test_add_func("/symbolize/kernel-namesakes", test_kernel_namesakes);
	g_test_add_func("/symbolize/overlapping-rows", test_overlapping_rows);
	g_test_add_func("/symbolize/stored-locations", test_stored_locations);
	g_test_add_func("/symbolize/demangling", test_demangling);
	g_test_add_func("/symbolize/demangling-bomb", test_demangling_bomb);
	g_test_add_func("/symbolize/own-program", test_own_program);
	g_test_add_func("/symbolize/richer-location-stays", test_richer_location_stays);
	g_test_add_func("/symbolize/bad-file", test_bad_file);
	g_test_add_func("/symbolize/cache-is-bounded", test_cache_is_bounded);
	int status = g_test_run();
	cache_trim(0);
	rmdir(cache);
	rmdir(scratch);
	return status;
}
