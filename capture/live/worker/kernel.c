#include "capture/live/worker/kernel.h"

#include <archive.h>
#include <elf.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "base/file.h"

static GBytes *read_system(const struct file_opener *system, const char *path)
{
	return read_and_close(file_opener_open(system, path));
}

static void read_build_id(const struct file_opener *system, const char *path,
			  struct mapping *mapping)
{
	g_autoptr(GBytes) notes = read_system(system, path);
	if (!notes)
		return;
	struct cursor in = cursor_over(g_bytes_get_data(notes, NULL), g_bytes_get_size(notes));
	in.big_endian = G_BYTE_ORDER == G_BIG_ENDIAN;
	while (!cursor_at_end(&in)) {
		uint64_t name_size = cursor_u32(&in);
		uint64_t size = cursor_u32(&in);
		uint32_t type = cursor_u32(&in);
		const char *name = cursor_bytes(&in, (name_size + 3) & ~3ULL);
		const void *id = cursor_bytes(&in, (size + 3) & ~3ULL);
		if (id && type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(name, ELF_NOTE_GNU, name_size)) {
			mapping->build_id_size = MIN(size, MAPPING_BUILD_ID_SIZE);
			memcpy(mapping->build_id, id, mapping->build_id_size);
			return;
		}
	}
}

/** @line is "NAME SIZE USERS DEPENDENCIES STATE ADDRESS", of /proc/modules. */
static void add_module(struct converter *converter, const struct file_opener *system,
		       const char *line)
{
	g_auto(GStrv) fields = g_strsplit(line, " ", 7);
	if (g_strv_length(fields) < 6)
		return;
	g_autofree char *text_path = g_strdup_printf("/sys/module/%s/sections/.text", fields[0]);
	g_autofree char *notes_path =
		g_strdup_printf("/sys/module/%s/notes/.note.gnu.build-id", fields[0]);
	g_autoptr(GBytes) text = read_system(system, text_path);
	g_autofree char *name = g_strdup_printf("[%s]", fields[0]);
	uint64_t base = g_ascii_strtoull(fields[5], NULL, 16);
	uint64_t end = base + g_ascii_strtoull(fields[1], NULL, 10);
	struct mapping mapping = { .kind = OBJECT_MODULE, .pid = -1, .tid = -1, .path = name };
	mapping.start = text ? g_ascii_strtoull(g_bytes_get_data(text, NULL), NULL, 16) : 0;
	if (!mapping.start || mapping.start < base || mapping.start >= end)
		return;
	mapping.size = end - mapping.start;
	read_build_id(system, notes_path, &mapping);
	converter_add_mapping(converter, &mapping);
}

static int compare_addresses(const void *a, const void *b)
{
	// The addresses are all of one length.
	return g_strcmp0(strstr(*(char *const *)a, " 0x"), strstr(*(char *const *)b, " 0x"));
}

void kernel_refresh(struct converter *converter, const struct file_opener *system)
{
	g_autoptr(GBytes) symbols = read_system(system, "/proc/kallsyms");
	if (symbols)
		converter_set_kallsyms(converter, symbols);
	struct mapping kernel = { .kind = OBJECT_KERNEL, .pid = -1, .tid = -1, .path = "[kernel]" };
	read_build_id(system, "/sys/kernel/notes", &kernel);
	converter_add_mapping(converter, &kernel);

	g_autoptr(GBytes) modules = read_system(system, "/proc/modules");
	g_auto(GStrv) lines = g_strsplit(modules ? g_bytes_get_data(modules, NULL) : "", "\n", -1);
	// A module's size includes data that may lie elsewhere, so it can seem to cover the next.
	qsort(lines, g_strv_length(lines), sizeof(*lines), compare_addresses);
	for (char **line = lines; *line; line++)
		add_module(converter, system, *line);
}

