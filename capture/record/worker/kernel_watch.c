#include "capture/record/worker/kernel_watch.h"

#include "base/os/file.h"
#include "capture/convert/kernel/kernel_notes.h"
#include "capture/target/clock.h"

static void read_build_id(struct requests *requests, const char *path, struct mapping *mapping)
{
	g_autoptr(GBytes) notes = requests_read_system(requests, path);
	kernel_notes_identify(notes, mapping);
}

/** @line is one of read_modules(). */
static void add_module(struct converter *converter, struct requests *requests, const char *line,
		       uint64_t since)
{
	g_auto(GStrv) fields = g_strsplit(line, " ", 3);
	if (g_strv_length(fields) < 3)
		return;
	g_autofree char *text_path = g_strdup_printf("/sys/module/%s/sections/.text", fields[0]);
	g_autofree char *notes_path =
		g_strdup_printf("/sys/module/%s/notes/.note.gnu.build-id", fields[0]);
	g_autoptr(GBytes) text = requests_read_system(requests, text_path);
	g_autofree char *name = g_strdup_printf("[%s]", fields[0]);
	uint64_t base = g_ascii_strtoull(fields[2], NULL, 16);
	uint64_t end = base + g_ascii_strtoull(fields[1], NULL, 10);
	struct mapping mapping = { .kind = OBJECT_MODULE, .pid = -1, .tid = -1, .path = name };
	mapping.start = text ? g_ascii_strtoull(g_bytes_get_data(text, NULL), NULL, 16) : 0;
	if (!mapping.start || mapping.start < base || mapping.start >= end)
		return;
	mapping.size = end - mapping.start;
	mapping.time = since;
	g_autofree char *stubs_path = g_strdup_printf("/sys/module/%s/sections/.plt", fields[0]);
	g_autoptr(GBytes) stubs = requests_read_system(requests, stubs_path);
	mapping.stubs = stubs ? g_ascii_strtoull(g_bytes_get_data(stubs, NULL), NULL, 16) : 0;
	read_build_id(requests, notes_path, &mapping);
	converter_add_mapping(converter, &mapping);
}

static int compare_addresses(const void *a, const void *b)
{
	// The addresses are all of one length.
	return g_strcmp0(strstr(*(char *const *)a, " 0x"), strstr(*(char *const *)b, " 0x"));
}

/** Returns lines of "NAME SIZE ADDRESS". */
static char *read_modules(struct requests *requests)
{
	g_autoptr(GBytes) text = requests_read_system(requests, "/proc/modules");
	g_auto(GStrv) lines = g_strsplit(text ? g_bytes_get_data(text, NULL) : "", "\n", -1);
	// A module's size includes data that may lie elsewhere, so it can seem to cover the next.
	qsort(lines, g_strv_length(lines), sizeof(*lines), compare_addresses);
	GString *modules = g_string_new(NULL);
	for (char **line = lines; *line; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, " ", 7); // users and state come between
		if (g_strv_length(fields) >= 6)
			g_string_append_printf(modules, "%s %s %s\n", fields[0], fields[1],
					       fields[5]);
	}
	return g_string_free(modules, false);
}

void kernel_watch_clear(struct kernel_watch *watch)
{
	g_clear_pointer(&watch->modules, g_free);
}

void kernel_watch_refresh(struct kernel_watch *watch)
{
	struct requests *requests = watch->requests;
	watch->unchanged_at = clock_now();
	watch->has_changed = false;
	watch->nr_uevents = 0;
	g_auto(GStrv) earlier = g_strsplit(watch->modules ?: "", "\n", -1);
	g_free(watch->modules);
	watch->modules = read_modules(requests);

	g_autoptr(GBytes) symbols = requests_read_system(requests, "/proc/kallsyms");
	if (symbols)
		converter_set_kallsyms(watch->converter, symbols);
	struct mapping kernel = { .kind = OBJECT_KERNEL, .pid = -1, .tid = -1, .path = "[kernel]" };
	read_build_id(requests, "/sys/kernel/notes", &kernel);
	converter_add_mapping(watch->converter, &kernel);

	converter_forget_modules(watch->converter);
	g_auto(GStrv) lines = g_strsplit(watch->modules, "\n", -1);
	bool has_any_gone = false;
	for (char **line = earlier; *line; line++)
		has_any_gone |= **line && !g_strv_contains((const char **)lines, *line);
	// When a newcomer took the addresses of one that has gone is not known.
	for (char **line = lines; *line; line++) {
		bool is_successor = has_any_gone && !g_strv_contains((const char **)earlier, *line);
		add_module(watch->converter, requests, *line,
			   is_successor ? watch->unchanged_at : 0);
	}
}

static bool have_modules_changed(struct kernel_watch *watch)
{
	// Each module that comes or goes sends a uevent, and their count is far cheaper to read.
	g_autofree char *count = file_text("/sys/kernel/uevent_seqnum");
	uint64_t nr_uevents = count ? g_ascii_strtoull(count, NULL, 10) : 0;
	if (nr_uevents && nr_uevents == watch->nr_uevents)
		return false;
	watch->nr_uevents = nr_uevents;
	g_autofree char *modules = read_modules(watch->requests);
	return !g_str_equal(modules, watch->modules);
}

void kernel_watch_advance(struct kernel_watch *watch, int64_t time)
{
	// A first module cannot be taken for another, and its first sample brings a refresh.
	if (!watch->modules || !*watch->modules)
		return;
	int64_t now = clock_now();
	watch->has_changed = watch->has_changed || have_modules_changed(watch);
	if (!watch->has_changed) {
		watch->unchanged_at = now;
	} else if (time > watch->unchanged_at) {
		converter_advance(watch->converter, watch->unchanged_at);
		kernel_watch_refresh(watch);
	}
}
