// A provider of this machine's files, by their paths, and of this process's vdso.
#pragma once

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/os/file.h"
#include "capture/shared/provider.h"

static void *pin_file(void *user, const struct mapping *mapping)
{
	return (void *)g_intern_string(mapping->path);
}

static void unpin_file(void *user, void *file)
{
}

static int open_file(void *user, void *path, enum link_role role)
{
	if (mapping_kind(path) != OBJECT_VDSO)
		return open(path, O_RDONLY);
	const Elf64_Ehdr *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = memfd_create("vdso", 0);
	fd_write_all(fd, image, image->e_shoff + image->e_shnum * image->e_shentsize);
	return fd;
}

static const struct provider own_files = { NULL, pin_file, unpin_file, .open_file = open_file };
