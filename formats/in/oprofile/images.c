// Turns the images that sample files name into objects, and their keys into frames.
#include <gelf.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "archive/objects/elf_section.h"
#include "base/file.h"
#include "base/text.h"
#include "formats/in/oprofile/legacy.h"
#include "formats/in/symbol_list.h"

#define KALLSYMS "/proc/kallsyms"
#define NO_VMLINUX "/no-vmlinux"
#define FNV_PRIME 0x100000001b3

static void image_free(void *data)
{
	struct image *image = data;
	g_clear_pointer(&image->symbols, symbol_list_free);
	g_free(image);
}

GHashTable *images_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, image_free);
}

static uint32_t add_object(struct legacy *session, enum object_kind kind, const char *path,
			   const char *instance)
{
	struct object object = {
		.kind = kind,
		.path = profile_add_string(session->profile, path),
		.instance = profile_add_string(session->profile, instance),
	};
	return profile_add_object(session->profile, &object);
}

/** Sessions may share an object only if the same symbols lie at the same offsets in it. */
static char *fingerprint(const struct image *image)
{
	uint64_t hash = 0;
	for (unsigned i = 0; i < image->symbols->symbols->len; i++) {
		const struct listed_symbol *symbol =
			&g_array_index(image->symbols->symbols, struct listed_symbol, i);
		hash = (hash ^ (symbol->address - image->symbol_base)) * FNV_PRIME;
		// A kernel's many offsets identify it, and hashing its names too would be slow.
		if (!image->symbol_base)
			hash ^= g_str_hash(symbol->name);
	}
	return g_strdup_printf("symbols %" PRIx64, hash);
}

static struct input *open_kallsyms(const struct legacy *session, GError **error)
{
	if (session->options->import.symbols)
		return input_open(session->options->import.symbols, error);
	g_autofree char *name = NULL;
	AUTO_CLOSE int fd = binaries_open_copy(session, KALLSYMS, &name);
	// A root of "/" or a link could lead to this machine's, which has other addresses.
	struct statfs system;
	if (fd < 0 || fstatfs(fd, &system) < 0 || system.f_type == PROC_SUPER_MAGIC)
		return NULL;
	return input_open_fd(fd, name, error);
}

static bool load_kallsyms(struct legacy *session, struct image *image, GError **error)
{
	g_autoptr(Input) input = open_kallsyms(session, error);
	image->symbols = input ? symbol_list_read(input, error) : NULL;
	image->symbol_base = image->symbols ? image->symbols->kernel_start : 0;
	return image->symbol_base != 0;
}

static void describe_kallsyms(struct legacy *session, struct image *image)
{
	g_autoptr(GError) error = NULL;
	if (session->options->depth == DEPTH_IMAGES) {
		image->object = add_object(session, OBJECT_KERNEL, KALLSYMS, NULL);
		return;
	}
	image->has_names = load_kallsyms(session, image, &error);
	g_autofree char *instance = image->has_names ? fingerprint(image) : NULL;
	image->object = add_object(session, OBJECT_KERNEL, KALLSYMS, instance);
	if (image->has_names)
		return;
	const char *reason =
		error ? error->message
		: image->symbols
			? "the archived kallsyms gives no address for _stext"
			: "no copy of it came with the session, and this machine's is never used";
	object_mark_absent(session->profile, image->object, VERDICT_MISSING, reason);
	g_clear_pointer(&image->symbols, symbol_list_free);
}

static void add_jit_table(struct symbol_list *list, Elf *elf, Elf_Scn *table, size_t strings)
{
	GElf_Ehdr file;
	GElf_Shdr home;
	GElf_Sym entry;
	bool relative = gelf_getehdr(elf, &file) && file.e_type == ET_REL;
	for (int i = 1; gelf_getsym(elf_getdata(table, NULL), i, &entry); i++) {
		const char *name = elf_strptr(elf, strings, entry.st_name);
		if (!name || !*name || GELF_ST_TYPE(entry.st_info) > STT_FUNC ||
		    !gelf_getshdr(elf_getscn(elf, entry.st_shndx), &home) || !home.sh_size)
			continue;
		struct listed_symbol symbol = {
			.address = entry.st_value + (relative ? home.sh_addr : 0),
			.name = g_string_chunk_insert_const(list->names, name),
		};
		symbol.end = entry.st_size ? symbol.address + entry.st_size
					   : home.sh_addr + home.sh_size;
		g_array_append_val(list->symbols, symbol);
	}
}

static int compare_addresses(const void *left, const void *right)
{
	const struct listed_symbol *a = left, *b = right;
	return (a->address > b->address) - (a->address < b->address);
}

/** A .jo file has a section for each run of code, and its symbols need have no size. */
static struct symbol_list *read_jit_symbols(int fd)
{
	struct symbol_list *list = symbol_list_new();
	g_autoptr(Elf) elf = elf_open(fd);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
			add_jit_table(list, elf, section, header.sh_link);

	g_array_sort(list->symbols, compare_addresses);
	struct listed_symbol *symbols = (struct listed_symbol *)list->symbols->data;
	for (unsigned i = 1; i < list->symbols->len; i++)
		symbols[i - 1].end = MIN(symbols[i - 1].end, symbols[i].address);
	return list;
}

/** Returns the image that holds a process's JIT symbols, which all of its regions share; or NULL.
 */
