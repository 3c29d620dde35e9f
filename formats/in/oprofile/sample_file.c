#include "formats/in/oprofile/sample_file.h"

#include <math.h>

#include "base/error.h"

#define MAGIC "DAE\n"
#define OLD_VERSION 0x12
#define VERSION 0x13
#define DESCRIPTOR_SIZE 32
#define NODE_SIZE 16
#define BUCKET_SIZE 4
#define LEAST_NODES 128

/** Where the fields lie that follow the first double, which i386 aligns to 4 bytes. */
static const struct layout {
	unsigned version, size;
	unsigned speed, callee_is_kernel, anon_start;
} layouts[] = {
	{ VERSION, 72, 32, 48, 56 },	 { VERSION, 64, 28, 44, 48 },
	{ OLD_VERSION, 88, 32, 48, 64 }, { OLD_VERSION, 80, 28, 44, 60 },
	{ OLD_VERSION, 76, 28, 40, 56 }, // with a time_t of 32 bits
};

enum {
	CPU_ARCH_PERFMON = 41,
	CPU_AMD64_GENERIC = 69,
	INTEL_CYCLES = 0x3c,
	AMD_CYCLES = 0x76,
};

/** Version 0x12 numbers the models otherwise, so only the event's code can show the maker. */
static uint32_t old_cpu_type(uint32_t event_code)
{
	return event_code == AMD_CYCLES	    ? CPU_AMD64_GENERIC
	       : event_code == INTEL_CYCLES ? CPU_ARCH_PERFMON
					    : CPU_TYPE_UNKNOWN;
}

static struct cursor cursor_from(const struct cursor *whole, unsigned offset)
{
	return cursor_slice(whole, offset, whole->end - whole->start - offset);
}

/** The table's size, read where this layout has it, must account for the file's length. */
static bool fits(const struct layout *layout, const struct cursor *whole)
{
	struct cursor descriptor = cursor_slice(whole, layout->size, DESCRIPTOR_SIZE);
	uint64_t size = cursor_u32(&descriptor), used = cursor_u32(&descriptor);
	return size && !(size & (size - 1)) && used <= size &&
	       layout->size + DESCRIPTOR_SIZE + size * (NODE_SIZE + BUCKET_SIZE) ==
		       (uint64_t)(whole->end - whole->start);
}

static void read_layout(struct sample_file *file, const struct layout *layout,
			const struct cursor *whole)
{
	struct cursor in = cursor_from(whole, layout->speed);
	uint64_t bits = cursor_u64(&in);
	memcpy(&file->mhz, &bits, sizeof(bits));
	if (!isfinite(file->mhz) || file->mhz < 0 || file->mhz > INT32_MAX)
		file->mhz = 0;
	// Where time_t had 32 bits, the next field makes a time that has not come yet.
	struct cursor narrow = in;
	file->mtime = cursor_u64(&in);
	if (layout->version == OLD_VERSION && file->mtime > UINT32_MAX)
		file->mtime = cursor_u32(&narrow);

	in = cursor_from(whole, layout->callee_is_kernel);
	file->callee_is_kernel = cursor_u32(&in);
	in = cursor_from(whole, layout->anon_start);
	file->anon_start = cursor_u64(&in);
	file->callee_anon_start = cursor_u64(&in);

	in = cursor_from(whole, layout->size + sizeof(uint32_t));
	uint64_t used = cursor_u32(&in); // counts node 0, which holds nothing
	file->header_size = layout->size;
	file->nodes = cursor_slice(whole, layout->size + DESCRIPTOR_SIZE + NODE_SIZE,
				   (used ? used - 1 : 0) * NODE_SIZE);
}

