# make static          build/static/opar-record and build/static/opar, from the ordinary objects
# make static-arm64    the same in build/static/aarch64, with the cross compiler
# make dist            both, packed in build/dist
STATIC ?= $(BUILD)/static
STATIC_PARTS := $(BUILD)/static-parts
STATIC_PROGRAMS := $(STATIC)/opar-record $(STATIC)/opar
STATIC_OBJECTS := $(patsubst static/%.c,$(STATIC_PARTS)/%.o,$(wildcard static/*.c))
STATIC_MACHINE = $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))

# Of the libraries that the ordinary program loads on use, those that are built in: see list-builtins.
BUILTIN_opar-record := pfm
BUILTIN_opar := pfm cs terminal.c

STATIC_LIBS = $(filter-out -licu%,$(shell pkg-config --static --libs $(LIBRARIES))) -lpfm -liberty \
	-lncursesw -ltinfo -lm

.PHONY: static static-programs static-arm64 dist install-recorders

static: $(BUILD)/packages-installed
	@scripts/need-packages packages/static.txt
	@$(MAKE) --no-print-directory $(PARALLEL) static-programs

static-programs: $(STATIC_PROGRAMS)

static-arm64: $(BUILD)/packages-installed
	@scripts/need-packages packages/static-arm64.txt
	@$(MAKE) --no-print-directory $(GUEST)/unpacked
	+@$(GUEST_MAKE) $(PARALLEL) STATIC=$(STATIC)/aarch64 static-programs

$(STATIC_OBJECTS): $(STATIC_PARTS)/%.o: static/%.c | $(BUILD)/packages-installed
	@mkdir -p $(@D)
	@echo "  CC    $<"
	@$(COMPILE) -c -o $@ $<

# Only the objects that a program calls are taken from an archive.
$(STATIC_PARTS)/libopar.a: $(filter-out $(BUILD)/cli/main.o,$(OBJECTS))
	@mkdir -p $(@D) && rm -f $@
	@$$($(CC) -print-prog-name=ar) qcs $@ $^

$(STATIC_PARTS)/%-builtins.c: static/list-builtins static/rules.mk $(SOURCES)
	@mkdir -p $(@D)
	@static/list-builtins '$(BUILTIN_$*)' $(SOURCES) >$@

$(STATIC_PARTS)/%-builtins.o: $(STATIC_PARTS)/%-builtins.c static/builtin.h
	@$(COMPILE) -c -o $@ $<

$(STATIC_PARTS)/opar-record.o: $(STATIC_PARTS)/record_main.o
$(STATIC_PARTS)/opar.o: $(BUILD)/cli/main.o
$(STATIC_PARTS)/opar-record.o $(STATIC_PARTS)/opar.o: %.o: %-builtins.o $(STATIC_PARTS)/builtin.o \
		$(STATIC_PARTS)/stand_ins.o
	@$(CC) -r -nostdlib -o $@ $^

$(STATIC_PARTS)/link-options: static/list-link-options
	@mkdir -p $(@D)
	@$< "$$(pkg-config --variable=libdir libxml-2.0)/libxml2.a" >$@

# NAME.inputs lists the libraries that went in, for their licences.
$(STATIC_PROGRAMS): $(STATIC)/%: $(STATIC_PARTS)/%.o $(STATIC_PARTS)/libopar.a $(STATIC_PARTS)/link-options
	@echo "  LINK  $@"
	@mkdir -p $(@D)
	@$(CC) $(LDFLAGS) @$(word 3,$^) -o $@ $< -Wl,--start-group $(word 2,$^) $(STATIC_LIBS) \
		-Wl,--end-group -Wl,--trace >$(STATIC_PARTS)/$*.inputs

# `opar record --ssh` looks here. Only those that have been built are installed.
RECORDERS_DIR = $(DESTDIR)$(PREFIX)/libexec/opar
install: install-recorders
install-recorders: $(wildcard $(STATIC)/opar-record)
	$(if $^,install -D $^ '$(RECORDERS_DIR)/$(STATIC_MACHINE)/opar-record')
	$(if $(wildcard $(STATIC)/aarch64/opar-record), \
		install -D $(STATIC)/aarch64/opar-record '$(RECORDERS_DIR)/aarch64/opar-record')

.PHONY: uninstall-recorders
uninstall: uninstall-recorders
uninstall-recorders:
	rm -rf '$(RECORDERS_DIR)'

# DIST_ARM64= leaves the cross-compiled programs out, and DIST_VIEWER= what `make viewer` builds.
DIST_VIEWER ?= 1
DIST ?= $(BUILD)/dist
DIST_ARM64 ?= $(filter-out aarch64,$(STATIC_MACHINE))
dist: static
	@scripts/need-packages packages/test-install.txt
	@$(MAKE) --no-print-directory $(PARALLEL) all $(if $(DIST_ARM64),static-arm64)
	@$(if $(DIST_VIEWER),$(MAKE) --no-print-directory viewer)
	@DIST_VIEWER=$(DIST_VIEWER) static/make-dist $(BUILD) '$(DIST)' $(STATIC_MACHINE):$(STATIC):$(STATIC_PARTS) \
		$(if $(DIST_ARM64),aarch64:$(STATIC)/aarch64:$(GUEST)/arm64/static-parts:$(GUEST))

.SECONDARY: $(STATIC_PARTS)/opar-builtins.c $(STATIC_PARTS)/opar-record-builtins.c
-include $(STATIC_OBJECTS:.o=.d)
