#include "capture/samplers/heap/probes.h"

#include "base/error.h"

#ifdef WITHOUT_BPF

bool probes_open(struct probes *probes, const GArray *processes, struct feedback *feedback,
		 GError **error)
{
	return fail(error, ERROR_UNSUPPORTED,
		    "--heap with -p needs BPF, and this opar was built without it");
}

void probes_clear(struct probes *probes)
{
}

void probes_let_go(struct probes *probes)
{
}

void probes_collect(struct probes *probes,
		    bool (*take)(void *user, const void *record, size_t size), void *user)
{
}

#else

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/os/file.h"
#include "capture/kernel/features.h"
#include "capture/record/supervisor/routes.h"
#include "capture/samplers/bpf/object.h"
#include "capture/samplers/heap/survey.h"
#include "capture/samplers/heap/uprobes.h"
#include "capture/target/maps.h"
#include "capture/target/tasks.h"

static const _Alignas(8) uint8_t image[] = {
#include "heap_probes.inc"
};

static const char *const entry_programs[NR_HEAP_SHAPES] = {
	[HEAP_MALLOC] = "enter_malloc",	    [HEAP_CALLOC] = "enter_calloc",
	[HEAP_REALLOC] = "enter_realloc",   [HEAP_RESIZE] = "enter_resize",
	[HEAP_MEMALIGN] = "enter_memalign", [HEAP_POSIX_MEMALIGN] = "enter_place",
	[HEAP_VALLOC] = "enter_malloc",	    [HEAP_FREE] = "enter_free",
	[HEAP_NEW] = "enter_malloc",	    [HEAP_ALIGNED_NEW] = "enter_malloc",
	[HEAP_DELETE] = "enter_free",
};

struct attachment {
	struct probes *probes;
	struct feedback *feedback;
	unsigned type;
	GHashTable *surveys; // by device and inode, as text
};

static int on_record(void *data, void *record, size_t size)
{
	const struct probes *probes = data;
	return probes->take(probes->user, record, size) ? 0 : -1;
}

static bool load(struct probes *probes, unsigned attach_type, GError **error)
{
	probes->object = object_open(image, sizeof(image));
	for (struct bpf_program *program = NULL;
	     probes->object && attach_type &&
	     (program = bpf_object__next_program(probes->object, program));)
		bpf_program__set_expected_attach_type(program, attach_type);
	if (!probes->object || bpf_object__load(probes->object))
		return fail_errno(error, "--heap with -p needs root and Linux 5.15 with BTF, while "
					 "a command that opar starts needs neither: the kernel "
					 "refused the probes");
	probes->control = object_share(probes->object, "control", sizeof(*probes->control));
	probes->ring = ring_buffer__new(bpf_object__find_map_fd_by_name(probes->object, "ring"),
					on_record, probes, NULL);
	if (!probes->control || !probes->ring)
		return fail_errno(error, "cannot share memory with the probes");
	struct stat space;
	if (!task_ids_are_global() && !stat("/proc/self/ns/pid", &space)) {
		probes->control->pid_space_device = space.st_dev;
		probes->control->pid_space_inode = space.st_ino;
	}
	return true;
}

static bool probe_allocator(struct attachment *attachment, pid_t pid, int file,
			    const struct heap_survey *survey, GError **error)
{
	struct probes *probes = attachment->probes;
	// Returns come first, so that no call is seen to begin and never to end.
	for (int shape = -1; shape < NR_HEAP_SHAPES; shape++) {
		uint64_t offsets[LIMIT_ALLOCATOR_ENTRIES];
		struct uprobe_places places = { pid, file, offsets, .is_return = shape < 0,
						.attach_type = attachment->type };
		for (unsigned i = 0; i < survey->nr_entries; i++) {
			int own = (int)survey->entries[i].shape;
			if (places.is_return ? own != HEAP_FREE && own != HEAP_DELETE
					     : own == shape)
				offsets[places.count++] = survey->entries[i].offset;
		}
		const char *name = places.is_return ? "leave" : entry_programs[shape];
		int program =
			bpf_program__fd(bpf_object__find_program_by_name(probes->object, name));
		if (!uprobes_add(probes->events, &places, program, error))
			return false;
	}
	return true;
}

