# imitation pins an older Gymnasium than ours, which inverse RL does not use.
.venv-bench/irl/ready: bench/peers/irl.txt
	$(PYTHON) -m venv --clear $(@D)
	touch .venv-bench/COLCON_IGNORE
	grep -v ^gymnasium requirements/runtime.in > $(@D)/runtime.txt
	$(@D)/bin/python -m pip install -qq -r $< -r $(@D)/runtime.txt
	$(@D)/bin/python -m pip install -qq --no-deps --editable .
	touch $@
