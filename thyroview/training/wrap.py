"""A Keras or ONNX network from elsewhere, made into a model folder."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from pydantic import ValidationError

from thyroview.analysis.card import LabelKind, ModelCard, write_card
from thyroview.analysis.errors import ModelError, first_problem, one_line
from thyroview.analysis.preferences import Device
from thyroview.analysis.result import Cut
from thyroview.analysis.runtime import Network
from thyroview.analysis.wrapping import NETWORK, PLUGIN, Crop, Scale, Wrapping
from thyroview.training.derived import refuse_taken

KERAS_SUFFIXES = (".keras", ".h5", ".hdf5")
OUTLINE_CLASSES = ("background", "nodule")
_KEEP_VALUES = {"Identity", "Reshape", "Transpose", "Squeeze", "Unsqueeze", "Flatten", "Cast", "Resize"}
_KEEP_VALUES |= {"QuantizeLinear", "DequantizeLinear"}


@dataclass(frozen=True)
class Description:
    """What only the network's maker knows. None leaves a fact to be read from the network."""

    name: str
    scale: Scale
    classes: tuple[str, str] | None = None
    crop: Crop = Crop.IMAGE
    margin: float = 0.0
    size: tuple[int, int] | None = None
    """Height and width."""
    gives_logits: bool | None = None
    modality: str = "US"
    positive_first: bool = False
    screened: bool = True


def wrap(source: Path, description: Description, folder: Path) -> ModelCard:
    """Write a model folder, after running the network once as the viewer will."""
    refuse_taken(folder)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, f"{NETWORK}.onnx")
        if source.suffix.casefold() in KERAS_SUFFIXES:
            _convert_keras(source, path, description)
        try:
            graph = onnx.load(path if path.exists() else source)
        except Exception as error:  # Protobuf and ONNX raise kinds of their own.
            raise ModelError(f"{source} is not a .keras, .h5 or ONNX network: {one_line(error)}") from None
        onnx.save(graph, path)  # Weights that lay in other files are now inside.
        try:
            card = write_card(Path(scratch), _card(graph.graph, path.read_bytes(), description))
        except ValidationError as error:
            raise ModelError(first_problem(error)) from None
        shutil.copytree(scratch, folder, dirs_exist_ok=True)
    return card


def _convert_keras(source: Path, path: Path, description: Description) -> None:
    import keras

    from thyroview.training.onnx_export import Precision, export_onnx

    try:
        network = keras.saving.load_model(source, compile=False, safe_mode=True)
        (image,) = network.inputs
    except Exception as error:
        raise ModelError(f"{source} does not load as a Keras model of one input: {one_line(error)}") from None
    height, width, channels, channels_first = _layout([side or 0 for side in image.shape], description)
    shape = (channels, height, width) if channels_first else (height, width, channels)
    entry = keras.Input(shape)
    whole = keras.Model(entry, keras.tree.flatten(network(entry))[0])
    export_onnx(whole, path, [np.random.default_rng(0).random((4, *shape), np.float32)], Precision.FLOAT)


def _layout(shape: list[int], description: Description) -> tuple[int, int, int, bool]:
    """Return height, width, channels and whether those come first. A free side is 0."""
    if len(shape) != 4 or not {shape[1], shape[3]} & {1, 3}:
        raise ModelError(f"The network must take a batch of grey or RGB images, and takes the shape {shape}.")
    first = shape[3] not in (1, 3)
    height, width, channels = (*shape[2:], shape[1]) if first else shape[1:]
    if channels == 1 and description.scale in (Scale.IMAGENET, Scale.CAFFE):
        raise ModelError(f"--scale {description.scale} is for three channels, and the network takes one.")
    if not (height and width):
        if description.size is None:
            raise ModelError("The network takes any size: give the one that it was trained at with --size.")
        height, width = description.size
    return height, width, channels, first


def _ends_in_probabilities(graph: onnx.GraphProto) -> bool:
    makers = {name: node for node in graph.node for name in node.output}
    node = makers.get(graph.output[0].name)
    while node is not None and node.op_type in _KEEP_VALUES:
        node = makers.get(node.input[0])
    return node is not None and node.op_type in ("Sigmoid", "Softmax")


def _card(graph: onnx.GraphProto, content: bytes, description: Description) -> ModelCard:
    network = Network(NETWORK, content, "", Device.CPU)
    if len(network.inputs) != 1:
        raise ModelError(f"The network must take one image, and has {len(network.inputs)} inputs.")
    height, width, channels, channels_first = _layout(network.input_shapes[0], description)
    logits = description.gives_logits
    wrapping = Wrapping.model_validate(
        {
            "segmenter": False,
            "modality": description.modality,
            "crop": description.crop,
            "margin": description.margin,
            "scale": description.scale,
            "height": height,
            "width": width,
            "channels": channels,
            "channels_first": channels_first,
            "gives_logits": not _ends_in_probabilities(graph) if logits is None else logits,
            "positive_first": description.positive_first,
        }
    )
    output = network(wrapping.tensor(np.full((height, width), 90, np.uint8)))[0]
    is_map = output.ndim in (3, 4) and sum(side > 3 for side in output.shape) > 1
    wrapping = wrapping.model_copy(update={"segmenter": is_map})
    count = wrapping.probabilities(output).shape[-1]
    if count > 2 + wrapping.segmenter:
        raise ModelError(
            f"The network tells {count} classes apart. Two are possible, and a segmenter's background."
        )
    only_outlines = wrapping.segmenter and count == 2
    if only_outlines == (description.classes is not None):
        raise ModelError(
            "The network only outlines, so it takes no --classes."
            if only_outlines
            else "Name the network's classes with --classes NEGATIVE POSITIVE."
        )
    return ModelCard(
        plugin=PLUGIN,
        name=description.name,
        classes=description.classes or OUTLINE_CLASSES,
        label_kind=LabelKind.NONE if only_outlines else LabelKind.SUPPLIED,
        caveat="trained outside ThyroView",
        settings=wrapping.model_dump(mode="json"),
        low=Cut(0.5 * only_outlines),
        high=Cut(0.5 if only_outlines else 1.0),
        screened=description.screened,
        command="thyroview wrap",
    )
