#include "capture/runtimes/jit/jit_code.h"

#include <string.h>

#include "base/hash.h"
#include "base/os/file.h"
#include "capture/runtimes/jit/jitdump.h"
#include "capture/runtimes/jit/perf_map.h"

#define MAP_RETRY_NS 250000000
#define UNWOUND_BITS 9

/** An address that was sampled before anything was known about it. */
struct unnamed {
	uint64_t address, period; // its key
	uint64_t offset;
	uint64_t first_time, last_time;
};

/** A function that stacks have lately passed through. */
struct unwound {
	uint64_t position; // of its instructions in the jitdump
	struct generated *generated;
};

/** The code that a process was forked with. Its frames are those of the process that made it. */
struct heritage {
	struct jit_code *maker;		// a reference, or NULL
	struct jit_functions functions; // of which only the maps are set
	uint64_t time;
};

struct jit_code {
	const struct jit_context *context;
	void *process;
	int32_t pid;
	uint64_t birth;
	char *instance; // of its object, which must be the same row in every profile
	struct cached_id object;
	uint32_t remarked_epoch; // of the last profile that was told that its names have no times

	struct jit_functions functions;
	struct heritage heritage;
	uint64_t round;
	char *dump_path; // until it has been opened
	struct jitdump *dump;
	struct perf_map map;
	int map_fd;
	uint64_t next_map_try;
	GHashTable *unnamed;	 // a set of struct unnamed
	uint64_t period;	 // of a jitdump: one address may have other code in each
	struct unwound *unwound; // by a hash of the position; NULL until it is needed
};

static gboolean unnamed_equal(const void *a, const void *b)
{
	return !memcmp(a, b, offsetof(struct unnamed, offset));
}

static unsigned unnamed_hash(const void *key)
{
	return hash_memory(key, offsetof(struct unnamed, offset));
}

struct jit_code *jit_code_new(const struct jit_context *context, void *process, int32_t pid,
			      uint64_t birth)
{
	struct jit_code *jit = g_rc_box_new(struct jit_code);
	*jit = (struct jit_code){
		.context = context,
		.process = process,
		.pid = pid,
		.birth = birth,
		.round = context->round - 1,
		.map_fd = -1,
		.unnamed = g_hash_table_new_full(unnamed_hash, unnamed_equal, g_free, NULL),
	};
	jit_functions_init(&jit->functions);
	return jit;
}

static void jit_code_clear(void *data)
{
	struct jit_code *jit = data;
	if (jit->heritage.maker) {
		range_map_unref(jit->heritage.functions.by_address);
		range_map_unref(jit->heritage.functions.contested);
		g_rc_box_release_full(jit->heritage.maker, jit_code_clear);
	}
	for (size_t i = 0; jit->unwound && i < 1 << UNWOUND_BITS; i++)
		generated_free(jit->unwound[i].generated);
	g_free(jit->unwound);
	jitdump_free(jit->dump);
	jit_functions_clear(&jit->functions);
	fd_clear(&jit->map_fd);
	g_hash_table_unref(jit->unnamed);
	g_free(jit->dump_path);
	g_free(jit->instance);
}

void jit_code_free(struct jit_code *jit)
{
	if (jit)
		g_rc_box_release_full(jit, jit_code_clear);
}

void jit_code_use_dump(struct jit_code *jit, const char *path)
{
	if (!jit->dump && !jit->dump_path)
		jit->dump_path = g_strdup(path);
	jit->round = jit->context->round - 1;
}

bool jit_code_has_dump(const struct jit_code *jit)
{
	return jit->dump || jit->dump_path;
}

static int open_file(const struct jit_code *jit, const char *path)
{
	const struct provider *provider = jit->context->provider;
	return provider->open_jit_file
		       ? provider->open_jit_file(provider->user, jit->process, jit->pid, path)
		       : -1;
}

static uint32_t get_object(struct jit_code *jit)
{
	const struct output *output = jit->context->output;
	if (output_recall(output, jit->object))
		return jit->object.id;
	struct profile *profile = output->profile;
	if (!jit->instance)
		jit->instance = g_strdup_printf(
			"%d %" G_GUINT64_FORMAT " %" G_GINT64_FORMAT, jit->pid, jit->birth,
			profile_source(profile, output->source)->start_time);
	struct object object = { OBJECT_JIT, profile_add_string(profile, "[jit]"),
				 .instance = profile_add_string(profile, jit->instance) };
	return output_remember(output, &jit->object, profile_add_object(profile, &object));
}

static uint32_t add_symbol(struct jit_code *jit, uint64_t offset, uint64_t size, const char *name)
{
	const struct output *output = jit->context->output;
	if (jit->remarked_epoch != output->epoch && !jit->dump) {
		jit->remarked_epoch = output->epoch;
		output_remark(output,
			      "JIT names have no times, so code that the perf map leaves out may "
			      "have the name of its successor");
	}
	struct profile *profile = output->profile;
	struct symbol symbol = { offset, size, get_object(jit), profile_add_string(profile, name) };
	return profile_add_symbol(profile, &symbol);
}

