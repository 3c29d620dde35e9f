TEST_PROGRAMS += $(BUILD)/tests/symbols/name_offsets

$(BUILD)/tests/symbols/name_offsets: %: %.o $(BUILD)/libopar.a
	@echo "  LINK  $@"
	@$(LINK)

-include $(BUILD)/tests/symbols/name_offsets.d
