"""Images in organizers' texts, and links between pages."""

import io
import re
from zipfile import ZipFile

import PIL.Image
import pytest

from competition.base.errors import OverwriteRequired, RequestError
from competition.organizing import images
from competition.organizing.config_file import apply_file
from tests.support.visitor import Visitor
from web.markdown import MAX_LINK_CHARACTERS, Links, render_markdown

HOME = "/competitions/pgdl"
FILE = """
slug: pgdl
title: T
rules: terms.md
pages: {Overview: text/start.md, Prizes and dates: text/Money.md}
phases: []
"""
START = """
![Plot](img/My%20Plot.PNG) ![Remote](https://example.org/p.png) ![Outside](../../secret.png)

[1](money.md#when) [2](./prizes-and-dates) [3](../terms.md) [4](data) [5](/scoring) [6](#top)
"""


def png(colour="red"):
    saved = io.BytesIO()
    PIL.Image.new("RGB", (2, 2), colour).save(saved, "PNG")
    return saved.getvalue()


@pytest.fixture
def folder(tmp_path, platform):
    files = {
        "competition.yaml": FILE,
        "terms.md": "Be fair.",
        "text/start.md": START,
        "text/Money.md": "# When",
    }
    contents = {name: text.encode() for name, text in files.items()}
    for name, content in (
        contents | {"text/img/My Plot.PNG": png(), "../secret.png": png()}
    ).items():
        (path := tmp_path / "own" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    apply_file(platform, tmp_path / "own/competition.yaml")
    return tmp_path / "own"


def article(visitor):
    return re.search(r"(?s)<article.*</article>", visitor.read(f"{HOME}/"))[0]


def test_a_files_images_and_links_work_and_survive_an_export(site, folder, app, tmp_path):
    admin = Visitor(app, site.user("admin", is_admin=True))
    shown = article(admin)
    assert re.findall('src="([^"]+)"', shown) == [f"{HOME}/images/my%20plot.png"]
    assert re.findall('href="([^"]+)"', shown) == [
        "https://example.org/p.png",
        *(f"{HOME}/{each}" for each in ("pages/1#when", "pages/1", "rules", "data")),
        "/scoring",
        "#top",
    ]
    assert "not uploaded: secret.png" in admin.read(f"{HOME}/organize/texts")
    ZipFile(io.BytesIO(admin.client.get(f"{HOME}/organize/export.zip").data)).extractall(
        tmp_path / "a/b"
    )
    exported = tmp_path / "a/b/competition.yaml"
    exported.write_text(exported.read_text().replace("slug: pgdl", "slug: copy"))
    apply_file(site.platform, exported)
    assert shown.replace(HOME, "/competitions/copy") in admin.read("/competitions/copy/")


def test_an_uploaded_image_is_served_so_that_it_can_run_nothing(site, folder, app):
    admin = Visitor(app, site.user("admin", is_admin=True))

    def upload(content, name):
        return admin.send(f"{HOME}/organize/images", file=(io.BytesIO(content), name))

    assert "is not a PNG" in upload(b"<script>alert(1)</script>", "page.png").text
    with pytest.raises(RequestError, match="larger than 5 MB"):
        site.act(images.upload_image, "big.png", png() + bytes(images.MAX_IMAGE_BYTES))
    upload(b"<svg onload='alert(1)'/>", "Logo.svg")
    served = app.test_client().get(f"{HOME}/images/logo.svg")
    assert served.content_type == "image/svg+xml"
    assert served.headers["Content-Security-Policy"].startswith("sandbox; default-src 'none'")
    again = app.test_client().get(
        f"{HOME}/images/logo.svg", headers={"If-None-Match": served.headers["ETag"]}
    )
    assert again.status_code == 304
    apply_file(site.platform, folder / "competition.yaml")
    assert app.test_client().get(f"{HOME}/images/logo.svg").status_code == 200
    upload(png("blue"), "my plot.png")
    with pytest.raises(OverwriteRequired, match="another image of this name"):
        apply_file(site.platform, folder / "competition.yaml")


def test_a_doubtful_image_is_missing_from_a_page_and_refused_in_the_list(site, folder):
    file = folder / "competition.yaml"
    (folder / "my plot.png").write_bytes(png("blue")), (folder / "figure.pdf").write_text("%PDF")
    (folder / "terms.md").write_text("![](<my plot.png>) ![](figure.pdf)")
    assert apply_file(site.platform, file).images == {}
    file.write_text(FILE + "images: [my plot.png, text/img/My Plot.PNG]")
    with pytest.raises(RequestError, match="Two different images are named"):
        apply_file(site.platform, file)


def macro(name, inner):
    return rf"\newcommand{{\x{name}}}{{" + rf"\x{inner} " * 11 + "}"


@pytest.mark.parametrize(
    "source",
    [
        "[a]: https://example.org/" + "x" * 24_000 + "\n\n" + "[a] " * 6000,
        '[a]: b "' + "x" * 24_000 + '"\n\n' + "![a] " * 4800,
        "$" + "".join(map(macro, "abcde", "bcdef")) + r"\xa$",
    ],
    ids=["links", "images", "macros"],
)
def test_a_text_cannot_expand_without_limit(source):
    assert len(render_markdown(source, Links())) < 3 * MAX_LINK_CHARACTERS
