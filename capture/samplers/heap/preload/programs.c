// The library's path lasts only as long as the recording, and may then come to name another's file.
// So no program is left holding it: the library takes it out of LD_PRELOAD as it is loaded, and
// puts it into a copy of the environment for each new program that will do the same.
#include <stdarg.h>

#include "capture/samplers/heap/preload/allocate.h"
#include "capture/samplers/heap/preload/clock.h"
#include "capture/samplers/heap/preload/fitness.h"
#include "capture/samplers/heap/preload/post.h"
#include "capture/samplers/heap/preload/symbols.h"

#define VARIABLE "LD_PRELOAD="
#define SHELL "/bin/sh"
#define TIME_NAMESPACE 0x80    // CLONE_NEWTIME, which old headers lack
#define MOST_COPIED (32 << 10) // bytes of the caller's stack, for each of two copies

typedef intptr_t start_fn(const void *, const void *, const void *, const void *, const void *,
			  const void *);

extern EXPORTED char **environ;

// These are found beforehand: the child of a fork must not wait for the loader's lock.
#define STARTERS(X)                                                                                \
	X(execve) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp) X(system) X(popen)
#define WRAPPED(X) STARTERS(X) X(setns) X(unshare)
#define X(name) static start_fn *real_##name;
WRAPPED(X)
#undef X
static const char *own_path;

static void resolve(void)
{
	if (own_path)
		return;
	allocate_start();
#define X(name) real_##name = symbols_find(#name).address;
	WRAPPED(X)
#undef X
	own_path = symbols_own_path();
}

static char *find_value(char *const *environment, const char *prefix)
{
	for (; environment && *environment; environment++)
		if (text_after(*environment, prefix))
			return *environment + text_length(prefix);
	return NULL;
}

// The variable stays, if empty: some runtimes find what follows the environment by its length.
__attribute__((constructor)) static void withdraw(void)
{
	resolve();
	char *list = find_value(environ, VARIABLE);
	char *ours = list ? (char *)text_find(list, own_path) : NULL;
	if (!ours)
		return;
	char *end = ours + text_length(ours);
	const char *rest = text_after(ours, own_path);
	for (char *at = text_append(ours, rest + (*rest == ':')); at < end; at++)
		*(volatile char *)at = '\0';
}

/** The value of LD_PRELOAD that the library is to be added to, or NULL. */
static const char *list_to_join(char *const *environment)
{
	resolve();
	const char *list = find_value(environment, VARIABLE);
	return list && text_length(list) < MOST_COPIED && !text_find(list, own_path) &&
			       !names_sanitizer(list) && post_is_reachable()
		       ? list
		       : NULL;
}

static bool is_fit(start_fn *const *start, const void *const *arguments)
{
	if (start == &real_fexecve)
		return descriptor_is_fit((int)(intptr_t)arguments[0]);
	const char *name = arguments[start == &real_posix_spawn || start == &real_posix_spawnp];
	return start == &real_execvpe || start == &real_posix_spawnp
		       ? command_is_fit(name, find_value(environ, "PATH="))
		       : file_is_fit(name);
}

/** The environment is at @place in @arguments. The caller may be the child of a vfork. */
static intptr_t start_program(start_fn *const *start, const void *arguments[6], unsigned place)
{
	char *const *environment = arguments[place];
	const char *list = list_to_join(environment);
	size_t count = 0;
	while (list && environment[count])
		count++;
	if (list && count * sizeof(list) < MOST_COPIED && is_fit(start, arguments)) {
		char *joined = __builtin_alloca(sizeof(VARIABLE ":") + text_length(own_path) +
						text_length(list));
		char *end = text_append(text_append(joined, VARIABLE), own_path);
		text_append(text_append(end, *list ? ":" : ""), list);
		char **copy = __builtin_alloca((count + 1) * sizeof(*copy));
		for (size_t i = 0; i <= count; i++)
			copy[i] = environment[i] == list - text_length(VARIABLE) ? joined
										 : environment[i];
		arguments[place] = copy;
	}
	return (*start)(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
			arguments[5]);
}

// These take the environment that all threads share, so their shell is told to start another.
static intptr_t start_shell(start_fn *const *start, const char *command, const char *mode)
{
	static const char middle[] = "${LD_PRELOAD:+:$LD_PRELOAD} exec " SHELL " -c '",
			  quote[] = "'\\''", last[] = "' sh";
	const char *list = list_to_join(environ);
	size_t size = sizeof(VARIABLE) + text_length(own_path) + sizeof(middle) + sizeof(last);
	for (const char *at = command; at && *at; at++)
		size += *at == '\'' ? sizeof(quote) : 1;
	if (list && command && size < MOST_COPIED && file_is_fit(SHELL)) {
		char *longer = __builtin_alloca(size);
		char *end =
			text_append(text_append(text_append(longer, VARIABLE), own_path), middle);
		for (; *command; command++)
			end = text_append(end,
					  *command == '\'' ? quote : (char[]){ *command, '\0' });
		text_append(end, last);
		command = longer;
	}
	return (*start)(command, mode, NULL, NULL, NULL, NULL);
}

static intptr_t enter_namespace(const void *fd, const void *types)
{
	resolve();
	intptr_t result = real_setns(fd, types, NULL, NULL, NULL, NULL);
	int wanted = (int)(intptr_t)types;
	if (!wanted || wanted & TIME_NAMESPACE)
		clock_find_namespace();
	return result;
}

static intptr_t make_namespace(const void *types)
{
	resolve();
	if ((uintptr_t)types & TIME_NAMESPACE)
		clock_expect_namespace();
	return real_unshare(types, NULL, NULL, NULL, NULL, NULL);
}

#define STAND_IN(name, call)                                                                       \
	EXPORTED start_fn stand_in_##name __asm__(#name);                                          \
	intptr_t stand_in_##name(const void *a, const void *b, const void *c, const void *d,       \
				 const void *e, const void *f)                                     \
	{                                                                                          \
		return call;                                                                       \
	}
STAND_IN(execve, start_program(&real_execve, (const void *[6]){ a, b, c }, 2))
STAND_IN(execv, start_program(&real_execve, (const void *[6]){ a, b, environ }, 2))
STAND_IN(execvpe, start_program(&real_execvpe, (const void *[6]){ a, b, c }, 2))
STAND_IN(execvp, start_program(&real_execvpe, (const void *[6]){ a, b, environ }, 2))
STAND_IN(fexecve, start_program(&real_fexecve, (const void *[6]){ a, b, c }, 2))
STAND_IN(posix_spawn, start_program(&real_posix_spawn, (const void *[6]){ a, b, c, d, e, f }, 5))
STAND_IN(posix_spawnp, start_program(&real_posix_spawnp, (const void *[6]){ a, b, c, d, e, f }, 5))
STAND_IN(system, start_shell(&real_system, a, NULL))
STAND_IN(popen, start_shell(&real_popen, a, b))
STAND_IN(setns, enter_namespace(a, b))
STAND_IN(unshare, make_namespace(a))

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