/** Adds the path that modules.dep gives for the module called "[NAME]". */
static void list_module_places(GPtrArray *places, const struct file_opener *system,
			       const char *release, const char *module)
{
	g_autofree char *path = g_strdup_printf("/lib/modules/%s/modules.dep", release);
	g_autoptr(GBytes) text = read_system(system, path);
	g_auto(GStrv) lines = g_strsplit(text ? g_bytes_get_data(text, NULL) : "", "\n", -1);
	g_autofree char *wanted = g_strdup_printf("%.*s.ko", (int)strlen(module) - 2, module + 1);
	for (char **line = lines; *line; line++) {
		(*line)[strcspn(*line, ":")] = '\0';
		g_autofree char *name = g_strdelimit(g_path_get_basename(*line), "-", '_');
		if (!g_str_has_prefix(name, wanted))
			continue;
		g_ptr_array_add(places, g_build_filename("/lib/modules", release, *line, NULL));
		g_ptr_array_add(places, g_build_filename("/usr/lib/debug/lib/modules", release,
							 *line, NULL));
	}
}

static GPtrArray *list_places(const struct mapped_file *wanted, const struct file_opener *system,
			      const char *given)
{
	struct utsname host;
	uname(&host);
	GPtrArray *places = g_ptr_array_new_with_free_func(g_free);
	if (wanted->kind == OBJECT_MODULE) {
		list_module_places(places, system, host.release, wanted->path);
		return places;
	}
	if (given)
		g_ptr_array_add(places, g_strdup(given));
	static const char *const around_release[][2] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/lib/modules/", "/vmlinux" },
		{ "/boot/vmlinux-", "" },
	};
	for (unsigned i = 0; i < G_N_ELEMENTS(around_release); i++)
		g_ptr_array_add(places, g_strconcat(around_release[i][0], host.release,
						    around_release[i][1], NULL));
	return places;
}

/** Distributions compress their modules. Takes @packed. */
static int unpack(int packed)
{
	AUTO_CLOSE int in = packed;
	AUTO_CLOSE int out = memfd_create("module", MFD_CLOEXEC);
	struct archive *reader = archive_read_new();
	archive_read_support_filter_xz(reader);
	archive_read_support_filter_zstd(reader);
	archive_read_support_filter_gzip(reader);
	archive_read_support_format_raw(reader);
	struct archive_entry *entry;
	bool unpacked = archive_read_open_fd(reader, in, 64 * KIB) == ARCHIVE_OK &&
			archive_read_next_header(reader, &entry) == ARCHIVE_OK &&
			archive_read_data_into_fd(reader, out) == ARCHIVE_OK;
	archive_read_free(reader);
	return unpacked ? fd_steal(&out) : -1;
}

/** Takes @fd. */
static bool try_file(struct mapped_file *file, int fd)
{
	AUTO_CLOSE int candidate = fd;
	struct stat info;
	if (candidate < 0 || fstat(candidate, &info))
		return false;
	g_autoptr(ElfIdentity) identity = elf_identity_read(candidate, NULL);
	if (!identity || !build_id_equal(identity->build_id, file->build_id))
		return false;
	mapped_file_set(file, fd_steal(&candidate), &info, g_steal_pointer(&identity),
			VERDICT_BUILD_ID);
	return true;
}

struct mapped_file *kernel_find_file(const struct mapped_file *wanted,
				     const struct file_opener *system, const char *given,
				     const struct file_index *index)
{
	struct mapped_file *file = mapped_file_new(wanted->kind, wanted->path, wanted->build_id);
	g_autoptr(GPtrArray) places = list_places(wanted, system, given);
	for (unsigned i = 0; i < places->len; i++) {
		int fd = file_opener_open(system, places->pdata[i]);
		if (try_file(file, fd >= 0 && strstr(places->pdata[i], ".ko.") ? unpack(fd) : fd))
			return file;
	}
	const GPtrArray *named = file->build_id ? file_index_by_id(index, file->build_id) : NULL;
	for (unsigned i = 0; named && i < named->len; i++)
		if (try_file(file, indexed_file_open(named->pdata[i], NULL)))
			return file;
	file->reason = g_strdup("no file with its build ID was found; names come from kallsyms");
	return file;
}
