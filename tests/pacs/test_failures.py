"""Each failure gives a clear message, and nothing counts as sent or retrieved that was not."""

import threading
import time
from urllib.parse import parse_qs, urlsplit

import keyring
import pytest
from keyring.backends import fail
from pydicom import uid
from pynetdicom import build_context, evt

from tests.imaging.build import STUDY_UID, ct, image, item, jpeg, jpeg_cine, noise
from tests.pacs.faulty import MULTIPART, dimse_archive, multipart, node_at, silent_port, web_archive
from tests.pacs.orthanc import LOOPBACK, free_ports
from thyroview.imaging.study import Patient, Study
from thyroview.pacs import client, contexts, credentials
from thyroview.pacs.connecting import client_for
from thyroview.pacs.matches import Query, StudyMatch
from thyroview.pacs.nodes import Cancelled, Login, Node, PacsError, Protocol, RetrieveBy
from thyroview.pacs.transfers import Outgoing

PROTOCOLS = ("DIMSE", "DICOMweb")
STUDY = StudyMatch(Patient("SIM-1"), Study(STUDY_UID))
PENDING = 0xFF00


def pacs_at(port, way="DIMSE", **changes):
    return client_for(node_at(port, way, **changes))


def slices(count):
    return [Outgoing.of(ct(z)) for z in range(count)]


def match(number):
    return item(StudyInstanceUID=f"2.25.{number}", PatientID=f"SIM-{number}")


@pytest.mark.parametrize("way", PROTOCOLS)
@pytest.mark.parametrize(
    ("listening", "message"), [(False, "refused the connection"), (True, "did not answer in time")]
)
def test_a_closed_port_and_a_time_out_are_told_apart(way, listening, message):
    with silent_port(listening) as port:
        pacs = pacs_at(port, way, timeout_s=0.3)
        with pytest.raises(PacsError, match=message) as raised:
            pacs.find_studies(Query(name="SIMULATED"))
        assert "SIMULATED" not in str(raised.value)
        delivery = pacs.send(slices(2))
    assert len(delivery.unsent) == 2 and message in delivery.remarks[0]


@pytest.mark.parametrize("way", PROTOCOLS)
def test_cancel_ends_a_wait_long_before_its_time_out(way):
    with silent_port() as port:
        pacs, began = pacs_at(port, way, timeout_s=120), time.monotonic()
        threading.Timer(0.2, pacs.cancel).start()
        with pytest.raises(Cancelled):
            pacs.test()
    assert time.monotonic() - began < 60


@pytest.mark.parametrize(
    ("ending", "message"),
    [("stall", "did not answer in time"), ("abort", "closed the connection"), (0xA700, "out of resources")],
)
def test_a_list_that_breaks_off_is_kept_and_called_incomplete(ending, message):
    finished = threading.Event()

    def find(event):
        yield PENDING, match(1)
        if ending == "stall":
            finished.wait(30)
        elif ending == "abort":
            event.assoc.abort()
        else:
            yield ending, None

    with dimse_archive({evt.EVT_C_FIND: find}) as port:
        matches = pacs_at(port, timeout_s=1.5).find_studies(Query())
        finished.set()
    assert len(matches.found) == 1 and "incomplete" in matches.problem and message in matches.problem


def test_an_endless_list_is_cut_at_the_limit(monkeypatch):
    monkeypatch.setattr(client, "MAX_MATCHES", 5)
    with dimse_archive({evt.EVT_C_FIND: lambda event: ((PENDING, match(n)) for n in range(1, 200))}) as port:
        matches = pacs_at(port).find_studies(Query())
    assert len(matches.found) == 5 and "narrow the search" in matches.problem


def test_a_service_that_is_not_offered_is_named(tmp_path):
    with dimse_archive({}, services=["1.2.840.10008.1.1"]) as port:
        assert "does not offer queries or C-GET" in pacs_at(port).test()
        with pytest.raises(PacsError, match="does not offer C-GET"):
            pacs_at(port).retrieve(STUDY, tmp_path)


def test_a_transfer_that_breaks_off_keeps_what_arrived_and_says_so(tmp_path):
    def get(event):
        yield 3
        yield PENDING, ct(0)
        event.assoc.abort()

    with dimse_archive({evt.EVT_C_GET: get}) as port:
        retrieval = pacs_at(port).retrieve(STUDY, tmp_path)
    assert str(retrieval).startswith("Incomplete: 1 of 3") and list(tmp_path.iterdir()) == list(
        retrieval.files
    )