bool sample_file_parse(struct sample_file *file, GBytes *bytes, GError **error)
{
	struct cursor in = cursor_of_bytes(bytes);
	size_t size = cursor_left(&in);
	const char *magic = cursor_bytes(&in, strlen(MAGIC));
	if (!size)
		return fail(error, ERROR_INVALID, "it is empty");
	if (!magic || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
		return fail(error, ERROR_INVALID, "it is not an OProfile sample file");

	*file = (struct sample_file){ .version = cursor_u32(&in) };
	in.big_endian = file->version > UINT16_MAX;
	if (in.big_endian)
		file->version = GUINT32_SWAP_LE_BE(file->version);
	if (!cursor_failed(&in) && file->version != VERSION && file->version != OLD_VERSION)
		return fail(error, ERROR_UNSUPPORTED,
			    "it has version %#x, and only %#x and %#x are read", file->version,
			    OLD_VERSION, VERSION);

	file->cpu_type = cursor_u32(&in);
	file->event_code = cursor_u32(&in);
	file->mask = cursor_u32(&in);
	file->count = cursor_u32(&in);
	file->is_kernel = cursor_u32(&in);
	if (file->version == OLD_VERSION)
		file->cpu_type = old_cpu_type(file->event_code);
	for (size_t i = 0; i < G_N_ELEMENTS(layouts) && !cursor_failed(&in); i++) {
		if (layouts[i].version == file->version && fits(&layouts[i], &in)) {
			read_layout(file, &layouts[i], &in);
			return true;
		}
	}
	return fail(error, ERROR_INVALID, "it is cut or damaged: no table fits its %zu bytes",
		    size);
}

size_t sample_file_nr_entries(const struct sample_file *file)
{
	return cursor_left(&file->nodes) / NODE_SIZE;
}

/** The compiler's layout is the point here: it is what OProfile on this machine would read. */
struct native_header {
	char magic[4];
	uint32_t version, cpu_type, event_code, mask, count, is_kernel;
	double mhz;
	uint64_t mtime;
	uint32_t callee_is_kernel;
	uint64_t anon_start, callee_anon_start;
};

GBytes *sample_file_to_native(struct sample_file *file)
{
	uint32_t used = sample_file_nr_entries(file) + 1, size = LEAST_NODES;
	while (size < used)
		size *= 2;
	size_t length = sizeof(struct native_header) + DESCRIPTOR_SIZE +
			(size_t)size * (NODE_SIZE + BUCKET_SIZE);
	struct native_header *header = g_malloc0(length);
	memcpy(header->magic, MAGIC, sizeof(header->magic));
	header->version = VERSION;
	header->cpu_type = file->cpu_type;
	header->event_code = file->event_code;
	header->mask = file->mask;
	header->count = file->count;
	header->is_kernel = file->is_kernel;
	header->mhz = file->mhz;
	header->mtime = file->mtime;
	header->callee_is_kernel = file->callee_is_kernel;
	header->anon_start = file->anon_start;
	header->callee_anon_start = file->callee_anon_start;

	uint32_t *descriptor = (uint32_t *)(header + 1);
	descriptor[0] = size;
	descriptor[1] = used;
	struct node {
		uint64_t key;
		uint32_t count, next;
	} *nodes = (struct node *)((char *)descriptor + DESCRIPTOR_SIZE);
	uint32_t *buckets = (uint32_t *)(nodes + size);
	for (uint32_t i = 1; i < used && sample_file_next(file, &nodes[i].key, &nodes[i].count);
	     i++) {
		uint32_t folded = nodes[i].key ^ nodes[i].key >> 32;
		uint32_t *bucket = &buckets[(folded ^ folded >> 8) & (size - 1)];
		nodes[i].next = *bucket;
		*bucket = i;
	}
	return g_bytes_new_take(header, length);
}

char *cpu_type_name(uint32_t cpu_type, char **title)
{
	static const struct {
		const char *family, *maker, *models; // NUMBER[=MODEL]
	} families[] = {
		{ "i386", "Intel",
		  "0=ppro 1=pii 2=piii 5=p4 7=p4-ht 9=p6_mobile 30=core 32=core_2 41=arch_perfmon "
		  "44=core_i7 45=atom 47=nehalem 54=westmere 57=sandybridge 63=ivybridge "
		  "67=haswell "
		  "74=silvermont 77=broadwell 80=skylake 81=goldmont 82=goldmontplus "
		  "86=knightslanding" },
		{ "i386", "AMD", "3=athlon" },
		{ "x86-64", "AMD64",
		  "6=hammer 35=family10 42=family11h 51=family12h 52=family14h 53=family15h "
		  "69=generic" },
		{ "arm", "ARM",
		  "10 11 36 37 40 48 55 56 64 65 66 75 84 76=armv8 78=armv8 79=armv8 87=armv8" },
		{ "ppc64", "ppc64", "12 13 14 15 33 34 38 43 70 71 85" },
		{ "ppc", "PowerPC", "28 29 31 39 72 73" },
		{ "mips", "MIPS", "16 17 18 19 20 21 22 23 24 25 26 27 46 49 50" },
		{ "s390", "IBM Z", "61 62 68 83" },
		{ "tile", "Tile", "58 59 60" },
		{ "alpha", "Alpha", "8" },
		{ "timer", "CPU with", "4=timer" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
		g_auto(GStrv) models = g_strsplit(families[i].models, " ", 0);
		for (char **entry = models, *end; *entry; entry++) {
			if (g_ascii_strtoull(*entry, &end, 10) != cpu_type)
				continue;
			g_autofree char *model =
				*end ? g_strdup(end + 1) : g_strdup_printf("type%u", cpu_type);
			*title = g_strdup_printf("%s %s", families[i].maker, model);
			return g_strdup_printf("%s/%s", families[i].family, model);
		}
	}
	*title = g_strdup("unknown");
	return g_strdup("unknown/unknown");
}
