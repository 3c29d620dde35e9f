// LD_PRELOAD names a path that lasts only as long as the recording, and only for its user. A
// program that could not open it would begin with the loader's complaint, so it is taken out of
// the environment before such a program is started.
#include <stdarg.h>

#include "capture/samplers/heap/preload/allocate.h"
#include "capture/samplers/heap/preload/post.h"
#include "capture/samplers/heap/preload/symbols.h"

typedef intptr_t start_fn(const void *, const void *, const void *, const void *, const void *,
			  const void *);

extern EXPORTED char **environ;

#define ENVIRON (-1)

// Each with the argument that is its environment.
#define STARTERS(X)                                                                                \
	X(execve, 2)                                                                               \
	X(execvpe, 2)                                                                              \
	X(fexecve, 2)                                                                              \
	X(posix_spawn, 5)                                                                          \
	X(posix_spawnp, 5)                                                                         \
	X(execv, ENVIRON)                                                                          \
	X(execvp, ENVIRON)                                                                         \
	X(system, ENVIRON)                                                                         \
	X(popen, ENVIRON)

// These are found beforehand: the child of a fork must not wait for the loader's lock.
static const char *own_path;
#define X(name, index) static start_fn *real_##name;
STARTERS(X)
#undef X

__attribute__((constructor)) static void resolve(void)
{
	if (own_path)
		return;
	allocate_start();
#define X(name, index) real_##name = symbols_find(#name).address;
	STARTERS(X)
#undef X
	own_path = symbols_own_path();
}

static void withdraw(char *const *environment)
{
	resolve();
	for (; environment && *environment; environment++) {
		const char *list = text_after(*environment, "LD_PRELOAD=");
		char *ours = list ? (char *)text_find(list, own_path) : NULL;
		if (!ours || post_is_reachable())
			continue;
		const char *rest = text_after(ours, own_path);
		for (rest += *rest == ':'; (*ours++ = *rest++);)
			;
	}
}

#define X(name, index)                                                                             \
	EXPORTED start_fn stand_in_##name __asm__(#name);                                          \
	intptr_t stand_in_##name(const void *a, const void *b, const void *c, const void *d,       \
				 const void *e, const void *f)                                     \
	{                                                                                          \
		withdraw((const void *[]){ environ, a, b, c, d, e, f }[(index) + 1]);              \
		return real_##name(a, b, c, d, e, f);                                              \
	}
STARTERS(X)
#undef X

static intptr_t start_listed(start_fn *start, const char *path, const char *first, va_list rest)
{
	va_list again;
	va_copy(again, rest);
	size_t count = 1;
	for (const char *word = first; word; word = va_arg(again, const char *))
		count++;
	va_end(again);
	const char **words = __builtin_alloca(count * sizeof(*words));
	for (size_t i = 0; i < count; i++)
		words[i] = i ? va_arg(rest, const char *) : first;
	const void *environment = start == stand_in_execve ? va_arg(rest, const void *) : NULL;
	return start(path, words, environment, NULL, NULL, NULL);
}

#define LISTED(name, start)                                                                        \
	EXPORTED int stand_in_##name(const char *path, const char *first, ...) __asm__(#name);     \
	int stand_in_##name(const char *path, const char *first, ...)                              \
	{                                                                                          \
		va_list rest;                                                                      \
		va_start(rest, first);                                                             \
		intptr_t result = start_listed(stand_in_##start, path, first, rest);               \
		va_end(rest);                                                                      \
		return (int)result;                                                                \
	}
LISTED(execl, execv)
LISTED(execlp, execvp)
LISTED(execle, execve)
