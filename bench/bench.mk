# `make bench-NAME` runs bench/NAME.py. Peers do not share an environment, because their pins clash.
BENCHMARKS := $(filter-out bench-table,$(patsubst bench/%.py,bench-%,$(wildcard bench/*.py)))

.PHONY: bench
.NOTPARALLEL:
.PRECIOUS: .venv-bench/%/ready

bench: $(BENCHMARKS)
	$(BIN)/python bench/table.py

.SECONDEXPANSION:
bench-%: $(TOOLS) $$(if $$(wildcard bench/peers/$$*.txt),.venv-bench/$$*/ready)
	$(if $(wildcard bench/peers/$*.txt),.venv-bench/$*/bin,$(BIN))/python bench/$*.py $(ARGS)

.venv-bench/%/ready: bench/peers/%.txt
	$(PYTHON) -m venv --clear $(@D)
	touch .venv-bench/COLCON_IGNORE
	$(@D)/bin/python -m pip install -qq -r $< --editable .
	touch $@
