#include "archive/symbols/file_names.h"

#include "archive/model/blobs.h"
#include "archive/symbols/ambiguity.h"
#include "archive/symbols/cache.h"
#include "archive/symbols/name_batch.h"
#include "archive/symbols/object_files.h"
#include "archive/symbols/resolve.h"
#include "archive/symbols/stored_names.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/os/parallel.h"
#include "base/sorted.h"

#define INPUT_PER_THREAD (1 * MIB)
#define INPUT_PER_CHECK (4 * MIB) // of files that make it worth forking to hash them

/** The objects that have the same files. */
struct group {
	struct resolve_request request; // first, since a job knows only this
	char *key;
	uint64_t input_size;
	GArray *offsets; // of uint64_t: asked, and then those that are still unanswered
	GArray *tails;	 // of struct tail_question, likewise
	struct name_set *set;
	GBytes *cached, *fresh; // what the cache has, and what may be added to it
	GError *error;
	bool verified;
};

struct file_names {
	struct profile *profile;
	const struct symbolize_options *options;
	struct feedback *feedback;
	GArray *facts;
	struct group **group_of; // by object; NULL until it is asked about
	GHashTable *by_key;
	GPtrArray *groups;
};

static void group_free(void *data)
{
	struct group *group = data;
	g_free(group->key);
	g_array_unref(group->offsets);
	g_array_unref(group->tails);
	name_set_free(group->set);
	g_bytes_unref(group->cached);
	g_bytes_unref(group->fresh);
	g_clear_error(&group->error);
	g_free(group);
}

struct file_names *file_names_new(struct profile *profile, const struct symbolize_options *options,
				  struct feedback *feedback)
{
	struct file_names *names = g_new0(struct file_names, 1);
	*names = (struct file_names){ profile, options, feedback, object_facts_gather(profile) };
	names->group_of = g_new0(struct group *, names->facts->len);
	names->by_key = g_hash_table_new(hash_string, g_str_equal);
	names->groups = g_ptr_array_new_with_free_func(group_free);
	return names;
}

void file_names_free(struct file_names *names)
{
	g_ptr_array_unref(names->groups);
	g_hash_table_unref(names->by_key);
	g_free(names->group_of);
	g_array_unref(names->facts);
	g_free(names);
}

/** Hashes everything that a sandbox's answers depend on. */
static char *key_of(const struct profile *profile, uint32_t id, const struct object_facts *facts)
{
	const struct object *object = profile_object(profile, id);
	const char *build_id = profile_string(profile, object->build_id);
	g_autoptr(GString) text = g_string_new(NULL);
	g_string_printf(text, "%u %zu:%s", object->kind, strlen(build_id), build_id);
	for (size_t i = 0; i < facts->links->len; i++) {
		const struct link *link = &g_array_index(facts->links, struct link, i);
		const char *hash =
			profile_string(profile, profile_blob(profile, link->blob)->sha256);
		if (link->role != ROLE_SOURCE)
			g_string_append_printf(text, " %u %zu:%s", link->role, strlen(hash), hash);
	}
	for (size_t i = 0; i < facts->segments->len; i++) {
		const struct load_segment *row =
			&g_array_index(facts->segments, struct load_segment, i);
		g_string_append_printf(text, " %jx+%jx=%jx", (uintmax_t)row->offset,
				       (uintmax_t)row->size, (uintmax_t)row->address);
	}
	char key[SHA256_HEX_SIZE];
	sha256_hex(text->str, text->len, key);
	return g_strdup(key);
}

static struct group *find_group(struct file_names *names, uint32_t object)
{
	const struct object_facts *facts = object_facts_at(names->facts, object);
	if (!object_has_files(facts))
		return NULL;
	g_autofree char *key = key_of(names->profile, object, facts);
	struct group *group = g_hash_table_lookup(names->by_key, key);
	if (group)
		return group;
	group = g_new0(struct group, 1);
	group->key = g_steal_pointer(&key);
	group->input_size = resolve_input_size(names->profile, facts);
	group->offsets = g_array_new(false, false, sizeof(uint64_t));
	group->tails = g_array_new(false, false, sizeof(struct tail_question));
	group->request = (struct resolve_request){ names->profile, object, facts };
	group->set = name_set_new();
	g_hash_table_insert(names->by_key, group->key, group);
	g_ptr_array_add(names->groups, group);
	return group;
}

static struct group *get_group(struct file_names *names, uint32_t object)
{
	return names->group_of[object] = names->group_of[object] ?: find_group(names, object);
}

bool file_names_has_code(const struct file_names *names, uint32_t object)
{
	return object_facts_link(object_facts_at(names->facts, object), ROLE_BINARY);
}

bool file_names_has_debug_file(const struct file_names *names, uint32_t object)
{
	return object_facts_link(object_facts_at(names->facts, object), ROLE_DEBUGINFO);
}