def test_a_slow_transfer_outlasts_the_time_out_while_data_flows(tmp_path):
    def get(event):
        yield 5
        for z in range(5):
            time.sleep(0.4)
            yield PENDING, ct(z)

    with dimse_archive({evt.EVT_C_GET: get}) as port:
        assert not pacs_at(port, timeout_s=1.5).retrieve(STUDY, tmp_path).problem


def with_strays():
    return [ct(0), ct(1, StudyInstanceUID="2.25.9"), ct(2, PatientID="SIM-2")]


def test_a_listener_takes_only_what_was_asked_for(tmp_path):
    (listen_port,) = free_ports(1)

    def move(event):
        yield LOOPBACK, listen_port
        yield 3
        yield from ((PENDING, dataset) for dataset in with_strays())

    with dimse_archive({evt.EVT_C_MOVE: move}) as port:
        pacs = pacs_at(port, retrieve_by=RetrieveBy.MOVE, listen_port=listen_port)
        retrieval = pacs.retrieve(STUDY, tmp_path)
    assert len(list(tmp_path.iterdir())) == 1
    assert "not asked for" in retrieval.problem and "another patient" in retrieval.problem


def test_dicomweb_takes_only_what_was_asked_for(tmp_path):
    with web_archive(lambda request: (200, multipart(with_strays()), MULTIPART)) as port:
        assert "not asked for" in pacs_at(port, "DICOMweb").retrieve(STUDY, tmp_path).problem
    assert len(list(tmp_path.iterdir())) == 1


def test_an_object_that_cannot_be_written_is_not_counted(tmp_path):
    (tmp_path / "taken").write_text("a file where the folder should be")
    archive = web_archive(lambda request: (200, multipart([ct(0)]), MULTIPART))
    with archive as port, pytest.raises(PacsError, match=r"Nothing arrived\. Could not write"):
        pacs_at(port, "DICOMweb").retrieve(STUDY, tmp_path / "taken")


@pytest.mark.filterwarnings("ignore:End of file")
@pytest.mark.parametrize(
    "last", [ct(1), jpeg_cine([jpeg(noise(16, 16, 3))], (16, 16, 3))], ids=["plain", "JPEG"]
)
def test_a_web_reply_cut_inside_an_object_drops_that_object(tmp_path, last):
    with web_archive(lambda request: (200, multipart([ct(0), last])[:-60], MULTIPART)) as port:
        retrieval = pacs_at(port, "DICOMweb").retrieve(STUDY, tmp_path)
    assert len(retrieval.files) == 1 and "cut short" in retrieval.problem


def test_each_object_is_reported_as_the_archive_answered():
    answers = iter([0x0000, 0xA700, 0xB000, "abort"])

    def store(event):
        return event.assoc.abort() or 0 if (answer := next(answers)) == "abort" else answer

    items = [Outgoing.of(image(noise(4, 4))), *slices(5)]
    with dimse_archive({evt.EVT_C_STORE: store}, [build_context(uid.CTImageStorage)]) as port:
        delivery = pacs_at(port).send(items)
    assert [receipt.stored for receipt in delivery.receipts] == [False, True, False, True, False, False]
    assert str(delivery) == "Not all sent. The archive confirmed 2 of 6 objects."
    causes = [
        "does not accept this kind",
        "out of resources",
        "Stored with a warning",
        "closed the connection",
    ]
    assert all(cause in remark for cause, remark in zip(causes, delivery.remarks, strict=True))


def stow_reply(sequence, **attributes):
    return item(**{sequence: [item(**attributes)]}).to_json_dict()


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, b"<html>Please sign in</html>", {"Content-Type": "text/html"}), "did not confirm"),
        ((200, b""), "did not confirm"),
        ((200, stow_reply("ReferencedSOPSequence", ReferencedSOPInstanceUID="2.25.1")), "did not confirm"),
        ((202, stow_reply("FailedSOPSequence", FailureReason=0xA700)), "out of resources"),
        ((409, stow_reply("FailedSOPSequence", FailureReason=0x0110)), "processing failure"),
        ((413, b""), "refused it (HTTP 413)"),
        ((503, b""), "HTTP 503"),
    ],
)
def test_a_web_store_counts_only_if_the_reply_lists_the_object(reply, message):
    with web_archive(lambda request: reply) as port:
        delivery = pacs_at(port, "DICOMweb").send(slices(2))
    assert len(delivery.unsent) == 2 and message in delivery.remarks[0]


