"""LabelMe's JSON, one file a frame, for sharing."""

import base64
import json

from thyroview.export.annotated import AnnotatedSeries
from thyroview.export.screenshot import blanked, encode_picture
from thyroview.geometry import as_points, bounding_box
from thyroview.imaging.scan_area import shareable_mask


def labelme_bytes(annotated: AnnotatedSeries, index: int, stem: str) -> bytes:
    """Return one frame's outlines, with its de-identified image embedded under the name `stem`."""
    frame = annotated.series[index]
    picture = blanked(frame.display(annotated.window), shareable_mask(frame, annotated.window))
    shapes = [
        {
            "label": "nodule" if structure.nodule else "unreviewed proposal",
            "points": as_points(bounding_box(section.points) if section.is_box else section.points)
            .round(3)
            .tolist(),
            "group_id": structure.number,
            "description": structure.name,
            "shape_type": "rectangle" if section.is_box else "polygon",
            "flags": {},
        }
        for structure, section in annotated.sections.get(index, [])
    ]
    document = {
        "version": "5.5.0",
        "flags": {},
        "shapes": shapes,
        "imagePath": f"{stem}.png",
        "imageData": base64.b64encode(encode_picture(picture, ".png")).decode(),
        "imageHeight": frame.height,
        "imageWidth": frame.width,
    }
    return json.dumps(document, indent=1).encode()
