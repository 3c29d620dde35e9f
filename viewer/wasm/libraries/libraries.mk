# Builds the parts of each library that opar uses, from Debian's sources in source/. A list of
# files and of what the C library has takes the place of each configure script, since those take
# several times as long as compiling. The one change to a source is argp.sed.
RECIPE := $(dir $(lastword $(MAKEFILE_LIST)))
include $(RECIPE)toolchain.mk
all:

# For a library NAME, in FOLDER: NAME_SOURCES are patterns without .c, NAME_HAS become HAVE_ macros,
# and NAME_HEADERS go to include/. Those that take longest come first.
define library
all: lib/$1.a
lib/$1.a: $$(patsubst $2/%.c,objects/$1/%.o,$$(wildcard $$($1_SOURCES:%=$2/%.c)))
	$$(WASM_AR) qcs $$@ $$^
objects/$1/%.o: $2/%.c | headers
	mkdir -p $$(@D)
	$$(WASM_CC) -w -I objects -I $2 $$($1_FLAGS) -I include $$($1_HAS:%=-DHAVE_%=1) -c -o $$@ $$<
HEADERS += $$($1_HEADERS:%=$2/%)
endef

POSIX := $(addsuffix _H,CTYPE DIRENT ERRNO FCNTL FLOAT INTTYPES LANGINFO LIMITS LOCALE MATH POLL \
	STDARG STDBOOL STDINT STDLIB STRING STRINGS SYS_PARAM SYS_SELECT SYS_STAT SYS_TIME SYS_TYPES \
	TIME UNISTD WCHAR WCTYPE ALLOCA)

