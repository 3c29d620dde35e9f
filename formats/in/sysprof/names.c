#include "formats/in/sysprof/names.h"

#include <sys/stat.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/os/file.h"
#include "base/range_map.h"
#include "base/sorted.h"
#include "capture/convert/kernel/kallsyms.h"

enum embedded {
	EMBEDDED_KALLSYMS,
	EMBEDDED_SYMBOLS,
	NR_EMBEDDED
};

struct mapping {
	struct sysprof_map map;
	uint32_t object; // 0 until an address falls in it, so that unused files are not stored
};

static const struct range_item_type mapping_items = { g_rc_box_acquire, g_rc_box_release };

struct saved_symbol {
	uint64_t start, end;
	int32_t pid;
	const char *name;
};

static void *borrow(void *name)
{
	return name;
}

static void give_back(void *name)
{
}

static const struct range_item_type name_items = { borrow, give_back };

struct sysprof_names {
	struct importer *importer;
	int64_t start_time;
	bool big_endian;
	GHashTable *spaces;    // by pid: a struct range_map of struct mapping
	GHashTable *jit_names; // by address
	GHashTable *objects;   // by inode, build ID and path
	GByteArray *chunks[NR_EMBEDDED];
	bool is_whole[NR_EMBEDDED]; // a later copy is ignored
	bool has_copies;
	struct kallsyms *kallsyms;
	GBytes *saved_bytes;
	GHashTable *saved; // by pid: a struct range_map of names, which lie in saved_bytes
};

struct sysprof_names *sysprof_names_new(struct importer *importer, int64_t start_time,
					bool big_endian)
{
	struct sysprof_names *names = g_new(struct sysprof_names, 1);
	*names = (struct sysprof_names){
		.importer = importer,
		.start_time = start_time,
		.big_endian = big_endian,
		.spaces = g_hash_table_new_full(hash_direct, NULL, NULL,
						(GDestroyNotify)range_map_unref),
		.jit_names = g_hash_table_new_full(hash_int64, g_int64_equal, g_free, NULL),
		.objects = string_map_new(NULL),
		.chunks = { g_byte_array_new(), g_byte_array_new() },
		.saved = g_hash_table_new_full(hash_direct, NULL, NULL,
					       (GDestroyNotify)range_map_unref),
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
	kallsyms_free(names->kallsyms);
	g_bytes_unref(names->saved_bytes);
	g_hash_table_unref(names->saved);
	g_free(names);
}

/** @maps has a struct range_map of @type for each pid. The item replaces whatever it overlaps. */
static void add_range(GHashTable *maps, int32_t pid, const struct range_item_type *type,
		      uint64_t start, uint64_t end, void *item)
{
	if (start >= end)
		return;
	struct range_map *map =
		g_hash_table_lookup(maps, GINT_TO_POINTER(pid)) ?: range_map_new(type);
	g_hash_table_steal(maps, GINT_TO_POINTER(pid));
	range_map_add(&map, start, end - start, 0, item);
	g_hash_table_insert(maps, GINT_TO_POINTER(pid), map);
}

static void *find_item(GHashTable *maps, int32_t pid, uint64_t address)
{
	struct range_map *map = g_hash_table_lookup(maps, GINT_TO_POINTER(pid));
	const struct range *range = map ? range_map_find(map, address) : NULL;
	return range ? range->item : NULL;
}

/** A symbol comes after those that enclose it. */
static int compare_saved(const void *left, const void *right)
{
	const struct saved_symbol *a = left, *b = right;
	return COMPARE(a->start, b->start) ?: COMPARE(b->end, a->end);
}

/** Rows of 32 bytes, one of zeros, and then the names that the rows give offsets of. */
static void read_saved_symbols(struct sysprof_names *names)
{
	struct cursor in = cursor_of_bytes(names->saved_bytes);
	in.big_endian = names->big_endian;
	const uint8_t *last_nul = memrchr(in.start, 0, cursor_left(&in));
	g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(struct saved_symbol));
	// Older versions give a function's first and last sampled address, and newer ones its start
	// and the address past it. Only the former can be equal, as they are for most callers.
	bool ends_are_inside = false;
	for (;;) {
		struct saved_symbol symbol = { .start = cursor_u64(&in) };
		symbol.end = cursor_u64(&in);
		symbol.pid = cursor_u32(&in);
		uint32_t offset = cursor_u32(&in);
		if (!cursor_bytes(&in, 8) || !(symbol.start || symbol.end || symbol.pid || offset))
			break;
		ends_are_inside |= symbol.start == symbol.end;
		// Names that overlapped could take far more memory than the table has bytes.
		if (!offset || !last_nul || offset > (size_t)(last_nul - in.start) ||
		    in.start[offset - 1])
			continue;
		symbol.name = (const char *)in.start + offset;
		// Where sysprof found no symbol, it saved the file's name instead.
		if (!g_str_has_prefix(symbol.name, "In file ") &&
		    !g_str_has_prefix(symbol.name, "In File "))
			g_array_append_val(symbols, symbol);
	}
	g_array_sort(symbols, compare_saved);
	for (unsigned i = 0; i < symbols->len; i++) {
		const struct saved_symbol *symbol = &g_array_index(symbols, struct saved_symbol, i);
		add_range(names->saved, symbol->pid, &name_items, symbol->start,
			  symbol->end + ends_are_inside, (void *)symbol->name);
	}
}

