#include "capture/convert/waits/locks.h"

#include <inttypes.h>

#include "archive/elf/section.h"
#include "archive/elf/symbol_table.h"
#include "archive/symbols/demangle.h"
#include "base/hash.h"
#include "base/os/file.h"

// A lock's waiters use several of its words, so within a variable this small there is no offset.
#define LARGEST_LOCK 64
// A condition variable waits on two neighbouring words in turn, and so do readers and writers.
#define WORD_PAIR ((uint64_t)8)
#define CONDITION_SIZE 48 // those who signal one wait on yet other words of it
#define UNNAMED "unnamed-"
#define MOST_FILES 8 // whose variables are kept at a time

struct variable {
	uint64_t address, size;
	const char *name;
};

/** Of one file, by link-time address. */
struct variables {
	struct code_file *file;
	struct elf_identity *identity; // or NULL
	GArray *list;		       // of struct variable
	GStringChunk *names;
};

struct lock_key {
	uint64_t address, birth_time;
	int32_t pid;
	uint32_t generation;
};

struct locks {
	const struct provider *provider;
	struct table keys;
	GPtrArray *names;   // by id in the keys
	GHashTable *owners; // the lock that has a name in a program, both as text
	GQueue files;	    // of struct variables, the newest first
	unsigned nr_unnamed;
};

struct locks *locks_new(const struct provider *provider)
{
	struct locks *locks = g_new0(struct locks, 1);
	locks->provider = provider;
	table_init(&locks->keys, sizeof(struct lock_key));
	locks->names = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(locks->names, NULL);
	locks->owners = string_map_new(g_free);
	return locks;
}

static void variables_free(void *data)
{
	struct variables *variables = data;
	code_file_unref(variables->file);
	g_clear_pointer(&variables->identity, elf_identity_free);
	g_array_unref(variables->list);
	g_string_chunk_free(variables->names);
	g_free(variables);
}

void locks_free(struct locks *locks)
{
	g_queue_clear_full(&locks->files, variables_free);
	table_clear(&locks->keys);
	g_ptr_array_unref(locks->names);
	g_hash_table_unref(locks->owners);
	g_free(locks);
}

static void read_table(struct variables *variables, int fd, unsigned type)
{
	g_autoptr(Elf) elf = elf_open(fd);
	for (struct symbol_table table = symbol_table_of_type(elf, type);
	     symbol_table_next(&table);) {
		const GElf_Sym *row = &table.row;
		if (GELF_ST_TYPE(row->st_info) != STT_OBJECT || row->st_shndx == SHN_UNDEF ||
		    !row->st_size || !*table.name)
			continue;
		struct variable variable = { row->st_value, row->st_size,
					     g_string_chunk_insert(variables->names, table.name) };
		g_array_append_val(variables->list, variable);
	}
}

static const struct variables *variables_of(struct locks *locks, struct code_file *file)
{
	for (const GList *link = locks->files.head; link; link = link->next)
		if (((struct variables *)link->data)->file == file)
			return link->data;
	if (locks->files.length == MOST_FILES)
		variables_free(g_queue_pop_tail(&locks->files));
	const struct provider *provider = locks->provider;
	AUTO_CLOSE int binary = provider->open_file(provider->user, file->handle, ROLE_BINARY);
	struct variables *variables = g_new(struct variables, 1);
	*variables = (struct variables){ code_file_ref(file),
					 binary < 0 ? NULL : elf_identity_read(binary, NULL),
					 g_array_new(false, false, sizeof(struct variable)),
					 g_string_chunk_new(KIB) };
	g_queue_push_head(&locks->files, variables);
	if (!variables->identity)
		return variables;
	AUTO_CLOSE int debuginfo =
		variables->identity->contents & ELF_HAS_SYMTAB
			? -1
			: provider->open_file(provider->user, file->handle, ROLE_DEBUGINFO);
	read_table(variables, debuginfo < 0 ? binary : debuginfo, SHT_SYMTAB);
	if (!variables->list->len)
		read_table(variables, binary, SHT_DYNSYM);
	return variables;
}

