#include "capture/doctor/files.h"

#include <fnmatch.h>

#include "archive/elf/section.h"
#include "archive/locate/companions.h"
#include "base/hash.h"
#include "base/os/file.h"
#include "base/text.h"
#include "capture/record/worker/files/file_catalog.h"
#include "capture/runtimes/hotspot/layout.h"
#include "capture/runtimes/python/interpreter.h"
#include "capture/runtimes/v8/layout.h"
#include "capture/target/clock.h"
#include "capture/target/maps.h"

/** Runtimes whose own frames are not in any binary, by the name of the file that holds each. */
static const struct {
	const char *pattern, *name;
} runtimes[] = {
	{ "libjvm.so*", "JVM" },      { "node", "Node.js" },	    { "nodejs", "Node.js" },
	{ "libnode.so*", "Node.js" }, { "python[0-9]*", "Python" }, { "libpython[0-9]*", "Python" },
	{ "ruby*", "Ruby" },	      { "libruby*", "Ruby" },	    { "libcoreclr.so", ".NET" },
};

struct examination {
	GPtrArray *findings;
	pid_t pid;
	struct file_catalog *catalog;
	const char *runtime; // or NULL
	const char *reading; // how its frames are read from its memory, or NULL if they are not
};

/** Asks the runtimes themselves, which know their files by their contents. */
static void recognize_runtime(struct examination *examination, const char *path, int fd)
{
	g_autoptr(Elf) elf = elf_open(fd);
	struct runtime_file file = { fd, path, elf };
	if (!elf)
		return;
	g_autofree struct v8_layout *layout = v8_layout_read(&file);
	struct python_interpreter *python = python_interpreter_read(&file);
	g_autofree struct hotspot_library *jvm = hotspot_library_read(&file);
	if (layout && layout->version) {
		examination->runtime = "Node.js";
		examination->reading = "its functions and lines are read from its memory";
	} else if (python && python->layout) {
		examination->runtime = "Python";
		examination->reading = "its functions and lines are read by the bpf sampler, or "
				       "with --sampler timer";
	} else if (jvm && jvm->is_readable) {
		examination->runtime = "JVM";
		examination->reading = "its methods and lines are read from its memory, up to "
				       "version " G_STRINGIFY(HOTSPOT_NEWEST);
	}
	g_clear_pointer(&python, python_interpreter_free);
}

static bool take_debug_file(enum link_role role, int fd, const char *name, void *contents)
{
	g_autoptr(ElfIdentity) identity =
		role == ROLE_DEBUGINFO ? elf_identity_read(fd, NULL) : NULL;
	*(unsigned *)contents |= identity ? identity->contents : 0;
	return !identity;
}

static void judge_names(GPtrArray *findings, const struct mapped_file *file, unsigned contents)
{
	const char *detail = contents & ELF_HAS_DWARF ? "functions, lines and inlined calls"
			     : contents & (ELF_HAS_SYMTAB | ELF_HAS_MINI_DEBUGINFO)
				     ? "functions, but no lines: no DWARF was found"
				     : "exported functions at most: no symbols or DWARF were found";
	findings_add(findings, "debuginfo", file->path, contents & ELF_HAS_DWARF, detail,
		     file->build_id ? "opar enrich --debug-dir FOLDER_OR_PACKAGE run.opar"
				    : "cc -g -Wl,--build-id ...");
}

static void judge_rules(struct examination *examination, const char *path, int fd,
			unsigned contents)
{
	g_autoptr(Elf) elf = elf_open(fd);
	const char *source = contents & ELF_HAS_DEBUG_FRAME ? ".debug_frame" : NULL;
	static const char *const sections[] = { ".sframe", ".gopclntab", ".eh_frame" };
	for (unsigned i = 0; elf && i < G_N_ELEMENTS(sections); i++)
		if (elf_section_find(elf, sections[i], NULL))
			source = sections[i];
	GElf_Phdr segment;
	if (!source && elf_find_segment(elf, PT_GNU_EH_FRAME, &segment))
		source = ".eh_frame";
	g_autofree char *detail = g_strconcat("rules in ", source, NULL);
	findings_add(examination->findings, "unwinding", path, source,
		     source ? detail : "no rules, so callers are guessed",
		     "cc -fasynchronous-unwind-tables ...");
	if (elf && !examination->runtime && elf_section_find(elf, ".gopclntab", NULL))
		examination->runtime = "Go";
}