static const struct image *find_jit(struct legacy *session, const struct sample_path *path,
				    int32_t tgid)
{
	g_autofree char *name = g_strdup_printf("%d.jo", tgid);
	g_autofree char *below = tree_join(path->anonymous_folder, name);
	g_autofree char *file = tree_join(session->folder, below);
	struct image *jit = g_hash_table_lookup(session->images, below);
	if (!jit) {
		AUTO_CLOSE int fd = tree_open(session->tree, file);
		if (fd < 0)
			return NULL;
		g_autofree char *shown = tree_name(session->tree, file);
		jit = g_new0(struct image, 1);
		jit->symbols = read_jit_symbols(fd);
		g_hash_table_insert(session->images, g_steal_pointer(&below), jit);
		g_autofree char *instance = fingerprint(jit);
		if (jit->symbols->symbols->len)
			jit->object = add_object(session, OBJECT_JIT, name, instance);
		else
			legacy_remark(session, "%s is skipped: it holds no JIT symbols", shown);
	}
	return jit->object ? jit : NULL;
}

static void describe_anonymous(struct legacy *session, struct image *image,
			       const struct sample_path *path, const struct image_name *name)
{
	const struct image *jit =
		strcmp(name->name, "anon") == 0 ? find_jit(session, path, name->tgid) : NULL;
	if (jit) {
		*image = (struct image){ jit->object, .has_names = true, .key_base = name->first,
					 .namer = jit };
		return;
	}
	g_autofree char *shown = g_strdup_printf("%s (tgid:%d range:%#" PRIx64 "-%#" PRIx64 ")",
						 name->name, name->tgid, name->first, name->last);
	image->object = add_object(session, OBJECT_ANONYMOUS, shown, NULL);
}

static enum object_kind kind_of(const struct image_name *name, const struct sample_file *header)
{
	const char *base = text_base_name(name->name);
	bool in_kernel = header ? header->is_kernel : g_str_has_prefix(base, "vmlinux");
	if (name->form == IMAGE_KERNEL)
		return strstr(base, "vmlinux") ? OBJECT_KERNEL : OBJECT_MODULE;
	if (g_str_has_suffix(base, ".ko"))
		return OBJECT_MODULE;
	return in_kernel ? OBJECT_KERNEL : OBJECT_FILE;
}

/** A callee's name lacks the kind of its region, and spells the kernel as a file. */
static char *image_key(const struct image_name *name)
{
	if (name->form == IMAGE_ANONYMOUS)
		return g_strdup_printf("%d.%" PRIx64 ".%" PRIx64, name->tgid, name->first,
				       name->last);
	return g_strdup(strcmp(name->name, "/kallsyms") == 0 ? KALLSYMS : name->name);
}

struct image *images_find(struct legacy *session, const struct sample_path *path,
			  const struct image_name *name, const struct sample_file *header)
{
	g_autofree char *key = image_key(name);
	struct image *image = g_hash_table_lookup(session->images, key);
	uint64_t mtime = header ? header->mtime : 0;
	if (image && mtime && image->mtime && mtime != image->mtime)
		legacy_remark(session,
			      "%s changed between the runs of this session, so some of its names "
			      "may be wrong",
			      name->name);
	if (image)
		return image;

	image = g_new0(struct image, 1);
	image->namer = image;
	if (name->form == IMAGE_ANONYMOUS) {
		describe_anonymous(session, image, path, name);
	} else if (strcmp(key, KALLSYMS) == 0) {
		describe_kallsyms(session, image);
	} else if (strcmp(key, NO_VMLINUX) == 0) {
		image->object = add_object(session, OBJECT_KERNEL, NO_VMLINUX, NULL);
		object_mark_absent(session->profile, image->object, VERDICT_OMITTED,
				   "OProfile was given no vmlinux");
	} else {
		g_autofree char *instance = g_strdup_printf("mtime %" PRIu64, mtime);
		image->mtime = mtime;
		image->object = add_object(session, kind_of(name, header), name->name, instance);
		image->has_names = binaries_attach(session, image->object, mtime);
	}
	g_hash_table_insert(session->images, g_steal_pointer(&key), image);
	return image;
}

uint32_t images_application(struct legacy *session, const struct sample_path *path)
{
	g_autofree char *key = image_key(&path->app);
	const struct image *image = g_hash_table_lookup(session->images, key);
	return image ? image->object
		     : add_object(session, kind_of(&path->app, NULL), path->app.name, NULL);
}

bool image_keeps_addresses(const struct legacy *session, const struct image *image)
{
	enum session_depth depth = session->options->depth;
	return depth == DEPTH_ADDRESSES || (depth == DEPTH_SYMBOLS && image->has_names);
}

static struct frame frame_of(const struct legacy *session, const struct image *image, uint64_t key,
			     enum frame_kind kind)
{
	if (!image_keeps_addresses(session, image))
		return (struct frame){ .object = image->object, .kind = FRAME_NAMED };
	return (struct frame){ key + image->key_base, image->object, kind };
}

bool image_has_frame(const struct legacy *session, const struct image *image, uint64_t key,
		     enum frame_kind kind)
{
	struct frame frame = frame_of(session, image, key, kind);
	return table_find(&session->profile->tables[TABLE_FRAME], &frame) != 0;
}

uint32_t image_frame(struct legacy *session, const struct image *image, uint64_t key,
		     enum frame_kind kind)
{
	struct profile *profile = session->profile;
	struct frame frame = frame_of(session, image, key, kind);
	uint32_t first_new = profile_len(profile, TABLE_FRAME);
	uint32_t id = profile_add_frame(profile, &frame);
	if (id < first_new || frame.kind == FRAME_NAMED)
		return id;

	uint64_t base = image->namer->symbol_base;
	const struct listed_symbol *listed = symbol_list_find(
		image->namer->symbols, base + frame.offset - (kind == FRAME_RETURN));
	if (listed && !g_str_has_suffix(listed->name, "_etext") &&
	    strcmp(listed->name, "_einittext") != 0)
		profile_add_symbol(profile,
				   &(struct symbol){ listed->address - base,
						     listed->end - listed->address, image->object,
						     profile_add_string(profile, listed->name) });
	return id;
}
