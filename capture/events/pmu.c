#include "capture/events/pmu.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/os/file.h"
#include "base/text.h"
#include "capture/target/cpus.h"

static void pmu_free(void *data)
{
	struct pmu *pmu = data;
	g_free(pmu->name);
	g_clear_pointer(&pmu->cpus, g_array_unref);
	g_clear_pointer(&pmu->event_files, g_ptr_array_unref);
	fd_clear(&pmu->dir);
	g_free(pmu);
}

static struct pmu *pmu_read(int devices, const char *name)
{
	AUTO_CLOSE int dir = openat(devices, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	g_autofree char *type_text = sysfs_read(dir, "type");
	uint64_t type;
	if (!text_parse_number(type_text, UINT64_MAX, &type))
		return NULL;

	g_autofree char *core_cpus = sysfs_read(dir, "cpus");
	g_autofree char *shared_cpus = core_cpus ? NULL : sysfs_read(dir, "cpumask");
	const char *cpus = core_cpus ? core_cpus : shared_cpus;
	// A kind of core that is entirely offline has an empty list.
	if (cpus && !*cpus)
		return NULL;

	struct pmu *pmu = g_new0(struct pmu, 1);
	pmu->name = g_strdup(name);
	pmu->type = type;
	pmu->core = core_cpus || g_str_equal(name, "cpu") || g_str_equal(name, "cpum_cf");
	pmu->shared = shared_cpus && !pmu->core;
	pmu->cpus = cpus ? cpus_parse(cpus, NULL) : NULL;
	pmu->dir = fd_steal(&dir);
	return pmu;
}

GPtrArray *pmus_read(void)
{
	GPtrArray *pmus = g_ptr_array_new_with_free_func(pmu_free);
	AUTO_CLOSE int devices = sysfs_open("bus/event_source/devices");
	g_autoptr(GPtrArray) names = sysfs_list(devices, ".");
	for (unsigned i = 0; i < names->len; i++) {
		struct pmu *pmu = pmu_read(devices, names->pdata[i]);
		if (pmu)
			g_ptr_array_add(pmus, pmu);
	}
	return pmus;
}

unsigned pmus_count_cores(const GPtrArray *pmus)
{
	unsigned count = 0;
	for (unsigned i = 0; i < pmus->len; i++)
		count += ((const struct pmu *)pmus->pdata[i])->core;
	return count;
}

void pmu_claim_part(const struct pmu *pmu, struct event_part *part)
{
	part->pmu = g_strdup(pmu->name);
	part->cpus = pmu->cpus ? g_array_ref(pmu->cpus) : NULL;
	part->shared = pmu->shared;
}

static const GPtrArray *event_files(struct pmu *pmu)
{
	return pmu->event_files ?: (pmu->event_files = sysfs_list(pmu->dir, "events"));
}

// Beside an event's file lie NAME.unit, NAME.scale and the like.
static bool is_event_file(const char *name)
{
	const char *dot = strrchr(name, '.');
	static const char *const notes[] = { ".unit", ".scale", ".per-pkg", ".snapshot", NULL };
	return !dot || !g_strv_contains(notes, dot);
}

/** Returns the PMU's own spelling of the event @name, or NULL. */
static const char *find_event(struct pmu *pmu, const char *name)
{
	const GPtrArray *names = event_files(pmu);
	for (unsigned i = 0; i < names->len; i++)
		if (g_ascii_strcasecmp(names->pdata[i], name) == 0 && is_event_file(name))
			return names->pdata[i];
	return NULL;
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
	if (g_str_equal(name, "config"))
		return &attr->config;
	if (g_str_equal(name, "config1"))
		return &attr->config1;
	return g_str_equal(name, "config2") ? &attr->config2 : NULL;
}

static bool fail_unknown_term(const struct pmu *pmu, const char *key, GError **error)
{
	g_autoptr(GPtrArray) fields = sysfs_list(pmu->dir, "format");
	g_ptr_array_add(fields, g_strdup("config"));
	g_ptr_array_add(fields, NULL);
	g_autofree char *list = g_strjoinv(", ", (char **)fields->pdata);
	return fail(error, ERROR_NOT_FOUND,
		    "the PMU %s has no event or field '%s' (its fields: %s)", pmu->name, key, list);
}

// A format such as "config:0-7,32-35" spreads a value's bits, lowest first, over one word.
static bool set_field(const struct pmu *pmu, struct perf_event_attr *attr, const char *key,
		      uint64_t value, GError **error)
{
	g_autofree char *format = config_word(attr, key) ? g_strconcat(key, ":0-63", NULL)
							 : sysfs_read(pmu->dir, "format/%s", key);
	if (!format)
		return fail_unknown_term(pmu, key, error);

	g_auto(GStrv) halves = g_strsplit(format, ":", 2);
	__u64 *word = halves[0] && halves[1] ? config_word(attr, halves[0]) : NULL;
	g_autoptr(GArray) bits = word ? cpus_parse(halves[1], NULL) : NULL;
	if (!bits || g_array_index(bits, int, bits->len - 1) > 63)
		return fail(error, ERROR_UNSUPPORTED,
			    "cannot set the field %s of %s, which is '%s'", key, pmu->name, format);

	for (unsigned i = 0; i < bits->len; i++, value >>= 1) {
		uint64_t bit = (uint64_t)1 << g_array_index(bits, int, i);
		*word = value & 1 ? *word | bit : *word & ~bit;
	}
	return !value || fail(error, ERROR_USAGE, "the field %s of %s has only %u bits", key,
			      pmu->name, bits->len);
}

static bool apply_term(const struct pmu *pmu, struct perf_event_attr *attr, const char *term,
		       GError **error)
{
	const char *equals = strchrnul(term, '=');
	g_autofree char *key = g_strndup(term, equals - term);
	uint64_t value = 1;
	if (*equals && !text_parse_number(equals + 1, UINT64_MAX, &value))
		return fail(error, ERROR_USAGE, "'%s' needs a number, as in %s=0x3c", term, key);
	return set_field(pmu, attr, key, value, error);
}

static bool has_prefixed(char *const *terms, const char *prefix, size_t length)
{
	for (; *terms; terms++)
		if (strncmp(*terms, prefix, length) == 0)
			return true;
	return false;
}

static bool apply_named_event(const struct pmu *pmu, struct kernel_event *event, const char *name,
			      char *const *user_terms, GError **error)
{
	struct perf_event_attr *attr = &event->parts[event->nr_parts - 1].attr;
	g_autofree char *definition = sysfs_read(pmu->dir, "events/%s", name);
	if (!definition)
		return fail_errno(error, "cannot read the event %s of %s", name, pmu->name);

	g_auto(GStrv) terms = g_strsplit(definition, ",", 0);
	for (char **term = terms; *term; term++) {
		if (!g_str_has_suffix(g_strstrip(*term), "=?")) {
			if (!apply_term(pmu, attr, *term, error))
				return false;
		} else if (!has_prefixed(user_terms, *term, strlen(*term) - 1)) {
			return fail(error, ERROR_USAGE, "the event needs a value: %s/%s,%s/",
				    pmu->name, name, *term);
		}
	}

	g_autofree char *scale_text = sysfs_read(pmu->dir, "events/%s.scale", name);
	double scale = scale_text ? g_ascii_strtod(scale_text, NULL) : 1;
	event->scale = isnormal(scale) && scale > 0 ? scale : 1;
	g_free(event->unit);
	event->unit = sysfs_read(pmu->dir, "events/%s.unit", name);
	return true;
}

// Arm's kernels learnt only in 6.6 to address a generic event to one kind of core, but they have
// always named these two.
static bool add_arm_equivalent(const struct pmu *pmu, struct kernel_event *event, uint64_t config)
{
	const char *name = config == PERF_COUNT_HW_CPU_CYCLES	  ? "cpu_cycles"
			   : config == PERF_COUNT_HW_INSTRUCTIONS ? "inst_retired"
								  : NULL;
	g_autofree char *term = name ? sysfs_read(pmu->dir, "events/%s", name) : NULL;
	struct perf_event_attr attr = { 0 };
	if (!term || !apply_term(pmu, &attr, term, NULL))
		return false;
	pmu_claim_part(pmu, kernel_event_add_part(event, pmu->type, attr.config));
	return true;
}

static void add_hybrid_part(const struct pmu *pmu, struct kernel_event *event, uint32_t type,
			    uint64_t config)
{
	if (type == PERF_TYPE_HARDWARE && add_arm_equivalent(pmu, event, config))
		return;
	if (type == PERF_TYPE_RAW)
		type = pmu->type;
	else
		config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
	pmu_claim_part(pmu, kernel_event_add_part(event, type, config));
}

void pmus_add_core_parts(const GPtrArray *pmus, struct kernel_event *event, uint32_t type,
			 uint64_t config)
{
	if (pmus_count_cores(pmus) < 2) {
		kernel_event_add_part(event, type, config);
		return;
	}
	for (unsigned i = 0; i < pmus->len; i++) {
		const struct pmu *pmu = pmus->pdata[i];
		if (pmu->core)
			add_hybrid_part(pmu, event, type, config);
	}
}

/** Takes cpu_core/cache-misses/, where the PMU itself does not name the event. */
static bool add_generic_part(const GPtrArray *pmus, const struct pmu *pmu,
			     struct kernel_event *event, char *const *terms)
{
	uint32_t type;
	uint64_t config;
	if (!pmu->core || terms[1] || !generic_find(terms[0], &type, &config) ||
	    type == PERF_TYPE_SOFTWARE)
		return false;
	if (pmus_count_cores(pmus) > 1)
		add_hybrid_part(pmu, event, type, config);
	else
		pmu_claim_part(pmu, kernel_event_add_part(event, type, config));
	return true;
}

static bool add_part(const GPtrArray *pmus, struct pmu *pmu, struct kernel_event *event,
		     char *const *terms, GError **error)
{
	// The named event goes first wherever it stands, so that fields can amend it.
	const char *name = NULL;
	char *const *named = terms;
	while (*named && !(name = find_event(pmu, *named)))
		named++;
	if (!name && add_generic_part(pmus, pmu, event, terms))
		return true;

	struct event_part *part = kernel_event_add_part(event, pmu->type, 0);
	pmu_claim_part(pmu, part);
	if (name && !apply_named_event(pmu, event, name, terms, error))
		return false;
	for (char *const *term = terms; *term; term++)
		if (term != named && !apply_term(pmu, &part->attr, *term, error))
			return false;
	return true;
}

/** The name without the number of a repeated unit. Kinds of core are one family, "". */
static char *family_of(const struct pmu *pmu)
{
	if (pmu->core)
		return g_strdup("");
	const char *last = strrchr(pmu->name, '_');
	bool numbered = last && last[1] && !last[1 + strspn(last + 1, "0123456789")];
	return numbered ? g_strndup(pmu->name, last - pmu->name) : g_strdup(pmu->name);
}

static bool answers_to(const struct pmu *pmu, const char *name)
{
	g_autofree char *family = family_of(pmu);
	g_autofree char *uncore = g_strconcat("uncore_", name, NULL);
	return g_str_equal(pmu->name, name) ||
	       g_str_equal(family, g_str_equal(name, "cpu") ? "" : name) ||
	       g_str_equal(family, uncore);
}

enum lookup pmus_lookup_terms(const GPtrArray *pmus, struct kernel_event *event, const char *name,
			      char *const *terms, GError **error)
{
	for (unsigned i = 0; i < pmus->len; i++)
		if (answers_to(pmus->pdata[i], name) &&
		    !add_part(pmus, pmus->pdata[i], event, terms, error))
			return LOOKUP_FAILED;
	return event->nr_parts ? LOOKUP_FOUND : LOOKUP_ABSENT;
}

enum lookup pmus_lookup_name(const GPtrArray *pmus, struct kernel_event *event, const char *name,
			     GError **error)
{
	g_autofree char *first_family = NULL;
	for (unsigned i = 0; i < pmus->len; i++) {
		struct pmu *pmu = pmus->pdata[i];
		const char *own = find_event(pmu, name);
		if (!own)
			continue;
		g_autofree char *family = family_of(pmu);
		if (first_family && !g_str_equal(family, first_family)) {
			fail(error, ERROR_USAGE, "'%s' could be %s/%s/ or %s/%s/", name,
			     event->parts[0].pmu, own, pmu->name, own);
			return LOOKUP_FAILED;
		}
		if (!first_family)
			first_family = g_steal_pointer(&family);
		if (!add_part(pmus, pmu, event, (char *[]){ (char *)own, NULL }, error))
			return LOOKUP_FAILED;
	}
	return event->nr_parts ? LOOKUP_FOUND : LOOKUP_ABSENT;
}

void pmus_list(const GPtrArray *pmus, GPtrArray *catalog)
{
	for (unsigned i = 0; i < pmus->len; i++) {
		struct pmu *pmu = pmus->pdata[i];
		const GPtrArray *names = event_files(pmu);
		for (unsigned j = 0; j < names->len; j++) {
			const char *own = names->pdata[j];
			g_autofree char *definition = sysfs_read(pmu->dir, "events/%s", own);
			g_autofree char *name = g_strdup_printf("%s/%s/", pmu->name, own);
			if (definition && is_event_file(own))
				catalog_add(catalog, EVENT_PMU, name, definition);
		}
	}
}