void file_names_ask_tail(struct file_names *names, uint32_t object, struct tail_question question)
{
	if (get_group(names, object))
		g_array_append_val(names->group_of[object]->tails, question);
}

/** Takes what the cache knows, and leaves the other offsets in the request. */
static void consult_cache(const struct file_names *names, struct group *group)
{
	sorted_make_distinct(group->offsets);
	group->cached = names->options->no_cache ? NULL : cache_read(group->key);
	if (group->cached && !name_set_add(group->set, group->cached))
		g_clear_pointer(&group->cached, g_bytes_unref);
	uint64_t *offsets = (uint64_t *)group->offsets->data;
	group->request.offsets = offsets;
	for (size_t i = 0; i < group->offsets->len; i++)
		if (!name_set_has(group->set, offsets[i]))
			offsets[group->request.nr_offsets++] = offsets[i];

	struct tail_question *tails = (struct tail_question *)group->tails->data;
	size_t nr_open = 0, nr_steps;
	for (size_t i = 0; i < group->tails->len; i++)
		if (!name_set_tail(group->set, tails[i], &nr_steps))
			tails[nr_open++] = tails[i];
	g_array_sort(g_array_set_size(group->tails, nr_open), tail_questions_compare);
	group->request.tails = tails;
	group->request.nr_tails = nr_open;
}

static const char *path_of(const struct group *group)
{
	const struct profile *profile = group->request.profile;
	return profile_string(profile, profile_object(profile, group->request.object)->path);
}

/** Some groups whose files are to be hashed. */
struct check {
	struct group **groups;
	size_t count;
};

static bool has_true_hashes(const struct resolve_request *request)
{
	for (size_t i = 0; i < request->facts->links->len; i++) {
		const struct link *link = &g_array_index(request->facts->links, struct link, i);
		if (link->role != ROLE_SOURCE && !blob_verify(request->profile, link->blob, NULL))
			return false;
	}
	return true;
}

// A file that merely claims the hash of another must not write that one's entry in the cache. This
// is a job of its own, since a sandbox that parses the file could be made to lie.
static void hash_files(void *user)
{
	const struct check *check = user;
	for (size_t i = 0; i < check->count; i++)
		check->groups[i]->verified = has_true_hashes(&check->groups[i]->request);
}

static bool tell_verdicts(void *user, GByteArray *reply, GError **error)
{
	const struct check *check = user;
	for (size_t i = 0; i < check->count; i++)
		g_byte_array_append(reply, &(uint8_t){ check->groups[i]->verified }, 1);
	return true;
}

/** The jobs that name some groups, and the checks among them. */
struct round {
	struct feedback *feedback;
	GArray *jobs;
	size_t nr_done;
};

static void take_names(struct group *group, GBytes *reply, GError *error)
{
	if (reply && !name_set_add(group->set, reply))
		fail(&error, ERROR_INVALID, "the sandbox's result is malformed");
	if (!error && !group->request.without_dwarf && !name_set_has_passing_fault(group->set))
		group->fresh = g_bytes_ref(reply);
	g_clear_error(&group->error);
	group->error = error;
}

static void take_outcome(size_t index, GBytes *reply, GError *error, void *user)
{
	struct round *round = user;
	const struct sandbox_job *job = &g_array_index(round->jobs, struct sandbox_job, index);
	if (job->run == tell_verdicts) {
		const struct check *check = job->user;
		const uint8_t *verdicts = reply ? g_bytes_get_data(reply, NULL) : NULL;
		for (size_t i = 0; verdicts && i < check->count; i++)
			check->groups[i]->verified = verdicts[i];
		g_clear_error(&error);
	} else {
		take_names(job->user, reply, error);
	}
	g_bytes_unref(reply);
	feedback_progress(round->feedback, "naming addresses", ++round->nr_done, round->jobs->len);
}

// Hashing a file can take as long as naming its addresses, so each check follows its groups at
// once, and a further sandbox is allowed for it.
static void run_round(struct file_names *names, const GPtrArray *groups, bool with_checks)
{
	g_autoptr(GArray) jobs = g_array_new(false, false, sizeof(struct sandbox_job));
	g_autofree struct check *checks = g_new0(struct check, groups->len);
	unsigned nr_cpus = names->options->jobs ?: sandbox_nr_cpus();
	uint64_t unchecked_size = 0;
	for (size_t i = 0, first = 0; i < groups->len; i++) {
		struct group *group = groups->pdata[i];
		group->request.nr_threads = MIN(MIN(nr_cpus, PARALLEL_MAX_THREADS),
						1 + group->input_size / INPUT_PER_THREAD);
		struct sandbox_job job = resolve_job(resolve_offsets, &group->request);
		g_array_append_val(jobs, job);

		unchecked_size += group->input_size;
		if (!with_checks || (unchecked_size < INPUT_PER_CHECK && i + 1 < groups->len))
			continue;
		checks[i] = (struct check){ (struct group **)groups->pdata + first, i + 1 - first };
		job = (struct sandbox_job){ tell_verdicts, &checks[i],
					    SANDBOX_DEFAULT_SECONDS +
						    unchecked_size / INPUT_PER_CHECK,
					    .prepare = hash_files };
		g_array_append_val(jobs, job);
		first = i + 1;
		unchecked_size = 0;
	}
	sandbox_run_all((const void *)jobs->data, jobs->len, nr_cpus + with_checks, take_outcome,
			&(struct round){ names->feedback, jobs }, names->feedback);
}

