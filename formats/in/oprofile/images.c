// Turns the images that sample files name into objects, and their keys into frames.
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/hash.h"
#include "base/os/file.h"
#include "base/text.h"
#include "capture/convert/kernel/kallsyms.h"
#include "formats/in/common/symbol_list.h"
#include "formats/in/oprofile/legacy.h"

#define KALLSYMS "/proc/kallsyms"
#define NO_VMLINUX "/no-vmlinux"
#define FNV_PRIME 0x100000001b3
#define HASHED_NAME_SIZE 1024

static void image_free(void *data)
{
	struct image *image = data;
	kallsyms_free(image->kallsyms);
	g_clear_pointer(&image->own_jit_symbols, symbol_list_free);
	g_free(image);
}

GHashTable *images_new(void)
{
	return string_map_new(image_free);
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
static uint32_t add_listed_object(struct legacy *session, enum object_kind kind, const char *path,
				  uint64_t fingerprint)
{
	g_autofree char *instance = g_strdup_printf("symbols %" PRIx64, fingerprint);
	return add_object(session, kind, path, instance);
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

static void describe_kallsyms(struct legacy *session, struct image *image)
{
	if (session->options->depth == DEPTH_IMAGES) {
		image->object = add_object(session, OBJECT_KERNEL, KALLSYMS, NULL);
		return;
	}
	g_autoptr(GError) error = NULL;
	g_autoptr(Input) input = open_kallsyms(session, &error);
	g_autoptr(GBytes) text = input ? input_map(input, &error) : NULL;
	image->kallsyms = text ? kallsyms_parse(text) : NULL;
	image->kernel_start = kallsyms_address(image->kallsyms, "_stext");
	image->has_names = image->kernel_start;
	if (image->has_names) {
		image->object = add_listed_object(
			session, OBJECT_KERNEL, KALLSYMS,
			kallsyms_fingerprint(image->kallsyms, image->kernel_start));
		return;
	}
	const char *reason =
		error  ? error->message
		: text ? "the archived kallsyms gives no address for _stext"
		       : "no copy of it came with the session, and this machine's is never used";
	image->object = add_object(session, OBJECT_KERNEL, KALLSYMS, NULL);
	object_mark_absent(session->profile, image->object, VERDICT_MISSING, reason);
}

static uint64_t jit_fingerprint(const GArray *symbols)
{
	uint64_t hash = 0;
	for (unsigned i = 0; i < symbols->len; i++) {
		const struct listed_symbol *symbol =
			&g_array_index(symbols, struct listed_symbol, i);
		hash = (hash ^ symbol->address) * FNV_PRIME;
		for (size_t j = 0; j < HASHED_NAME_SIZE && symbol->name[j]; j++)
			hash = (hash ^ (uint8_t)symbol->name[j]) * FNV_PRIME;
	}
	return hash;
}

/** Returns the image with a process's JIT symbols, which all of its regions share; or NULL. */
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
		jit->own_jit_symbols = symbol_list_from_jit_object(fd);
		g_hash_table_insert(session->images, g_steal_pointer(&below), jit);
		const GArray *symbols = jit->own_jit_symbols->symbols;
		if (symbols->len)
			jit->object = add_listed_object(session, OBJECT_JIT, name,
							jit_fingerprint(symbols));
		else
			legacy_remark(session, "%s is skipped: it holds no usable JIT symbols",
				      shown);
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
					 .jit_symbols = jit->own_jit_symbols };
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
	if (image && mtime && image->mtime && mtime != image->mtime) {
		// It was rebuilt between two runs, and a binary can name the samples of only one.
		image->has_other_builds = true;
		g_autofree char *first = g_steal_pointer(&key);
		key = g_strdup_printf("%" PRIu64 ":%s", mtime, first);
		image = g_hash_table_lookup(session->images, key);
	}
	if (image)
		return image;

	image = g_new0(struct image, 1);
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

const struct image *images_find_callee(struct legacy *session, const struct sample_path *path,
				       const struct image *caller)
{
	const struct image *first = images_find(session, path, &path->callee, NULL);
	if (!first->has_other_builds)
		return first;
	if (strcmp(path->callee.name, path->image.name) == 0)
		return caller;
	// An arc's file has only its caller's time.
	g_autofree char *key = g_strconcat("any:", path->callee.name, NULL);
	struct image *any = g_hash_table_lookup(session->images, key);
	if (!any) {
		any = g_new0(struct image, 1);
		any->object = add_object(session, kind_of(&path->callee, NULL), path->callee.name,
					 "one of several builds");
		g_hash_table_insert(session->images, g_steal_pointer(&key), any);
	}
	return any;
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

/** Adds the symbol that holds @offset, if the session itself lists it. */
static void add_symbol(struct profile *profile, const struct image *image, uint64_t offset)
{
	const struct listed_symbol *jit = symbol_list_find(image->jit_symbols, offset);
	struct kernel_symbol kernel;
	struct symbol symbol;
	if (jit)
		symbol = (struct symbol){ jit->address, jit->end - jit->address, image->object,
					  profile_add_string(profile, jit->name) };
	else if (image->kernel_start &&
		 kallsyms_find(image->kallsyms, image->kernel_start + offset, &kernel) &&
		 !kernel.may_hold_stubs)
		symbol = (struct symbol){
			kernel.address - image->kernel_start, kernel.size, image->object,
			profile_add_string_len(profile, kernel.name, kernel.name_size)
		};
	else
		return;
	profile_add_symbol(profile, &symbol);
}

uint32_t image_frame(struct legacy *session, const struct image *image, uint64_t key,
		     enum frame_kind kind)
{
	struct profile *profile = session->profile;
	struct frame frame = frame_of(session, image, key, kind);
	uint32_t first_new = profile_len(profile, TABLE_FRAME);
	uint32_t id = profile_add_frame(profile, &frame);
	if (id >= first_new && frame.kind != FRAME_NAMED)
		add_symbol(profile, image, frame.offset - (kind == FRAME_RETURN));
	return id;
}

uint32_t image_add_leaf(struct legacy *session, const struct image *image, uint64_t key)
{
	struct profile *profile = session->profile;
	if (image->object < session->first_object)
		return profile_push_frame(profile, 0,
					  image_frame(session, image, key, FRAME_EXACT));
	struct frame frame = frame_of(session, image, key, FRAME_EXACT);
	if (frame.kind != FRAME_NAMED)
		add_symbol(profile, image, frame.offset);
	struct stack stack = { .frame = table_append(&profile->tables[TABLE_FRAME], &frame) };
	return table_append(&profile->tables[TABLE_STACK], &stack);
}
