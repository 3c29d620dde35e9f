# make            builds build/opar, with the OProfile names as links beside it
# make demo       records and reports an example program
# make test       runs the tests; TESTS="tests/views/report.bats ..." picks some
# make lint       runs the formatters' checks and the linters; `make format` reformats
# make static     builds programs that need no library; `make dist` packs them
# make viewer     builds the WebAssembly module, and the npm package and the page that hold it
# make bench      measures opar beside its peers
# SANITIZE=1 builds with clang's ASan and UBSan, in build/sanitize. WERROR=1 makes warnings errors.
# Folders with rules of their own keep them in a rules.mk.

PREFIX ?= /usr/local
BUILD ?= build$(if $(SANITIZE),/sanitize)
CFLAGS ?= $(if $(SANITIZE),-O0,-O2) -g

FOLDERS := $(wildcard base archive capture analyze formats cli)
LIBRARIES := glib-2.0 libarchive libdw libelf libxml-2.0 jansson libzstd nettle capstone \
	libprotobuf-c libdeflate liblzma libseccomp
OPROFILE_NAMES := operf ocount ophelp opreport opannotate oparchive opimport opgprof

# Asked once, on first use, which is after the packages have been installed.
LIBRARY_CFLAGS = $(eval LIBRARY_CFLAGS := \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES))))$(LIBRARY_CFLAGS)
LIBRARY_LIBS = $(eval LIBRARY_LIBS := $(shell pkg-config --libs $(LIBRARIES)))$(LIBRARY_LIBS)

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wno-unused-parameter -Wno-missing-field-initializers $(if $(WERROR),-Werror)
ifdef SANITIZE
# With coverage counters, so that the fuzz targets link against the same objects.
CC = clang
SANITIZERS := -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all \
	$(if $(FUZZ_SECONDS),,-fno-sanitize-coverage=trace-cmp -fno-sanitize-coverage=stack-depth)
endif
MUSL := $(findstring musl,$(shell $(CC) -dumpmachine 2>/dev/null))
# The GLib of RHEL 9: what came later is warned of, and what was deprecated later is not.
GLIB_API := -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68
LANGUAGE = -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -iquote . -iquote $(BUILD)/generated \
	$(GLIB_API) $(if $(MUSL),-include base/os/compat.h) $(LIBRARY_CFLAGS) $(CPPFLAGS)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(SANITIZERS) $(CFLAGS) -pthread -MMD -MP
LINK = $(CC) $(SANITIZERS) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed -o $@ $^ \
	$(LIBRARY_LIBS) -liberty -ldl -lm $(if $(MUSL),-largp) $(LDLIBS)

SOURCES := $(sort $(shell find $(FOLDERS) -name '*.c' -not -path '*/wasm/*'))
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o) $(GENERATED_OBJECTS)
LIBRARY_OBJECTS = $(filter-out $(BUILD)/cli/%,$(OBJECTS))

PARALLEL = $(if $(findstring -j,$(MAKEFLAGS)),,-j$$(nproc))

.PHONY: all clean
.DELETE_ON_ERROR:
all: $(BUILD)/opar $(OPROFILE_NAMES:%=$(BUILD)/%)

# A rules.mk may add to GENERATED_HEADERS and GENERATED_OBJECTS.
include $(sort $(shell find $(FOLDERS) viewer static tests scripts -name rules.mk -not -path '*/node_modules/*'))

$(BUILD)/packages-installed: packages/build.txt
	@sed -e '' $(UNNEEDED_PACKAGES:%=-e '/^%$$/d') $< | \
		CC='$(CC)' CPPFLAGS='$(CPPFLAGS)' scripts/need-packages -
	@mkdir -p $(@D) && touch $@

$(BUILD)/%.o: %.c | $(BUILD)/packages-installed $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	@echo "  CC    $<"
	@$(COMPILE) -c -o $@ $<

$(BUILD)/opar: $(OBJECTS)
	@echo "  LINK  $@"
	@$(LINK)

$(OPROFILE_NAMES:%=$(BUILD)/%): | $(BUILD)/opar
	@ln -sf opar $@

clean:
	rm -rf build

-include $(OBJECTS:.o=.d)
