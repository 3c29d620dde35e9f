# make viewer    build/viewer/opar.wasm, which is the whole command line as WebAssembly, and what is
#                made of it: VIEWER_FILES, to which other rules add.
include viewer/wasm/libraries/toolchain.mk
VIEWER := $(BUILD)/viewer
WASM := $(BUILD)/wasm
WASM_LIBRARIES := $(WASM)/libraries

# FOLDER/wasm/NAME.c takes the place of FOLDER/NAME.c.
WASM_PORT := $(sort $(shell find $(FOLDERS) -path '*/wasm/*.c'))
# Of capture/, what the importers and `record --ssh` need. A call of any other function of it ends
# the program, saying that it needs Linux.
WASM_CAPTURE := $(addprefix capture/,convert/% unwind/% runtimes/% shared/% kernel/features.c remote/% \
	record/supervisor/shelf.c target/clock.c)
WASM_LEFT_OUT := cli/top/% capture/remote/relay.c $(subst /wasm/,/,$(WASM_PORT)) \
	$(addprefix base/os/,browser.c channel.c in_root.c locker.c sandbox_confine.c ticker.c)
WASM_SOURCES = $(filter-out $(WASM_LEFT_OUT),$(filter-out capture/%,$(SOURCES)) \
	$(filter $(WASM_CAPTURE),$(SOURCES)))
WASM_OBJECTS = $(WASM_SOURCES:%.c=$(WASM)/%.o) $(WASM)/generated/pprof.pb-c.o
WASM_PORT_OBJECTS := $(WASM_PORT:%.c=$(WASM)/%.o) $(WASM)/generated/builtins.o

WASM_LANGUAGE = -std=gnu11 -iquote . -iquote $(BUILD)/generated $(GLIB_API) \
	-isystem base/os/wasm/include -isystem $(WASM_LIBRARIES)/include -idirafter $(WASM)/kernel \
	-include linux_extras.h
WASM_COMPILE = $(WASM_CC) $(WASM_LANGUAGE) $(WARNINGS) -MMD -MP -c -o $@ $<
# With --strip-debug instead, a trap or a profile of the module shows the names of functions.
WASM_STRIP ?= --strip-all --compress-relocations

.PHONY: viewer viewer-files wasm-libraries
VIEWER_FILES += $(VIEWER)/opar.wasm $(VIEWER)/host.js

viewer: wasm-libraries
	@$(MAKE) --no-print-directory $(PARALLEL) viewer-files

.SECONDEXPANSION:
viewer-files: $$(VIEWER_FILES)

# Of this machine's headers, only the kernel's: they describe perf.data.
wasm-libraries: $(BUILD)/packages-installed
	@scripts/need-packages packages/viewer.txt
	@command -v npm >/dev/null || scripts/need-packages packages/npm.txt
	@viewer/wasm/libraries/build $(WASM_LIBRARIES)
	@mkdir -p $(WASM)/kernel && ln -sf /usr/include/linux /usr/include/asm-generic \
		/usr/include/$$(uname -m)-linux-gnu/asm $(WASM)/kernel

$(WASM)/%.o: %.c $(WASM_LIBRARIES)-changed | $$(GENERATED_HEADERS)
	@mkdir -p $(@D)
	@echo "  WASM  $<"
	@$(WASM_COMPILE)

$(WASM)/generated/%.o: $(BUILD)/generated/%.c $(WASM_LIBRARIES)-changed
	@mkdir -p $(@D)
	@$(WASM_COMPILE)

$(BUILD)/generated/builtins.c: static/list-builtins analyze/views/annotate/disassemble.c
	@mkdir -p $(@D)
	@$< cs $(word 2,$^) >$@

# What may be missing from the module: the host's calls, and what needs Linux.
$(WASM)/imports: $(wildcard capture/*/*.h capture/*/*/*.h viewer/host/*.js)
	@mkdir -p $(@D)
	@grep -ohP '^\w[^(]*\b\K\w+(?=\()|^extern .*?\K\w+(?=[[;])' $(filter %.h,$^) >$@
	@grep -ohP '^ +\K\w+(?=: \()' $(filter %.js,$^) >>$@

# Only the objects that are called are taken from an archive.
$(WASM)/libopar.a: $$(WASM_OBJECTS)
	@rm -f $@ && $(WASM_AR) qcs $@ $^

# Usage: $(call wasm_link,OUTPUT,OBJECTS). The stack is lowest, so that running over it traps.
wasm_link = echo --no-entry --fatal-warnings $(WASM_STRIP) --stack-first \
	-z stack-size=8388608 --max-memory=4294967296 --export-table \
	--allow-undefined-file=$(WASM)/imports $(addprefix --export=,malloc stackSave stackRestore setThrew) \
	$$(sed -n 's/.* IN_PLACE_OF(\(.*\));/--wrap=\1/p' $(WASM_PORT)) \
	$2 $(WASM_PORT_OBJECTS) $(WASM)/libopar.a $(WASM_LIBRARIES)/lib/*.a \
	$(patsubst %,$(WASM_SYSROOT)/lib/wasm32-emscripten/lib%.a,c dlmalloc compiler_rt stubs) \
	>$1.options && wasm-ld-14 @$1.options -o $1

$(WASM)/linked.wasm: $(WASM_PORT_OBJECTS) $(WASM)/libopar.a $(WASM)/imports
	@echo "  LINK  $@"
	@$(call wasm_link,$@)

$(VIEWER)/opar.wasm: $(WASM)/linked.wasm viewer/wasm/finish.js viewer/wasm/binary.js
	@mkdir -p $(@D)
	@node viewer/wasm/finish.js $< $@

HOST_MODULES := $(addprefix viewer/host/,$(addsuffix .js,system memory descriptors \
	memory_files file_calls path_calls hash_calls instance sandboxes run zone))

$(VIEWER)/host.js: $(HOST_MODULES)
	@mkdir -p $(@D)
	@$(call join_modules,$^) >$@

-include $(shell find $(WASM) -name '*.d' 2>/dev/null)

$(VIEWER)/licences: $(WASM_LIBRARIES)-changed LICENSE NOTICE
	@rm -rf $@ && mkdir -p $(@D) && cp -r $(WASM_LIBRARIES)/licences $@
	@cp LICENSE NOTICE /usr/share/common-licenses/GPL-[23] /usr/share/common-licenses/LGPL-[23]* $@
	@cp /usr/share/doc/emscripten/copyright $@/emscripten.copyright
	@cp $(EMSCRIPTEN)/system/lib/libc/musl/COPYRIGHT $@/musl.copyright
