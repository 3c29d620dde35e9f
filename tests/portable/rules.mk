# make test-portable: builds and tests opar on other systems' libraries. SYSTEMS picks some.
SYSTEMS ?= old new i386

.PHONY: test-portable portable-programs

portable-programs:
	@$(MAKE) --no-print-directory all $(UNIT_TESTS) $(TEST_TOOLS)

test-portable: $(BUILD)/packages-installed
	@scripts/need-packages $(wildcard packages/test*.txt)
	+@TESTS='$(TESTS)' tests/portable/run $(SYSTEMS)
