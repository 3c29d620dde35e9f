#include "capture/unwind/rule_cache.h"

#include "archive/elf/identity.h"
#include "archive/elf/section.h"
#include "archive/model/object_facts.h"
#include "base/hash.h"
#include "base/os/file.h"
#include "base/range_map.h"
#include "capture/unwind/cfi.h"

#define FIRST_SLOTS 256

struct extent {
	uint64_t start, size;
};

/** The rule is an index, and 0 in a free slot. */
struct slot {
	uint32_t offset, rule;
};

struct rule_cache {
	const struct provider *provider;
	void *file;

	// A file has a few hundred different rules, which stay in the processor's cache if shared.
	GPtrArray *rules;	  // from index 1
	GHashTable *rule_indexes; // by the rule's bytes
	struct slot *slots;	  // open addressing by offset, at most half full
	uint32_t nr_slots, nr_used;
	struct range_map *stretches; // of link-time addresses; the items are indexes of rules

	struct elf_identity *identity;
	struct cfi *binary, *debuginfo; // unless the provider finds the rules
	bool looked_for_debuginfo;
	uint64_t entry;
	GArray *stubs; // of struct extent: the addresses of the PLT
	bool is_vdso;

	struct paged_text text;
	struct study *study; // NULL until it is needed
};

static void *keep_index(void *index)
{
	return index;
}

static void drop_index(void *index)
{
}

static const struct range_item_type index_items = { keep_index, drop_index };

/** Notes the entry point and the PLT. */
static void survey(struct rule_cache *cache, int fd)
{
	g_autoptr(Elf) elf = elf_open(fd);
	GElf_Ehdr file;
	cache->entry = gelf_getehdr(elf, &file) ? file.e_entry : 0;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		const char *name = elf_section_describe(elf, section, &header);
		struct extent stub = { header.sh_addr, header.sh_size };
		if (g_str_has_prefix(name, ".plt") || g_str_equal(name, ".iplt"))
			g_array_append_val(cache->stubs, stub);
	}
}

struct rule_cache *rule_cache_new(const struct provider *provider, struct text_pages *pages,
				  void *file, bool is_vdso)
{
	AUTO_CLOSE int fd = provider->open_file(provider->user, file, ROLE_BINARY);
	struct elf_identity *identity = fd < 0 ? NULL : elf_identity_read(fd, NULL);
	if (!identity)
		return NULL;

	struct rule_cache *cache = g_new0(struct rule_cache, 1);
	cache->provider = provider;
	cache->file = file;
	cache->rules = g_ptr_array_new();
	g_ptr_array_add(cache->rules, NULL);
	cache->rule_indexes = g_hash_table_new_full(hash_gbytes, g_bytes_equal,
						    (GDestroyNotify)g_bytes_unref, NULL);
	cache->nr_slots = FIRST_SLOTS;
	cache->slots = g_new0(struct slot, cache->nr_slots);
	cache->stretches = range_map_new(&index_items);
	cache->identity = identity;
	cache->stubs = g_array_new(false, false, sizeof(struct extent));
	cache->is_vdso = is_vdso;
	cache->text = (struct paged_text){ pages, file, identity->segments };
	cache->binary = provider->find_rule ? NULL : cfi_read(fd, ROLE_BINARY);
	survey(cache, fd);
	return cache;
}

void rule_cache_free(struct rule_cache *cache)
{
	if (!cache)
		return;
	g_ptr_array_unref(cache->rules);
	g_hash_table_unref(cache->rule_indexes);
	g_free(cache->slots);
	range_map_unref(cache->stretches);
	elf_identity_free(cache->identity);
	cfi_free(cache->binary);
	cfi_free(cache->debuginfo);
	g_array_unref(cache->stubs);
	study_free(cache->study);
	text_pages_forget(cache->text.pages, cache->file);
	g_free(cache);
}

static struct unwind_rule *ask_file(struct rule_cache *cache, enum link_role role,
				    struct rule_query *query)
{
	const struct provider *provider = cache->provider;
	if (provider->find_rule)
		return provider->find_rule(provider->user, cache->file, role, query);
	if (role == ROLE_DEBUGINFO && !cache->looked_for_debuginfo) {
		AUTO_CLOSE int fd = provider->open_file(provider->user, cache->file, role);
		cache->debuginfo = fd < 0 ? NULL : cfi_read(fd, role);
		cache->looked_for_debuginfo = true;
	}
	return cfi_rule(role == ROLE_BINARY ? cache->binary : cache->debuginfo, query);
}

static bool is_stub(const struct rule_cache *cache, uint64_t address)
{
	for (unsigned i = 0; i < cache->stubs->len; i++) {
		const struct extent *stub = &g_array_index(cache->stubs, struct extent, i);
		if (address - stub->start < stub->size)
			return true;
	}
	return false;
}

static GBytes *ask_provider(void *user, const struct architecture *architecture,
			    const struct code_question *question)
{
	const struct rule_cache *cache = user;
	return cache->provider->ask_code(cache->provider->user, cache->file, architecture,
					 question);
}

static struct study *get_study(struct rule_cache *cache, const struct architecture *architecture)
{
	if (!cache->study) {
		cache->study =
			study_new((struct code){ architecture, paged_text_view, &cache->text });
		if (cache->provider->ask_code)
			study_delegate(cache->study, ask_provider, cache);
	}
	return cache->study;
}

