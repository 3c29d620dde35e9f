#include "capture/convert/kernel/kernel_code.h"

#include "archive/elf/identity.h"
#include "base/hash.h"
#include "base/quantity.h"
#include "base/row_map.h"
#include "base/text.h"

#define RELISTING_INTERVAL SECOND

/** A module, or generated code, which has no file. */
struct part {
	struct code_file *file;
	char *name;
	uint64_t start, size;
	uint64_t since, stubs; // as in a module's mapping
};

struct address_key {
	uint64_t address, is_return;
};

struct kernel_code {
	const struct provider *provider;
	const struct output *output;
	struct kallsyms *kallsyms;
	struct range_map *parts;
	bool hears_of_all_code;
	uint64_t listed_at;  // when the running kernel gave kallsyms, or 0
	GHashTable *extents; // by a generated symbol's name and address: how far it surely reaches
	uint64_t time;	     // of the sample at hand
	GHashTable *starts;  // by name and size, as far as they have been asked for; or NULL

	struct code_file *image;
	uint64_t start, size; // a size of 0 leaves the range to kallsyms
	char *anchor;	      // a symbol whose address the mapping gave, or NULL
	uint64_t anchor_address;

	// What follows from the above.
	bool is_located;
	bool kallsyms_fit; // they can be laid over the addresses that were sampled
	uint64_t slide;	   // from an address in kallsyms, which may be of another boot, to ours
	uint64_t text, text_end;

	struct cached_id hidden_frame;
	uint64_t misses, next_refresh;
	uint32_t epoch;	      // of the cache
	struct row_map cache; // from struct address_key to struct kernel_frame
};

static void part_clear(void *data)
{
	struct part *part = data;
	code_file_unref(part->file);
	g_free(part->name);
}

static void part_unref(void *part)
{
	g_rc_box_release_full(part, part_clear);
}

static const struct range_item_type part_items = { g_rc_box_acquire, part_unref };

struct kernel_code *kernel_code_new(const struct provider *provider, const struct output *output,
				    bool hears_of_all_code)
{
	struct kernel_code *kernel = g_new0(struct kernel_code, 1);
	kernel->provider = provider;
	kernel->output = output;
	kernel->hears_of_all_code = hears_of_all_code;
	kernel->parts = range_map_new(&part_items);
	kernel->extents = string_map_new(NULL);
	row_map_init(&kernel->cache, sizeof(struct address_key), sizeof(struct kernel_frame));
	return kernel;
}

void kernel_code_free(struct kernel_code *kernel)
{
	g_clear_pointer(&kernel->starts, g_hash_table_unref);
	kallsyms_free(kernel->kallsyms);
	range_map_unref(kernel->parts);
	code_file_unref(kernel->image);
	g_free(kernel->anchor);
	g_hash_table_unref(kernel->extents);
	row_map_clear(&kernel->cache);
	g_free(kernel);
}

void kernel_code_set_kallsyms(struct kernel_code *kernel, GBytes *text)
{
	g_clear_pointer(&kernel->starts, g_hash_table_unref);
	kallsyms_free(kernel->kallsyms);
	kernel->listed_at = kernel->provider->now ? provider_now(kernel->provider) : 0;
	kernel->kallsyms = kallsyms_parse(text);
	kernel->is_located = false;
	kernel->epoch = 0;
}

/** Takes over @file and @name. */
static void add_part(struct kernel_code *kernel, struct part contents)
{
	struct part *part = g_rc_box_dup(sizeof(contents), &contents);
	range_map_add(&kernel->parts, part->start, part->size, 0, part);
	part_unref(part);
	kernel->epoch = 0;
}

/** "/lib/modules/6.1/snd-pcm.ko.xz" and "[snd_pcm]" are both snd_pcm to kallsyms. */
static char *module_name(const char *path)
{
	const char *name = text_base_name(path);
	name += *name == '[';
	return g_strdelimit(g_strndup(name, strcspn(name, ".]")), "-", '_');
}

