#include "capture/runtimes/hotspot/methods.h"

#include "base/hash.h"
#include "base/varint.h"
#include "capture/runtimes/hotspot/spelling.h"

#define MAX_SYMBOL 4096
#define MAX_LINES 65536
#define HAS_LINE_TABLE 1
#define LONG_LINE_STEP 0xff
#define MAX_LINE_STEP_SIZE 11
#define INVOKE_VIRTUAL 182
#define INVOKE_INTERFACE 185
#define OVERHEAD 200 // about what a method's tables and the allocator add

struct line_start {
	uint32_t index, line;
};

struct known_site {
	uint32_t line;
	uint64_t call_key;
};

void java_method_free(void *data)
{
	struct java_method *method = data;
	g_array_unref(method->lines);
	g_clear_pointer(&method->sites, g_hash_table_unref);
	g_free(method);
}

static char *read_symbol(struct jvm *jvm, uint64_t symbol)
{
	uint8_t bytes[MAX_SYMBOL];
	uint64_t size = symbol ? hotspot_get(jvm->memory, symbol, jvm->layout.symbol_length) : 0;
	return size && size <= sizeof(bytes) &&
			       process_memory_read(jvm->memory, symbol + jvm->layout.symbol_body.at,
						   bytes, size)
		       ? hotspot_spell_text(bytes, size)
		       : NULL;
}

static uint64_t pool_slot(struct jvm *jvm, uint64_t pool, uint64_t index)
{
	return index && index < hotspot_get(jvm->memory, pool, jvm->layout.pool_length)
		       ? process_memory_word(jvm->memory,
					     pool + jvm->layout.sizeof_pool + index * WORD)
		       : 0;
}

static char *pool_text(struct jvm *jvm, uint64_t pool, uint64_t index)
{
	return read_symbol(jvm, pool_slot(jvm, pool, index));
}

uint64_t java_method_key(const char *name, const char *signature)
{
	return (uint64_t)hash_string(name) << 32 | hash_string(signature) | 1;
}

/** What is at an address now. */
typedef struct reading {
	uint64_t const_method, pool, holder;
	char *class, *name, *signature;
	uint64_t identity;
} Reading;

static void reading_clear(struct reading *reading)
{
	g_free(reading->class);
	g_free(reading->name);
	g_free(reading->signature);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)

static bool read_method(struct jvm *jvm, uint64_t address, struct reading *out)
{
	struct process_memory *memory = jvm->memory;
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t body = out->const_method = hotspot_get(memory, address, layout->const_method);
	uint64_t pool = out->pool = body ? hotspot_get(memory, body, layout->constants) : 0;
	out->holder = pool ? hotspot_get(memory, pool, layout->pool_holder) : 0;
	if (!out->holder)
		return false;
	out->class = read_symbol(jvm, hotspot_get(memory, out->holder, layout->class_name));
	out->name = pool_text(jvm, pool, hotspot_get(memory, body, layout->name_index));
	out->signature = pool_text(jvm, pool, hotspot_get(memory, body, layout->signature_index));
	if (!out->class || !out->name || !out->signature || *out->signature != '(')
		return false;
	uint64_t parts[] = { body, pool, hotspot_get(memory, body, layout->code_size),
			     hotspot_get(memory, pool, layout->pool_cache),
			     hash_string(out->class) };
	out->identity =
		java_method_key(out->name, out->signature) ^ hash_memory(parts, sizeof(parts));
	return true;
}

/** The table follows the bytecodes. Most steps take a byte: five bits of index, three of line. */
static void read_lines(struct jvm *jvm, struct java_method *method)
{
	struct line_start start = { 0 };
	for (uint64_t at = method->code + method->code_size; method->lines->len < MAX_LINES;) {
		uint8_t step[MAX_LINE_STEP_SIZE];
		if (!process_memory_read(jvm->memory, at, step, sizeof(step)) || !*step)
			return;
		struct cursor in = cursor_over(step, sizeof(step));
		if (cursor_u8(&in) == LONG_LINE_STEP) {
			start.index += zigzag_decode(hotspot_read_number(&in, jvm->layout.version));
			start.line += zigzag_decode(hotspot_read_number(&in, jvm->layout.version));
		} else {
			start.index += *step >> 3;
			start.line += *step & 7;
		}
		if (cursor_failed(&in) || start.index > method->code_size ||
		    start.line > UINT16_MAX) {
			g_array_set_size(method->lines, 0);
			return;
		}
		g_array_append_val(method->lines, start);
		at += cursor_offset(&in);
	}
}

/** The table need not be in order. */
static uint32_t line_at(const struct java_method *method, uint32_t index)
{
	struct line_start best = { 0 };
	for (unsigned i = 0; i < method->lines->len; i++) {
		struct line_start start = g_array_index(method->lines, struct line_start, i);
		if (start.index == index)
			return start.line;
		if (start.index < index && start.index >= best.index)
			best = start;
	}
	return best.line;
}

