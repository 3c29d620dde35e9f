.PHONY: fuzz fuzz-programs

FUZZ_SOURCES := $(wildcard tests/fuzz/*_fuzz.c)
FUZZ_PROGRAMS := $(FUZZ_SOURCES:%.c=$(BUILD)/%)

# FUZZ="NAME ..." picks targets. Each runs a fixed number of inputs from a fixed seed, or else for
# FUZZ_SECONDS, optimized, with a corpus that is kept.
FUZZ_BUILD = build/$(if $(FUZZ_SECONDS),fuzz,sanitize)
fuzz: | $(BUILD)/packages-installed
	@scripts/need-packages packages/lint.txt
	@$(MAKE) --no-print-directory $(PARALLEL) fuzz-programs BUILD=$(FUZZ_BUILD) SANITIZE=1 \
		$(if $(FUZZ_SECONDS),CFLAGS='-O1 -g')
	@FUZZ_SECONDS=$(FUZZ_SECONDS) tests/fuzz/run $(FUZZ_BUILD) $(FUZZ)

fuzz-programs: $(FUZZ_PROGRAMS)

$(FUZZ_PROGRAMS): %: %.o $(LIBRARY_OBJECTS)
	@echo "  LINK  $@"
	@$(LINK) -fsanitize=fuzzer

-include $(FUZZ_PROGRAMS:=.d)
