#include "capture/runtimes/hotspot/hotspot.h"

#include "base/hash.h"
#include "capture/runtimes/hotspot/blobs.h"
#include "capture/runtimes/hotspot/stack.h"

#define MAX_RELEASE 64
#define NO_FRAMES "Java's frames are missing: "

static void start_afresh(struct jvm *jvm)
{
	g_hash_table_remove_all(jvm->methods);
	range_map_remove(&jvm->blobs, 0, UINT64_MAX);
	jvm->size = 0;
}

/** A JVM that has just been launched may not have filled in its tables, or made its code cache. */
static void get_ready(struct jvm *jvm)
{
	jvm->has_layout = jvm->has_layout ||
			  hotspot_layout_read(&jvm->layout, jvm->library, jvm->memory, jvm->bias);
	jvm->is_running = jvm->has_layout && blobs_find_heaps(jvm);
	if (!jvm->is_running)
		return;
	sightings_prepare(jvm);
	jvm->must_warn = !hotspot_flag_is_set(&jvm->layout, jvm->memory, "DebugNonSafepoints");
}

static void *attach(void *code, struct runtime_host *host, uint64_t bias)
{
	const struct hotspot_library *library = code;
	if (!library->is_readable) {
		runtime_note(host, NO_FRAMES "they are read only from HotSpot %d to %d on x86-64",
			     HOTSPOT_OLDEST, HOTSPOT_NEWEST);
		return NULL;
	}
	struct jvm *jvm = g_new(struct jvm, 1);
	*jvm = (struct jvm){
		.host = host,
		.memory = host->memory,
		.library = library,
		.bias = bias,
		.methods = g_hash_table_new_full(hash_int64, g_int64_equal, NULL, java_method_free),
		.blobs = range_map_new(&blob_items),
		.replaced = g_ptr_array_new_with_free_func(blob_items.unref),
	};
	get_ready(jvm);
	return jvm;
}

static void detach(void *state)
{
	struct jvm *jvm = state;
	g_hash_table_unref(jvm->methods);
	range_map_unref(jvm->blobs);
	g_ptr_array_unref(jvm->replaced);
	g_clear_pointer(&jvm->entries, g_array_unref);
	study_free(jvm->stubs);
	g_free(jvm);
}

static void begin(void *state)
{
	struct jvm *jvm = state;
	g_ptr_array_set_size(jvm->replaced, 0);
	if (jvm->size > LIMIT_HOTSPOT_MEMORY)
		start_afresh(jvm);
	if (jvm->is_given_up || jvm->host->sample.time < jvm->next_try)
		return;
	jvm->next_try = process_memory_since(jvm->memory);
	if (jvm->is_running)
		sightings_watch(jvm);
	else
		get_ready(jvm);
}

static bool claims_address(void *state, uint64_t address)
{
	const struct jvm *jvm = state;
	return jvm->is_running && blobs_cover(jvm, address);
}

static bool unwind(struct walk *walk, struct trace *trace)
{
	return java_stack_unwind(runtime_state(walk, &hotspot_runtime), walk, trace);
}

static void give_up(struct jvm *jvm)
{
	jvm->is_given_up = true;
	g_autofree char *release = process_memory_string(
		jvm->memory, hotspot_get(jvm->memory, 0, jvm->layout.release), MAX_RELEASE);
	if (release)
		runtime_note(
			jvm->host, NO_FRAMES "HotSpot %s is not one that opar knows (%d to %d)",
			g_strcanon(release, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".+-", '?'),
			HOTSPOT_OLDEST, HOTSPOT_NEWEST);
	else if (process_memory_is_open(jvm->memory))
		runtime_note(jvm->host, NO_FRAMES "a JVM, or a fork of one, had exited or called "
						  "exec before it could be read");
	else
		runtime_note(jvm->host, NO_FRAMES "a JVM had exited, or reading its memory takes "
						  "the right to trace it (CAP_SYS_PTRACE)");
}

static void revise(void *state, struct trace *trace)
{
	struct jvm *jvm = state;
	if (jvm->is_running)
		java_stack_name_addresses(jvm, trace);
	else if (!jvm->is_given_up && (!jvm->has_layout || process_memory_is_gone(jvm->memory)) &&
		 runtime_is_in_trace(jvm->host, NULL, trace))
		give_up(jvm);
}

const struct runtime hotspot_runtime = {
	.open = hotspot_library_read,
	.close = g_free,
	.unwind = unwind,
	.library = "libjvm.so",
	.is_urgent = true, // to count its unloaded classes before the first sample
	.attach = attach,
	.detach = detach,
	.begin = begin,
	.claims_address = claims_address,
	.revise = revise,
};
