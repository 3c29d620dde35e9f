#include "formats/in/sysprof_names.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "formats/in/symbol_list.h"

enum embedded {
	EMBEDDED_KALLSYMS,
	EMBEDDED_SYMBOLS,
	NR_EMBEDDED
};

struct mapping {
	struct sysprof_map map;
	uint32_t object; // 0 until an address falls in it, so that unused files are not stored
};

/** Shared between a parent and its children until one of them maps something. */
struct address_space {
	GArray *mappings; // of struct mapping, by address, without overlaps
	unsigned users;
};

struct saved_symbol {
	uint64_t start, end;
	int32_t pid;
	const char *name;
};

struct sysprof_names {
	struct importer *importer;
	int64_t start_time;
	bool big_endian;
	GHashTable *spaces;    // by pid
	GHashTable *jit_names; // by address
	GHashTable *objects;   // by inode, build ID and path
	GByteArray *chunks[NR_EMBEDDED];
	struct symbol_list *kernel_symbols;
	GBytes *saved_bytes;
	GArray *saved; // of struct saved_symbol, by pid and address
};

static void release_space(void *data)
{
	struct address_space *space = data;
	if (--space->users)
		return;
	g_array_unref(space->mappings);
	g_free(space);
}

struct sysprof_names *sysprof_names_new(struct importer *importer, int64_t start_time,
					bool big_endian)
{
	struct sysprof_names *names = g_new(struct sysprof_names, 1);
	*names = (struct sysprof_names){
		.importer = importer,
		.start_time = start_time,
		.big_endian = big_endian,
		.spaces = g_hash_table_new_full(NULL, NULL, NULL, release_space),
		.jit_names = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		.objects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.chunks = { g_byte_array_new(), g_byte_array_new() },
		.saved = g_array_new(false, false, sizeof(struct saved_symbol)),
	};
	return names;
}

void sysprof_names_free(struct sysprof_names *names)
{
	g_hash_table_unref(names->spaces);
	g_hash_table_unref(names->jit_names);
	g_hash_table_unref(names->objects);
	for (int i = 0; i < NR_EMBEDDED; i++)
		g_byte_array_unref(names->chunks[i]);
	g_clear_pointer(&names->kernel_symbols, symbol_list_free);
	g_bytes_unref(names->saved_bytes);
	g_array_unref(names->saved);
	g_free(names);
}

static int compare_saved(const void *left, const void *right)
{
	const struct saved_symbol *a = left, *b = right;
	if (a->pid != b->pid)
		return a->pid < b->pid ? -1 : 1;
	return (a->start > b->start) - (a->start < b->start);
}

static int locate_saved(const void *left, const void *right)
{
	const struct saved_symbol *key = left, *symbol = right;
	if (key->pid == symbol->pid && key->start >= symbol->start && key->start < symbol->end)
		return 0;
	return compare_saved(key, symbol) ?: 1;
}

/** Rows of 32 bytes, one of zeros, and then the names that the rows give offsets of. */
static void read_saved_symbols(struct sysprof_names *names)
{
	struct cursor in = cursor_over(g_bytes_get_data(names->saved_bytes, NULL),
				       g_bytes_get_size(names->saved_bytes));
	in.big_endian = names->big_endian;
	const uint8_t *last_nul = memrchr(in.start, 0, cursor_left(&in));
	for (;;) {
		struct saved_symbol symbol = { .start = cursor_u64(&in) };
		symbol.end = cursor_u64(&in);
		symbol.pid = cursor_u32(&in);
		uint32_t offset = cursor_u32(&in);
		if (!cursor_bytes(&in, 8) || !(symbol.start || symbol.end || symbol.pid || offset))
			break;
		if (!offset || !last_nul || offset > (size_t)(last_nul - in.start))
			continue;
		symbol.name = (const char *)in.start + offset;
		// Where sysprof found no symbol, it saved the file's name instead.
		if (!g_str_has_prefix(symbol.name, "In file ") &&
		    !g_str_has_prefix(symbol.name, "In File "))
			g_array_append_val(names->saved, symbol);
	}
	g_array_sort(names->saved, compare_saved);
}

