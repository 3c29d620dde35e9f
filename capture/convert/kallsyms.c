#include "capture/convert/kallsyms.h"

#include <string.h>

#define RANK_NAMELESS 5 // beats every name

struct entry {
	uint64_t address;
	uint32_t name; // its offset in the text
	uint16_t name_size;
	char type;
};

struct kallsyms {
	GBytes *bytes;
	const char *text, *end;
	GArray *entries; // by address
};

static bool is_blank(char c)
{
	return (unsigned char)c <= ' ';
}

static const char *word_end(const char *at, const char *end)
{
	while (at < end && !is_blank(*at))
		at++;
	return at;
}

static void parse_line(struct kallsyms *kallsyms, const char *at, const char *end)
{
	struct entry entry = { 0 };
	for (; at < end && g_ascii_isxdigit(*at); at++)
		entry.address =
			entry.address << 4 | (*at <= '9' ? *at - '0' : (*at | 0x20) - 'a' + 10);
	if (!entry.address || end - at < 4 || !is_blank(at[0]) || !is_blank(at[2]))
		return;
	entry.type = at[1];
	at += 3;
	entry.name = at - kallsyms->text;
	entry.name_size = MIN(word_end(at, end) - at, UINT16_MAX);
	// Arm marks the start of code and of data with "$x" and "$d".
	if (entry.name_size && *at != '$')
		g_array_append_val(kallsyms->entries, entry);
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *left = a, *right = b;
	return (left->address > right->address) - (left->address < right->address);
}

static bool is_sorted(const GArray *entries)
{
	const struct entry *entry = (const void *)entries->data;
	for (unsigned i = 1; i < entries->len; i++)
		if (entry[i - 1].address > entry[i].address)
			return false;
	return true;
}

struct kallsyms *kallsyms_parse(GBytes *text)
{
	struct kallsyms *kallsyms = g_new(struct kallsyms, 1);
	size_t size;
	kallsyms->bytes = g_bytes_ref(text);
	kallsyms->text = g_bytes_get_data(text, &size) ?: "";
	kallsyms->end = kallsyms->text + MIN(size, UINT32_MAX);
	kallsyms->entries = g_array_new(false, false, sizeof(struct entry));
	for (const char *line = kallsyms->text; line < kallsyms->end;) {
		const char *newline = memchr(line, '\n', kallsyms->end - line);
		const char *end = newline ? newline + 1 : kallsyms->end;
		parse_line(kallsyms, line, end);
		line = end;
	}
	if (!is_sorted(kallsyms->entries))
		g_array_sort(kallsyms->entries, compare_entries);
	return kallsyms;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	g_bytes_unref(kallsyms->bytes);
	g_array_unref(kallsyms->entries);
	g_free(kallsyms);
}

static struct kernel_symbol symbol_of(const struct kallsyms *kallsyms, const struct entry *entry)
{
	struct kernel_symbol symbol = { entry->address, .name = kallsyms->text + entry->name,
					.name_size = entry->name_size, .module = "" };
	const char *after = symbol.name + symbol.name_size;
	if (kallsyms->end - after > 3 && after[0] != '\n' && after[1] == '[') {
		symbol.module = after + 2;
		symbol.module_size =
			MAX(word_end(symbol.module, kallsyms->end) - symbol.module, 1) - 1;
	}
	return symbol;
}

/** Among the names of one address, that of a function beats that of a section's bound. */
static int rank(const struct kallsyms *kallsyms, const struct entry *entry)
{
	if (!strchr("tTwW", entry->type) || !entry->type)
		return 0;
	g_autofree char *name = g_strndup(kallsyms->text + entry->name, entry->name_size);
	if (g_str_equal(name, "_etext") || g_str_equal(name, "_einittext"))
		return 0;
	// It runs only on unloading. What is sampled after it is the module's PLT, which has no
	// name.
	if (g_str_equal(name, "cleanup_module"))
		return RANK_NAMELESS;
	if (name[0] == '_' &&
	    (g_str_has_suffix(name, "text") || g_str_has_suffix(name, "_text_start") ||
	     g_str_has_suffix(name, "_text_end")))
		return 1;
	return entry->type == 'T' ? 4 : entry->type == 't' ? 3 : 2;
}

bool kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, struct kernel_symbol *symbol)
{
	if (!kallsyms)
		return false;
	const struct entry *entries = (const void *)kallsyms->entries->data;
	size_t after = 0;
	for (size_t end = kallsyms->entries->len; after < end;) {
		size_t middle = (after + end) / 2;
		if (entries[middle].address <= address)
			after = middle + 1;
		else
			end = middle;
	}

	int best = 0;
	for (size_t i = after; i-- && entries[i].address == entries[after - 1].address;) {
		int candidate = rank(kallsyms, &entries[i]);
		if (candidate > best) {
			best = candidate;
			*symbol = symbol_of(kallsyms, &entries[i]);
		}
	}
	if (best == RANK_NAMELESS)
		return false;
	if (best)
		symbol->size = after < kallsyms->entries->len
				       ? entries[after].address - symbol->address
				       : UINT64_MAX;
	return best;
}

uint64_t kallsyms_address(const struct kallsyms *kallsyms, const char *name)
{
	size_t size = strlen(name);
	for (unsigned i = 0; kallsyms && i < kallsyms->entries->len; i++) {
		const struct entry *entry = &g_array_index(kallsyms->entries, struct entry, i);
		if (entry->name_size == size && !memcmp(kallsyms->text + entry->name, name, size) &&
		    !symbol_of(kallsyms, entry).module_size)
			return entry->address;
	}
	return 0;
}
