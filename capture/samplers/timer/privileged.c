#include "capture/samplers/timer/privileged.h"

#include <elf.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "base/text.h"
#include "capture/samplers/timer/registers.h"
#include "capture/target/tasks.h"

static uint32_t effective_id(const char *status, const char *key)
{
	g_autoptr(GArray) ids = task_status_numbers(status, key); // the real one is first
	return ids->len > 1 ? g_array_index(ids, uint32_t, 1) : 0;
}

bool privileged_is_deprived(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/exe", pid);
	struct stat file;
	struct statvfs system;
	bool has_capabilities = getxattr(path, "security.capability", NULL, 0) > 0;
	if (stat(path, &file) || !(has_capabilities || file.st_mode & (S_ISUID | S_ISGID)) ||
	    statvfs(path, &system) || system.f_flag & ST_NOSUID)
		return false;
	g_autofree char *status = task_read(pid, "status", NULL);
	if (text_number_after(status, "\nNoNewPrivs:", 10))
		return false;
	return (file.st_mode & S_ISUID && effective_id(status, "Uid") != file.st_uid) ||
	       (file.st_mode & S_ISGID && effective_id(status, "Gid") != file.st_gid) ||
	       (has_capabilities && !text_number_after(status, "\nCapPrm:", 16));
}

/** Where the kernel has put the path that was given to exec, or 0. */
static uint64_t find_path(pid_t pid)
{
	size_t size = 0;
	g_autofree Elf64_auxv_t *entries = (Elf64_auxv_t *)task_read(pid, "auxv", &size);
	for (size_t i = 0; entries && i < size / sizeof(*entries); i++)
		if (entries[i].a_type == AT_EXECFN)
			return entries[i].a_un.a_val;
	return 0;
}

/** It does not for a script, whose arguments exec has changed, or for a descriptor since closed. */
static bool names_program(pid_t pid, uint64_t address)
{
	char name[PATH_MAX] = "";
	task_read_memory(pid, address, name, sizeof(name) - 1);
	g_autofree char *path =
		g_strdup_printf("/proc/%d/%s/%s", pid, *name == '/' ? "root" : "cwd", name);
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
	struct stat named, program;
	return !stat(path, &named) && !stat(link, &program) && named.st_dev == program.st_dev &&
	       named.st_ino == program.st_ino;
}

bool privileged_release(pid_t pid)
{
	struct registers registers;
	uint64_t argc, path = find_path(pid);
	if (!registers_read(pid, &registers) || registers.is_32_bit || !names_program(pid, path) ||
	    task_read_memory(pid, registers.sp, &argc, sizeof(argc)) != sizeof(argc))
		return false;
	uint64_t argv = registers.sp + sizeof(argc), envp = argv + (argc + 1) * sizeof(argc);
	return registers_exec_again(pid, &registers, path, argv, envp) &&
	       trace_request(PTRACE_DETACH, pid, 0);
}
