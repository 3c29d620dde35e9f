TEST_PROGRAMS += $(BUILD)/tests/tools/generate

$(BUILD)/tests/tools/generate: %: %.o $(BUILD)/tests/unit/random_profile.o $(LIBRARY_OBJECTS)
	@echo "  LINK  $@"
	@$(LINK)

-include $(BUILD)/tests/tools/generate.d