/** Names @unnamed by what is there now, unless that is younger than its first sample. */
static void name_late(struct jit_code *jit, const struct unnamed *unnamed)
{
	const struct range *range =
		jit_functions_find(&jit->functions, unnamed->address, unnamed->first_time);
	const struct jit_function *function = range->item;
	if (jit->dump && jitdump_is_timed(jit->dump) && function->time > unnamed->first_time)
		return;
	// The range of a function may hold addresses that others contest.
	if (unnamed->offset == unnamed->address && !jit->dump &&
	    !range_map_next(jit->functions.contested, 0))
		add_symbol(jit, range->start, range->end - range->start, function->name);
	else
		add_symbol(jit, unnamed->offset, 1, function->name);
}

static int compare_unnamed(const void *left, const void *right)
{
	return memcmp(left, right, offsetof(struct unnamed, offset));
}

/** Deals with the addresses that were last sampled before @time. The nameless stay if @keep. */
static void name_unnamed(struct jit_code *jit, uint64_t time, bool keep)
{
	g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct unnamed));
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, jit->unnamed);
	for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
		const struct unnamed *unnamed = key;
		if (unnamed->last_time >= time)
			continue;
		bool has_code = range_map_find(jit->functions.by_address, unnamed->address);
		if (has_code)
			g_array_append_vals(found, unnamed, 1);
		if (has_code || !keep)
			g_hash_table_iter_remove(&iterator);
	}
	g_array_sort(found, compare_unnamed);
	for (unsigned i = 0; i < found->len; i++)
		name_late(jit, &g_array_index(found, struct unnamed, i));
}

static void read_map(struct jit_code *jit, uint64_t time, bool is_final)
{
	if (jit->map_fd < 0 && time >= jit->next_map_try) {
		jit->map_fd = open_file(jit, NULL);
		jit->next_map_try = time + MAP_RETRY_NS;
	}
	if (jit->map_fd >= 0)
		perf_map_read(&jit->map, jit->map_fd, is_final, &jit->functions);
}

static void poll_files(struct jit_code *jit, uint64_t time, bool is_final)
{
	jit->round = jit->context->round;
	jit->functions.read_at = provider_now(jit->context->provider);
	g_autofree char *dump_path = g_steal_pointer(&jit->dump_path);
	int fd = dump_path ? open_file(jit, dump_path) : -1;
	if (fd >= 0)
		jit->dump = jitdump_new(fd, jit->context->is_timed);
	if (jit->dump)
		jitdump_poll(jit->dump);
	else
		read_map(jit, time, is_final);
}

/** The samples may have been saved already. A later symbol with both names overrules theirs. */
static void amend_names(struct jit_code *jit)
{
	GArray *misnamings = jit->functions.misnamings;
	for (unsigned i = 0; i < misnamings->len; i++) {
		const struct jit_misnaming *one =
			&g_array_index(misnamings, struct jit_misnaming, i);
		add_symbol(jit, one->offset, one->size, one->names);
		output_remark(jit->context->output,
			      "a jitdump was written late, so some samples may be of either of two "
			      "functions that had their address");
	}
	g_array_set_size(misnamings, 0);
}

/** Brings the functions to their state at @time. Returns whether the jitdump goes on past it. */
static bool catch_up(struct jit_code *jit, uint64_t time)
{
	if (jit->round != jit->context->round)
		poll_files(jit, time, false);
	uint64_t next;
	while (jit->dump && jitdump_peek(jit->dump, &next)) {
		if (next > time)
			return true;
		// Each address is judged by the code that was there when it was last sampled.
		if (next && g_hash_table_size(jit->unnamed))
			name_unnamed(jit, next, false);
		jitdump_apply(jit->dump, &jit->functions);
		amend_names(jit);
	}
	return false;
}

void jit_code_inherit(struct jit_code *jit, struct jit_code *parent, uint64_t time)
{
	parent->next_map_try = 0;
	poll_files(parent, time, false);
	catch_up(parent, time);
	struct heritage heritage = range_map_next(parent->functions.by_address, 0)
					   ? (struct heritage){ parent, parent->functions, time }
					   : parent->heritage;
	if (!heritage.maker)
		return;
	jit->heritage =
		(struct heritage){ g_rc_box_acquire(heritage.maker), .time = heritage.time };
	jit->heritage.functions.by_address = range_map_share(heritage.functions.by_address);
	jit->heritage.functions.contested = range_map_share(heritage.functions.contested);
}

