"""Small data sets whose right answers are known."""

import json

import cv2
import numpy as np
from PIL import Image

from thyroview.cli import main


def picture(seed, level=128):
    """Blotches that no other seed repeats, around a mean grey of `level`."""
    coarse = np.random.default_rng(seed).normal(0, 12, (16, 20))
    return np.clip(cv2.resize(coarse - coarse.mean(), (80, 64)) + level, 1, 255).astype(np.uint8)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def class_folders(root, count=12, levels=(("benign", 90), ("malignant", 170)), seed=0):
    """Brightness tells the classes apart, but for one image in each."""
    for side, (name, level) in enumerate(levels):
        for number in range(count):
            shown = (levels[1 - side][1] if number == 0 else level) + number % 7
            save(root / name / f"DOE-{side}-{number}.png", picture([seed, side, number], shown))
    return root


def labelme(path, shapes, **fields):
    entries = [{"label": label, "shape_type": kind, "points": points} for label, kind, points in shapes]
    document = {
        "shapes": entries,
        "imagePath": path.with_suffix(".png").name,
        "imageWidth": 80,
        "imageHeight": 64,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document | fields))


def printed_json(capsys, *words):
    capsys.readouterr()
    status = main([*map(str, words), "--json"])
    printed = capsys.readouterr()
    assert status == 0, printed.err
    return json.loads(printed.out)


def refusal(capsys, *words):
    assert main(list(map(str, words))) == 1
    return capsys.readouterr().err.splitlines()[-1]
