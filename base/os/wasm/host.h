// What the module asks of its host, viewer/host/, beside the C library's system calls. As with
// those, a negative result is an errno.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Marks a function that the host calls. */
#define FOR_HOST(name) __attribute__((export_name(name)))

/** Marks what the linker puts in the place of @function. viewer/wasm/rules.mk looks for this. */
#define IN_PLACE_OF(function) __asm__("__wrap_" #function)
#define ORIGINAL(function) __asm__("__real_" #function)

/** These end the program, or the sandbox's job. */
_Noreturn void host_exit(int status);
_Noreturn void host_out_of_memory(void);

/** viewer/wasm/finish.js has every loop call this now and then. */
void host_tick(void);

double host_seconds(bool since_1970);

enum host_fact {
	HOST_SYSTEM,
	HOST_NAME,
	HOST_RELEASE,
	HOST_MACHINE,
	HOST_BUILD
};
void host_describe(enum host_fact fact, char *text, size_t size);

/** In seconds since 1970, or 0 if it is not known. */
double host_birth_time(int fd);

int host_open_memory(void);
int host_hard_link(const char *from, const char *to);
void host_remove_at_end(const char *path);
void host_progress(const char *task, double done, double total);
bool host_open_browser(const char *path);

/** These return false if the host cannot hash. */
bool host_sha256_start(const void *key);
bool host_sha256_add(const void *key, const void *bytes, size_t size);
bool host_sha256_finish(const void *key, void *digest, size_t size);

struct host_span {
	const void *start;
	size_t size;
};

/** Returns a new instance of the module, whose memory is a copy of these spans of ours. */
int host_sandbox_start(const struct host_span *spans, size_t nr_spans);

enum host_ending {
	HOST_RETURNED,
	HOST_CRASHED,
	HOST_OVERDUE,
	HOST_OUT_OF_MEMORY
};

/** Calls sandbox_enter() there, and lets it have that many seconds. */
enum host_ending host_sandbox_call(int sandbox, const void *job, bool is_first, unsigned seconds);

/** In a sandbox: from here on, it cannot open files. */
void host_sandbox_confine(void);

/** Both return false if the sandbox has no such memory. */
bool host_sandbox_read(int sandbox, void *ours, const void *theirs, size_t size);
bool host_sandbox_write(int sandbox, void *theirs, const void *ours, size_t size);
void host_sandbox_end(int sandbox);

/** Starts the program, and sets the descriptors of its input, its output and our signals. */
int host_link_open(char *const *command, int descriptors[3]);
void host_link_logged_in(void);

/** Sends these bytes to it every so many milliseconds, or for 0 no more. */
void host_link_repeat(const void *bytes, size_t size, int milliseconds);
void host_link_close(void);