/** Linux 6.11 made a probe's return a system call, and until 6.14 filters could forbid that. */
static bool would_be_killed(pid_t tid)
{
	const struct utsname *system = &kernel_features()->system;
	g_autofree char *status = task_read(tid, "status", NULL);
	return g_str_equal(system->machine, "x86_64") && strverscmp(system->release, "6.11") >= 0 &&
	       strverscmp(system->release, "6.14") < 0 && status && strstr(status, "\nSeccomp:\t2");
}

static bool probe_process(struct attachment *attachment, pid_t pid, GError **error)
{
	pid_t tid = task_find_live_thread(pid);
	if (would_be_killed(tid))
		return fail(error, ERROR_UNSUPPORTED,
			    "process %d has a seccomp filter, and on Linux 6.11 to 6.13 uprobes "
			    "could kill it; let opar start it instead",
			    pid);
	g_autofree char *text = task_read(tid, "maps", NULL);
	g_autoptr(GArray) lines = maps_read(text, pid);
	g_autoptr(GHashTable) seen = string_set_new();
	unsigned nr_before = attachment->probes->events->len;
	for (unsigned i = 0; i < lines->len; i++) {
		const struct maps_line *line = &g_array_index(lines, struct maps_line, i);
		const struct mapping *mapping = &line->mapping;
		if (!line->is_executable || mapping->kind != OBJECT_FILE)
			continue;
		g_autofree char *key = g_strdup_printf("%u:%u:%" PRIu64, mapping->major,
						       mapping->minor, mapping->inode);
		if (!g_hash_table_add(seen, g_strdup(key)))
			continue;
		AUTO_CLOSE int file = route_open(ROUTE_MAP_FILES,
						 &(struct mapped_place){ .pid = pid,
									 .start = mapping->start,
									 .size = mapping->size });
		struct heap_survey *survey = g_hash_table_lookup(attachment->surveys, key);
		if (!survey) {
			survey = g_new(struct heap_survey, 1);
			*survey = heap_survey_file(file, attachment->feedback);
			g_hash_table_insert(attachment->surveys, g_strdup(key), survey);
		}
		if (file >= 0 && !survey->is_loader &&
		    !probe_allocator(attachment, pid, file, survey, error))
			return false;
	}
	if (attachment->probes->events->len > nr_before)
		g_array_append_val(attachment->probes->processes, pid);
	return true;
}

bool probes_open(struct probes *probes, const GArray *processes, struct feedback *feedback,
		 GError **error)
{
	*probes = (struct probes){ .processes = g_array_new(false, false, sizeof(pid_t)),
				   .events = g_array_new(false, false, sizeof(int)) };
	unsigned attach_type = uprobes_attach_type(processes);
	if (!load(probes, attach_type, error))
		return false;
	g_autoptr(GHashTable) surveys = string_map_new(g_free);
	struct attachment attachment = { probes, feedback, attach_type, surveys };
	for (unsigned i = 0; i < processes->len && probes->processes->len < LIMIT_PROBED_PROCESSES;
	     i++)
		if (!probe_process(&attachment, g_array_index(processes, pid_t, i), error))
			return false;
	return probes->processes->len || fail(error, ERROR_UNSUPPORTED,
					      "no file of the target has the symbol malloc: it is "
					      "static and stripped, or its "
					      "allocator is not one that --heap knows");
}

void probes_let_go(struct probes *probes)
{
	if (probes->events)
		uprobes_close(probes->events);
	g_clear_pointer(&probes->events, g_array_unref);
	g_clear_pointer(&probes->object, bpf_object__close);
}

void probes_clear(struct probes *probes)
{
	probes_let_go(probes);
	g_clear_pointer(&probes->ring, ring_buffer__free);
	g_clear_pointer(&probes->processes, g_array_unref);
	if (probes->control)
		munmap(g_steal_pointer(&probes->control), sizeof(struct heap_control));
}

void probes_collect(struct probes *probes,
		    bool (*take)(void *user, const void *record, size_t size), void *user)
{
	probes->take = take;
	probes->user = user;
	ring_buffer__consume(probes->ring);
}

#endif
