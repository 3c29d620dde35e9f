# `make test-elfutils`: the tests of naming and unwinding, with later releases of libdw and libelf
# loaded into the same programs. 0.189 was the first to read sections in their raw form.
ELFUTILS := build/elfutils
ELFUTILS_VERSIONS ?= 0.189 0.194

.PHONY: test-elfutils

# Without micromamba, the tests are skipped.
$(ELFUTILS)/%/done:
	@if command -v micromamba >/dev/null; then \
		rm -rf $(@D) && mkdir -p $(@D) && micromamba create -y -p $(abspath $(@D))/conda \
			--override-channels -c conda-forge elfutils=$* >$(@D)/conda.log 2>&1 || \
			{ cat $(@D)/conda.log; exit 1; }; \
		touch $@; fi

test-elfutils: $(BUILD)/packages-installed $(ELFUTILS_VERSIONS:%=$(ELFUTILS)/%/done)
	@scripts/need-packages $(wildcard packages/test*.txt)
	@$(MAKE) --no-print-directory $(PARALLEL) all $(TEST_TOOLS)
	@BUILD=$(BUILD) tests/symbols/with_elfutils $(ELFUTILS_VERSIONS:%=$(ELFUTILS)/%)
