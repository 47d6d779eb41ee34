"""The landscape at any cell size: drivers, zones, and how well each cell suits each class."""

from functools import partial

import numpy as np

from ..kernels.parallel import in_threads
from . import geography
from .fields import BASE_KM, BASE_SHAPE, BASE_SIZE, COARSE, Fields, Strokes, base_noise, distance_km, noise, ramp
from .settlements import city_closeness, settle
from .suitability import Place, suitability
from .terrain import Terrain, carve
from .zones import Zoning

_TEXTURE_KM, _TEXTURE_SIZE = 0.05, 768
_MAPPED_RIVER_KM2 = 100
_PIECES_PER_REACH = 3


class Landscape:
    """All that is drawn from the seed. `cell_km` decides only which narrow rivers and roads can be shown."""

    def __init__(self, seed: int, cell_km: float) -> None:
        self._cell_km = cell_km
        for_terrain, for_settlements, for_patterns = np.random.default_rng(seed).spawn(3)
        province, roads, railways = (
            geography.covered(name, BASE_SHAPE, BASE_KM) for name in ("province", "roads", "railways")
        )
        cities = city_closeness(for_settlements)

        def apart_from_terrain() -> dict[str, np.ndarray]:
            self._draw_patterns(for_patterns)
            centres = np.zeros(BASE_SHAPE, bool)
            centres[tuple((geography.cities()[["y", "x"]].to_numpy().T / BASE_KM).astype(int))] = True
            return {
                "distance_to_roads": distance_km(roads),
                "distance_to_railways": distance_km(railways),
                "distance_to_cities": distance_km(centres),
            }

        jobs: list = [partial(carve, for_terrain, province, roads, cities), apart_from_terrain]
        terrain, distances = in_threads(lambda job: job(), jobs, task="Carving the demo's valleys")
        jobs = [
            partial(settle, for_settlements, terrain, province, distances["distance_to_roads"]),
            partial(distance_km, (terrain.catchment_km2 > _MAPPED_RIVER_KM2) | (terrain.flooding > 0)),
            partial(Zoning, terrain.elevation_m, province),
            partial(self._trace_rivers, terrain),
        ]
        self._settlements, to_water, self.zoning, self._rivers = in_threads(lambda job: job(), jobs)
        self._ground = Fields(
            BASE_KM,
            elevation=terrain.elevation_m,
            above_stream_m=terrain.above_stream_m,
            ruggedness=terrain.ruggedness,
            flooding=terrain.flooding,
            distance_to_water=to_water,
        )
        self._access = Fields(BASE_KM, city=cities, patches=base_noise(for_terrain, 0.8, 6), **distances)

    def _draw_patterns(self, random: np.random.Generator) -> None:
        def texture(shortest_km: float, longest_km: float, roughness: float) -> np.ndarray:
            cells = shortest_km / _TEXTURE_KM, longest_km / _TEXTURE_KM
            return noise(random, _TEXTURE_SIZE, *cells, roughness=roughness)

        self._bends = Fields(_TEXTURE_KM, east=0.075 * texture(0.7, 2, 0.3), south=0.075 * texture(0.7, 2, 0.3))
        self._textures = Fields(
            _TEXTURE_KM,
            spurs=np.abs(texture(0.35, 1.2, 0.2)) - 0.8 + 0.12 * texture(0.1, 0.3, 0.3),
            first=texture(0.08, 1.5, 0.75),
            second=texture(0.08, 1.5, 0.75),
            third=texture(0.12, 2, 0.6),
        )
        size, cell_km = BASE_SIZE // COARSE, BASE_KM * COARSE
        axis = (np.arange(size) + 0.5) * cell_km
        self._regions = Fields(
            cell_km,
            latitude=geography.to_degrees(*np.meshgrid(axis, axis))[1],
            **{name: noise(random, size, 3, 45) for name in ("east", "south", "boom")},
        )
        self._plots = random.standard_normal((2, 256, 256), np.float32)

    def _trace_rivers(self, terrain: Terrain) -> Strokes:
        radii_km = (0.0045 * terrain.reach_catchment_km2**0.46).clip(0, 0.55)
        # A river narrower than a cell would be a row of dots: widen it, or leave it out.
        shown = radii_km > 0.28 * self._cell_km
        upper, lower = (end[shown] for end in terrain.reaches)
        points = np.linspace(upper, lower, _PIECES_PER_REACH + 1)
        bend = self._bends.at(points[..., 0], points[..., 1])
        points -= np.stack([bend["east"], bend["south"]], axis=-1)
        radii_km = np.tile(radii_km[shown].clip(0.58 * self._cell_km), _PIECES_PER_REACH)
        return Strokes(points[:-1].reshape(-1, 2), points[1:].reshape(-1, 2), radii_km)

    def survey(self, rows: slice, columns: slice, inside: np.ndarray) -> tuple[Place, np.ndarray, np.ndarray]:
        """The drivers and zones of the cells `inside` a window, their suitability for each class, and its trend."""
        # Slopes need one more cell all round.
        ys, xs = ((np.arange(span.start - 1, span.stop + 1) + 0.5) * self._cell_km for span in (rows, columns))
        x, y = np.meshgrid(xs.astype(np.float32), ys.astype(np.float32))
        bend = self._bends.at(x, y)
        # Turned, so that the textures do not repeat along rows and columns.
        place = self._ground.at(x + bend["east"], y + bend["south"])
        place |= self._textures.at(0.8 * x + 0.6 * y, 0.8 * y - 0.6 * x)
        spurs_m = 22 * place["spurs"] * place["ruggedness"] * ramp(place["flooding"], 0, -0.5)
        elevation = place["elevation"] = (place["elevation"] + spurs_m).clip(0)
        place["above_stream_m"] += spurs_m
        rise_south, rise_east = np.gradient(elevation, 1000 * self._cell_km)
        place |= {"x": x, "y": y, "facing_north": rise_south, "facing_west": rise_east}
        place = {name: values[1:-1, 1:-1][inside] for name, values in place.items()}
        for name, strokes in {"river": self._rivers, **vars(self._settlements)}.items():
            place[name] = strokes.closeness(xs[1:-1], ys[1:-1])[inside]
        place["paved"] = (place["roads"] > 0.89) & (self._cell_km < 0.05)

        x, y = place["x"], place["y"]
        place |= self._access.at(x, y) | self._regions.at(x, y)
        place["slope"] = np.degrees(np.arctan(np.sqrt(place["facing_north"] ** 2 + place["facing_west"] ** 2)))
        place["temperature"] = 18.3 - 0.75 * (place["latitude"] - 28) - 0.0055 * place["elevation"]
        # Fields and building plots are oblongs, in rows that bend across the province.
        along, across = x + 0.3 * y + 1.5 * place["east"], y - 0.3 * x + 1.5 * place["south"]
        for name, plots, width_km in zip(("plot", "estate"), self._plots, (0.11, 0.37), strict=True):
            place[name] = plots[
                (across / width_km).astype(np.int32) & 255, (along / width_km / 1.4).astype(np.int32) & 255
            ]
        wander = 0.3 * place["patches"]
        place["districts"] = self.zoning.districts(x + 2.5 * place["east"] + wander, y + 2.5 * place["south"] - wander)
        place["reserves"] = self.zoning.reserves(x + wander, y, place["elevation"])
        return place, *suitability(place)
