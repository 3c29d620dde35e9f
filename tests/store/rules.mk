test-programs: $(BUILD)/tests/store/generate_store
$(BUILD)/tests/store/generate_store: %: %.o $(LIBRARY_OBJECTS)
	@echo "  LINK  $@"
	@$(LINK)

-include $(BUILD)/tests/store/generate_store.d
