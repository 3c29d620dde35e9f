.PHONY: bench

# BENCH="NAME ..." picks some of the files bench_NAME.py.
bench: test-programs
	@scripts/need-packages $(wildcard packages/bench*.txt)
	@BUILD=$(BUILD) tests/bench/run $(BENCH)
