"""Small studies, and labelled pictures to make them from."""

import cv2
import numpy as np

from tests.findings.builders import finding
from thyroview.reader_study.sitting import Sitting
from thyroview.reader_study.study import (
    STUDY_FILE,
    TRUTH_FILE,
    BlindCase,
    Design,
    Study,
    Truth,
    case_path,
    write_record,
)
from thyroview.simulation.ultrasound import simulate_frame


def written_study(folder, truth, model=None, pictures=False):
    """Case i is a flat picture of grey 10 * (i + 1)."""
    answer = finding(heatmap=np.ones((40, 50), np.float32))
    write_record(folder / STUDY_FILE, Design("id", answer.stamp, len(truth), ()))
    write_record(folder / TRUTH_FILE, Truth("id", tuple(map(bool, truth)), tuple(map(bool, model or truth))))
    for index in range(len(truth) if pictures else 0):
        write_record(
            case_path(folder, index),
            BlindCase(np.full((40, 50), 10 * (index + 1), np.uint8), 1.0, 0.1, None, answer),
        )
    return Study.open(folder)


def read(study, reader, group, unaided, aided):
    sitting = Sitting(study, reader, group)
    while not sitting.reading.finished:
        said = aided if sitting.aided else unaided
        sitting.answer(bool(said[sitting.case_index]), 2.0 if sitting.aided else 5.0)


def screen(seed, label):
    """A scanner's screen, with the diagnosis written above the scan."""
    pixels = np.zeros((300, 360), np.uint8)
    pixels[70:270, 50:310] = simulate_frame(seed, shape=(200, 260)).pixels
    cv2.putText(pixels, f"SIMULATED {label}", (10, 25), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 255, 2)
    return pixels


def class_folders(folder, benign=3, malignant=2):
    for seed, label in enumerate(["benign"] * benign + ["malignant"] * malignant):
        (folder / label).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / label / f"Surname{seed}.png"), screen(seed, label))
    return folder
