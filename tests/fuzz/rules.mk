.PHONY: fuzz fuzz-programs

FUZZ_SOURCES := $(wildcard tests/fuzz/*_fuzz.c)
FUZZ_PROGRAMS := $(FUZZ_SOURCES:%.c=$(BUILD)/%)

# FUZZ="NAME ..." picks targets. Each runs a fixed number of inputs from a fixed seed, or else for
# FUZZ_SECONDS with a corpus that is kept in build/fuzz.
fuzz: | $(BUILD)/packages-installed
	@scripts/need-packages packages/lint.txt
	@$(MAKE) --no-print-directory $(PARALLEL) fuzz-programs BUILD=build/fuzz CC='$(FUZZ_CC)' \
		SANITIZE=1 CFLAGS='-O1 -g -fsanitize=fuzzer-no-link'
	@FUZZ_SECONDS=$(FUZZ_SECONDS) tests/fuzz/run build/fuzz $(FUZZ)

FUZZ_CC ?= clang
fuzz-programs: $(FUZZ_PROGRAMS)

$(FUZZ_PROGRAMS): %: %.o $(LIBRARY_OBJECTS)
	@echo "  LINK  $@"
	@$(LINK) -fsanitize=fuzzer

-include $(FUZZ_PROGRAMS:=.d)
