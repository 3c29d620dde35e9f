#include "capture/convert/kernel/kallsyms.h"

#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "base/sorted.h"

// A listing has no sizes. A symbol reaches to the next one, but never farther than this.
#define MAX_SYMBOL_SIZE MIB
#define USUAL_LINE_SIZE 32	       // a little below the average
#define X86_MODULES 0xffffffffa0000000 // x86-64 has its modules from here on, and no PLT in them
#define FNV_PRIME 0x100000001b3

/** Among the names of one address, the highest wins. */
enum rank {
	RANK_NOT_CODE,
	RANK_SECTION_BOUND,
	RANK_WEAK,
	RANK_LOCAL,
	RANK_GLOBAL,
	RANK_NAMELESS,
};

/** Few of a kernel's 100,000 symbols are ever asked for, so the rest of a line is read only then.
 */
struct entry {
	uint64_t address;
	uint32_t name; // its offset in the text
	char type;
};

struct kallsyms {
	GBytes *bytes;
	const char *text, *end;
	struct entry *entries; // by address
	size_t nr_entries;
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

static const char *scan_hex(const char *at, const char *end, uint64_t *number)
{
	uint64_t value = 0;
	// How nearly every address of an x86-64 kernel begins.
	if (end - at >= 8 && memcmp(at, "ffffffff", 8) == 0) {
		value = UINT32_MAX;
		at += 8;
	}
	// Without a branch on the kind of digit, which could not be predicted.
	for (; at < end && g_ascii_isxdigit(*at); at++)
		value = value << 4 | ((*at & 0xf) + 9 * (*at >> 6));
	*number = value;
	return at;
}

/** Reads "ADDRESS TYPE NAME", or with the SIZE that `nm -S` puts after the address. */
static bool parse_line(const char *text, const char *at, const char *end, struct entry *entry)
{
	uint64_t size;
	at = scan_hex(at, end, &entry->address);
	if (end - at >= 4 && is_blank(at[0]) && !is_blank(at[2]))
		at = scan_hex(at + 1, end, &size);
	if (!entry->address || end - at < 4 || !is_blank(at[0]) || !is_blank(at[2]))
		return false;
	entry->type = at[1];
	entry->name = at + 3 - text;
	// Arm marks the start of code and of data with "$x" and "$d".
	return !is_blank(at[3]) && at[3] != '$';
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *left = a, *right = b;
	return COMPARE(left->address, right->address) ?: COMPARE(left->name, right->name);
}

static size_t count_sorted(const struct kallsyms *kallsyms)
{
	size_t count = MIN(kallsyms->nr_entries, 1);
	while (count < kallsyms->nr_entries &&
	       kallsyms->entries[count - 1].address <= kallsyms->entries[count].address)
		count++;
	return count;
}

/** The kernel's own symbols come first and in order, so only the rest is sorted and merged in. */
static void sort_entries(struct kallsyms *kallsyms)
{
	struct entry *entries = kallsyms->entries;
	size_t nr_first = count_sorted(kallsyms), nr_rest = kallsyms->nr_entries - nr_first;
	if (!nr_rest)
		return;
	g_autofree struct entry *rest = g_memdup2(entries + nr_first, nr_rest * sizeof(*rest));
	qsort(rest, nr_rest, sizeof(*rest), compare_entries);
	while (nr_rest) {
		struct entry *last = &entries[nr_first + nr_rest - 1];
		if (nr_first && entries[nr_first - 1].address > rest[nr_rest - 1].address)
			*last = entries[--nr_first];
		else
			*last = rest[--nr_rest];
	}
}

struct kallsyms *kallsyms_parse(GBytes *bytes)
{
	size_t size;
	const char *text = g_bytes_get_data(bytes, &size) ?: "";
	size = MIN(size, INT32_MAX);
	GArray *entries =
		g_array_sized_new(false, false, sizeof(struct entry), size / USUAL_LINE_SIZE);
	for (const char *line = text, *end; line < text + size; line = end) {
		const char *newline = memchr(line, '\n', text + size - line);
		end = newline ? newline + 1 : text + size;
		struct entry entry;
		if (parse_line(text, line, end, &entry))
			g_array_append_val(entries, entry);
	}
	struct kallsyms *kallsyms = g_new(struct kallsyms, 1);
	*kallsyms = (struct kallsyms){ g_bytes_ref(bytes), text, text + size,
				       .nr_entries = entries->len };
	kallsyms->entries = (void *)g_array_free(entries, false);
	sort_entries(kallsyms);
	return kallsyms;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	g_bytes_unref(kallsyms->bytes);
	g_free(kallsyms->entries);
	g_free(kallsyms);
}

static struct kernel_symbol symbol_of(const struct kallsyms *kallsyms, const struct entry *entry)
{
	const char *name = kallsyms->text + entry->name;
	const char *after = word_end(name, name + MIN(kallsyms->end - name, UINT16_MAX));
	struct kernel_symbol symbol = { entry->address, .name = name, .name_size = after - name,
					.module = "" };
	if (kallsyms->end - after > 3 && after[0] != '\n' && after[1] == '[') {
		symbol.module = after + 2;
		symbol.module_size =
			MAX(word_end(symbol.module, kallsyms->end) - symbol.module, 1) - 1;
	}
	return symbol;
}

static bool is_code(char type)
{
	return type && strchr("tTwW", type);
}

static enum rank rank(const struct kernel_symbol *symbol, char type)
{
	if (!is_code(type))
		return RANK_NOT_CODE;
	g_autofree char *name = g_strndup(symbol->name, symbol->name_size);
	if (g_str_equal(name, "_etext") || g_str_equal(name, "_einittext"))
		return RANK_NOT_CODE;
	// It runs only on unloading. What is sampled after it is the module's nameless PLT.
	if (g_str_equal(name, "cleanup_module"))
		return RANK_NAMELESS;
	if (name[0] == '_' &&
	    (g_str_has_suffix(name, "text") || g_str_has_suffix(name, "_text_start") ||
	     g_str_has_suffix(name, "_text_end")))
		return RANK_SECTION_BOUND;
	return type == 'T' ? RANK_GLOBAL : type == 't' ? RANK_LOCAL : RANK_WEAK;
}

/** A name without what tells its aliases apart: "memset" for `__memset`, "sys_sync" for both ABIs.
 */
static char *core_of(const struct kernel_symbol *symbol)
{
	g_autofree char *name = g_strndup(symbol->name, symbol->name_size);
	const char *call = strstr(name, "_sys_");
	return g_strdup(call ? call + 1 : name + strspn(name, "_"));
}

static bool is_label(const char *name)
{
	return g_str_has_suffix(name, "_start") || g_str_has_suffix(name, "_end") ||
	       g_str_has_suffix(name, "_array");
}

static bool are_rivals(const struct kernel_symbol *a, const struct kernel_symbol *b)
{
	g_autofree char *one = core_of(a), *other = core_of(b);
	return !is_label(one) && !is_label(other) && !g_str_equal(one, "init_module") &&
	       !g_str_equal(other, "init_module") && !g_str_has_suffix(one, other) &&
	       !g_str_has_suffix(other, one);
}

/** Weak names are stand-ins for @symbol, and local ones beside a global are labels within it. */
static void find_rivals(const struct kallsyms *kallsyms, size_t after, enum rank best,
			struct kernel_symbol *symbol)
{
	const struct entry *entries = kallsyms->entries;
	for (size_t i = after;
	     i-- && entries[i].address == symbol->address && !symbol->has_more_rivals;) {
		struct kernel_symbol alias = symbol_of(kallsyms, &entries[i]);
		if (alias.name == symbol->name || rank(&alias, entries[i].type) != best ||
		    !are_rivals(symbol, &alias))
			continue;
		symbol->has_more_rivals = symbol->rival_size;
		symbol->rival = alias.name;
		symbol->rival_size = alias.name_size;
	}
}

static bool is_code_of_module(const struct kallsyms *kallsyms, size_t index,
			      const struct kernel_symbol *member)
{
	if (index == kallsyms->nr_entries || !is_code(kallsyms->entries[index].type))
		return false;
	struct kernel_symbol symbol = symbol_of(kallsyms, &kallsyms->entries[index]);
	return symbol.module_size == member->module_size &&
	       !memcmp(symbol.module, member->module, symbol.module_size);
}

static bool is_generated(const struct kernel_symbol *symbol)
{
	g_autofree char *module = g_strndup(symbol->module, symbol->module_size);
	return g_str_equal(module, "bpf") || g_str_equal(module, "__builtin__ftrace") ||
	       g_str_equal(module, "__builtin__kprobes");
}

bool kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, struct kernel_symbol *symbol)
{
	if (!kallsyms)
		return false;
	const struct entry *entries = kallsyms->entries;
	size_t after = sorted_find(entries, kallsyms->nr_entries, address + 1);
	enum rank best = RANK_NOT_CODE;
	for (size_t i = after; i-- && entries[i].address == entries[after - 1].address;) {
		struct kernel_symbol alias = symbol_of(kallsyms, &entries[i]);
		enum rank candidate = rank(&alias, entries[i].type);
		if (candidate > best) {
			best = candidate;
			*symbol = alias;
		}
	}
	if (best == RANK_NOT_CODE || best == RANK_NAMELESS)
		return false;
	if (best >= RANK_LOCAL)
		find_rivals(kallsyms, after, best, symbol);
	uint64_t end = after < kallsyms->nr_entries ? entries[after].address : UINT64_MAX;
	symbol->size = MIN(end - symbol->address, MAX_SYMBOL_SIZE);
	symbol->is_generated = is_generated(symbol);
	symbol->may_hold_stubs = symbol->module_size && !symbol->is_generated &&
				 symbol->address < X86_MODULES &&
				 !is_code_of_module(kallsyms, after, symbol);
	return address - symbol->address < symbol->size;
}

