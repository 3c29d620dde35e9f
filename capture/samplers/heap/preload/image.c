#include "capture/samplers/heap/preload/image.h"

#include <sys/auxv.h>
#include <sys/mman.h>

/** As the loader has left @page. */
static int protection_of(const struct loaded_image *image, uintptr_t page, size_t page_size)
{
	int protection = PROT_NONE;
	bool is_sealed = false;
	for (unsigned i = 0; i < image->nr_segments; i++) {
		const Elf64_Phdr *segment = &image->segments[i];
		uintptr_t start = image->base + segment->p_vaddr, end = start + segment->p_memsz;
		if (page < (start & -page_size) || page >= end)
			continue;
		if (segment->p_type == PT_LOAD)
			protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
				     (segment->p_flags & PF_X ? PROT_EXEC : 0);
		is_sealed |= segment->p_type == PT_GNU_RELRO && page + page_size <= end;
	}
	return is_sealed ? PROT_READ : protection;
}

bool image_write(const struct loaded_image *image, uintptr_t place, uintptr_t value)
{
	size_t page_size = getauxval(AT_PAGESZ);
	uintptr_t page = place & -page_size;
	int protection = protection_of(image, page, page_size);
	if (!protection || SYSTEM_CALL(mprotect, page, page_size, protection | PROT_WRITE))
		return false;
	__atomic_store_n((uintptr_t *)place, value, __ATOMIC_RELEASE);
	SYSTEM_CALL(mprotect, page, page_size, protection);
	return true;
}
