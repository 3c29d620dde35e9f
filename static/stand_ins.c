// What a static program has in place of calls that would load code from the machine that it runs
// on, or bring in 31 MB of ICU. static/list-link-options tells the linker of them.
#include <netdb.h>
#include <pwd.h>
#include <stddef.h>

#define ICU_ILLEGAL_ARGUMENT 1

void *stand_in_nothing(void);
int stand_in_no_address(void);
void *stand_in_no_converter(const char *encoding, int *status);
int stand_in_no_user(const void *key, struct passwd *entry, char *room, size_t size,
		     struct passwd **found);

void *stand_in_nothing(void)
{
	return NULL;
}

int stand_in_no_address(void)
{
	return EAI_FAIL;
}

// libxml2 has UTF-8, UTF-16 and Latin-1 of its own, and names any other encoding as unsupported.
void *stand_in_no_converter(const char *encoding, int *status)
{
	*status = ICU_ILLEGAL_ARGUMENT;
	return NULL;
}

// GLib asks for the home folder where HOME is not set, and warns if there is no answer.
int stand_in_no_user(const void *key, struct passwd *entry, char *room, size_t size,
		     struct passwd **found)
{
	static char nothing[] = "", nowhere[] = "/nonexistent";
	*entry = (struct passwd){ .pw_name = nothing, .pw_gecos = nothing, .pw_dir = nowhere };
	*found = entry;
	return 0;
}
