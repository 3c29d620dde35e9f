.PHONY: bench

# Without micromamba, the comparison with samply is skipped.
$(BUILD)/samply:
	@! command -v micromamba >/dev/null || \
		micromamba create -qy -p $(abspath $@) --override-channels -c conda-forge samply

# BENCH="NAME ..." picks some of the files bench_NAME.py.
bench: test-programs $(BUILD)/samply
	@scripts/need-packages $(wildcard packages/bench*.txt)
	@BUILD=$(BUILD) PATH="$$PATH:$(abspath $(BUILD))/samply/bin" tests/bench/run $(BENCH)
