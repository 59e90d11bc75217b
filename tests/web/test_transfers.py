import io
from zipfile import ZipFile

import pytest

ARCHIVES = "/api/v1/competitions/pgdl/task-archives"


@pytest.mark.parametrize(
    ("lost_bytes", "is_declared", "message"),
    [(100, True, "broke off after"), (100, False, "zip is cut short"), (None, False, "0 bytes")],
)
def test_an_archive_that_is_cut_short_is_refused_and_not_kept(
    site, settings, client_of, lost_bytes, is_declared, message
):
    site.organize()
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("weights", bytes(2**21))
    whole = buffer.getvalue()
    client = client_of(site.user("admin", is_admin=True))
    cut = whole[: -(lost_bytes or len(whole))]
    # As under gunicorn, which ends the stream where the connection ends.
    environ = {
        "wsgi.input_terminated": True,
        "CONTENT_LENGTH": str(len(whole if is_declared else cut)),
    }
    refused = client.post(
        ARCHIVES, data=cut, content_type="application/zip", environ_overrides=environ
    )
    assert (refused.status_code, message in refused.json["message"]) == (400, True)
    assert not list(settings.data_dir.glob("files/uploads/*"))
    assert client.post(ARCHIVES, data=whole, content_type="application/zip").status_code == 202


def test_an_archive_on_its_way_holds_no_connection_to_the_database(app, site, client_of):
    site.organize()
    held = []

    class Body(io.BytesIO):
        def readinto(self, buffer):
            held.append(app.extensions["platform"].engine.pool.checkedout())
            return super().readinto(buffer)

    client, body = client_of(site.user("admin", is_admin=True)), Body(b"PK\x05\x06" + bytes(18))
    assert (
        client.post(ARCHIVES, input_stream=body, content_type="application/zip").status_code == 202
    )
    assert set(held) == {0}