/** Finds the first symbol called @name from the entry *@next on, and steps over it. */
static bool find_named(const struct kallsyms *kallsyms, const char *name, size_t *next,
		       struct kernel_symbol *symbol)
{
	size_t size = strlen(name);
	for (size_t i = *next; kallsyms && i < kallsyms->nr_entries; i++) {
		const char *text = kallsyms->text + kallsyms->entries[i].name;
		if (size > (size_t)(kallsyms->end - text) || memcmp(text, name, size) != 0)
			continue;
		*symbol = symbol_of(kallsyms, &kallsyms->entries[i]);
		*next = i + 1;
		if (symbol->name_size == size)
			return true;
	}
	return false;
}

uint64_t kallsyms_address(const struct kallsyms *kallsyms, const char *name)
{
	struct kernel_symbol symbol;
	for (size_t next = 0; find_named(kallsyms, name, &next, &symbol);)
		if (!symbol.module_size)
			return symbol.address;
	return 0;
}

uint64_t kallsyms_start(const struct kallsyms *kallsyms, const char *name, uint64_t size)
{
	struct kernel_symbol symbol;
	uint64_t start = 0;
	size_t nr_found = 0;
	for (size_t next = 0; find_named(kallsyms, name, &next, &symbol); nr_found++) {
		start = symbol.address;
		if (kallsyms_find(kallsyms, start, &symbol) && symbol.size == size)
			return start;
	}
	return nr_found == 1 ? start : 0;
}

uint64_t kallsyms_fingerprint(const struct kallsyms *kallsyms, uint64_t base)
{
	uint64_t hash = 0;
	for (size_t i = 0; kallsyms && i < kallsyms->nr_entries; i++)
		hash = (hash ^ (kallsyms->entries[i].address - base)) * FNV_PRIME;
	return hash;
}
