#include "formats/in/perf/files.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/os/file.h"
#include "base/text.h"
#include "formats/in/perf/rule_sandboxes.h"
#include "formats/in/perf/this_machine.h"

struct file {
	struct mapping mapping; // the first; its path is ours
	char *build_id;		// or NULL
	bool has_changed;	// while perf recorded, so the ID that it lists is a successor's
	const char *obstacle;	// why no file can stand for it, or NULL
};

struct perf_files {
	struct importer *importer;
	const struct perf_header *header;
	const struct perf_survey *survey;
	const struct import_options *options;
	struct converter *converter;
	struct rule_sandboxes *rule_sandboxes;
	struct this_machine machine;
	GHashTable *by_identity;
	GBytes *symbols; // the user's listing of the kernel, or NULL
};

static void file_free(void *data)
{
	struct file *file = data;
	g_free((char *)file->mapping.path);
	g_free(file->build_id);
	g_free(file);
}

/** The index takes any file, since perf maps and jitdumps are among those that we look for. */
static bool check_places(const struct importer *importer, GError **error)
{
	for (char *const *place = importer->options->debug_dirs; place && *place; place++) {
		const GPtrArray *namesakes = file_index_by_name(importer->places, *place);
		for (unsigned i = 0; i < namesakes->len; i++) {
			const struct indexed_file *file = namesakes->pdata[i];
			if (file->is_place && !file->identity && !mapping_is_jitdump(file->path) &&
			    !g_pattern_match_simple("/perf-*.map", file->path))
				return fail(error, ERROR_INVALID,
					    "%s is not a folder, a package, a sound ELF file, a "
					    "perf-PID.map or a jit-PID.dump",
					    *place);
		}
	}
	return true;
}

struct perf_files *perf_files_new(struct importer *importer, const struct perf_survey *survey,
				  int fd, GError **error)
{
	if (!check_places(importer, error))
		return NULL;
	const struct import_options *options = importer->options;
	g_autoptr(PerfFiles) files = g_new(struct perf_files, 1);
	*files = (struct perf_files){ importer, survey->header, survey, options,
				      .by_identity = string_map_new(file_free) };
	if (!options->no_local_files)
		files->machine = this_machine_compare(survey->header, fd, survey->last_time);
	if (options->symbols) {
		g_autoptr(Input) listing = input_open(options->symbols, error);
		if (!listing || !(files->symbols = input_map(listing, error)))
			return NULL;
	}
	return g_steal_pointer(&files);
}

void perf_files_free(struct perf_files *files)
{
	g_clear_pointer(&files->rule_sandboxes, rule_sandboxes_free);
	g_clear_pointer(&files->symbols, g_bytes_unref);
	g_hash_table_unref(files->by_identity);
	g_free(files);
}

/** Opens the file in the named places that is called @name, with @part in its path. Or -1. */
static int open_other(struct perf_files *files, const char *name, const char *part)
{
	const GPtrArray *namesakes = file_index_by_name(files->importer->places, name);
	for (unsigned i = 0; i < namesakes->len; i++) {
		const struct indexed_file *file = namesakes->pdata[i];
		if (strstr(file->path, part))
			return indexed_file_open(file, NULL);
	}
	return -1;
}

static GBytes *find_kallsyms(struct perf_files *files, const char *build_id)
{
	if (files->symbols)
		return g_bytes_ref(files->symbols);
	if (!build_id)
		return NULL;
	AUTO_CLOSE int fd = open_other(files, "kallsyms", build_id);
	g_autoptr(Input) listing = fd < 0 ? NULL : input_open_fd(fd, "kallsyms", NULL);
	if (listing)
		return input_map(listing, NULL);
	return files->options->no_local_files ? NULL : this_machine_kallsyms(build_id);
}

static bool is_x86(const struct perf_header *header)
{
	const char *architecture = header->architecture ?: "";
	return g_str_equal(architecture, "x86_64") || g_str_has_suffix(architecture, "86");
}

/** Offsets count from _stext, which only on x86 is known to be where the mapping's _text is. */
static void prepare_kernel(struct perf_files *files, struct file *file)
{
	g_autoptr(GBytes) kallsyms = find_kallsyms(files, file->build_id);
	if (kallsyms)
		converter_set_kallsyms(files->converter, kallsyms);
	if (!file->mapping.offset)
		file->obstacle = "perf was not allowed to see where the kernel was";
	else if (!kallsyms && !is_x86(files->header) &&
		 !g_str_has_suffix(file->mapping.path, "]_stext"))
		file->obstacle = "its start is not known; import with --symbols and its kallsyms";
}

