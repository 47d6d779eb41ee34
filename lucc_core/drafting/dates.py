"""Which rasters are the land-cover maps, and of which years."""

import re
from collections.abc import Sequence
from datetime import date

from .inventory import Found

_LAND_COVER = r"lulc|lucc|land_?(cover|use)|clcd|nlcd|corine|cover|(?<![a-z])(lu|lc|clc)(?![a-z])|uso|土地|覆盖|利用"
_OTHER = r"slope|(?<![a-z])dem(?![a-z])|elev|aspect|dist|pop|soil|zone|mask|restrict|road|shade|simul|predict"


def landcover_by_year(rasters: Sequence[Found]) -> dict[int, Found]:
    """The largest family of dated rasters with much the same codes; first of all one that is named as land cover."""
    classified = [found for found in rasters if found.codes and len(found.codes) > 1]
    for year_of in (lambda found: found.year, _short_year):
        dated = [found for found in classified if year_of(found)]
        families = []
        for first in dated:
            kin = [found for found in dated if _related(first, found)]
            # Where a year has several, the last here wins: the one most like `first`.
            kin.sort(key=lambda found: (_naming(found), _pattern(found) == _pattern(first), found is first))
            families.append({year: found for found in kin if (year := year_of(found))})
        if families := [family for family in families if len(family) > 1]:
            return dict(sorted(max(families, key=_merit).items()))
    return {}


def _merit(family: dict[int, Found]) -> tuple[int, int]:
    return max(map(_naming, family.values())), len(family)


def _naming(found: Found) -> int:
    return found.mentions(_LAND_COVER) - found.mentions(_OTHER)


def _pattern(found: Found) -> str:
    return re.sub(r"\d+", "#", f"{found.entry['path']} {found.title}")


def _related(one: Found, other: Found) -> bool:
    if _pattern(one) == _pattern(other):
        return True
    ours, theirs = one.codes or frozenset(), other.codes or frozenset()
    return len(ours & theirs) > 0.5 * len(ours | theirs) and (_naming(one) < 0) == (_naming(other) < 0)


def _short_year(found: Found) -> int | None:
    """A year of two digits, as in lu85, taken to lie in the past."""
    if found.year or len(digits := re.findall(r"(?<!\d)\d\d(?!\d)", found.title)) != 1:
        return found.year
    year = 2000 + int(digits[0])
    return year if year <= date.today().year else year - 100
