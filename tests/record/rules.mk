# This links only for as long as the recorder calls nothing in analyze/ or formats/.
test-programs: $(BUILD)/tests/record/record_alone
$(BUILD)/tests/record/record_alone: $(STATIC_PARTS)/record_main.o \
	$(filter $(addprefix $(BUILD)/,base/% archive/% capture/% \
	cli/commands/record.o cli/commands/doctor.o \
	cli/common/sampling.o cli/common/arguments.o cli/common/messages.o cli/common/progress.o), \
	$(OBJECTS))
	@echo "  LINK  $@"
	@mkdir -p $(@D)
	@$(LINK)