/** The inherited function at @address, or NULL. Sets @maker to the process that compiled it. */
static const struct range *find_inherited(struct jit_code *jit, uint64_t address,
					  struct jit_code **maker)
{
	for (struct heritage *heritage = &jit->heritage; heritage->maker;
	     heritage = &heritage->maker->heritage) {
		const struct range *range =
			jit_functions_find(&heritage->functions, address, heritage->time);
		if (range) {
			*maker = heritage->maker;
			return range;
		}
	}
	return NULL;
}

bool jit_code_is_ready(struct jit_code *jit, uint64_t time)
{
	return catch_up(jit, time) || !jit->dump || !jitdump_is_behind(jit->dump);
}

struct generated *jit_code_generated(struct jit_code *jit, const struct architecture *architecture,
				     uint64_t address, uint64_t *offset)
{
	const struct range *range = jit_functions_find(&jit->functions, address, 0);
	const struct jit_function *function = range ? range->item : NULL;
	if (!function || !function->instructions.size)
		return NULL;
	if (!jit->unwound)
		jit->unwound = g_new0(struct unwound, 1 << UNWOUND_BITS);
	uint64_t position = function->instructions.position;
	struct unwound *slot = &jit->unwound[hash_slot(position, UNWOUND_BITS)];
	if (slot->position != position) {
		generated_free(slot->generated);
		slot->position = position;
		slot->generated =
			generated_new(jitdump_read(jit->dump, function->instructions),
				      jitdump_read(jit->dump, function->eh_frame), architecture);
	}
	*offset = range_offset(range, address);
	return slot->generated;
}

/** Returns the offset under which @address awaits its name. */
static uint64_t await_name(struct jit_code *jit, uint64_t address, uint64_t time)
{
	struct unnamed *unnamed =
		g_hash_table_lookup(jit->unnamed, &(struct unnamed){ address, jit->period });
	if (!unnamed) {
		if (g_hash_table_size(jit->unnamed) == LIMIT_JIT_UNNAMED)
			return address;
		unnamed = g_new(struct unnamed, 1);
		*unnamed = (struct unnamed){ address, jit->period, address, time };
		// A jitdump may give one address different names in turn, each needing an offset.
		if (jit->dump)
			unnamed->offset = jit_functions_reserve(&jit->functions, 1);
		g_hash_table_add(jit->unnamed, unnamed);
	}
	unnamed->last_time = time;
	return unnamed->offset;
}

static uint32_t add_location(struct profile *profile, const struct jit_function *function,
			     uint64_t offset)
{
	const struct jit_line *first = function->lines && function->lines->len
					       ? &g_array_index(function->lines, struct jit_line, 0)
					       : NULL;
	if (!first)
		return 0;
	struct function row = { .linkage_name = profile_add_string(profile, function->name),
				.file = profile_add_string(profile, first->file),
				.line = first->line };
	const struct jit_line *line = jit_function_line(function, offset) ?: first;
	struct location location = { profile_add_function(profile, &row),
				     profile_add_string(profile, line->file), line->line };
	return profile_add_location(profile, &location);
}

uint32_t jit_code_frame(struct jit_code *jit, uint64_t address, bool is_return, uint64_t time)
{
	struct profile *profile = jit->context->output->profile;
	struct frame frame = { .kind = is_return ? FRAME_RETURN : FRAME_EXACT };
	uint64_t inside = address - is_return;
	bool is_certain = catch_up(jit, time);
	const struct range *range = jit_functions_find(&jit->functions, inside, time);
	jit->functions.sampled_at = time;
	struct jit_code *maker = jit;
	range = range ?: find_inherited(jit, inside, &maker);
	frame.object = get_object(maker);
	if (range) {
		struct jit_function *function = range->item;
		if (maker == jit)
			function->last_named = time;
		uint64_t offset = range_offset(range, inside);
		frame.offset = function->offset + offset;
		frame.symbol = add_symbol(maker, function->offset, function->size, function->name);
		frame.location = add_location(profile, function, offset);
	} else {
		frame.offset = is_certain ? inside : await_name(jit, inside, time);
	}
	frame.offset += is_return;
	return profile_add_frame(profile, &frame);
}

void jit_code_settle(struct jit_code *jit, uint64_t time, bool is_final)
{
	if (!g_hash_table_size(jit->unnamed)) {
		// What has come since the last sample may show that its name is wrong.
		if (jit->dump)
			catch_up(jit, time);
		return;
	}
	if (jit->dump) {
		jit->period++;
	} else {
		// The map may be a new file by now. If it has gone, the old one will do.
		int fd = open_file(jit, NULL);
		if (fd >= 0) {
			fd_clear(&jit->map_fd);
			jit->map_fd = fd;
		}
		jit->next_map_try = time + 1;
	}
	poll_files(jit, time, is_final);
	bool is_certain = catch_up(jit, time);
	if (is_final || is_certain || !jit->dump || !jitdump_is_behind(jit->dump))
		name_unnamed(jit, UINT64_MAX, !is_final && !is_certain);
}