/** Only code is known to be mapped, and a file's variables lie above its code. */
static const struct range *code_below(const struct range_map *space, uint64_t address)
{
	const struct range *below = NULL;
	for (const struct range *range = range_map_next(space, 0); range && range->start <= address;
	     range = range_map_next(space, range->end))
		below = range->item ? range : below;
	return below && address - below->start < 4 * (uint64_t)GIB ? below : NULL;
}

/** A mapping begins on the page on which its segment does, which others may share. */
static bool find_link_address(const struct elf_identity *identity, const struct range *code,
			      uint64_t address, uint64_t *linked)
{
	uint64_t size = code->end - code->start, best = 0;
	for (unsigned i = 0; identity && i < identity->segments->len; i++) {
		const struct load_segment *segment =
			&g_array_index(identity->segments, struct load_segment, i);
		uint64_t from = MAX(segment->offset, code->offset);
		uint64_t to = MIN(segment->offset + segment->size, code->offset + size);
		if (to > from && to - from > best) {
			best = to - from;
			*linked = range_offset(code, address) - segment->offset + segment->address;
		}
	}
	return best;
}

static char *spell(const struct variable *variable, uint64_t linked)
{
	// A version follows the @.
	g_autofree char *name = g_strndup(variable->name, strcspn(variable->name, "@"));
	g_autofree char *demangled = symbol_demangle(name);
	uint64_t offset = (linked - variable->address) & -WORD_PAIR;
	if (!offset || variable->size <= LARGEST_LOCK)
		return g_strdup(demangled ?: name);
	return g_strdup_printf("%s+%" PRIu64, demangled ?: name, offset);
}

/** Variables may be namesakes, and a small one may hold several locks. Later ones are numbered. */
static char *tell_apart(struct locks *locks, const struct live_process *process, const char *name,
			const struct code_file *file, uint64_t linked)
{
	g_autofree char *lock = g_strdup_printf("%s %" PRIx64, file->path, linked & -WORD_PAIR);
	for (unsigned number = 1;; number++) {
		g_autofree char *label =
			number > 1 ? g_strdup_printf("%s#%u", name, number) : g_strdup(name);
		g_autofree char *key = g_strdup_printf("%p %s", process->executable, label);
		const char *owner = g_hash_table_lookup(locks->owners, key);
		if (owner && !g_str_equal(owner, lock))
			continue;
		g_hash_table_insert(locks->owners, g_steal_pointer(&key), g_steal_pointer(&lock));
		return g_steal_pointer(&label);
	}
}

static char *name_variable(struct locks *locks, const struct live_process *process,
			   uint64_t address)
{
	const struct range *code = code_below(process->space, address);
	const struct variables *variables = code ? variables_of(locks, code->item) : NULL;
	uint64_t linked = 0;
	if (!variables || !find_link_address(variables->identity, code, address, &linked))
		return NULL;
	for (unsigned i = 0; i < variables->list->len; i++) {
		const struct variable *variable =
			&g_array_index(variables->list, struct variable, i);
		if (linked - variable->address >= variable->size)
			continue;
		g_autofree char *name = spell(variable, linked);
		return tell_apart(locks, process, name, code->item,
				  variable->size == CONDITION_SIZE ? variable->address : linked);
	}
	return NULL;
}

const char *locks_name(struct locks *locks, const struct live_process *process, uint64_t address)
{
	struct lock_key key = { address, process->birth_time, process->pid, process->generation };
	uint32_t id = table_find(&locks->keys, &key);
	if (id)
		return locks->names->pdata[id];
	if (locks->keys.len > LIMIT_LOCKS)
		return "others";
	char *name = name_variable(locks, process, address);
	struct lock_key neighbour = key;
	neighbour.address ^= WORD_PAIR / 2;
	const char *shared = locks->names->pdata[table_find(&locks->keys, &neighbour)];
	if (!name && shared && g_str_has_prefix(shared, UNNAMED))
		name = g_strdup(shared);
	name = name ?: g_strdup_printf(UNNAMED "%u", ++locks->nr_unnamed);
	table_intern(&locks->keys, &key);
	g_ptr_array_add(locks->names, name);
	return name;
}
