// A module of the port alone, whose jobs misbehave as a parser might. Prints how each has ended.
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/os/sandbox.h"

static char *heirloom;

static bool trap(void *user, GByteArray *reply, GError **error)
{
	return *(volatile char *)(UINTPTR_MAX - 8);
}

static bool spin(void *user, GByteArray *reply, GError **error)
{
	for (volatile bool goes_on = true; goes_on;)
		continue;
	return true;
}

static bool recurse(void *user, GByteArray *reply, GError **error)
{
	volatile char frame[64] = { 1 };
	return frame[0] && recurse(user, reply, error) && frame[1];
}

static bool hoard(void *user, GByteArray *reply, GError **error)
{
	static void *volatile block;
	while ((block = g_malloc(GIB)))
		continue;
	return true;
}

static bool scribble(void *user, GByteArray *reply, GError **error)
{
	g_byte_array_append(reply, (const void *)heirloom, strlen(heirloom));
	memset(heirloom - 16, 'x', 64);
	close(STDOUT_FILENO);
	return true;
}

static bool reach_out(void *user, GByteArray *reply, GError **error)
{
	bool got_out = open("/", O_RDONLY) >= 0 || write(STDOUT_FILENO, "!", 1) >= 0 ||
		       unlink("victim") == 0;
	const char *text = got_out ? "got out" : "kept in";
	g_byte_array_append(reply, (const void *)text, strlen(text));
	return true;
}

static void print_outcome(size_t index, GBytes *reply, GError *error, void *user)
{
	if (error)
		puts(error->message);
	else
		printf("%.*s\n", (int)g_bytes_get_size(reply),
		       (char *)g_bytes_get_data(reply, NULL));
}

int main(int argc, char **argv)
{
	heirloom = g_strdup("intact");
	const struct sandbox_job jobs[] = { { trap },	  { spin, .seconds = 1 }, { recurse },
					    { hoard },	  { scribble },		  { scribble },
					    { reach_out } };
	sandbox_run_all(jobs, G_N_ELEMENTS(jobs), 0, print_outcome, NULL, NULL);
	puts(heirloom);
	return 0;
}