/** Goes through an input because newer versions compress what they embed. */
static bool read_embedded(struct sysprof_names *names, enum embedded which, const char *path,
			  GError **error)
{
	AUTO_CLOSE int fd = fd_open_copy(names->chunks[which]->data, names->chunks[which]->len);
	if (fd < 0)
		return fail_errno(error, "cannot make a copy of %s", path);
	g_autoptr(Input) file = input_open_fd(fd, path, error);
	g_autoptr(GBytes) bytes = file ? input_map(file, error) : NULL;
	if (!bytes)
		return false;
	if (which == EMBEDDED_KALLSYMS) {
		names->kallsyms = kallsyms_parse(bytes);
	} else {
		names->saved_bytes = g_steal_pointer(&bytes);
		read_saved_symbols(names);
	}
	return true;
}

void sysprof_names_add_chunk(struct sysprof_names *names, const char *path, const void *data,
			     size_t size, bool is_last)
{
	enum embedded which = g_str_has_prefix(path, "/proc/kallsyms") ? EMBEDDED_KALLSYMS
			      : g_str_has_prefix(path, "__symbols__")  ? EMBEDDED_SYMBOLS
								       : NR_EMBEDDED;
	if (which == NR_EMBEDDED)
		return;
	if (names->is_whole[which]) {
		if (size && !names->has_copies)
			importer_remark(
				names->importer,
				"the capture holds its symbols more than once, and only the "
				"first copy was used");
		names->has_copies |= size > 0;
		return;
	}
	if (names->chunks[which]->len < GIB)
		g_byte_array_append(names->chunks[which], data, size);
	if (!is_last || !names->chunks[which]->len)
		return;
	g_autoptr(GError) error = NULL;
	if (!read_embedded(names, which, path, &error))
		feedback_note(names->importer->feedback, "cannot use the capture's symbols: %s",
			      error->message);
	names->is_whole[which] = true;
}

void sysprof_names_add_jit(struct sysprof_names *names, uint64_t address, const char *name)
{
	g_hash_table_insert(names->jit_names, g_memdup2(&address, sizeof(address)), (void *)name);
}

void sysprof_names_add_map(struct sysprof_names *names, int32_t pid, const struct sysprof_map *map)
{
	struct mapping *mapping = g_rc_box_dup(sizeof(*mapping), &(struct mapping){ *map });
	add_range(names->spaces, pid, &mapping_items, map->start, map->end, mapping);
	g_rc_box_release(mapping);
}

void sysprof_names_fork(struct sysprof_names *names, int32_t parent, int32_t child)
{
	struct range_map *space = g_hash_table_lookup(names->spaces, GINT_TO_POINTER(parent));
	if (space)
		g_hash_table_insert(names->spaces, GINT_TO_POINTER(child), range_map_share(space));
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
	return importer_add_binary(importer, map->path, binary, NULL);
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

/** Only the name is kept, so that the archive does not reveal the kernel's layout. */
static uint32_t kernel_frame(struct sysprof_names *names, int32_t pid, uint64_t address,
			     bool is_return)
{
	struct kernel_symbol symbol;
	g_autofree char *listed = NULL;
	const char *name = NULL;
	if (!kallsyms_find(names->kallsyms, address - is_return, &symbol))
		name = find_item(names->saved, pid, address) ?: find_item(names->saved, 0, address);
	else if (is_return || !symbol.may_hold_stubs)
		name = listed = g_strndup(symbol.name, symbol.name_size);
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
	struct mapping *mapping = find_item(names->spaces, pid, address);
	if (mapping && !mapping->object)
		mapping->object = object_of(names, &mapping->map);
	uint32_t object = mapping ? mapping->object : 0;
	// The binary gives lines and inlined functions too, so it goes before a saved name.
	if (!importer_has_binary(importer, object))
		name = find_item(names->saved, pid, address);
	if (name || !object)
		return importer_named_frame(importer, object, name, NULL, 0);
	struct frame frame = { .offset = address - mapping->map.start,
			       .object = object,
			       .kind = is_return ? FRAME_RETURN : FRAME_EXACT };
	if (profile_object(importer->profile, object)->kind != OBJECT_ANONYMOUS)
		frame.offset += mapping->map.offset;
	return profile_add_frame(importer->profile, &frame);
}
