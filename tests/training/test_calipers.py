import cv2
import numpy as np

from thyroview.simulation.ultrasound import simulate_frame
from thyroview.training.calipers import without_calipers


def test_crosses_and_their_numbers_are_painted_out_and_the_rest_is_untouched():
    tissue = simulate_frame(4).pixels // 2
    assert without_calipers(tissue) is None
    marked = cv2.drawMarker(tissue.copy(), (200, 150), 240, cv2.MARKER_CROSS, 11)
    cv2.putText(marked, "1", (186, 162), cv2.FONT_HERSHEY_SIMPLEX, 0.4, 240)
    change = np.abs(without_calipers(marked).astype(int) - tissue)
    assert change.max() < 50
    change[125:175, 175:225] = 0
    assert not change.any()
