#include "capture/convert/rule_cache.h"

#include "archive/objects/elf_identity.h"
#include "archive/objects/elf_section.h"
#include "base/file.h"
#include "capture/convert/debug_frame.h"

// The entry code of ld.so, and of some C libraries, has no rules. Its calls are this near the
// start.
#define ENTRY_CODE_SIZE 64
#define FIRST_SLOTS 256
#define MAX_VDSO_SIZE (256 * KIB)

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

	struct elf_identity *identity;
	Elf *elf;
	Dwarf_CFI *eh_frame;
	struct debug_frame *debug_frame;
	bool looked_for_debuginfo;
	uint64_t entry;
	GArray *stubs; // of struct extent: the addresses of the PLT
	GByteArray *vdso;
};

/** Notes the PLT. Returns false if the rules cannot be read safely. */
static bool survey_sections(struct rule_cache *cache)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(cache->elf, section));) {
		GElf_Shdr header;
		const char *name = elf_section_describe(cache->elf, section, &header);
		// Names that we left out as too large or compressed, libdw would load.
		bool is_nameless = !*name && header.sh_name;
		if (is_nameless ||
		    (g_str_has_prefix(name, ".eh_frame") && header.sh_size > LIMIT_CFI_SIZE))
			return false;
		struct extent stub = { header.sh_addr, header.sh_size };
		if (g_str_has_prefix(name, ".plt") || g_str_equal(name, ".iplt"))
			g_array_append_val(cache->stubs, stub);
	}
	return true;
}

static bool has_eh_frame_segment(Elf *elf)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_GNU_EH_FRAME)
			return true;
	return false;
}

static void read_eh_frame(struct rule_cache *cache, int fd)
{
	if (!elf_section_find(cache->elf, ".eh_frame", NULL)) {
		// To go by the segment, libdw reads the whole file, and libelf then loses track of
		// the sections that it had read. So the file is read first, through a fresh handle.
		if (!has_eh_frame_segment(cache->elf) || cache->identity->size > LIMIT_CFI_SIZE)
			return;
		elf_end(cache->elf);
		cache->elf = elf_open(fd);
		elf_rawfile(cache->elf, NULL);
	}
	cache->eh_frame = dwarf_getcfi_elf(cache->elf);
}

static GByteArray *read_vdso(int fd, uint64_t size)
{
	GByteArray *image = g_byte_array_set_size(g_byte_array_new(), MIN(size, MAX_VDSO_SIZE));
	ssize_t got = fd_read_at(fd, image->data, image->len, 0);
	return g_byte_array_set_size(image, MAX(got, 0));
}

struct rule_cache *rule_cache_new(const struct provider *provider, void *file, bool is_vdso)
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
	cache->rule_indexes = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						    (GDestroyNotify)g_bytes_unref, NULL);
	cache->nr_slots = FIRST_SLOTS;
	cache->slots = g_new0(struct slot, cache->nr_slots);
	cache->identity = identity;
	cache->stubs = g_array_new(false, false, sizeof(struct extent));
	cache->vdso = is_vdso ? read_vdso(fd, identity->size) : NULL;

	cache->elf = elf_open(fd);
	GElf_Ehdr header;
	if (gelf_getehdr(cache->elf, &header) && survey_sections(cache)) {
		cache->entry = header.e_entry;
		cache->debug_frame = debug_frame_read(cache->elf);
		read_eh_frame(cache, fd);
	}
	// All that is needed has been read, so the file may change or go from here on.
	elf_cntl(cache->elf, ELF_C_FDDONE);
	return cache;
}

void rule_cache_free(struct rule_cache *cache)
{
	if (!cache)
		return;
	g_ptr_array_unref(cache->rules);
	g_hash_table_unref(cache->rule_indexes);
	g_free(cache->slots);
	elf_identity_free(cache->identity);
	if (cache->eh_frame)
		dwarf_cfi_end(cache->eh_frame);
	debug_frame_free(cache->debug_frame);
	elf_end(cache->elf);
	g_array_unref(cache->stubs);
	g_clear_pointer(&cache->vdso, g_byte_array_unref);
	g_free(cache);
}

static Dwarf_CFI *get_debug_frame(struct rule_cache *cache)
{
	if (!cache->debug_frame && !cache->looked_for_debuginfo) {
		const struct provider *provider = cache->provider;
		AUTO_CLOSE int fd =
			provider->open_file(provider->user, cache->file, ROLE_DEBUGINFO);
		g_autoptr(Elf) elf = fd < 0 ? NULL : elf_open(fd);
		cache->debug_frame = elf ? debug_frame_read(elf) : NULL;
		cache->looked_for_debuginfo = true;
	}
	return debug_frame_cfi(cache->debug_frame);
}

static bool find_address(const struct rule_cache *cache, uint64_t offset, uint64_t *address)
{
	const GArray *segments = cache->identity->segments;
	for (unsigned i = 0; i < segments->len; i++) {
		const struct load_segment *segment =
			&g_array_index(segments, struct load_segment, i);
		*address = offset - segment->offset + segment->address;
		if (offset - segment->offset < segment->size)
			return true;
	}
	return false;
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

/** The byte before the code counts too, since a return address is looked up one byte back. */
static bool is_sigreturn(const struct rule_cache *cache, uint64_t offset,
			 const struct architecture *architecture)
{
	if (!cache->vdso || !architecture->sigreturn_code)
		return false;
	const uint8_t *code = memmem(cache->vdso->data, cache->vdso->len,
				     architecture->sigreturn_code, SIGRETURN_CODE_SIZE);
	return code && offset + 1 - (code - cache->vdso->data) <= SIGRETURN_CODE_SIZE;
}

static struct unwind_rule *work_out(struct rule_cache *cache, uint64_t offset,
				    const struct architecture *architecture)
{
	uint64_t address;
	if (!find_address(cache, offset, &address))
		return unwind_rule_bare(RULE_NONE);
	if (is_sigreturn(cache, offset, architecture))
		return unwind_rule_for_sigreturn(architecture);

	struct unwind_rule *rule = unwind_rule_from_cfi(cache->eh_frame, address, architecture);
	if (rule)
		return rule;
	if (is_stub(cache, address))
		return unwind_rule_for_stub(architecture);
	rule = unwind_rule_from_cfi(get_debug_frame(cache), address, architecture);
	if (rule)
		return rule;
	bool is_entry = cache->entry && !cache->vdso && address - cache->entry < ENTRY_CODE_SIZE;
	return unwind_rule_bare(is_entry ? RULE_OUTERMOST : RULE_NONE);
}

/** The slot that has @offset, or the free one where it belongs. */
static struct slot *slot_for(const struct rule_cache *cache, uint32_t offset)
{
	uint32_t index = offset * 0x9e3779b97f4a7c15 >> 32;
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

const struct unwind_rule *rule_cache_find(struct rule_cache *cache, uint64_t offset,
					  const struct architecture *architecture)
{
	if (cache->identity->machine != architecture->machine || offset > UINT32_MAX)
		return NULL;
	struct slot *slot = slot_for(cache, offset);
	if (G_UNLIKELY(!slot->rule)) {
		make_room(cache);
		slot = slot_for(cache, offset);
		*slot = (struct slot){ offset,
				       share_rule(cache, work_out(cache, offset, architecture)) };
		cache->nr_used++;
	}
	return cache->rules->pdata[slot->rule];
}