void kernel_code_map(struct kernel_code *kernel, const struct mapping *mapping,
		     struct code_file *file)
{
	code_file_ref(file);
	if (mapping->kind == OBJECT_MODULE) {
		add_part(kernel, (struct part){ file, module_name(mapping->path), mapping->start,
						mapping->size, mapping->time, mapping->stubs });
		return;
	}
	code_file_unref(kernel->image);
	kernel->image = file;
	kernel->start = mapping->start;
	kernel->size = mapping->size;
	g_clear_pointer(&kernel->anchor, g_free);
	if (g_str_has_prefix(mapping->path, KERNEL_MAPPING_PREFIX "_")) {
		kernel->anchor = g_strdup(mapping->path + strlen(KERNEL_MAPPING_PREFIX));
		kernel->anchor_address = mapping->offset;
	}
	kernel->is_located = false;
	kernel->epoch = 0;
}

void kernel_code_forget_modules(struct kernel_code *kernel)
{
	const struct range *found;
	for (struct range range = { 0 }; (found = range_map_next(kernel->parts, range.end));) {
		range = *found;
		if (((const struct part *)range.item)->file)
			range_map_remove(&kernel->parts, range.start, range.end - range.start);
	}
	kernel->epoch = 0;
}

void kernel_code_announce(struct kernel_code *kernel, uint64_t address, uint64_t size,
			  const char *name)
{
	// Code that has gone stays as a nameless part, to hide what kallsyms once said about it.
	add_part(kernel, (struct part){ NULL, g_strdup(name), address, size });
}

static void locate(struct kernel_code *kernel)
{
	uint64_t text = kallsyms_address(kernel->kallsyms, "_stext");
	uint64_t anchor = kernel->anchor ? kallsyms_address(kernel->kallsyms, kernel->anchor) : 0;
	kernel->kallsyms_fit = text && (!kernel->anchor || (anchor && kernel->anchor_address));
	kernel->slide = kernel->kallsyms_fit && anchor ? kernel->anchor_address - anchor : 0;
	if (kernel->kallsyms_fit) {
		kernel->text = text + kernel->slide;
		kernel->text_end = kallsyms_address(kernel->kallsyms, "_etext") + kernel->slide;
	} else {
		kernel->text = kernel->anchor ? kernel->anchor_address : kernel->start;
		kernel->text_end = kernel->text;
	}
	kernel->is_located = true;
}

static bool is_in_module(const struct kernel_symbol *symbol, const char *name)
{
	return symbol->module_size == strlen(name) &&
	       !memcmp(symbol->module, name, symbol->module_size);
}

static bool find_symbol(const struct kernel_code *kernel, uint64_t address,
			struct kernel_symbol *symbol)
{
	if (!kernel->kallsyms_fit ||
	    !kallsyms_find(kernel->kallsyms, address - kernel->slide, symbol))
		return false;
	symbol->address += kernel->slide;
	// Modules and generated code do not move with the kernel from one boot to the next.
	return !(symbol->module_size && kernel->slide);
}

bool kernel_code_symbol(struct kernel_code *kernel, uint64_t address, struct kernel_symbol *symbol)
{
	if (!kernel->is_located)
		locate(kernel);
	return find_symbol(kernel, address, symbol);
}

uint64_t kernel_code_address(struct kernel_code *kernel, const char *name, uint64_t size)
{
	if (!kernel->starts)
		kernel->starts = string_map_new(g_free);
	g_autofree char *key = g_strdup_printf("%s/%u", name, (unsigned)size);
	uint64_t *start = g_hash_table_lookup(kernel->starts, key);
	if (!start) {
		start = g_new(uint64_t, 1);
		*start = kallsyms_start(kernel->kallsyms, name, size);
		g_hash_table_insert(kernel->starts, g_steal_pointer(&key), start);
	}
	return *start;
}

/** Where an address is. */
struct place {
	uint32_t object;
	uint64_t base; // the address of offset 0
	bool is_named;
	bool is_unsure; // the symbol is only the nearest that an earlier listing has
	struct kernel_symbol symbol;
};

static uint32_t add_name(struct profile *profile, const struct place *place)
{
	const struct kernel_symbol *symbol = &place->symbol;
	g_autoptr(GString) name = g_string_new_len(symbol->name, (gssize)symbol->name_size);
	if (symbol->rival_size)
		g_string_append_printf(name, " or %.*s%s", (int)symbol->rival_size, symbol->rival,
				       symbol->has_more_rivals ? " or others" : "");
	if (place->is_unsure)
		g_string_append(name, " or another program");
	return profile_add_string(profile, name->str);
}