/** The byte before the code counts too, since a return address is looked up one byte back. */
static bool is_sigreturn(struct rule_cache *cache, const struct rule_query *query)
{
	const struct architecture *architecture = query->architecture;
	size_t size = architecture->sigreturn_size;
	for (size_t back = 0; size && back <= size; back++) {
		struct cursor in = paged_text_view(&cache->text, query->address + 1 - back);
		const void *code = cursor_bytes(&in, size);
		if (code && !memcmp(code, architecture->sigreturn_code, size))
			return true;
	}
	return false;
}

/** The entry code of ld.so, and of some C libraries, has no rules. */
static bool is_bare_entry_code(struct rule_cache *cache, const struct rule_query *query)
{
	uint64_t distance = query->address - cache->entry;
	if (!cache->entry || cache->is_vdso || distance >= MAX_ENTRY_CODE_SIZE ||
	    distance >= study_entry_code_size(get_study(cache, query->architecture), cache->entry))
		return false;
	// If the entry code has rules, what lies near it without any is another function.
	struct rule_query at_entry = { cache->entry, query->architecture };
	g_autofree struct unwind_rule *rule = ask_file(cache, ROLE_BINARY, &at_entry);
	return !rule;
}

static struct unwind_rule *work_out(struct rule_cache *cache, struct rule_query *query)
{
	struct unwind_rule *rule = ask_file(cache, ROLE_BINARY, query);
	bool is_in_stub = !rule && is_stub(cache, query->address);
	if (!rule && !is_in_stub)
		rule = ask_file(cache, ROLE_DEBUGINFO, query);
	if (rule)
		return rule;
	query->end = query->address;
	if (is_in_stub)
		return unwind_rule_for_stub(query->architecture);
	if (is_sigreturn(cache, query))
		return unwind_rule_for_sigreturn(query->architecture);
	return unwind_rule_bare(is_bare_entry_code(cache, query) ? RULE_OUTERMOST : RULE_NONE);
}

/** The slot that has @offset, or the free one where it belongs. */
static struct slot *slot_for(const struct rule_cache *cache, uint32_t offset)
{
	uint32_t index = hash_direct(GUINT_TO_POINTER(offset));
	for (;; index++) {
		struct slot *slot = &cache->slots[index & (cache->nr_slots - 1)];
		if (slot->offset == offset || !slot->rule)
			return slot;
	}
}

static void make_room(struct rule_cache *cache)
{
	if (cache->nr_used == LIMIT_CACHED_RULES) {
		cache->nr_used = 0;
		memset(cache->slots, 0, cache->nr_slots * sizeof(struct slot));
		g_ptr_array_set_size(cache->rules, 1);
		g_hash_table_remove_all(cache->rule_indexes);
		range_map_remove(&cache->stretches, 0, UINT64_MAX);
	} else if (cache->nr_used == cache->nr_slots / 2) {
		g_autofree struct slot *old = cache->slots;
		cache->nr_slots *= 2;
		cache->slots = g_new0(struct slot, cache->nr_slots);
		for (uint32_t i = 0; i < cache->nr_slots / 2; i++)
			if (old[i].rule)
				*slot_for(cache, old[i].offset) = old[i];
	}
}

/** Takes over @rule, and returns the index of its equal. */
static uint32_t share_rule(struct rule_cache *cache, struct unwind_rule *rule)
{
	g_autoptr(GBytes) bytes = g_bytes_new_take(rule, unwind_rule_size(rule));
	uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(cache->rule_indexes, bytes));
	if (!index) {
		index = cache->rules->len;
		g_ptr_array_add(cache->rules, rule->kind == RULE_NONE ? NULL : rule);
		g_hash_table_insert(cache->rule_indexes, g_steal_pointer(&bytes),
				    GUINT_TO_POINTER(index));
	}
	return index;
}

/** Returns the rule's index. Most of a function shares one rule, so it is often known already. */
static uint32_t find_rule(struct rule_cache *cache, uint64_t offset,
			  const struct architecture *architecture)
{
	const struct load_segment *segment = load_segment_find(cache->identity->segments, offset);
	if (!segment)
		return share_rule(cache, unwind_rule_bare(RULE_NONE));
	struct rule_query query = { offset - segment->offset + segment->address, architecture };
	// Where arm64's vdso has a rule for it, that is for the frame record alone.
	if (cache->is_vdso && is_sigreturn(cache, &query))
		return share_rule(cache, unwind_rule_for_sigreturn(architecture));
	const struct range *known = range_map_find(cache->stretches, query.address);
	if (known)
		return GPOINTER_TO_UINT(known->item);
	uint32_t index = share_rule(cache, work_out(cache, &query));
	if (query.end > query.address)
		range_map_add(&cache->stretches, query.address, query.end - query.address, 0,
			      GUINT_TO_POINTER(index));
	return index;
}

const struct unwind_rule *rule_cache_find(struct rule_cache *cache, uint64_t offset,
					  const struct architecture *architecture)
{
	if (cache->identity->machine != architecture->machine || offset > UINT32_MAX)
		return NULL;
	struct slot *slot = slot_for(cache, offset);
	if (G_UNLIKELY(!slot->rule)) {
		make_room(cache);
		slot = slot_for(cache, offset);
		*slot = (struct slot){ offset, find_rule(cache, offset, architecture) };
		cache->nr_used++;
	}
	return cache->rules->pdata[slot->rule];
}

struct study *rule_cache_study(struct rule_cache *cache, uint64_t offset,
			       const struct architecture *architecture, uint64_t *address)
{
	const struct elf_identity *identity = cache->identity;
	const struct load_segment *segment = load_segment_find(identity->segments, offset);
	if (!segment || identity->machine != architecture->machine ||
	    !(identity->contents & ELF_HAS_CODE))
		return NULL;
	*address = offset - segment->offset + segment->address;
	return get_study(cache, architecture);
}
