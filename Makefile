# Everything here needs only Python 3.10 or newer, and sets up .venv when it is missing.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install -qq --no-compile --no-deps --ignore-installed --disable-pip-version-check
# The rclpy wheels crash beside another ROS, so a sourced one is used instead of them.
ROS := $(if $(AMENT_PREFIX_PATH),$(or $(ROS_DISTRO),sourced),wheels)
LOCKS := requirements/runtime.txt $(if $(AMENT_PREFIX_PATH),,requirements/ros.txt)
# On every core, which pip does not do. Some packages ship files for other Pythons, which may fail.
COMPILE := $(BIN)/python -m compileall -qq -j 0 .venv/lib || true
READY := .venv/ready-on-$(ROS)
FRESH := .venv/compiled
TOOLS := .venv/tools-ready
LOCK := uv pip compile --quiet --universal --python-version 3.10 --generate-hashes --no-header --no-annotate

.PHONY: demo test drills lint venv lock

demo: $(FRESH)
	$(BIN)/epuck-rl run double_t $(ARGS)

test: $(TOOLS) $(FRESH)
	$(BIN)/python -m pytest $(ARGS)

drills: $(TOOLS) $(FRESH)
	$(BIN)/python -m pytest -m drill $(ARGS)

lint: $(TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

venv: $(FRESH)

$(READY): $(LOCKS)
	@echo "Setting up .venv (ROS: $(ROS))" >&2
	$(PYTHON) -m venv --clear $(if $(AMENT_PREFIX_PATH),--system-site-packages) .venv
	$(PIP) $(addprefix -r ,$(LOCKS)) >&2
	$(PIP) --editable . >&2
	$(COMPILE)
	touch .venv/COLCON_IGNORE
	echo "export PYTHONPATH=\"$$(echo "$(CURDIR)"/.venv/lib/python3*/site-packages)\$${PYTHONPATH:+:\$$PYTHONPATH}\"" > .venv/setup.sh
	touch $@

# numba's cache does not notice when a function that is called from another file has changed.
$(FRESH): $(READY) $(shell grep -rlE --include='*.py' 'numba|learning.compiled' src)
	find src -name '*.nb[ic]' -delete
	$(BIN)/python -m compileall -qq src
	touch $@

$(TOOLS): $(READY) requirements/dev.txt
	$(PIP) -r requirements/dev.txt >&2
	$(COMPILE)
	touch $@

lock:
	cd requirements && $(LOCK) runtime.in -c constraints.in -o runtime.txt \
		&& $(LOCK) ros.in -c runtime.txt -o ros.txt \
		&& $(LOCK) dev.in -c runtime.txt -c ros.txt -o dev.txt

include $(wildcard */*.mk)