/** After a sandbox has failed, the symbol tables may still be readable. */
static void retry_without_dwarf(struct file_names *names, const GPtrArray *groups)
{
	g_autoptr(GPtrArray) failed = g_ptr_array_new();
	for (size_t i = 0; i < groups->len; i++) {
		struct group *group = groups->pdata[i];
		if (!group->error)
			continue;
		feedback_note(names->feedback, "%s: lines and inlined functions are missing: %s",
			      path_of(group), group->error->message);
		group->request.without_dwarf = true;
		g_ptr_array_add(failed, group);
	}
	run_round(names, failed, false);
	for (size_t i = 0; i < failed->len; i++) {
		const struct group *group = failed->pdata[i];
		if (group->error)
			feedback_note(names->feedback, "%s: its symbols cannot be read: %s",
				      path_of(group), group->error->message);
	}
}

static void fill_cache(const GPtrArray *groups)
{
	for (size_t i = 0; i < groups->len; i++) {
		const struct group *group = groups->pdata[i];
		if (group->fresh && group->verified)
			cache_write(group->key, group->cached, group->fresh);
	}
	cache_trim(CACHE_MAX_SIZE);
}

static int largest_first(const void *a, const void *b)
{
	return COMPARE((*(struct group *const *)b)->input_size,
		       (*(struct group *const *)a)->input_size);
}

void file_names_resolve(struct file_names *names)
{
	g_autoptr(GPtrArray) open = g_ptr_array_new();
	for (size_t i = 0; i < names->groups->len; i++) {
		struct group *group = names->groups->pdata[i];
		consult_cache(names, group);
		if (group->request.nr_offsets || group->request.nr_tails)
			g_ptr_array_add(open, group);
	}
	g_ptr_array_sort(open, largest_first);
	run_round(names, open, !names->options->no_cache);
	retry_without_dwarf(names, open);
	if (open->len && !names->options->no_cache)
		fill_cache(open);

	for (uint32_t object = 1; object < names->facts->len; object++)
		if (names->group_of[object])
			name_set_describe(names->group_of[object]->set, names->profile, object,
					  !object_facts_at(names->facts, object)->segments->len,
					  names->feedback);
}

struct frame_name file_names_answer(struct file_names *names, uint32_t object, uint64_t offset)
{
	struct group *group = names->group_of[object];
	if (!group)
		return (struct frame_name){ 0 };
	return name_set_import(group->set, offset, names->profile, object);
}

const struct tail_step *file_names_tail(const struct file_names *names, uint32_t object,
					struct tail_question question, size_t *count)
{
	const struct group *group = names->group_of[object];
	*count = 0;
	return group ? name_set_tail(group->set, question, count) : NULL;
}

/** A frame may stand for all of a stripped function, which a later file can name by its start. */
static bool find_offset(const struct profile *profile, const struct frame *frame, uint64_t *offset)
{
	const struct symbol *bounds = profile_symbol(profile, frame->symbol);
	*offset = frame_has_offset(frame) ? frame_instruction(frame) : bounds->offset;
	return frame_has_offset(frame) || (frame->object && bounds->size && !bounds->name);
}

void file_names_of_frames(struct file_names *names, const uint32_t *frames, size_t nr_frames,
			  struct frame_name *answers)
{
	struct profile *profile = names->profile;
	uint64_t offset;
	for (size_t i = 0; i < nr_frames; i++) {
		const struct frame *frame = profile_frame(profile, frames[i]);
		if (find_offset(profile, frame, &offset) && get_group(names, frame->object))
			g_array_append_val(names->group_of[frame->object]->offsets, offset);
	}
	file_names_resolve(names);

	// Rows are added in the order of the frames, whatever the sandboxes and the cache did.
	for (size_t i = 0; i < nr_frames; i++) {
		const struct frame *frame = profile_frame(profile, frames[i]);
		answers[i] = find_offset(profile, frame, &offset)
				     ? file_names_answer(names, frame->object, offset)
				     : (struct frame_name){ 0 };
		if (!frame_has_offset(frame))
			answers[i].location = location_whole_function(profile, answers[i].location);
	}
}
