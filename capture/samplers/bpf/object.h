// What the copier and the heap's probes both do with their compiled programs and maps.
#pragma once

#include <bpf/libbpf.h>
#include <sys/mman.h>

#include "capture/kernel/features.h"

/** Returns NULL with errno set. Its programs are not yet loaded. */
static inline struct bpf_object *object_open(const void *image, size_t size)
{
	libbpf_set_print(NULL);
	// Left to itself, libbpf would look for the other architecture's types in every module,
	// which takes CAP_SYS_ADMIN.
	DECLARE_LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "opar",
			    .btf_custom_path = KERNEL_TYPES);
	struct bpf_object *object = bpf_object__open_mem(image, size, &options);
	return libbpf_get_error(object) ? NULL : object; // before 1.0, a failure is not NULL
}

/** The one value of a loaded @map, which forked children share too; or NULL with errno set. */
static inline void *object_share(const struct bpf_object *object, const char *map, size_t size)
{
	void *value = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
			   bpf_object__find_map_fd_by_name(object, map), 0);
	return value == MAP_FAILED ? NULL : value;
}