def test_short_pages_are_followed_and_an_ignored_offset_does_not_loop():
    studies = [match(number).to_json_dict() for number in range(1, 6)]

    def two_at_a_time(request):
        offset = int(parse_qs(urlsplit(request.path).query)["offset"][0])
        return (200, studies[offset : offset + 2]) if offset < 5 else (204, b"")

    with web_archive(two_at_a_time) as port:
        assert len(pacs_at(port, "DICOMweb").find_studies(Query()).found) == 5
    warning = {"Warning": "299 archive: There are 3 additional results that can be requested"}
    with web_archive(lambda request: (200, studies[:2], warning)) as port:
        matches = pacs_at(port, "DICOMweb").find_studies(Query())
    assert len(matches.found) == 2 and "incomplete" in matches.problem


@pytest.mark.parametrize("body", [b"<html></html>", {"status": "fine"}, [1, 2]])
def test_a_web_server_that_is_no_archive_fails_the_test(body):
    with web_archive(lambda request: (200, body)) as port, pytest.raises(PacsError, match="not DICOMweb"):
        pacs_at(port, "DICOMweb").test()


def test_nothing_goes_to_a_redirect_or_a_proxy(monkeypatch):
    reached = []
    with web_archive(lambda request: reached.append(request.path) or (200, [])) as other:
        monkeypatch.setenv("http_proxy", f"http://{LOOPBACK}:{other}")
        monkeypatch.setenv("no_proxy", "")
        with web_archive(lambda request: (307, b"", {"Location": f"http://{LOOPBACK}:{other}/"})) as port:
            assert "redirects elsewhere" in pacs_at(port, "DICOMweb").send(slices(1)).remarks[0]
    assert not reached


def test_a_token_comes_from_the_keyring_and_stays_with_its_address(secrets):
    seen = []
    with web_archive(lambda request: seen.append(request.headers["Authorization"]) or (204, b"")) as port:
        node = node_at(port, "DICOMweb", login=Login.TOKEN)
        assert credentials.keep_secret(node, "abc") and list(secrets.values()) == ["abc"]
        client_for(node).test()
        moved = Node(protocol=Protocol.DICOMWEB, url=f"{node.url}/elsewhere", login=Login.TOKEN)
        with pytest.raises(PacsError, match="enter its token"):
            client_for(moved).test()
    assert seen == ["Bearer abc"]


def test_without_a_keyring_a_secret_is_held_in_memory_only(monkeypatch, home):
    monkeypatch.setattr(keyring.core, "_keyring_backend", fail.Keyring())
    node = Node(login=Login.TOKEN)
    assert not credentials.keep_secret(node, "abc")
    assert credentials.secret_of(node) == "abc" and not list(home.iterdir())


WEB = {"protocol": Protocol.DICOMWEB}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "host name"),
        ({"host": LOOPBACK, "called_ae": "A" * 17}, "AE title"),
        ({"host": LOOPBACK, "called_ae": "A", "port": 0}, "port runs"),
        (
            {"host": LOOPBACK, "called_ae": "A", "tls": True, "retrieve_by": RetrieveBy.MOVE},
            "own certificate",
        ),
        (WEB | {"url": "archive.invalid/web"}, "starting with https"),
        (WEB | {"url": "https://reader:secret@archive.invalid"}, "out of the address"),
        (WEB | {"url": "http://archive.invalid", "login": Login.PASSWORD}, "only over https"),
    ],
)
def test_incomplete_or_unsafe_settings_are_refused_without_connecting(settings, message):
    with pytest.raises(PacsError, match=message):
        Node(**settings).check()


def test_a_backslash_cannot_turn_one_search_term_into_several():
    with pytest.raises(PacsError, match="backslash"):
        Query(patient_id="SIM-1\\SIM-2").as_keys()


def test_the_contexts_for_c_get_leave_room_for_the_request():
    assert len(contexts.for_get()) < 128
