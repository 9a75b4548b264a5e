"""A randomised neck and upper chest, drawn one axial slice at a time.

Positions are in mm from the trachea at the middle of the thyroid: x toward the patient's left, y toward the
back and z toward the head. Every slice replays the same random numbers, so one seed is one patient.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from thyroview.simulation.ct.texture import Image, blurred, random_field

_SIDES = (-1, 1)
_ANGLES = np.linspace(0, 2 * np.pi, 40, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_HARMONICS = np.array([f(order * _ANGLES) for order in (2, 3, 4) for f in (np.cos, np.sin)]) * 0.5
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Grid:
    """A square image of `size` pixels, with the trachea near (`origin_x`, `origin_y`) in pixels."""

    size: int
    pixel_mm: float
    origin_x: float
    origin_y: float


def draw_neck(seed: int, z_mm: float, grid: Grid, enhanced: bool = True) -> tuple[Image, Image]:
    """Return a noiseless slice in HU, and the gland's share (0..1) of each pixel."""
    return _Slice(seed, z_mm, grid, enhanced).draw()


def _ramp(value: float, start: float, end: float) -> float:
    return min(1.0, max(0.0, (value - start) / (end - start)))


class _Slice:
    def __init__(self, seed: int, z: float, grid: Grid, enhanced: bool) -> None:
        self.rng = np.random.default_rng(seed)
        self.z, self.grid, self.enhanced = z, grid, enhanced
        self.hu = np.full((grid.size, grid.size), -1000, np.float32)
        self.gland = np.zeros_like(self.hu)
        u = self.between
        self.fat, self.muscle = u(-115, -55), u(42, 78) if enhanced else u(35, 60)
        self.thyroid = u(90, 205) if enhanced else u(68, 125)
        self.artery = u(120, 400) if enhanced else u(35, 55)
        self.airway_x, self.airway_y = u(5.5, 10.5), u(7, 12.5)
        self.lobe_scale = u(0.7, 1.25) + u(0, 1) ** 4 * 0.9
        self.larynx = _ramp(z, start := u(2, 14), start + 8)
        self.wall = u(0.8, 2.2) + self.larynx * u(2, 4.5)
        self.spine_y = self.airway_y + u(7, 15) + 10 * _ramp(-z, 10, 60)
        self.apex_z = u(-35, 0)
        self.chest = _ramp(-z, -self.apex_z - 15, -self.apex_z + 90)

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def blob(
        self,
        centre: tuple[float, float],
        radii: tuple[float, float],
        hu: float,
        *,
        turn: float = 0.0,
        wobble: float = 0.08,
        drift: float = 0.1,
        rim: tuple[float, float] | None = None,
        gland: bool = False,
    ) -> None:
        """Paint a wobbly ellipse that wanders with z. `rim` is the width and HU of a band around it."""
        chance = self.rng.standard_normal(14)
        if min(radii) <= 0.2:
            return
        sway = math.sin(self.z / 18)
        shape = _CIRCLE * (1 + wobble * ((chance[:6] + sway * chance[6:12]) @ _HARMONICS))[:, None]
        cos, sin = math.cos(turn), math.sin(turn)
        middle = centre + chance[12:] * (drift * 18 * sway)
        for grown, value in ([rim] if rim else []) + [(0.0, hu)]:
            points = (shape * (radii[0] + grown, radii[1] + grown)) @ ((cos, sin), (-sin, cos)) + middle
            pixels = points / self.grid.pixel_mm + (self.grid.origin_x, self.grid.origin_y)
            polygon = [(pixels * 2**_SUBPIXEL_BITS).astype(np.int32)]
            cv2.fillPoly(self.hu, polygon, (value,), shift=_SUBPIXEL_BITS)
            cv2.fillPoly(self.gland, polygon, (float(gland and not grown),), shift=_SUBPIXEL_BITS)

    def fat_plane(self) -> tuple[float, float] | None:
        """Lean patients have no visible fat between neighbouring structures."""
        width, hu = self.between(-0.8, 1.5), self.between(self.fat, 30)
        return (width, hu) if width > 0.2 else None

    def draw(self) -> tuple[Image, Image]:
        u = self.between
        lobes = [(side, self.lobe_scale * u(0.75, 1.25)) for side in _SIDES]
        self.body()
        for side, scale in lobes:
            self.muscles(side, scale)
        self.skeleton_and_lungs()
        for side, scale in lobes:
            self.lobe(side, scale)
        for side, scale in lobes:
            self.vessels(side, scale)
        self.airway_and_gullet()
        sigma = u(0.35, 0.85) / self.grid.pixel_mm
        tissue = self.hu > -500
        shape, per_mm = self.hu.shape, 1 / self.grid.pixel_mm
        self.hu += (tissue & (self.hu < -20)) * u(4, 22) * random_field(self.rng, shape, u(0.6, 2) * per_mm)
        self.hu += (self.hu > 20) * u(1, 7) * random_field(self.rng, shape, u(0.8, 3) * per_mm)
        self.hu += tissue * u(1, 8) * random_field(self.rng, shape, 6 * per_mm)
        return blurred(self.hu, sigma), blurred(self.gland, sigma)

    def body(self) -> None:
        u = self.between
        front = self.airway_y + 9 + 5 * self.lobe_scale + u(0, 1) ** 2 * 26 + 45 * self.chest
        depth = u(58, 72) + 52 * self.chest
        width = u(58, 75) + 8 * self.lobe_scale + 95 * _ramp(-self.z, -self.apex_z - 45, -self.apex_z)
        self.blob((0, depth - front), (width, depth), self.fat, wobble=0.02, drift=0, rim=(1.3, u(-10, 50)))
        for side in _SIDES:
            back = self.spine_y + 48 + 15 * self.chest
            self.blob((side * width * 0.3, back), (width * 0.33, 17), self.muscle, turn=-side * 0.25)
            for _ in range(14):  # lymph nodes, nerves and small vessels
                radius = u(0.7, 2) + u(0, 1) ** 3 * 3
                place = (side * u(8, 48), u(12 - front, 40))
                radii = (radius * u(1, 1.8), radius)
                self.blob(place, radii, u(10, max(70, self.artery * 0.7)), turn=u(0, 3), drift=0.15)

    def skeleton_and_lungs(self) -> None:
        u = self.between
        half_depth, half_width = u(7.5, 10) + 4 * self.chest, u(11, 17) + 3 * self.chest
        middle, offset = self.spine_y + half_depth, u(-4, 4)
        marrow, cortex = u(130, 380), (u(0.8, 2), u(350, 900))
        marrow -= (marrow - 90) * _ramp(math.cos(self.z / 3 + u(0, 6)), 0.6, 0.9)  # discs
        lung = math.sqrt(_ramp(-self.z, -self.apex_z, -self.apex_z + 90))
        collar = _ramp(-abs(self.z - self.apex_z + 8), -20, -10)
        for side in _SIDES:
            radii = (u(48, 58) * lung, u(62, 76) * lung)
            centre = (side * (u(34, 44) + 34 * lung), self.spine_y + 18 - 12 * lung)
            self.blob(centre, radii, u(-920, -800), wobble=0.04, rim=(u(2, 5), self.muscle))
            self.blob((offset + side * u(7, 13), self.spine_y + 1), (u(4, 8), u(2.5, 5)), self.muscle)
            process = (offset + side * (half_width + 6), middle + 12)
            self.blob(process, (u(8, 14), 3), marrow, turn=side * u(-0.3, 0.6), wobble=0.2, rim=cortex)
            lateral = u(34, 50) + 1.2 * (self.z - self.apex_z + 8)
            clavicle = (side * max(24, lateral), -self.airway_y - u(8, 18))
            self.blob(clavicle, (u(12, 20) * collar, u(4, 8) * collar), marrow, turn=side * 0.7, rim=cortex)
        canal = middle + half_depth + 8
        self.blob((offset, canal + 16), (2.5, 10), marrow, drift=0, rim=cortex)
        self.blob((offset, canal), (11, 7.5), 25, wobble=0.04, drift=0, rim=(3.5, cortex[1]))
        self.blob((offset, middle), (half_width, half_depth), marrow, drift=0, rim=cortex)

    def muscles(self, side: int, scale: float) -> None:
        u = self.between
        edge = self.airway_x + 13 * scale
        for _ in range(3):  # scalenes
            place = (side * (edge + u(10, 28)), self.spine_y + u(0, 22))
            self.blob(place, (u(5, 11), u(4, 8)), self.muscle + u(-8, 8), turn=u(0, 3), wobble=0.12)
        rise = max(-12.0, min(12.0, 0.35 * self.z))
        mastoid = (side * (edge + u(4, 14) + rise), -self.airway_y - u(-2, 8) + rise)
        self.blob(mastoid, (u(10, 19), u(4, 8)), self.muscle, turn=side * u(0.4, 0.9), rim=self.fat_plane())
        strap = (side * edge * u(0.5, 0.7), -self.airway_y - u(0, 3) - 2 * scale)
        radii = (edge * u(0.55, 0.75), u(3, 6.5))
        self.blob(strap, radii, self.muscle + u(-8, 8), turn=side * u(0.3, 0.7), rim=self.fat_plane())
        vein = (side * u(3, 18), -self.airway_y - 7 - 4 * scale)
        self.blob(vein, (u(-1, 4), u(1, 3)), u(40, max(60, self.artery * 0.7)))

    def lobe(self, side: int, scale: float) -> None:
        u = self.between
        half_height = u(19, 27) * math.sqrt(scale)
        size = scale * math.sqrt(max(0.0, 1 - ((self.z - u(-3, 3)) / half_height) ** 2))
        across, deep = u(5.5, 8.5) * size, u(8, 12) * size
        x, y = side * (self.airway_x + self.wall + across * u(0.55, 0.9)), u(-4, 2) + 3 * self.larynx
        hu = self.thyroid + u(-6, 6)
        turn = -side * u(-0.25, 0.5)
        self.blob(
            (x, y), (across, deep), hu, turn=turn, wobble=0.1, drift=0.03, rim=self.fat_plane(), gland=True
        )
        tail = (x - side * across * u(0.1, 0.5), y + deep * 0.7)
        self.blob(
            tail, (across * u(0.1, 0.7), deep * u(0.4, 0.75)), hu, turn=side * 0.4, drift=0.03, gland=True
        )
        wing = (x + side * across * 0.3, y - deep * u(0.3, 0.55))
        self.blob(wing, (across * u(0.5, 1.15), deep * 0.45), hu, turn=side * 0.5, drift=0.03, gland=True)
        isthmus = _ramp(-abs(self.z + 7), -u(8, 14), -5) * min(1.0, 2 * size)
        bridge = (side * self.airway_x * 0.6, -self.airway_y * 0.8 - self.wall)
        radii = (self.airway_x + 2, isthmus * u(1.5, 4.5) * scale)
        self.blob(bridge, radii, hu, turn=side * 0.5, drift=0, gland=True)

    def vessels(self, side: int, scale: float) -> None:
        u = self.between
        edge = self.airway_x + self.wall + 12 * scale
        vein = u(45, min(260, self.artery + 30)) if self.enhanced else self.artery
        across, deep, turn = u(3.5, 10), u(3, 7), side * u(0, 1.3)
        jugular = (side * (edge + across * u(0.7, 1.3) + 2), u(-5, 8))
        self.blob(jugular, (across, deep), vein, turn=turn, drift=0.04, rim=self.fat_plane())
        mixing = (u(-6, 3), u(1, 3))  # unenhanced blood streaming in the vein mimics a nodule
        self.blob((jugular[0] + u(-2, 2), jugular[1] + u(-2, 2)), mixing, u(40, vein), drift=0.03)
        radius = u(2.8, 4.6)
        carotid = (side * (edge + u(-3, 3)), u(6, 11) + 4 * scale)
        wall = (u(0.3, 1.3), u(-30, 60))
        self.blob(carotid, (radius, radius * u(0.9, 1.2)), self.artery, wobble=0.02, drift=0.04, rim=wall)
        self.blob((carotid[0] + radius, carotid[1]), (u(-6, 1.3), 1.5), u(300, 800), drift=0.03)
        self.blob((side * u(16, 27), self.spine_y + u(-2, 8)), (2, u(1.5, 3)), self.artery)

    def airway_and_gullet(self) -> None:
        u = self.between
        gullet = (u(-4, 11) * (1 - self.larynx), self.airway_y + u(3.5, 6.5))
        radii = (u(5, 10) + 3 * self.larynx, u(3.5, 6))
        self.blob(gullet, radii, u(25, 75), turn=u(-0.4, 0.4), drift=0, rim=self.fat_plane())
        gas = u(-2.5, 3) + math.sin(self.z / 5 + u(0, 6))
        self.blob(gullet, (gas * u(1, 1.6), gas), u(-900, 0), wobble=0.2, drift=0.03)
        cartilage = u(60, 130) + u(0, 1) ** 2 * 500
        outer = (self.airway_x + self.wall, self.airway_y + self.wall)
        plates = _ramp(self.z, start := u(14, 24), start + 6)
        for side in _SIDES:
            plate = (side * (outer[0] + 1), -3)
            self.blob(
                plate, (2.2 * plates, u(10, 15) * plates), u(-20, 120), turn=-side * 0.5, rim=(1, cartilage)
            )
        self.blob((0, 0), outer, u(10, 80), wobble=0.03, drift=0)
        for side in _SIDES:
            ring = (side * (outer[0] - self.wall / 2), u(-3, 4))
            shown = 1.0 if math.sin(self.z * 1.3 + u(0, 6)) > u(-0.5, 1.5) or self.larynx > 0.5 else 0.0
            self.blob(ring, (self.wall * 0.35 * shown, u(2, 6)), u(-40, cartilage), drift=0)
        self.blob((0, outer[1] - 2), (u(3, 7), u(1, 2.5) * self.larynx), cartilage, drift=0)
        glottis = 1 - u(0.2, 0.6) * _ramp(-abs(self.z - 32), -14, 0)
        self.blob((0, 0), (self.airway_x * glottis, self.airway_y), -1000, wobble=0.05, drift=0)
