# Each tests/TOPIC/NAME_test.c is a unit test. The tools are programs that other tests call, linked
# with opar's own code. A rules.mk below may give test-programs further prerequisites.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*/*_test.c))
TEST_TOOLS := $(addprefix $(BUILD)/tests/,annotate/sample_offsets support/generate \
	symbols/name_offsets unwind/compare_unwinders unwind/check_decoder unwind/step_through)
TEST_SUPPORT := $(addprefix $(BUILD)/tests/support/,random_profile.o scratch.o)

.PHONY: test test-mute test-programs

$(UNIT_TESTS) $(TEST_TOOLS): %: %.o $(TEST_SUPPORT) $(LIBRARY_OBJECTS)
	@echo "  LINK  $@"
	@$(LINK)

# It names its own code.
$(BUILD)/tests/symbols/symbolize_test.o: override CFLAGS += -g

test-programs: all $(UNIT_TESTS) $(TEST_TOOLS)

test: $(BUILD)/packages-installed
	@scripts/need-packages $(wildcard packages/test*.txt) $(if $(SANITIZE),packages/lint.txt)
	@$(MAKE) --no-print-directory $(PARALLEL) test-programs
	@BUILD=$(BUILD) SANITIZE=$(SANITIZE) tests/run $(TESTS)

test-mute: test-programs
	@BUILD=$(BUILD) tests/mute $(TESTS)

-include $(UNIT_TESTS:=.d) $(TEST_TOOLS:=.d) $(TEST_SUPPORT:.o=.d)
