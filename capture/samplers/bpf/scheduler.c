#include "capture/samplers/bpf/scheduler.h"

#ifdef WITHOUT_BPF

void scheduler_watch_adopt(const struct scheduler_watch *watch, const GArray *processes)
{
	g_assert_not_reached();
}

GArray *scheduler_watch_list(const struct scheduler_watch *watch)
{
	g_assert_not_reached();
}

uint64_t scheduler_watch_since(const struct scheduler_watch *watch, pid_t tid)
{
	g_assert_not_reached();
}

#else

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include "base/os/file.h"
#include "capture/kernel/features.h"
#include "capture/samplers/bpf/saved_registers.h"
#include "capture/target/clock.h"
#include "capture/target/tasks.h"

static struct bpf_program *find(struct bpf_object *object, const char *name)
{
	return bpf_object__find_program_by_name(object, name);
}

void scheduler_watch_choose(struct bpf_object *object, const struct record_options *options)
{
	// The tracepoint came with Linux 6.16. A probe does the same at a higher cost.
	bool has_tracepoint =
		options && libbpf_find_vmlinux_btf_id("sched_exit_tp", BPF_TRACE_RAW_TP) > 0;
	bpf_program__set_autoload(find(object, "opar_on_leave"), options);
	bpf_program__set_autoload(find(object, "opar_list_waits"), options);
	bpf_program__set_autoload(find(object, "opar_on_return"), has_tracepoint);
	bpf_program__set_autoload(find(object, "opar_on_finish"), options && !has_tracepoint);
	bpf_program__set_autoload(find(object, "opar_on_wake"), options && options->wakers);
	if (options)
		bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "watched"),
					 LIMIT_WATCHED_THREADS);
}

/** Before libbpf 1.0, a failure is not NULL. */
static struct bpf_link *checked(struct bpf_link *link)
{
	return libbpf_get_error(link) ? NULL : link;
}

static struct bpf_link *attach_return(struct bpf_object *object)
{
	struct bpf_program *program = find(object, "opar_on_return");
	if (bpf_program__fd(program) >= 0)
		return checked(bpf_program__attach(program));
	// Compilers rename a function whose arguments they change.
	static const char *const names[] = { "finish_task_switch.isra.0", "finish_task_switch",
					     "finish_task_switch.constprop.0" };
	struct bpf_link *link = NULL;
	for (size_t i = 0; !link && i < G_N_ELEMENTS(names); i++)
		link = checked(bpf_program__attach_kprobe(find(object, "opar_on_finish"), false,
							  names[i]));
	return link;
}

bool scheduler_watch_attach(struct scheduler_watch *watch, struct bpf_object *object,
			    const struct record_options *options)
{
	watch->threads = bpf_object__find_map_fd_by_name(object, "watched");
	watch->settings = bpf_object__find_map_fd_by_name(object, "wait_settings");
	struct wait_settings settings = { clock_now(), options->target.all };
	if (bpf_map_update_elem(watch->settings, &(uint32_t){ 0 }, &settings, BPF_ANY))
		return false;
	watch->on_return = attach_return(object);
	watch->lister = checked(bpf_program__attach(find(object, "opar_list_waits")));
	if (options->wakers)
		watch->on_wake = checked(bpf_program__attach(find(object, "opar_on_wake")));
	if (!watch->on_return || !watch->lister || (options->wakers && !watch->on_wake))
		return false;
	// The first listing tells the programs by which IDs we know threads.
	g_array_unref(scheduler_watch_list(watch));
	watch->on_leave = bpf_program__fd(find(object, "opar_on_leave"));
	return true;
}

void scheduler_watch_clear(struct scheduler_watch *watch)
{
	g_clear_pointer(&watch->on_return, bpf_link__destroy);
	g_clear_pointer(&watch->on_wake, bpf_link__destroy);
	g_clear_pointer(&watch->lister, bpf_link__destroy);
}

void scheduler_watch_disown(struct scheduler_watch *watch)
{
	// Destroying a probe's link would disable it for the parent too.
	struct bpf_link *links[] = { watch->on_return, watch->on_wake, watch->lister };
	for (size_t i = 0; i < G_N_ELEMENTS(links); i++)
		if (links[i])
			close(bpf_link__fd(links[i]));
	*watch = (struct scheduler_watch){ watch->on_leave };
}

void scheduler_watch_adopt(const struct scheduler_watch *watch, const GArray *processes)
{
	uint64_t now = clock_now();
	for (unsigned i = 0; i < processes->len; i++) {
		g_autoptr(GArray) tids = tasks_list_threads(g_array_index(processes, pid_t, i));
		// A thread that is running is not listed, and writes over this when it leaves.
		for (unsigned j = 0; j < tids->len; j++) {
			pid_t tid = g_array_index(tids, pid_t, j);
			struct watched_thread thread = { .since = now,
							 .phases = { g_random_int(),
								     g_random_int() },
							 .cpu = task_last_cpu(tid) };
			bpf_map_update_elem(watch->threads, &tid, &thread, BPF_NOEXIST);
		}
	}
	g_array_unref(scheduler_watch_list(watch));
}

static struct open_wait open_wait_of(const struct listed_wait *listed)
{
	struct machine_state state = { architecture_find(kernel_features()->system.machine,
							 listed->is_32_bit) };
	saved_registers_load(&state, listed->words);
	struct open_wait wait = { listed->pid,
				  listed->tid,
				  listed->since,
				  .known = state.known,
				  .is_32_bit = listed->is_32_bit,
				  .is_runnable = listed->is_runnable,
				  .cpu = listed->cpu };
	memcpy(wait.registers, state.registers, sizeof(wait.registers));
	return wait;
}

GArray *scheduler_watch_list(const struct scheduler_watch *watch)
{
	GArray *waits = g_array_new(false, false, sizeof(struct open_wait));
	AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(watch->lister));
	struct listed_wait listed;
	for (size_t filled = 0; fd >= 0;) {
		ssize_t size = read(fd, (char *)&listed + filled, sizeof(listed) - filled);
		if (size < 0 && (errno == EAGAIN || errno == EINTR))
			continue;
		if (size <= 0)
			break;
		filled = (filled + size) % sizeof(listed);
		if (!filled) {
			struct open_wait wait = open_wait_of(&listed);
			g_array_append_val(waits, wait);
		}
	}
	return waits;
}

uint64_t scheduler_watch_since(const struct scheduler_watch *watch, pid_t tid)
{
	struct watched_thread thread;
	return bpf_map_lookup_elem(watch->threads, &tid, &thread) ? 0 : thread.since;
}

#endif
