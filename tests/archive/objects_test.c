// ELF identities of every class and byte order, and what the finder accepts.
#include <fcntl.h>
#include <unistd.h>
#include <utime.h>

#include "archive/elf/embedded.h"
#include "archive/elf/section.h"
#include "archive/locate/object_finder.h"
#include "archive/model/blobs.h"
#include "base/error.h"
#include "base/os/file.h"
#include "tests/support/scratch.h"

#define ID "0123456789abcdef"
#define TEXT_ADDRESS 0x8000

static Elf_Scn *add_section(Elf *elf, GElf_Shdr header, const void *bytes, size_t size,
			    Elf_Type type)
{
	Elf_Scn *scn = elf_newscn(elf);
	*elf_newdata(scn) = (Elf_Data){ (void *)bytes, type, EV_CURRENT, size, .d_align = 4 };
	gelf_update_shdr(scn, &header);
	return scn;
}

/** Writes a program with code, a build ID and a debug link, and returns its path. */
static char *write_elf(const char *name, int class, int byte_order)
{
	static const char names[] = "\0.gnu_debuglink", text[64] = "code";
	static const struct {
		Elf32_Nhdr header;
		char bytes[12];
	} note = { { 4, 8, NT_GNU_BUILD_ID },
		   { 'G', 'N', 'U', 0, 0x01, 0x23, 0x45, 0x67, 0x89, 0xab, 0xcd, 0xef } };
	const char *link =
		byte_order == ELFDATA2MSB ? "x.dbg\0\0\0\1\2\3\4" : "x.dbg\0\0\0\4\3\2\1";

	char *path = g_build_filename(scratch_folder(), name, NULL);
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
	elf_version(EV_CURRENT);
	g_autoptr(Elf) elf = elf_begin(fd, ELF_C_WRITE, NULL);
	gelf_newehdr(elf, class);
	gelf_newphdr(elf, 1);
	gelf_update_phdr(elf, 0,
			 &(GElf_Phdr){ PT_LOAD, PF_X, .p_vaddr = TEXT_ADDRESS, .p_filesz = 150 });
	add_section(elf, (GElf_Shdr){ 0, SHT_PROGBITS, SHF_EXECINSTR }, text, sizeof(text),
		    ELF_T_BYTE);
	add_section(elf, (GElf_Shdr){ 0, SHT_NOTE }, &note, sizeof(note), ELF_T_NHDR);
	add_section(elf, (GElf_Shdr){ 1, SHT_PROGBITS }, link, 12, ELF_T_BYTE);
	Elf_Scn *table =
		add_section(elf, (GElf_Shdr){ 0, SHT_STRTAB }, names, sizeof(names), ELF_T_BYTE);
	GElf_Ehdr header;
	gelf_getehdr(elf, &header);
	header.e_ident[EI_DATA] = byte_order;
	header.e_version = EV_CURRENT;
	header.e_type = ET_EXEC;
	header.e_machine = EM_S390;
	header.e_shstrndx = elf_ndxscn(table);
	gelf_update_ehdr(elf, &header);
	g_assert_cmpint(elf_update(elf, ELF_C_WRITE), >, 0);
	return path;
}

static void test_identity(void)
{
	for (int i = 0; i < 4; i++) {
		g_autofree char *path = write_elf("program", i & 1 ? ELFCLASS64 : ELFCLASS32,
						  i & 2 ? ELFDATA2MSB : ELFDATA2LSB);
		AUTO_CLOSE int fd = open(path, O_RDWR);
		g_autoptr(ElfIdentity) identity = elf_identity_read(fd, NULL);
		g_assert_cmpstr(identity->build_id, ==, ID);
		g_assert_cmpstr(identity->debug_link, ==, "x.dbg");
		g_assert_cmphex(identity->debug_link_crc, ==, 0x01020304);
		g_assert_cmpint(identity->is_64_bit + 2 * identity->big_endian, ==, i);
		g_assert_cmpint(identity->machine, ==, EM_S390);
		g_assert_cmphex(identity->contents, ==, ELF_HAS_CODE);
		g_assert_cmphex(g_array_index(identity->segments, struct load_segment, 0).address,
				==, TEXT_ADDRESS);

		g_autoptr(GError) error = NULL;
		g_assert_no_errno(ftruncate(fd, 140));
		g_assert_null(elf_identity_read(fd, &error));
		g_assert_error(error, OPAR_ERROR, ERROR_INVALID);
	}
}

static void test_build_ids(void)
{
	g_assert_true(build_id_equal(ID, ID "000000000000000000000000"));
	g_assert_true(build_id_equal(ID ID ID, ID ID "01234567"));
	g_assert_false(build_id_equal(ID, ID "00"));
	g_assert_false(build_id_equal(NULL, NULL));
	g_assert_null(build_id_path("", "../../etc", ""));
}