/** Nothing else began between @symbol and @address, if a listing after some sample there said so.
 */
static bool surely_reaches(struct kernel_code *kernel, const struct kernel_symbol *symbol,
			   uint64_t address)
{
	g_autofree char *key = g_strdup_printf("%" G_GINT64_MODIFIER "x %.*s", symbol->address,
					       (int)symbol->name_size, symbol->name);
	size_t offset = address - symbol->address;
	if (kernel->hears_of_all_code ||
	    offset < GPOINTER_TO_SIZE(g_hash_table_lookup(kernel->extents, key)))
		return true;
	if (kernel->listed_at <= kernel->time)
		return false;
	g_hash_table_insert(kernel->extents, g_steal_pointer(&key), GSIZE_TO_POINTER(offset + 1));
	return true;
}

static void place_in_generated_code(const struct kernel_code *kernel, struct place *place)
{
	struct profile *profile = kernel->output->profile;
	place->object = profile_add_object(
		profile, &(struct object){ OBJECT_BPF, add_name(profile, place) });
	place->base = place->symbol.address;
	place->is_named = true;
}

/** A listing lets a module's last function reach over its stubs, and on to the next module. */
static void keep_within(const struct part *module, struct kernel_symbol *symbol)
{
	if (symbol->address < module->stubs)
		symbol->size = MIN(symbol->size, module->stubs - symbol->address);
	symbol->size = MIN(symbol->size, module->size - (symbol->address - module->start));
}

static bool place_in_part(const struct kernel_code *kernel, const struct part *part,
			  uint64_t address, struct place *place)
{
	if (part->file) {
		place->object = code_file_object(part->file, kernel->output);
		place->base = part->start;
		place->is_named = place->is_named && place->symbol.address >= part->start &&
				  is_in_module(&place->symbol, part->name) &&
				  !(place->symbol.address < part->stubs && address >= part->stubs);
		if (place->is_named)
			keep_within(part, &place->symbol);
	} else if (part->name) {
		place->symbol = (struct kernel_symbol){ part->start, part->size, part->name,
							.name_size = strlen(part->name) };
		place_in_generated_code(kernel, place);
	}
	return part->name;
}

static bool find_place(struct kernel_code *kernel, uint64_t address, struct place *place)
{
	if (!kernel->is_located)
		locate(kernel);
	place->is_unsure = false;
	place->is_named = find_symbol(kernel, address, &place->symbol);
	const struct range *range = range_map_find(kernel->parts, address);
	if (range)
		return place_in_part(kernel, range->item, address, place);

	if (place->is_named && place->symbol.module_size) {
		if (!place->symbol.is_generated)
			return false;
		place->is_unsure = !surely_reaches(kernel, &place->symbol, address);
		place_in_generated_code(kernel, place);
		return true;
	}
	bool is_mapped = address >= kernel->start && address - kernel->start < kernel->size;
	bool is_text = address >= kernel->text && address < kernel->text_end;
	if (!kernel->image || !(place->is_named || is_mapped || is_text))
		return false;
	place->object = code_file_object(kernel->image, kernel->output);
	place->base = kernel->text;
	return true;
}

/** Reading kallsyms is slow, so addresses that stay unknown ask for it ever more rarely. */
static bool refresh(struct kernel_code *kernel)
{
	const struct provider *provider = kernel->provider;
	if (!provider->refresh_kernel || kernel->misses++ < kernel->next_refresh)
		return false;
	kernel->next_refresh = 4 * kernel->misses - 3;
	provider->refresh_kernel(provider->user);
	return true;
}

static bool is_interrupt_entry(const char *name)
{
	static const char *const prefixes[] = { "asm_sysvec_", "asm_exc_", "asm_common_interrupt" };
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(name, prefixes[i]))
			return true;
	return g_str_equal(name, "el1h_64_irq") || g_str_equal(name, "el1h_64_sync");
}

