#include "base/cgroup_names.h"

#include <string.h>

#include "base/text.h"

#define POD_UID_LENGTH 36
#define STATIC_POD_UID_LENGTH 32 // a hash of its manifest

const char *const tenant_names[NR_TENANTS] = { "unit", "container", "pod" };

/** Only these kinds of unit have cgroups. */
static bool has_unit_suffix(const char *name)
{
	static const char *const suffixes[] = { ".service", ".scope", ".slice",
						".socket",  ".mount", ".swap" };
	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
		if (g_str_has_suffix(name, suffixes[i]) && strlen(name) > strlen(suffixes[i]))
			return true;
	return false;
}

/** ID, RUNTIME-ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID. conmon runs beside its container. */
static char *find_container(const char *folder)
{
	size_t length =
		strlen(folder) - (g_str_has_suffix(folder, ".scope") ? strlen(".scope") : 0);
	if (length < CONTAINER_ID_LENGTH || strstr(folder, "conmon"))
		return NULL;
	const char *id = folder + length - CONTAINER_ID_LENGTH;
	bool is_id = strspn(id, HEX_DIGITS) == CONTAINER_ID_LENGTH &&
		     (id == folder || id[-1] == '-' || id[-1] == ':');
	return is_id ? g_strndup(id, CONTAINER_ID_LENGTH) : NULL;
}

/** podUID, or with systemd's driver kubepods-CLASS-podUID.slice, where _ stands for -. */
static char *find_pod(const char *folder)
{
	const char *mark = g_str_has_prefix(folder, "pod") ? folder : strstr(folder, "-pod");
	if (!mark)
		return NULL;
	const char *uid = strchr(mark, 'd') + 1;
	size_t length = strspn(uid, HEX_DIGITS "-_");
	if (length != POD_UID_LENGTH && length != STATIC_POD_UID_LENGTH)
		return NULL;
	return g_strdelimit(g_strndup(uid, length), "_", '-');
}

static void replace(char **place, char *text)
{
	g_free(*place);
	*place = text;
}

static void enter_folder(struct tenants *tenants, const char *folder, bool may_be_pod)
{
	char **unit = &tenants->names[TENANT_UNIT];
	if (*unit && !tenants->manager && g_str_has_prefix(*unit, "user@"))
		tenants->manager = g_strdup(*unit);
	// What lies below any other unit, or a container, is its own affair.
	bool is_managed = !tenants->names[TENANT_CONTAINER] &&
			  (!*unit || !g_strcmp0(*unit, tenants->manager));
	// systemd puts _ before a name that could clash with the kernel's files, as cpu.service.
	const char *name = folder + (*folder == '_');
	replace(&tenants->own_unit, is_managed && has_unit_suffix(name) ? g_strdup(name) : NULL);
	if (tenants->own_unit && !g_str_has_suffix(name, ".slice"))
		replace(unit, g_strdup(name));

	char *container = find_container(folder);
	tenants->is_container = container;
	if (container)
		replace(&tenants->names[TENANT_CONTAINER], container);
	char *pod = may_be_pod ? find_pod(folder) : NULL;
	if (pod)
		replace(&tenants->names[TENANT_POD], pod);
}

struct tenants tenants_of_cgroup(const char *path)
{
	static const char removed[] = " (deleted)";
	g_autofree char *plain = g_strndup(
		path, strlen(path) - (g_str_has_suffix(path, removed) ? strlen(removed) : 0));
	g_auto(GStrv) folders = g_strsplit(plain, "/", -1);
	struct tenants tenants = { 0 };
	bool is_of_kubernetes = false;
	for (char **folder = folders; *folder; folder++) {
		is_of_kubernetes |= strstr(*folder, "kubepods") != NULL;
		if (**folder)
			enter_folder(&tenants, *folder, is_of_kubernetes);
	}
	return tenants;
}

void tenants_clear(struct tenants *tenants)
{
	for (int i = 0; i < NR_TENANTS; i++)
		g_free(tenants->names[i]);
	g_free(tenants->manager);
	g_free(tenants->own_unit);
}

char *unit_name_complete(const char *typed)
{
	GString *name = g_string_new(NULL);
	for (const char *at = typed; *at; at++)
		if (g_ascii_isalnum(*at) || strchr(":-_.\\@*?", *at))
			g_string_append_c(name, *at);
		else
			g_string_append_printf(name, "\\x%02x", (unsigned char)*at);
	if (!has_unit_suffix(name->str) && !g_str_has_suffix(name->str, "*"))
		g_string_append(name, ".service");
	g_string_replace(name, "@.service", "@*.service", 1); // a template stands for its instances
	return g_string_free(name, false);
}