/** A class file names its source without a folder, which by convention is the package. */
static char *read_source_path(struct jvm *jvm, const struct reading *reading)
{
	uint64_t index =
		hotspot_get(jvm->memory, reading->pool, jvm->layout.pool_source)
			?: hotspot_get(jvm->memory, reading->holder, jvm->layout.class_source);
	g_autofree char *file = pool_text(jvm, reading->pool, index);
	const char *slash = strrchr(reading->class, '/');
	int length = slash && file && !strchr(file, '/') ? (int)(slash + 1 - reading->class) : 0;
	return file ? g_strdup_printf("%.*s%s", length, reading->class, file) : NULL;
}

static struct java_method *make_method(struct jvm *jvm, uint64_t address, struct reading *reading)
{
	const struct hotspot_layout *layout = &jvm->layout;
	struct java_method *method = g_new(struct java_method, 1);
	*method = (struct java_method){
		.address = address,
		.key = java_method_key(reading->name, reading->signature),
		.identity = reading->identity,
		.pool = reading->pool,
		.pool_cache = hotspot_get(jvm->memory, reading->pool, layout->pool_cache),
		.code = reading->const_method + layout->sizeof_const_method,
		.code_size = (uint16_t)hotspot_get(jvm->memory, reading->const_method,
						   layout->code_size),
		.lines = g_array_new(false, false, sizeof(struct line_start)),
	};
	if (hotspot_get(jvm->memory, reading->const_method, layout->method_flags) & HAS_LINE_TABLE)
		read_lines(jvm, method);

	hotspot_settle_class_name(reading->class);
	g_autofree char *file = read_source_path(jvm, reading);
	g_autofree char *linkage_name =
		g_strconcat("L", reading->class, ";", reading->name, reading->signature, NULL);
	g_autofree char *name = g_strconcat(reading->class, ".", reading->name, NULL);
	struct named_function function = { LANGUAGE_JAVA, g_strdelimit(name, "/", '.'),
					   linkage_name, file, line_at(method, 0) };
	method->function = named_frames_function(jvm->host->names, &function);
	jvm->size += OVERHEAD + sizeof(*method) + method->lines->len * sizeof(struct line_start);
	return method;
}

struct java_method *java_method_at(struct jvm *jvm, uint64_t address)
{
	struct java_method *old = g_hash_table_lookup(jvm->methods, &address);
	if (!address || address % WORD || (old && !sighting_is_due(jvm, &old->sighting)))
		return old;
	g_auto(Reading) reading = { 0 };
	bool is_method = read_method(jvm, address, &reading);
	if (old)
		sighting_note(jvm, &old->sighting, is_method && reading.identity == old->identity);
	if (!is_method || (old && reading.identity == old->identity))
		return old;

	struct java_method *method = make_method(jvm, address, &reading);
	if (!sighting_init(jvm, &method->sighting)) {
		java_method_free(method);
		return NULL;
	}
	if (old && old->function != method->function) {
		method->sighting.has_rival = true;
		method->sighting.rival_key = old->key;
	}
	g_hash_table_replace(jvm->methods, &method->address, method);
	return method;
}

/** The JVM has rewritten a call's operand, into an index of the pool's cache. */
static uint16_t pool_index_of(struct jvm *jvm, const struct java_method *method, uint64_t operand)
{
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t offset = operand * layout->sizeof_entry;
	if (layout->entry_indices.size)
		return hotspot_get(jvm->memory,
				   method->pool_cache + layout->sizeof_pool_cache + offset,
				   layout->entry_indices);
	uint64_t entries = hotspot_get(jvm->memory, method->pool_cache, layout->method_entries);
	return hotspot_get(jvm->memory, entries + layout->entries_data.at + offset,
			   layout->entry_index);
}

static uint64_t read_call_key(struct jvm *jvm, const struct java_method *method, uint32_t index)
{
	uint8_t opcode = process_memory_number(jvm->memory, method->code + index, 1);
	if (index >= method->code_size || opcode < INVOKE_VIRTUAL || opcode > INVOKE_INTERFACE)
		return 0;
	uint64_t operand = process_memory_number(jvm->memory, method->code + index + 1, 2);
	uint32_t reference = pool_slot(jvm, method->pool, pool_index_of(jvm, method, operand));
	uint32_t name_and_type = pool_slot(jvm, method->pool, reference >> 16);
	g_autofree char *name = pool_text(jvm, method->pool, name_and_type & UINT16_MAX);
	g_autofree char *signature = pool_text(jvm, method->pool, name_and_type >> 16);
	// Method handles jump on to their target, and leave no frame.
	return name && signature && !g_str_has_prefix(name, "linkTo") &&
			       !g_str_equal(name, "invokeBasic")
		       ? java_method_key(name, signature)
		       : 0;
}

struct java_site java_method_site(struct jvm *jvm, struct java_method *method, int32_t index,
				  uint32_t inlined_into)
{
	if (!method->sites)
		method->sites = g_hash_table_new_full(hash_direct, NULL, NULL, g_free);
	struct known_site *known = g_hash_table_lookup(method->sites, GINT_TO_POINTER(index));
	if (!known) {
		known = g_new(struct known_site, 1);
		*known = (struct known_site){ line_at(method, MAX(index, 0)),
					      read_call_key(jvm, method, index) };
		g_hash_table_insert(method->sites, GINT_TO_POINTER(index), known);
		jvm->size += 3 * sizeof(*known);
	}
	return (struct java_site){ named_frames_place(jvm->host->names, method->function,
						      known->line, inlined_into),
				   known->call_key };
}
