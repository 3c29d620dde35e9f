#include "capture/record/worker/files/kernel.h"

#include "archive/container/input.h"
#include "base/os/file.h"
#include "capture/kernel/features.h"

/** Adds the path that modules.dep gives for the module called "[NAME]". */
static void list_module_places(GPtrArray *places, struct requests *requests, const char *release,
			       const char *module)
{
	g_autofree char *path = g_strdup_printf("/lib/modules/%s/modules.dep", release);
	g_autoptr(GBytes) text = requests_read_system(requests, path);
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

static GPtrArray *list_places(const struct mapped_file *wanted, struct requests *requests,
			      const char *given)
{
	const char *release = kernel_features()->system.release;
	GPtrArray *places = g_ptr_array_new_with_free_func(g_free);
	if (wanted->kind == OBJECT_MODULE) {
		list_module_places(places, requests, release, wanted->path);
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
		g_ptr_array_add(places, g_strconcat(around_release[i][0], release,
						    around_release[i][1], NULL));
	return places;
}

/** Distributions compress their modules. Takes @packed. */
static int unpack(int packed)
{
	AUTO_CLOSE int in = packed;
	g_autoptr(Input) input = input_open_fd(in, "a module", NULL);
	return input && !input->cut ? fd_steal(&input->fd) : -1;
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

struct mapped_file *kernel_find_file(const struct mapped_file *wanted, struct requests *requests,
				     const char *given, const struct file_index *index)
{
	struct mapped_file *file = mapped_file_new(wanted->kind, wanted->path, wanted->build_id);
	g_autoptr(GPtrArray) places = list_places(wanted, requests, given);
	for (unsigned i = 0; i < places->len; i++) {
		int fd = file_opener_open(requests_system_opener(requests), places->pdata[i]);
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