static int verdict_of(const char *place, bool use_local_files, struct object_query query)
{
	g_autoptr(FileIndex) index =
		file_index_new((char *[]){ (char *)place, NULL }, false, NULL, NULL);
	g_autoptr(ObjectFinder) finder = object_finder_new(index, use_local_files, NULL);
	g_autoptr(FoundBinary) binary = object_finder_find(finder, &query, NULL);
	return binary ? binary->verdict : VERDICT_MISSING;
}

static void test_finder_verifies(void)
{
	g_autofree char *path = write_elf("program", ELFCLASS64, ELFDATA2LSB);
	g_assert_no_errno(utime(path, &(struct utimbuf){ 1000, 1000 }));
	const char *folder = scratch_folder();
	const struct {
		const char *place;
		bool use_local_files;
		struct object_query query;
		enum verdict_kind verdict;
	} cases[] = {
		{ NULL, true, { path, ID }, VERDICT_BUILD_ID },
		{ NULL, false, { path, ID }, VERDICT_MISSING },
		{ NULL, true, { path, "ffff", 1000 }, VERDICT_MISSING },
		{ NULL, true, { path }, VERDICT_MISSING },
		{ NULL, true, { path, NULL, 1000 }, VERDICT_MTIME },
		{ NULL, true, { path, NULL, 1001 }, VERDICT_MISSING },
		{ folder, false, { "/any/name", ID }, VERDICT_BUILD_ID },
		{ folder, false, { "/program" }, VERDICT_USER },
		{ folder, false, { "/bin/program" }, VERDICT_MISSING },
		{ path, false, { "/bin/program" }, VERDICT_USER },
		{ path, false, { "/bin/program", "ffff" }, VERDICT_MISSING },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		g_assert_cmpint(
			verdict_of(cases[i].place, cases[i].use_local_files, cases[i].query), ==,
			cases[i].verdict);
}

/** Queues a file of @size zeros, and returns its descriptor. */
static int queue_zeros(struct link_queue *queue, struct profile *profile, const char *name,
		       off_t size)
{
	g_autofree char *path = g_build_filename(scratch_folder(), name, NULL);
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	g_assert_no_errno(ftruncate(fd, size));
	struct link link = { 1, ROLE_BINARY, .name = profile_add_string(profile, name) };
	g_assert_true(link_queue_add(queue, link, fd, NULL));
	return fd;
}

static void test_link_queue(void)
{
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(LinkQueue) queue = link_queue_new(NULL);
	// Hashing the first nearly always lasts until the second has changed.
	close(queue_zeros(queue, profile, "first", 8 * MIB));
	AUTO_CLOSE int second = queue_zeros(queue, profile, "second", 100);
	g_assert_no_errno(ftruncate(second, 200));
	link_queue_finish(queue, profile, 0, NULL);

	g_assert_true(blob_verify(profile, profile_link(profile, 1)->blob, NULL));
	if (profile_len(profile, TABLE_LINK) > 2)
		g_assert_cmpuint(profile_blob(profile, profile_link(profile, 2)->blob)->size, ==,
				 100);
	else
		g_assert_cmpstr(profile_string(profile, profile_remark(profile, 1)->text), ==,
				"second is not used: it changed while it was being read");
}

static void test_embedded_headers(void)
{
	for (unsigned count = 1; count <= UINT16_MAX; count += UINT16_MAX - 1) {
		const struct {
			uint8_t holder[4096];
			Elf64_Ehdr file;
			Elf64_Phdr code;
		} bytes = {
			.file = { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
				    G_BYTE_ORDER == G_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB },
				  .e_phoff = sizeof(Elf64_Ehdr),
				  .e_phentsize = sizeof(Elf64_Phdr),
				  .e_phnum = count },
			.code = { PT_LOAD, .p_filesz = 100 },
		};
		AUTO_CLOSE int fd = fd_open_memory();
		g_assert_true(fd_write_all(fd, &bytes, sizeof(bytes)));
		uint64_t start;
		AUTO_CLOSE int copy = elf_copy_embedded(fd, sizeof(bytes.holder), &start);
		g_assert_cmpint(copy >= 0, ==, count == 1);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/objects/embedded-headers", test_embedded_headers);
	g_test_add_func("/objects/identity", test_identity);
	g_test_add_func("/objects/build-ids", test_build_ids);
	g_test_add_func("/objects/finder-verifies", test_finder_verifies);
	g_test_add_func("/objects/link-queue", test_link_queue);
	return g_test_run();
}
