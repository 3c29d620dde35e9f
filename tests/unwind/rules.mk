TEST_PROGRAMS += $(BUILD)/tests/capture/compare_unwinders

$(BUILD)/tests/capture/compare_unwinders: %: %.o $(BUILD)/libopar.a
	@echo "  LINK  $@"
	@$(LINK)

-include $(BUILD)/tests/capture/compare_unwinders.d
