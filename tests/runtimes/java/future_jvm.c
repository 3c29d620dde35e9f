// A program with the tables of a HotSpot that is yet to come, which runs code of its own making.
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

static const int version = 99;
static const char *const release = "99.0.1+7";

static const struct entry {
	const char *owner, *name, *type;
	int64_t is_static;
	const void *address;
} entries[] = {
	{ "Abstract_VM_Version", "_vm_major_version", "int", 1, &version },
	{ "Abstract_VM_Version", "_s_vm_release", "const char*", 1, &release },
	{ 0 },
};

const struct entry *gHotSpotVMStructs = entries;
uint64_t gHotSpotVMStructEntryTypeNameOffset = 0, gHotSpotVMStructEntryFieldNameOffset = 8,
	 gHotSpotVMStructEntryTypeStringOffset = 16, gHotSpotVMStructEntryIsStaticOffset = 24,
	 gHotSpotVMStructEntryAddressOffset = 32, gHotSpotVMStructEntryArrayStride = 40;

void JVM_GetNestHost(void)
{
}

int main(void)
{
	static const char endless_loop[] = "\xeb\xfe";
	void *code = mmap(NULL, sizeof(endless_loop), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	((void (*)(void))memcpy(code, endless_loop, sizeof(endless_loop)))();
}