/** Goes through a scratch file because newer versions compress what they embed. */
static bool read_embedded(struct sysprof_names *names, enum embedded which, const char *path,
			  GError **error)
{
	AUTO_CLOSE int fd = fd_open_scratch(error);
	if (fd < 0)
		return false;
	if (!fd_write_all(fd, names->chunks[which]->data, names->chunks[which]->len) ||
	    lseek(fd, 0, SEEK_SET) < 0)
		return fail_errno(error, "cannot write a scratch file");
	g_autoptr(Input) file = input_open_fd(fd, path, error);
	if (!file)
		return false;
	if (which == EMBEDDED_KALLSYMS) {
		names->kernel_symbols = symbol_list_read(file, error);
		return names->kernel_symbols;
	}
	names->saved_bytes = input_map(file, error);
	if (names->saved_bytes)
		read_saved_symbols(names);
	return names->saved_bytes;
}

void sysprof_names_add_chunk(struct sysprof_names *names, const char *path, const void *data,
			     size_t size, bool is_last)
{
	enum embedded which;
	if (g_str_has_prefix(path, "/proc/kallsyms") && !names->kernel_symbols)
		which = EMBEDDED_KALLSYMS;
	else if (g_str_has_prefix(path, "__symbols__") && !names->saved_bytes)
		which = EMBEDDED_SYMBOLS;
	else
		return;
	if (names->chunks[which]->len < GIB)
		g_byte_array_append(names->chunks[which], data, size);
	if (!is_last || !names->chunks[which]->len)
		return;
	g_autoptr(GError) error = NULL;
	if (!read_embedded(names, which, path, &error))
		feedback_note(names->importer->feedback, "cannot use the capture's symbols: %s",
			      error->message);
	g_byte_array_set_size(names->chunks[which], 0);
}

void sysprof_names_add_jit(struct sysprof_names *names, uint64_t address, const char *name)
{
	g_hash_table_insert(names->jit_names, g_memdup2(&address, sizeof(address)), (void *)name);
}

