"""Organizers' Markdown, in pages and in the API."""

import re

import pytest

from competition.access.roles import OPERATOR
from competition.base.hidden_markdown import without_hidden_parts
from competition.organizing.pages import announce
from competition.specs.competition import Text
from web.markdown import Links, render_markdown


def markdown(source, key=None):
    return render_markdown(source, Links(), key)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"$\frac{a}{b}$", "<mfrac>"),
        ("$$\nx^2\n$$", '<math display="block">'),
        ("Prizes of $5 and $10", "Prizes of $5 and $10"),
        (r"$\left( <b$", r"<code>\left( &lt;b</code>"),
        (r"$\text{<img src=x onerror=alert(1)>}$", "<mtext>"),
        (r"$\href{javascript:alert(1)}{x}$", "<mi>x</mi>"),
    ],
)
def test_maths_is_rendered_and_runs_nothing(source, expected):
    html = markdown(source)
    assert expected in html
    assert not [bad for bad in ("<img", "href=") if bad in html]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            r"$$\begin{aligned} g &= a \\ s &= b \end{aligned}$$",
            '<mtd columnalign="left"><mi></mi><mo>=',
        ),
        (r"$$\begin{gathered} g \\ s \end{gathered}$$", "<mtr><mtd><mi>s</mi>"),
        ("[Go](#die-preise-für-2027)\n\n## Die Preise für 2027", '<h2 id="die-preise-für-2027">'),
        (
            "| a | b |\n|:-:|--:|\n| x | 1 |",
            '<td class="text-center">x</td>\n<td class="text-end">1',
        ),
        ("A claim[^1]\n\n[^1]: Its source.", '<li id="fn1"><p>Its source.'),
        ("A claim[^1]\n\n[^1]: Its source.", '<a href="#fn1" id="fnref1"'),
    ],
)
def test_what_papers_and_readmes_use_is_rendered(source, expected):
    assert expected in markdown(source)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("a <!-- SECRET --> b", "a  b"),
        ("a\n<!--\nSECRET\n\n```\n-->\nb", "a\n\nb"),
        ("a <!-- SECRET, never closed\n\nSECRET", "a "),
        ("it`s <!-- SECRET -->\n`b`", "it`s \n`b`"),
        ("```a``` <!-- SECRET -->", "```a``` "),
        (r"\` <!-- SECRET --> \`", r"\`  \`"),
        ("```\n<!-- code -->\n```\n<!-- SECRET -->", "```\n<!-- code -->\n```\n"),
        ("---\ntitle: SECRET\ntags:\n  - a\n---\nText\n\n---\n", "Text\n\n---\n"),
    ],
)
def test_comments_and_front_matter_are_removed(source, shown):
    assert without_hidden_parts(source) == shown
    assert without_hidden_parts(source.replace("\n", "\r\n")) == shown  # as a form sends it


@pytest.mark.parametrize(
    "source", ["`<!-- a -->`", "``a ` <!-- b -->``", r"\<!-- a -->", "---\nA line\n---\nText"]
)
def test_code_and_rules_that_look_like_them_stay(source):
    assert without_hidden_parts(source) == source


def test_only_organizers_can_read_comments_in_a_page_or_through_the_api(app, site, client_of):
    text = "---\nnote: SECRET\n---\nShown <!-- SECRET -->"
    site.organize(pages={"Overview": text}, settings={"rules": text})
    announce(site.platform, OPERATOR, "pgdl", Text(title="News", markdown=text))
    api = ["/api/v1/competitions/pgdl", "/api/v1/competitions/pgdl/announcements"]
    pages = [f"/competitions/pgdl/{page}" for page in ("", "rules", "announcements")]
    for client in (app.test_client(), client_of(site.user("a"))):
        for path in api + pages:
            answer = client.get(path).text
            assert ("Shown" in answer, "SECRET" in answer) == (True, False), path
    organizer = client_of(site.user("organizer", is_admin=True))
    assert [organizer.get(path).text.count("SECRET") for path in api] == [4, 2]


def test_announcements_on_one_page_have_footnotes_of_their_own(site, visitor):
    site.organize()
    for title in ("First", "Second"):
        announce(site.platform, OPERATOR, "pgdl", Text(title=title, markdown="a[^1]\n\n[^1]: b"))
    notes = re.findall('<li id="(fn[^"]+)"', visitor.read("/competitions/pgdl/announcements"))
    assert len(set(notes)) == len(notes) == 2
