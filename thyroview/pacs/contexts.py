"""The presentation contexts that DIMSE proposes. docs/pacs.md lists them."""

from collections.abc import Sequence

from pydicom import uid
from pynetdicom import AllStoragePresentationContexts, build_context
from pynetdicom.presentation import PresentationContext

from thyroview.pacs.transfers import Outgoing

_MOST_CONTEXTS = 128
_UNCOMPRESSED: list[str] = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
_COMPRESSED = (
    *(uid.RLELossless, uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1),
    *(uid.JPEGLSLossless, uid.JPEGLSNearLossless, uid.JPEG2000Lossless, uid.JPEG2000),
    *(uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K),
)
_VIDEO = (uid.MPEG2MPML, uid.MPEG2MPHL, uid.MPEG4HP41, uid.MPEG4HP41BD, uid.MPEG4HP422D, uid.HEVCMP51)
_IMAGES = (
    *(uid.UltrasoundImageStorage, uid.UltrasoundMultiFrameImageStorage),
    *(uid.CTImageStorage, uid.EnhancedCTImageStorage, uid.MRImageStorage),
    *(uid.SecondaryCaptureImageStorage, uid.MultiFrameTrueColorSecondaryCaptureImageStorage),
)
_OTHERS = (
    *("1.2.840.10008.5.1.4.1.1.3", "1.2.840.10008.5.1.4.1.1.6"),  # The retired ultrasound classes.
    *(uid.EnhancedUSVolumeStorage, uid.LegacyConvertedEnhancedCTImageStorage, uid.EnhancedMRImageStorage),
    *(uid.NuclearMedicineImageStorage, uid.PositronEmissionTomographyImageStorage),
    *(uid.ComputedRadiographyImageStorage, uid.DigitalXRayImageStorageForPresentation),
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    *(
        uid.BasicTextSRStorage,
        uid.EnhancedSRStorage,
        uid.ComprehensiveSRStorage,
        uid.Comprehensive3DSRStorage,
    ),
    *(uid.XRayRadiationDoseSRStorage, uid.KeyObjectSelectionDocumentStorage, uid.EncapsulatedPDFStorage),
    *(uid.GrayscaleSoftcopyPresentationStateStorage, uid.ColorSoftcopyPresentationStateStorage),
    *(uid.SegmentationStorage, uid.RTStructureSetStorage, uid.RawDataStorage),
)


def for_get() -> list[PresentationContext]:
    """Offer each compression of an image apart, so that the archive can send it as it is stored."""
    return [
        *(build_context(sop_class, _UNCOMPRESSED) for sop_class in (*_IMAGES, *_OTHERS)),
        *(build_context(sop_class, syntax) for sop_class in _IMAGES for syntax in _COMPRESSED),
        *(build_context(uid.UltrasoundMultiFrameImageStorage, syntax) for syntax in _VIDEO),
    ]


def for_listening() -> list[PresentationContext]:
    """Accept any storage class. Given a choice, take it uncompressed, so that nothing is compressed anew."""
    syntaxes = [*_UNCOMPRESSED, *_COMPRESSED, *_VIDEO, uid.ExplicitVRBigEndian]
    syntaxes.sort(key=lambda syntax: syntax not in _UNCOMPRESSED and "Lossless" not in uid.UID(syntax).name)
    classes = {context.abstract_syntax for context in AllStoragePresentationContexts} | set(_OTHERS)
    return [build_context(sop_class, syntaxes) for sop_class in classes if sop_class]


def for_sending(items: Sequence[Outgoing]) -> list[PresentationContext]:
    """Propose each object as it is, and an uncompressed one in either little-endian syntax."""
    pairs = dict.fromkeys(
        (item.sop_class, syntax)
        for item in items
        for syntax in (_UNCOMPRESSED if item.syntax in _UNCOMPRESSED else [item.syntax])
    )
    return [build_context(*pair) for pair in list(pairs)[:_MOST_CONTEXTS]]
