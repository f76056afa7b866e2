"""Rays and clearances, against Shapely."""

import numpy as np
import pytest
import shapely

from epuck_rl.world.grids import tiled_place
from epuck_rl.world.walls import cast, clearance


@pytest.mark.parametrize("seed", range(3))
def test_rays_and_clearances_agree_with_shapely(seed):
    random = np.random.default_rng(seed)
    place = tiled_place(random.random((9, 12)) > 0.3, 0.2)
    walls = shapely.MultiLineString(place.segments.reshape(-1, 2, 2).tolist())
    for x, y in random.choice(place.xy, 100) + random.uniform(-0.09, 0.09, (100, 2)):
        here, angle = shapely.Point(x, y), random.uniform(-4, 4)
        dx, dy = np.cos(angle), np.sin(angle)
        hits = shapely.LineString([here, (x + dx, y + dy)]).intersection(walls)
        expected = 1.0 if hits.is_empty else here.distance(hits)
        assert cast(place.walls, x, y, dx, dy, 1.0)[0] == pytest.approx(expected)
        assert clearance(place.walls, x, y, 0.5) == pytest.approx(min(here.distance(walls), 0.5))
