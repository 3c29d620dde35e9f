TEST_PROGRAMS += $(BUILD)/tests/annotate/sample_offsets

$(BUILD)/tests/annotate/sample_offsets: %: %.o $(BUILD)/libopar.a
	@echo "  LINK  $@"
	@$(LINK)

-include $(BUILD)/tests/annotate/sample_offsets.d
