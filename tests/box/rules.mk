BOX_PROGRAMS := $(addprefix $(BUILD)/tests/box/,old_kernel crowd)
test-programs: $(BOX_PROGRAMS)
$(BOX_PROGRAMS): $(BUILD)/%: %.c
	@echo "  CC    $<"
	@mkdir -p $(@D)
	@$(CC) -O1 -g -D_GNU_SOURCE $(WARNINGS) $(CPPFLAGS) $(LDFLAGS) -pthread -o $@ $< -ldl