/** Returns the ID that perf read from @mapping's path when it ended, or NULL. */
static const char *listed_build_id(const struct perf_files *files, const struct mapping *mapping)
{
	const char *path = mapping->kind == OBJECT_KERNEL ? KERNEL_MAPPING_PREFIX : mapping->path;
	// A 32-bit process has a vdso of its own under the same name.
	if (mapping->kind == OBJECT_VDSO && mapping->start <= UINT32_MAX &&
	    g_str_has_suffix(files->header->architecture ?: "", "64"))
		path = "[vdso32]";
	const char *id = g_hash_table_lookup(files->header->build_ids, path);
	return id && *id ? id : NULL;
}

/** The path of the result is still that of @mapping. */
static struct file identify(const struct perf_files *files, const struct mapping *mapping)
{
	struct file file = { *mapping };
	// What was mapped before the recording began has no time.
	file.mapping.time = mapping->time ?: converter_counts(files->converter)->start_time;
	if (mapping->build_id_size) {
		file.build_id = text_hex(mapping->build_id, mapping->build_id_size);
		return file;
	}
	const char *listed = listed_build_id(files, mapping);
	file.has_changed =
		listed && (perf_survey_saw_successor(files->survey, mapping) ||
			   this_machine_saw_change(&files->machine, &file.mapping, listed));
	file.build_id = file.has_changed ? NULL : g_strdup(listed);
	return file;
}

static char *describe_inode(const struct mapping *mapping)
{
	return g_strdup_printf("%x:%x %" PRIu64 " %" PRIu64, mapping->major, mapping->minor,
			       mapping->inode, mapping->inode_generation);
}

static void *pin_file(void *user, const struct mapping *mapping)
{
	struct perf_files *files = user;
	struct file found = identify(files, mapping);
	g_autofree char *inode = describe_inode(mapping);
	g_autofree char *key = g_strdup_printf("%d %s %s %s", mapping->kind, found.build_id ?: "",
					       inode, mapping->path);
	struct file *file = g_hash_table_lookup(files->by_identity, key);
	if (file) {
		g_free(found.build_id);
		return file;
	}
	file = g_memdup2(&found, sizeof(found));
	file->mapping.path = g_strdup(mapping->path);
	g_hash_table_insert(files->by_identity, g_steal_pointer(&key), file);
	if (mapping->kind == OBJECT_KERNEL)
		prepare_kernel(files, file);
	return file;
}

static void unpin_file(void *user, void *file)
{
}

static const char *path_of(const struct file *file)
{
	return file->mapping.kind == OBJECT_KERNEL ? "[kernel]" : file->mapping.path;
}

/** Sets *@doubt if there is a file at the path, and it is refused. */
static struct found_binary *find_by_inode(const struct perf_files *files, const struct file *file,
					  const char **doubt)
{
	struct mapping mapping = file->mapping;
	if (file->build_id || file->has_changed || !mapping.inode || !files->machine.may_be_origin)
		return NULL;
	mapping.time = mapping.time ?: converter_counts(files->converter)->start_time;
	g_autoptr(FoundBinary) binary = found_binary_open(mapping.path, NULL);
	if (!binary || (*doubt = this_machine_doubt(&files->machine, &mapping, binary->fd)))
		return NULL;
	binary->verdict = VERDICT_INODE;
	return g_steal_pointer(&binary);
}

/** Looks in the other places. If they have none, any @doubt about the recorded path is the reason.
 */
static void attach_substitute(const struct perf_files *files, struct profile *profile,
			      uint32_t object, const char *doubt)
{
	if (object_finder_attach(files->importer->finder, profile, object, 0) || !doubt)
		return;
	g_autofree char *reason = g_strdup_printf(
		"perf noted no build ID, and the file here %s; if it is the same build, name it "
		"with --debug-dir",
		doubt);
	object_mark_absent(profile, object, VERDICT_MISSING, reason);
}

static uint32_t add_object(void *user, void *handle, struct profile *profile)
{
	struct perf_files *files = user;
	const struct file *file = handle;
	const char *doubt = NULL;
	g_autoptr(FoundBinary) binary = find_by_inode(files, file, &doubt);
	// Under an obstacle the ID is left out, lest a file that is added later give wrong names.
	const char *build_id = binary		? binary->identity->build_id
			       : file->obstacle ? NULL
						: file->build_id;
	g_autofree char *inode = describe_inode(&file->mapping);
	g_autofree char *instance = g_strjoin(" ", files->header->host ?: "", inode, NULL);
	struct object row = {
		.kind = file->mapping.kind,
		.path = profile_add_string(profile, path_of(file)),
		.build_id = profile_add_string(profile, build_id),
		.instance = build_id ? 0 : profile_add_string(profile, instance),
	};
	uint32_t known = profile_len(profile, TABLE_OBJECT),
		 object = profile_add_object(profile, &row);
	if (object < known)
		return object;

	if (file->has_changed)
		importer_remark(files->importer,
				"%s changed while perf was recording, so the build ID that perf "
				"lists is not used for what ran before; name the earlier file with "
				"--debug-dir, or record with --buildid-mmap",
				path_of(file));
	g_autoptr(GError) error = NULL;
	if (file->obstacle)
		object_mark_absent(profile, object, VERDICT_MISSING, file->obstacle);
	else if (!binary)
		attach_substitute(files, profile, object, doubt);
	else if (!object_finder_attach_binary(files->importer->finder, profile, object, binary,
					      &error))
		object_mark_absent(profile, object, VERDICT_MISSING, error->message);
	return object;
}