/** The index of the first mapping that ends after @address. */
static unsigned first_after(const GArray *mappings, uint64_t address)
{
	unsigned low = 0, high = mappings->len;
	while (low < high) {
		unsigned middle = low + (high - low) / 2;
		if (g_array_index(mappings, struct mapping, middle).map.end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static GArray *own_mappings(struct sysprof_names *names, int32_t pid)
{
	const struct address_space *old = g_hash_table_lookup(names->spaces, GINT_TO_POINTER(pid));
	if (old && old->users == 1)
		return old->mappings;
	struct address_space *space = g_new(struct address_space, 1);
	space->users = 1;
	space->mappings = g_array_new(false, false, sizeof(struct mapping));
	if (old)
		g_array_append_vals(space->mappings, old->mappings->data, old->mappings->len);
	g_hash_table_insert(names->spaces, GINT_TO_POINTER(pid), space);
	return space->mappings;
}

void sysprof_names_add_map(struct sysprof_names *names, int32_t pid, const struct sysprof_map *map)
{
	if (map->start >= map->end)
		return;
	GArray *mappings = own_mappings(names, pid);
	const struct mapping *old = (void *)mappings->data;
	unsigned first = first_after(mappings, map->start), end = first, nr_pieces = 0;
	while (end < mappings->len && old[end].map.start < map->end)
		end++;
	struct mapping pieces[3];
	if (first < end && old[first].map.start < map->start) {
		pieces[nr_pieces] = old[first];
		pieces[nr_pieces++].map.end = map->start;
	}
	pieces[nr_pieces++] = (struct mapping){ *map };
	if (first < end && old[end - 1].map.end > map->end) {
		pieces[nr_pieces] = old[end - 1];
		pieces[nr_pieces].map.offset += map->end - old[end - 1].map.start;
		pieces[nr_pieces++].map.start = map->end;
	}
	if (first < end)
		g_array_remove_range(mappings, first, end - first);
	g_array_insert_vals(mappings, first, pieces, nr_pieces);
}

void sysprof_names_fork(struct sysprof_names *names, int32_t parent, int32_t child)
{
	struct address_space *space = g_hash_table_lookup(names->spaces, GINT_TO_POINTER(parent));
	if (!space)
		return;
	space->users++;
	g_hash_table_insert(names->spaces, GINT_TO_POINTER(child), space);
}

/** Without a build ID, the file at the path counts if it is the same inode and has not changed. */
static uint32_t add_by_inode(struct sysprof_names *names, const struct sysprof_map *map)
{
	struct importer *importer = names->importer;
	struct stat status;
	if (map->build_id || importer->options->no_local_files || *map->path != '/' ||
	    stat(map->path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    status.st_ino != map->inode)
		return 0;
	g_autoptr(FoundBinary) binary = found_binary_open(map->path, NULL);
	if (!binary || fstat(binary->fd, &status) != 0 || status.st_ino != map->inode ||
	    status.st_ctime > names->start_time)
		return 0;
	binary->verdict = VERDICT_INODE;
	struct object object = {
		.kind = OBJECT_FILE,
		.path = profile_add_string(importer->profile, map->path),
		.build_id = profile_add_string(importer->profile, binary->identity->build_id),
	};
	return importer_add_binary(importer, &object, binary, NULL);
}

static uint32_t object_of(struct sysprof_names *names, const struct sysprof_map *map)
{
	char *key = g_strdup_printf("%" G_GUINT64_FORMAT " %s %s", map->inode, map->build_id ?: "",
				    map->path);
	uint32_t object = GPOINTER_TO_UINT(g_hash_table_lookup(names->objects, key));
	if (!object)
		object = add_by_inode(names, map)
				 ?: importer_add_object(names->importer,
							*map->path ? map->path : "//anon",
							map->build_id);
	g_hash_table_insert(names->objects, key, GUINT_TO_POINTER(object));
	return object;
}

static const char *saved_name(const struct sysprof_names *names, int32_t pid, uint64_t address)
{
	struct saved_symbol key = { .start = address, .pid = pid };
	const struct saved_symbol *symbol =
		names->saved->len ? bsearch(&key, names->saved->data, names->saved->len,
					    sizeof(key), locate_saved)
				  : NULL;
	return symbol ? symbol->name : NULL;
}

static struct mapping *find_mapping(const struct sysprof_names *names, int32_t pid,
				    uint64_t address)
{
	const struct address_space *space =
		g_hash_table_lookup(names->spaces, GINT_TO_POINTER(pid));
	unsigned index = space ? first_after(space->mappings, address) : 0;
	if (!space || index == space->mappings->len)
		return NULL;
	struct mapping *mapping = &g_array_index(space->mappings, struct mapping, index);
	return mapping->map.start <= address ? mapping : NULL;
}

/** Only the name is kept, so that the archive does not reveal the kernel's layout. */
static uint32_t kernel_frame(struct sysprof_names *names, int32_t pid, uint64_t address,
			     bool is_return)
{
	const struct listed_symbol *symbol =
		symbol_list_find(names->kernel_symbols, address - is_return);
	const char *name = symbol ? symbol->name :
				    saved_name(names, pid, address) ?: saved_name(names, 0, address);
	return importer_named_frame(names->importer,
				    importer_add_object(names->importer, "[kernel]", NULL), name,
				    NULL, 0);
}

uint32_t sysprof_names_frame(struct sysprof_names *names, int32_t pid, uint64_t address,
			     bool in_kernel, bool is_return)
{
	struct importer *importer = names->importer;
	const char *name = g_hash_table_lookup(names->jit_names, &address);
	if (name)
		return importer_named_frame(importer, 0, name, NULL, 0);
	if (in_kernel)
		return kernel_frame(names, pid, address, is_return);
	struct mapping *mapping = find_mapping(names, pid, address);
	if (mapping && !mapping->object)
		mapping->object = object_of(names, &mapping->map);
	uint32_t object = mapping ? mapping->object : 0;
	// The binary gives lines and inlined functions too, so it goes before a saved name.
	if (!importer_has_binary(importer, object))
		name = saved_name(names, pid, address);
	if (name || !object)
		return importer_named_frame(importer, object, name, NULL, 0);
	struct frame frame = { .offset = address - mapping->map.start,
			       .object = object,
			       .kind = is_return ? FRAME_RETURN : FRAME_EXACT };
	if (profile_object(importer->profile, object)->kind != OBJECT_ANONYMOUS)
		frame.offset += mapping->map.offset;
	return profile_add_frame(importer->profile, &frame);
}
