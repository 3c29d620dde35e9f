PYTHON_ANSWER := $(BUILD)/tests/runtimes/python/answer

$(PYTHON_ANSWER): %: %.o $(LIBRARY_OBJECTS)
	@echo "  LINK  $@"
	@$(LINK)

test-programs: $(PYTHON_ANSWER)

-include $(PYTHON_ANSWER).d