static int open_file(void *user, void *handle, enum link_role role)
{
	struct perf_files *files = user;
	const struct file *file = handle;
	struct object_query query = { path_of(file), file->build_id };
	g_autoptr(FoundBinary) binary =
		find_by_inode(files, file, &(const char *){ NULL })
			?: object_finder_find(files->importer->finder, &query, NULL);
	if (!binary || role == ROLE_BINARY)
		return binary ? fd_steal(&binary->fd) : -1;

	int fd = -1;
	struct companion_search search = {
		.opener = files->options->no_local_files ? NULL : &local_opener,
		.index = files->importer->places,
		.found = companion_keep_debuginfo,
		.user = &fd,
	};
	companions_find(&search, binary->fd, binary->identity, query.path);
	return fd;
}

static void remark_on_rules(struct perf_files *files, void *file, const GError *error)
{
	if (error)
		importer_remark(
			files->importer,
			"stacks may end early in %s, whose unwinding rules cannot be read: %s",
			path_of(file), error->message);
}

static struct unwind_rule *find_rule(void *user, void *file, enum link_role role,
				     struct rule_query *query)
{
	struct perf_files *files = user;
	g_autoptr(GError) error = NULL;
	struct unwind_rule *rule =
		rule_sandboxes_ask(files->rule_sandboxes, file, role, query, &error);
	remark_on_rules(files, file, error);
	return rule;
}

static GBytes *ask_code(void *user, void *file, const struct architecture *architecture,
			const struct code_question *question)
{
	struct perf_files *files = user;
	g_autoptr(GError) error = NULL;
	GBytes *reply = rule_sandboxes_ask_code(files->rule_sandboxes, file, architecture, question,
						&error);
	remark_on_rules(files, file, error);
	return reply;
}

static int open_jit_file(void *user, void *process, int32_t pid, const char *path)
{
	struct perf_files *files = user;
	g_autofree char *map = g_strdup_printf("/tmp/perf-%d.map", pid);
	int fd = open_other(files, path ?: map, "");
	return fd >= 0 ? fd : this_machine_open_jit_file(&files->machine, path ?: map);
}

/** An unfinished file does not say where it is from, but its set of registers does. */
static const char *guess_architecture(const struct perf_header *header)
{
	static const char *const candidates[] = { "aarch64", "x86_64" };
	for (unsigned i = 0; i < header->events->len; i++) {
		const struct perf_event *event = header->events->pdata[i];
		uint64_t sampled = event->attr.sample_regs_user;
		for (size_t j = 0; j < G_N_ELEMENTS(candidates); j++)
			if (!(architecture_register_mask(architecture_find(candidates[j], false)) &
			      ~sampled))
				return candidates[j];
	}
	return NULL;
}

struct converter *perf_files_make_converter(struct perf_files *files, struct perf_decoder *decoder)
{
	const struct perf_header *header = files->header;
	const struct perf_survey *survey = files->survey;
	const struct perf_event *first = header->events->pdata[0];
	struct converter_options options = {
		.architecture = header->architecture ?: guess_architecture(header),
		.nr_events = header->events->len,
		.start_time = header->first_sample_time,
		.jit_clock_differs =
			!first->attr.use_clockid || first->attr.clockid != CLOCK_MONOTONIC,
		.provider = { files, pin_file, unpin_file, add_object, open_file,
			      .open_jit_file = open_jit_file, .find_rule = find_rule,
			      .ask_code = ask_code },
	};
	files->rule_sandboxes = rule_sandboxes_new(&options.provider, files->importer->feedback);
	files->converter = converter_new(&options);
	perf_decoder_init(decoder, files->converter, options.architecture, header->data.big_endian);
	decoder->loses_mappings = !survey->has_loss_totals || survey->has_tracking_losses;

	// perf notes where the kernel ended call chains only if it was given --max-stack.
	uint16_t limit = files->machine.max_stack ?: PERF_MAX_STACK_DEPTH;
	for (unsigned i = 0; i < header->events->len; i++) {
		const struct perf_event *event = header->events->pdata[i];
		struct perf_event_attr attr = event->attr;
		attr.sample_max_stack = attr.sample_max_stack ?: MAX(limit, survey->longest_chain);
		perf_decoder_add_attr(decoder, &attr, i);
		for (unsigned j = 0; j < event->ids->len; j++)
			perf_decoder_add_id(decoder, i, g_array_index(event->ids, uint64_t, j));
	}
	return files->converter;
}