zstd_SOURCES := compress/* decompress/* common/*
zstd_FLAGS := -DNDEBUG -DZSTD_NO_TRACE
zstd_HEADERS := zstd.h zstd_errors.h
$(eval $(call library,zstd,source/libzstd/lib))

capstone_SOURCES := * arch/X86/* arch/AArch64/*
capstone_FLAGS := -DCAPSTONE_HAS_X86 -DCAPSTONE_HAS_ARM64 -DCAPSTONE_USE_SYS_DYN_MEM -Os \
	-I source/capstone/include
capstone_HEADERS := include/capstone
$(eval $(call library,capstone,source/capstone))

xml_SOURCES := HTMLparser HTMLtree SAX2 buf chvalid dict encoding entities error globals hash list \
	parser parserInternals threads tree uri valid xmlIO xmlmemory xmlsave xmlstring xmlwriter
xml_HAS := $(POSIX) VA_COPY STAT RAND_R
xml_FLAGS := -Os
xml_HEADERS := include/libxml
$(eval $(call library,xml,source/libxml2))

pcre_SOURCES := $(addprefix pcre2_,auto_possess compile config context dfa_match error extuni \
	find_bracket jit_compile match match_data newline ord2utf pattern_info script_run \
	string_utils study substring tables ucd valid_utf xclass chartables)
pcre_HAS := CONFIG_H MEMMOVE
pcre_FLAGS := -Os -DPCRE2_CODE_UNIT_WIDTH=8 -DSUPPORT_PCRE2_8 -DSUPPORT_UNICODE
$(eval $(call library,pcre,source/pcre2/src))
lib/pcre.a: objects/pcre/pcre2_chartables.o
source/pcre2/src/pcre2_chartables.c:
	cp $@.dist $@

glib_SOURCES := libcharset/localcharset glib-init $(addprefix g,arcbox array asyncqueue atomic \
	base64 bitlock bytes charset checksum convert dataset date datetime dir environ error \
	fileutils gettext hash hmac list mappedfile mem messages node pattern primes printf qsort \
	quark queue rand rcbox refcount regex sequence shell slice slist stdio strfuncs string \
	stringchunk strvbuilder testutils thread thread-posix timer timezone tree unidecomp uniprop \
	utf8 utils uuid uri hostutils)
glib_HAS := $(POSIX) C99_SNPRINTF C99_VSNPRINTF UNIX98_PRINTF VASPRINTF STPCPY STRERROR_R \
	STRSIGNAL STRNLEN STRCASECMP STRNCASECMP SETENV UNSETENV MMAP LSTAT READLINK SYMLINK FSYNC \
	POSIX_MEMALIGN LANGINFO_CODESET LOCALTIME_R GMTIME_R STRUCT_TM_TM_GMTOFF CLOCK_GETTIME \
	PTHREAD_CONDATTR_SETCLOCK LC_MESSAGES SCHED_H
glib_FLAGS := -I source/glib2.0 -DGLIB_COMPILATION -DG_LOG_DOMAIN='"GLib"' -DG_DISABLE_CAST_CHECKS \
	-DUSE_SYSTEM_PRINTF -DENABLE_NLS -DTHREADS_POSIX -D__GCC_HAVE_SYNC_COMPARE_AND_SWAP_4 -DGETTEXT_PACKAGE='"glib20"' \
	-DGLIB_LOCALE_DIR='""' -DGLIB_CHARSETALIAS_DIR='""' -DGLIB_BINARY_AGE=0 -DGLIB_INTERFACE_AGE=0 \
	-DSIZEOF_CHAR=1 -DSIZEOF_INT=4 -DSIZEOF_LONG=4 -DSIZEOF_VOID_P=4 -DSIZEOF_SIZE_T=4 -DSIZEOF_WCHAR_T=4 \
	-DSIZEOF_LONG_LONG=8 -DALIGNOF_GUINT32=4 -DALIGNOF_GUINT64=8 -DALIGNOF_UNSIGNED_LONG=4
glib_HEADERS := glib.h
$(eval $(call library,glib,source/glib2.0/glib))

archive_SOURCES := filter_fork_posix $(addprefix archive_,acl check_magic cmdline entry \
	entry_sparse entry_xattr options ppmd8 random rb read read_open_fd read_open_memory \
	read_add_passphrase read_set_options string string_sprintf util virtual write write_set_format \
	write_set_format_pax write_set_format_ustar cryptor hmac \
	$(addprefix read_support_filter_,bzip2 gzip rpm xz zstd) \
	$(addprefix read_support_format_,ar cpio empty raw tar zip))
archive_HAS := CONFIG_H $(POSIX) ZLIB_H BZLIB_H LZMA_H LIBLZMA ZSTD_H LIBZSTD WCHAR_T WCSCPY WCSLEN \
	WMEMCMP WMEMCPY WMEMMOVE MBRTOWC WCRTOMB MEMMOVE STRCHR STRRCHR STRDUP NL_LANGINFO ICONV ICONV_H \
	LOCALTIME_R GMTIME_R FCNTL MKSTEMP EILSEQ SYS_SYSMACROS_H INTMAX_T UINTMAX_T \
	STRUCT_STAT_ST_MTIM_TV_NSEC $(addprefix DECL_,SIZE_MAX SSIZE_MAX UINT32_MAX INT32_MAX \
	INT32_MIN UINT64_MAX INT64_MAX INT64_MIN UINTMAX_MAX INTMAX_MAX INTMAX_MIN)
archive_FLAGS := -Os -DMAJOR_IN_SYSMACROS -DICONV_CONST= -DSIZEOF_WCHAR_T=4 \
	-D__LIBARCHIVE_CONFIG_H_INCLUDED
archive_HEADERS := archive.h archive_entry.h
$(eval $(call library,archive,source/libarchive/libarchive))

elf_SOURCES := libelf/* libdw/* lib/next_prime lib/error libdwelf/dwelf_dwarf_gnu_debugaltlink \
	$(patsubst %,backends/%_cfi,x86_64 i386 aarch64)
elf_HAS := CONFIG_H STDATOMIC_H DECL_MEMPCPY DECL_MEMRCHR DECL_REALLOCARRAY ERR_H FALLTHROUGH
elf_FLAGS := $(addprefix -I source/elfutils/,lib libelf libdw libebl libdwelf libdwfl libasm backends) \
	-include eu-config.h -D__thread= -DLOCALEDIR='""'
elf_HEADERS := libelf/libelf.h libelf/gelf.h libelf/elf.h libdw/dwarf.h
$(eval $(call library,elf,source/elfutils))

lzma_SOURCES := $(addprefix common/,alone_decoder block_decoder block_header_decoder block_util \
	common filter_common filter_decoder filter_flags_decoder index_hash stream_decoder \
	stream_flags_common stream_flags_decoder vli_decoder vli_size) check/check check/sha256 \
	check/crc*_fast check/crc*_table lz/lz_decoder lzma/lzma*_decoder delta/delta_common \
	delta/delta_decoder $(addprefix simple/,simple_coder simple_decoder x86 arm64)
lzma_HAS := $(POSIX) DECODERS $(addprefix DECODER_,LZMA1 LZMA2 DELTA X86 ARM64) \
	$(addprefix CHECK_,CRC32 CRC64 SHA256)
lzma_FLAGS := -DNDEBUG $(addprefix -I source/xz-utils/src/liblzma/,../common api common check lz \
	rangecoder lzma delta simple)
lzma_HEADERS := api/lzma.h api/lzma
$(eval $(call library,lzma,source/xz-utils/src/liblzma))

deflate_SOURCES := lib/*
deflate_HEADERS := libdeflate.h
$(eval $(call library,deflate,source/libdeflate))

z_SOURCES := adler32 crc32 deflate inffast inflate inftrees trees zutil
z_HEADERS := zlib.h zconf.h
$(eval $(call library,z,source/zlib))

bz_SOURCES := blocksort bzlib compress crctable decompress huffman randtable
bz_HEADERS := bzlib.h
$(eval $(call library,bz,source/bzip2))

jansson_SOURCES := *
jansson_HAS := $(POSIX) OPEN CLOSE READ
jansson_FLAGS := -DUSE_URANDOM
jansson_HEADERS := jansson.h
$(eval $(call library,jansson,source/jansson/src))

iberty_SOURCES := *-demangle cplus-dem safe-ctype xexit xmalloc xmemdup xstrdup
iberty_HAS := $(POSIX) DECL_BASENAME
iberty_FLAGS := -I source/libiberty/include
$(eval $(call library,iberty,source/libiberty/libiberty))

nettle_SOURCES := sha256 sha256-compress write-be32
$(eval $(call library,nettle,source/nettle))

protobuf_SOURCES := protobuf-c/protobuf-c
$(eval $(call library,protobuf,source/protobuf-c))

# glibc's option parser, as gnulib keeps it for other C libraries.
argp_SOURCES := $(addprefix argp-,ba eexst fmtstream help parse pv pvh) getopt getopt1 \
	basename-lgpl
argp_HAS := $(addprefix DECL_PROGRAM_INVOCATION_,NAME SHORT_NAME)
argp_FLAGS := -include $(RECIPE)gnulib.h -D__getopt_argv_const=const -include stdalign.h
$(eval $(call library,argp,source/gnulib/lib))

# Emscripten leaves these to its JavaScript. Those of the musl that it is made of read TZ and the
# zone files, as GLib and the native program do.
MUSL := $(EMSCRIPTEN)/system/lib/libc/musl
time_SOURCES := __month_to_secs __secs_to_tm __tm_to_secs __tz __year_to_secs gmtime_r localtime_r \
	mktime strftime strptime timegm
time_FLAGS := -U_GNU_SOURCE -D_XOPEN_SOURCE=700 $(addprefix -I $(MUSL)/,arch/emscripten arch/generic \
	src/internal src/include include ../../pthread)
$(eval $(call library,time,$(MUSL)/src/time))

# Usage: $(call copy,FOLDER,FILES)
copy = mkdir -p include/$1 && cp -r $(addprefix source/,$2) include/$1

headers:
	mkdir -p include lib objects
	touch objects/config.h objects/jansson_private_config.h
	cp -r $(HEADERS) source/xxhash/xxhash.h include
	$(call copy,glib,glib2.0/glib/*.h glib2.0/glib/deprecated)
	$(call copy,elfutils,elfutils/libdw/libdw.h elfutils/libdwfl/libdwfl.h)
	$(call copy,libiberty,$(addprefix libiberty/include/,demangle.h libiberty.h ansidecl.h))
	$(call copy,nettle,nettle/sha2.h nettle/nettle-types.h)
	$(call copy,protobuf-c,protobuf-c/protobuf-c/protobuf-c.h)
	sed -i -f $(RECIPE)argp.sed source/gnulib/lib/argp-help.c source/gnulib/lib/argp-parse.c
	cat $(RECIPE)gnulib.h source/gnulib/lib/argp.h >include/argp.h
	cp source/elfutils/debuginfod/debuginfod.h.in include/elfutils/debuginfod.h
	sed -f $(RECIPE)glibconfig.sed source/glib2.0/glib/glibconfig.h.in >include/glibconfig.h
	sed -E 's/@(MAJOR_VERSION)@/3/; s/@[A-Z_]+@/0/' source/nettle/version.h.in >include/nettle/version.h
	sed -E 's/@json_inline@/inline/; s/@json_have_[a-z_]+@/1/' \
		source/jansson/src/jansson_config.h.in >include/jansson_config.h
	sed -E 's/@WITH_(TREE|OUTPUT|PUSH|WRITER|SAX1|ISO8859X)@/1/; s/@(WITH_[A-Z0-9_]+)@/0/' \
		source/libxml2/include/libxml/xmlversion.h.in | sed 's/@[A-Z_]*@/20914/' \
		>include/libxml/xmlversion.h
	rm -f source/libxml2/include/libxml/xmlversion.h
	cp source/pcre2/src/pcre2.h.generic include/pcre2.h
	cp source/pcre2/src/config.h.generic source/pcre2/src/config.h
	touch $@
