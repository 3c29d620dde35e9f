#include "capture/record/worker/describe.h"

#include <limits.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/version.h"
#include "capture/kernel/features.h"
#include "capture/target/tasks.h"

static char *find_cpu_fact(const char *cpuinfo, const char *key)
{
	const char *line = cpuinfo ? strstr(cpuinfo, key) : NULL;
	const char *colon = line ? strchr(line, ':') : NULL;
	return colon ? g_strstrip(g_strndup(colon + 1, strcspn(colon + 1, "\n"))) : NULL;
}

static char *name_target(const struct record_options *options)
{
	const struct target_options *target = &options->target;
	GString *name = g_string_new(NULL);
	if (target->command) {
		g_string_append(name, target->command[0]);
		for (char **word = target->command + 1; options->arguments && *word; word++)
			g_string_append_printf(name, " %s", *word);
		g_string_truncate(name, LIMIT_ARGUMENTS_SIZE);
	} else if (target->cgroup) {
		g_string_printf(name, "cgroup %s", target->cgroup);
	} else if (target_is_service(target)) {
		g_string_printf(name, "%s %s",
				target->unit ? "unit" : target->comm ? "processes named" : "container",
				target->unit ?: target->comm ?: target->container);
	} else if (target->all) {
		g_string_append(name, target->cpus ? "all processes" : "all CPUs");
	}
	for (unsigned i = 0; i < target->nr_pids; i++)
		g_string_append_printf(name, i ? ",%d" : "pid %d", target->pids[i]);
	if (target->cpus)
		g_string_append_printf(name, " on CPU %s", target->cpus);
	return g_string_free(name, false);
}

void description_init(struct description *description, const struct plan *plan, int64_t start_time)
{
	g_autofree char *cpuinfo = file_text("/proc/cpuinfo");
	g_autofree char *mhz = find_cpu_fact(cpuinfo, "\ncpu MHz");
	*description = (struct description){
		.plan = plan,
		.start_time = start_time,
		.cpu_model = find_cpu_fact(cpuinfo, "\nmodel name"),
		.target = name_target(plan->options),
		.nr_cpus = sysconf(_SC_NPROCESSORS_ONLN),
		.cpu_mhz = mhz ? g_ascii_strtoull(mhz, NULL, 10) : 0,
	};
}

void description_clear(struct description *description)
{
	g_clear_pointer(&description->cpu_model, g_free);
	g_clear_pointer(&description->target, g_free);
}

static uint32_t add_labels(struct profile *profile, char *const *pairs)
{
	uint32_t labels = 0;
	for (; pairs && *pairs; pairs++) {
		g_auto(GStrv) pair = g_strsplit(*pairs, "=", 2);
		labels = profile_push_label(profile, labels, pair[0], pair[1]);
	}
	return labels;
}

static uint32_t add_source(const struct description *description, struct profile *profile)
{
	const struct utsname *system = &kernel_features()->system;
	// A recorder that starts with the machine may be running before that has its name.
	char host[HOST_NAME_MAX + 1] = "";
	(void)gethostname(host, sizeof(host));
	struct source row = { .start_time = description->start_time,
			      .nr_cpus = description->nr_cpus,
			      .cpu_mhz = description->cpu_mhz };
	row.host = profile_add_string(profile, host);
	row.architecture = profile_add_string(profile, system->machine);
	row.kernel = profile_add_string(profile, system->release);
	row.cpu_model = profile_add_string(profile, description->cpu_model);
	row.tool = profile_add_string(profile, "opar " OPAR_VERSION);
	row.target = profile_add_string(profile, description->target);
	row.labels = add_labels(profile, description->plan->options->labels);
	row.attributes = add_labels(profile, description->plan->options->attributes);
	row.attributes =
		profile_push_label(profile, row.attributes, "sampler", description->plan->sampler);
	const struct target_options *target = &description->plan->options->target;
	if (target_is_service(target))
		row.attributes = profile_push_label(
			profile, row.attributes,
			target->unit ? "target-unit" : target->comm ? "target-comm" : "target-container",
			target->unit ?: target->comm ?: target->container);
	return profile_add_source(profile, &row);
}

static uint32_t add_series(const struct plan *plan, const struct planned_event *planned,
			   struct profile *profile, uint32_t source)
{
	const struct kernel_event *event = planned->event;
	bool is_wait = planned->wait_name;
	struct series row = {
		.source = source,
		.shape = plan->options->call_graph == CALL_GRAPH_NONE ? SHAPE_FLAT : SHAPE_STACKS,
		.flags = planned->flags | (is_wait ? SERIES_INTERVAL : 0),
		.frequency = planned->frequency,
		.period = is_wait ? 0 : planned->period,
		.nr_values = 1,
	};
	row.name = profile_add_string(profile, planned->wait_name ?: event->name);
	row.config = profile_add_string(profile, event->config);
	row.attributes = add_labels(profile, event->attributes);
	// Values are never scaled, so a unit that needs a scale does not apply to them.
	const char *unit = event->scale == 1 ? event->unit : "count";
	row.values[0].unit = profile_add_string(profile, is_wait ? "nanoseconds" : unit);
	return profile_add_series(profile, &row);
}

uint32_t description_add(const struct description *description, struct profile *profile,
			 uint32_t *series)
{
	const struct plan *plan = description->plan;
	uint32_t source = add_source(description, profile);
	for (unsigned i = 0; i < plan->events->len; i++)
		series[i] = add_series(plan, plan_event(plan, i), profile, source);
	for (unsigned i = 0; i < plan->remarks->len; i++)
		profile_remark_on(profile, source, plan->remarks->pdata[i]);
	return source;
}
