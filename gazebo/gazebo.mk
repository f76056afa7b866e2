# Gazebo Ionic from conda-forge, in .gazebo. epuck_rl finds it there; nothing needs activating.
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))) $(MAMBA_EXE) $(CONDA_EXE))
CREATE = $(or $(CONDA),$(error Gazebo comes from conda-forge: install micromamba, mamba or conda, or see docs/backends.md)) \
	create --yes --quiet --override-channels --channel conda-forge
# The lock is for Linux on x86-64. Any other machine solves the short list for itself.
GAZEBO_PACKAGES := gazebo/$(if $(filter Linux-x86_64,$(shell uname -s)-$(shell uname -m)),linux-64.txt,packages.in)
GAZEBO := .gazebo/ready

.PHONY: gazebo-env gazebo-demo gazebo-lock

gazebo-env: $(READY) $(GAZEBO)

gazebo-demo: gazebo-env
	$(BIN)/epuck-rl run double_t --backend gazebo $(ARGS)

drills bench-gazebo: $(GAZEBO)

$(GAZEBO): $(GAZEBO_PACKAGES)
	@echo "Setting up Gazebo in .gazebo: about 4 GB and a few minutes" >&2
	rm -rf .gazebo
	$(CREATE) --prefix "$(CURDIR)/.gazebo" --file $< >&2
	touch .gazebo/COLCON_IGNORE $@

gazebo-lock:
	$(CREATE) --prefix "$(CURDIR)/build/gazebo-lock" --file gazebo/packages.in --dry-run --json \
		| $(PYTHON) -c 'import json, sys; print(*sorted("{name}={version}={build_string}".format(**p) for p in json.load(sys.stdin)["actions"]["LINK"]), sep="\n")' > gazebo/linux-64.txt