static bool is_too_early(const struct kernel_code *kernel, uint64_t address)
{
	const struct range *range = range_map_find(kernel->parts, address);
	return range && kernel->time < ((const struct part *)range->item)->since;
}

/** The running kernel's file is known, but not where it or anything else lies. */
static bool are_addresses_hidden(struct kernel_code *kernel)
{
	if (!kernel->is_located)
		locate(kernel);
	return kernel->provider->refresh_kernel && kernel->image && !kernel->kallsyms_fit &&
	       !kernel->size;
}

/** One frame stands for all, so that the archive does not give away what the kernel hides. */
static uint32_t add_hidden_frame(const struct output *output)
{
	static const char reason[] =
		"the kernel has no names, as /proc/kallsyms hid its addresses: "
		"that needs CAP_SYSLOG, and kernel.kptr_restrict below 2";
	struct profile *profile = output->profile;
	uint32_t object = profile_add_object(
		profile,
		&(struct object){ OBJECT_KERNEL, profile_add_string(profile, "[kernel]") });
	object_mark_absent(profile, object, VERDICT_MISSING, reason);
	output_remark(output, reason);
	return profile_add_frame(profile, &(struct frame){ 0, object, FRAME_EXACT });
}

static bool make_frame(struct kernel_code *kernel, uint64_t address, bool is_return,
		       struct kernel_frame *result, bool *is_lasting)
{
	struct place place;
	if (is_too_early(kernel, address - is_return))
		return false;
	if (!find_place(kernel, address - is_return, &place)) {
		if (!refresh(kernel) || is_too_early(kernel, address - is_return) ||
		    !find_place(kernel, address - is_return, &place))
			return false;
		kernel->misses = kernel->next_refresh = 0;
	}
	if (place.is_unsure && kernel->listed_at &&
	    kernel->time - kernel->listed_at > RELISTING_INTERVAL) {
		kernel->provider->refresh_kernel(kernel->provider->user);
		if (!find_place(kernel, address - is_return, &place))
			return false;
	}
	*is_lasting = !place.is_unsure;
	// Only the running kernel tells where a module's PLT begins.
	if (!kernel->provider->refresh_kernel && place.is_named && place.symbol.may_hold_stubs) {
		place.is_named = is_return;
		place.symbol.size = 0;
	}

	struct profile *profile = kernel->output->profile;
	struct frame frame = { address - place.base, place.object,
			       is_return ? FRAME_RETURN : FRAME_EXACT };
	if (place.is_named) {
		struct symbol symbol = { place.symbol.address - place.base, place.symbol.size,
					 place.object, add_name(profile, &place) };
		frame.symbol = profile_add_symbol(profile, &symbol);
		result->is_interrupt_entry =
			is_interrupt_entry(profile_string(profile, symbol.name));
	}
	result->frame = profile_add_frame(profile, &frame);
	return true;
}

struct kernel_frame kernel_code_frame(struct kernel_code *kernel, uint64_t address, bool is_return,
				      uint64_t time)
{
	kernel->time = time;
	const struct output *output = kernel->output;
	if (are_addresses_hidden(kernel))
		return (struct kernel_frame){
			.frame = output_recall(output, kernel->hidden_frame)
					 ?: output_remember(output, &kernel->hidden_frame,
							    add_hidden_frame(output))
		};
	struct address_key key = { address, is_return };
	uint32_t id = kernel->epoch == output->epoch ? table_find(&kernel->cache.keys, &key) : 0;
	if (id)
		return *(const struct kernel_frame *)row_map_at(&kernel->cache, id);

	struct kernel_frame result = { 0 };
	bool is_lasting = false;
	if (!make_frame(kernel, address, is_return, &result, &is_lasting))
		result.frame = profile_add_frame(output->profile,
						 &(struct frame){ .kind = FRAME_UNKNOWN });
	if (!is_lasting)
		return result;
	if (kernel->epoch != output->epoch) {
		kernel->epoch = output->epoch;
		row_map_clear(&kernel->cache);
		row_map_init(&kernel->cache, sizeof(key), sizeof(result));
	}
	*(struct kernel_frame *)row_map_get(&kernel->cache, &key) = result;
	return result;
}