static void examine_file(struct examination *examination, const struct mapping *mapping)
{
	for (unsigned i = 0; i < G_N_ELEMENTS(runtimes) && !examination->reading; i++)
		if (!fnmatch(runtimes[i].pattern, text_base_name(mapping->path), 0))
			examination->runtime = runtimes[i].name;

	struct mapped_file *file = file_catalog_pin(examination->catalog, mapping);
	if (file->identity) {
		AUTO_CLOSE int fd = mapped_file_open(file);
		unsigned contents = file->identity->contents;
		struct companion_search search = { file->view ? &file->view->opener : NULL,
						   .found = take_debug_file, .user = &contents };
		companions_find(&search, fd, file->identity, file->path);
		judge_names(examination->findings, file, contents);
		judge_rules(examination, file->path, fd, contents);
		recognize_runtime(examination, file->path, fd);
	} else {
		findings_add(examination->findings, "debuginfo", file->path, false, file->reason,
			     "sudo opar record ...");
	}
	file_catalog_unpin(examination->catalog, file);
}

static void judge_runtime(const struct examination *examination, bool has_jit_names)
{
	const char *name = examination->runtime;
	if (examination->reading) {
		findings_add(examination->findings, "runtime", name, true, examination->reading,
			     NULL);
	} else if (has_jit_names) {
		findings_add(examination->findings, "runtime", name, true,
			     "it names its generated code in a perf map or a jitdump", NULL);
	} else if (!name || g_str_equal(name, "Go")) {
		findings_add(examination->findings, "runtime", name, true,
			     "compiled code, which its files describe", NULL);
	} else {
		g_autofree char *remedy =
			g_str_equal(name, "JVM")
				? g_strdup_printf("jcmd %d Compiler.perfmap", examination->pid)
				: g_strdup(g_str_equal(name, "Node.js") ? "node --perf-prof ..."
					   : g_str_equal(name, ".NET")
						   ? "DOTNET_PerfMapEnabled=1 dotnet ..."
						   : NULL);
		findings_add(examination->findings, "runtime", name, false,
			     "opar cannot read this runtime or version, and it has written no perf "
			     "map or jitdump",
			     remedy);
	}
}

/** @path is that of a jitdump, or NULL for the perf map. */
static bool has_jit_file(struct requests *requests, pid_t pid, const char *path)
{
	struct request request = { REQUEST_OPEN_JIT, pid };
	AUTO_CLOSE int fd = requests_ask(requests, &request, path, NULL);
	return fd >= 0;
}

void doctor_examine_files(GPtrArray *findings, struct requests *requests, pid_t pid)
{
	struct examination examination = { findings, pid, file_catalog_new(requests) };
	g_autoptr(GBytes) maps =
		requests_read(requests, &(struct request){ REQUEST_OPEN_MAPS, pid }, NULL);
	g_autofree char *text = maps ? g_strdup(g_bytes_get_data(maps, NULL)) : NULL;
	g_autoptr(GArray) lines = maps_read(text, pid);
	g_autoptr(GHashTable) paths = g_hash_table_new(hash_string, g_str_equal);
	bool has_jit_names = has_jit_file(requests, pid, NULL);
	for (unsigned i = 0; i < lines->len; i++) {
		struct maps_line *line = &g_array_index(lines, struct maps_line, i);
		struct mapping *mapping = &line->mapping;
		if (!line->is_executable || mapping->kind != OBJECT_FILE ||
		    !g_hash_table_add(paths, (char *)mapping->path))
			continue;
		mapping->time = clock_now();
		if (mapping_is_jitdump(mapping->path))
			has_jit_names |= has_jit_file(requests, pid, mapping->path);
		else
			examine_file(&examination, mapping);
	}
	judge_runtime(&examination, has_jit_names);
	file_catalog_free(examination.catalog);
}
